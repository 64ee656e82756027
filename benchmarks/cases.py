"""The benchmark's cases: a sample of random designs, and FQI's regressions on the chain walk."""

from dataclasses import dataclass

import numpy as np
from problem import Problem
from scipy.signal import lfilter
from scipy.stats import qmc

import sfqi
from sfqi.domains.chain_walk import ChainFeatures, ChainWalk

SHARE = 0.01  # λ / λ_max
# The likely best comes first, as it sets the time limit of the rest.
PEERS = {
    "group": ("adelie", "celer", "skglm"),
    "lasso": ("sklearn_lars", "adelie", "celer", "sklearn_descent", "skglm"),
    "trace": ("fista",),
}
# The map's ranges of tasks, rows a task, features and λ / λ_max, each sampled on a log scale.
RANGES = np.array([(1, 200), (15, 1500), (100, 60_000), (0.003, 0.3)])
CORRELATIONS = (0.0, 0.5, 0.9)
CELLS_PER_PENALTY, MOST_ENTRIES, PATH_LENGTH = 16, 12_000_000, 10


@dataclass(frozen=True)
class Cell:
    """A point of the map. With several solves, λ falls geometrically to `share` of λ_max."""

    penalty: str
    n_tasks: int
    n_rows: int
    n_features: int
    share: float
    correlation: float
    n_solves: int

    def pose(self) -> Problem:
        """Gaussian AR(1) columns, 20 useful features, and a signal-to-noise ratio of 3.

        For the trace norm, the weights are dense and of rank 3.
        """
        rng = np.random.default_rng(0)
        noise = rng.standard_normal((self.n_tasks, self.n_rows, self.n_features))
        designs = lfilter([(1 - self.correlation**2) ** 0.5], [1, -self.correlation], noise)
        weights = np.zeros((self.n_tasks, self.n_features))
        if self.penalty == "trace":
            weights = rng.normal(size=(self.n_tasks, 3)) @ rng.normal(size=(3, self.n_features))
        else:
            useful = rng.choice(self.n_features, 20, replace=False)
            weights[:, useful] = rng.normal(size=(self.n_tasks, 20))
        signal = (designs @ weights[:, :, None])[:, :, 0]
        targets = list(signal + signal.std() / 3 * rng.standard_normal(signal.shape))
        shares = np.geomspace(1, self.share, self.n_solves + 1)[1:]
        lams = shares * sfqi.lambda_max(designs, targets, self.penalty)
        return Problem(self.penalty, list(lams), list(designs), [targets] * len(lams))


def sample_cells() -> dict[str, Cell]:
    """The first points of a Halton sequence whose designs are small enough."""
    cells = {}
    for seed, penalty in enumerate(PEERS):
        points = qmc.Halton(len(RANGES), rng=seed).random(10 * CELLS_PER_PENALTY)
        values = np.exp(qmc.scale(points, *np.log(RANGES.T)))
        values = values[values[:, :3].prod(axis=1) <= MOST_ENTRIES][:CELLS_PER_PENALTY]
        for k, (*shape, share) in enumerate(values):
            rest = float(f"{share:.2g}"), CORRELATIONS[k % 3], PATH_LENGTH if k % 4 == 3 else 1
            cells[f"{penalty}_{k}"] = Cell(penalty, *map(round, shape), *rest)
    return cells


@dataclass(frozen=True)
class Case:
    penalty: str
    n_tasks: int
    n_rows: int  # per task, on average
    n_features: int
    n_solves: int

    def __str__(self) -> str:
        solves = "cold" if self.n_solves == 1 else f"{self.n_solves} warm solves"
        shape = f"T = {self.n_tasks}, n = {self.n_rows:,}, d = {self.n_features:,}"
        return f"{self.penalty}, {shape}, {solves}"

    def pose(self) -> Problem:
        """One action's regressions in the first iterations of FQI, with the thesis's bias."""
        sample = ChainWalk().sample(self.n_tasks, n_rows=2 * self.n_rows, seed=0)
        tasks = ChainFeatures(log_noise=np.log(self.n_features - 17), seed=0).transitions(sample)
        method = {"group": "gl", "lasso": "lasso", "trace": "fl"}[self.penalty]
        fqi = sfqi.FittedQ(tasks, method, discount=0.9, bias="mean")
        designs = [np.array(x, order="C") for x in fqi.batch.designs[0]]
        sequence = []

        def record(targets):
            sequence.append([y - y.mean() for y in targets])

        record([task.rewards[task.actions == 0] for task in tasks])
        lam = SHARE * sfqi.lambda_max(designs, sequence[0], self.penalty)
        q = None
        while len(sequence) < self.n_solves:
            q = fqi.run(lam, max_iterations=1, start=q).q
            record(fqi.batch.bellman_targets(q)[0])
        return Problem(self.penalty, [lam] * self.n_solves, designs, sequence)


CASES = {
    "group_cold_small": Case("group", 10, 15, 2981, 1),
    "group_cold": Case("group", 10, 15, 22026, 1),
    "group_cold_long": Case("group", 10, 150, 2981, 1),
    "group_warm_small": Case("group", 10, 15, 2981, 30),
    "group_warm": Case("group", 10, 15, 22026, 30),
    "group_tall": Case("group", 32, 2000, 212, 30),
    "lasso_warm": Case("lasso", 10, 15, 22026, 30),
    "trace": Case("trace", 100, 15, 403, 1),
}
CELLS = sample_cells()
