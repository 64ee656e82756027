"""The benchmark's cases: the regressions that fitted Q iteration poses on the chain walk."""

from dataclasses import dataclass

import numpy as np
from problem import ACCURACY, Problem

import sfqi
from sfqi.domains.chain_walk import ChainFeatures, ChainWalk

SHARE = 0.01  # λ / λ_max
GROUP_PEERS = ("adelie", "celer_kernel", "skglm", "cvxpy")
# celer's public call is its kernel plus a slow set-up, so only the cold cases show it.
COLD_PEERS = (*GROUP_PEERS, "celer")
LASSO_PEERS = ("sklearn_lars", "sklearn_descent", *GROUP_PEERS)
TRACE_PEERS = ("fista", "copt", "cvxpy")


@dataclass(frozen=True)
class Case:
    penalty: str
    n_tasks: int
    n_rows: int  # per task, on average
    n_features: int
    n_solves: int
    peers: tuple[str, ...] = ()  # the likely best first, as it sets the time limit of the rest
    lead: float = 0  # a peer is stopped once it is 1.25 times this far behind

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
        return Problem(self.penalty, lam, designs, sequence, optima=[])


def certify(problem: Problem) -> None:
    """Find the optima with our solver, and prove them with the benchmark's own dual bound."""
    regression = sfqi.prepare(problem.designs, problem.penalty)
    for step, targets in enumerate(problem.sequence):
        weights = regression.solve(targets, problem.lam, tol=ACCURACY / 1000).weights
        primal, dual = problem.objective(step, weights), problem.dual(step, weights)
        if not primal - dual <= primal * ACCURACY / 10:
            raise RuntimeError(f"the optimum of solve {step} lies anywhere in [{dual}, {primal}]")
        problem.optima.append(primal)


CASES = {
    "group_cold_small": Case("group", 10, 15, 2981, 1, COLD_PEERS, lead=20),
    "group_cold": Case("group", 10, 15, 22026, 1, COLD_PEERS, lead=20),
    "group_warm_small": Case("group", 10, 15, 2981, 30, GROUP_PEERS, lead=25),
    "group_warm": Case("group", 10, 15, 22026, 30, GROUP_PEERS, lead=25),
    "group_tall": Case("group", 32, 2000, 212, 30, GROUP_PEERS, lead=25),
    "lasso_warm": Case("lasso", 10, 15, 22026, 30, LASSO_PEERS, lead=5),
    "trace_small": Case("trace", 100, 15, 403, 1, TRACE_PEERS, lead=60),
    # CVXPY's semidefinite programme would have five million variables.
    "trace": Case("trace", 200, 15, 2981, 1, ("fista",), lead=20),
}
