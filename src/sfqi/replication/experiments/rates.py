"""The theorems' rates, with more features than rows and a tuned λ: claims 11, 12 and 15.

At a theorem's own λ the error is mostly shrinkage, which would be there without any samples.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from sfqi.domains.domain import Problem
from sfqi.domains.sparse_mdp import SparseMDP
from sfqi.domains.synthetic import gaussian_rows, low_rank_weights, sparse_weights
from sfqi.learners.registry import resolve
from sfqi.replication.claims.grids import at, exponent, grid, largest, smallest
from sfqi.replication.claims.verdicts import Claim, Part, mean_test
from sfqi.replication.plan import tables
from sfqi.replication.settings import Config, Count, LogGrid, Positive, Settings, Several
from sfqi.replication.study.results import Results, laid_out
from sfqi.replication.study.running import Fit, Procedure, Run
from sfqi.replication.study.study import Study
from sfqi.replication.study.workflow import Tables
from sfqi.replication.theorems import RATES, SWEEPS, WRONG_RATES, is_refuted, weight_error
from sfqi.rl.linear_q import LinearQ
from sfqi.rl.transitions import Transitions

# A rate that lacked a factor of n, d, T or s, or its square root, would leave an exponent of 1 or
# 1/2. Half of the smaller is allowed for the eigenvalue constants, which drift along a sweep.
BOUNDED_EXPONENT = 0.25
Sizes = dict[Literal["n_rows", "n_features", "n_tasks", "sparsity"], Count]
PLOT = {
    "x": "factor",
    "panels": ["sweep"],
    "rename": {"regret": "ratio"},
    "labels": {"factor": "Size / its base"} | {k: f"${v}$ varies" for k, v in SWEEPS.items()},
    "ylabel": "Error / rate",
    "yscale": "log",
}


class Sweeps(Settings):
    """Each of n, d, T and s varies in turn about a base problem."""

    max_seeds: Count = 24
    """Seeds of each point."""
    low_rank_seeds: Count = 10
    """Fewer for the trace norm, whose error varies less."""
    sparse: Sizes = {"n_rows": 120, "n_features": 300, "n_tasks": 8, "sparsity": 2}
    """The base problem of the Lasso and the Group Lasso."""
    low_rank: Sizes = {"n_rows": 48, "n_features": 120, "n_tasks": 64, "sparsity": 2}
    """That of the trace norm, which needs about as many tasks as features."""
    factors: Several[Positive] = [0.5, 2]
    """What a size is multiplied by."""
    lam_shares: LogGrid = LogGrid(low=0.03, high=0.19, count=6)
    """The oracle picks λ among these shares of the first λ_max."""

    def study(self, config: Config, domain: type, method: Any, **settings: Any) -> Study:
        tags = {name: settings.pop(name) for name in ("sweep", "factor")}
        most = self.low_rank_seeds if settings.get("rotated") else self.max_seeds
        name, seeds = f"{__name__}:{domain.__name__}", config.fresh_seeds(min(most, self.max_seeds))
        shared: dict[str, Any] = {"fqi": {"bias": "none"}, "tags": tags, "relative_lams": True}
        return Study(name, [method], {}, seeds, self.lam_shares.values, settings=settings, **shared)

    def points(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for method, sweep, factor in product(("lasso", "gl", "fl"), SWEEPS, self.factors):
            base: dict[Any, int] = self.low_rank if method == "fl" else self.sparse
            sizes = base | {sweep: max(round(factor * base[sweep]), 1)}
            yield method, sizes | {"rotated": method == "fl", "sweep": sweep, "factor": factor}


class Rates(Sweeps):
    """The rates of the weights' error, on regressions with known weights."""

    key = "fig_rates"
    quick = {
        "low_rank": {"n_rows": 16, "n_features": 40, "n_tasks": 16},
        "lam_shares": {"low": 0.1, "high": 0.2, "count": 2},
        "unions": [2, 16],
    }
    extended = {"max_seeds": 100, "low_rank_seeds": 100, "factors": [0.5, 1, 2, 4]}

    sigma: Positive = 0.5
    """The standard deviation of the noise."""
    unions: Several[Count] = [2, 4, 16]
    """In the test of negative transfer, the features that the `sparse` tasks use in all."""


class PolicyRates(Sweeps):
    """The rates of Q's error, on MDPs in which every backup is sparse."""

    key = "fig_policy_rates"
    quick = {name: value for name, value in Rates.quick.items() if name != "unions"}
    extended = Rates.extended

    discount: Annotated[float, Field(gt=0, lt=1)] = 0.5
    """γ."""
    iterations: Count = 6
    """K."""
    lam_shares: LogGrid = LogGrid(low=0.035, high=0.14, count=4)
    """The oracle picks λ among these shares of the first λ_max."""


def rules(config: Config) -> list[Tables]:
    weights, values = config[Rates], config[PolicyRates]
    unions = [
        (method, {**weights.sparse, "union": union, "sweep": "union", "factor": union})
        for method, union in product(("lasso", "gl"), weights.unions)
    ]
    regressions = [
        weights.study(config, KnownWeights, method, sigma=weights.sigma, **point)
        for method, point in [*weights.points(), *unions]
    ]
    options = {"method": f"{__name__}:resampled", "iterations": values.iterations}
    mdps = [
        values.study(config, KnownValues, entry, discount=values.discount, **point)
        for method, point in values.points()
        for entry in [options | {"label": method, "learner": method}]
    ]
    return [
        Tables(studies, summarise, tables(setup.key, f"{setup.key}_seeds"), plot=PLOT)
        for setup, studies in ((weights, regressions), (values, mdps))
    ]


def _rows(designs: np.ndarray, targets: np.ndarray) -> list[Transitions]:
    return [Transitions(x, np.zeros(len(x)), y, x) for x, y in zip(designs, targets, strict=True)]


@dataclass(frozen=True)
class KnownWeights:
    """One-step tasks on Gaussian designs. The regret is ‖Ŵ − W‖² / T."""

    n_features: int
    sparsity: int
    sigma: float
    rotated: bool = False
    union: int | None = None

    def draw(self, n_tasks: int, n_rows: int, seed: int) -> Problem:
        sizes = self.n_features, n_tasks, self.sparsity
        rng = np.random.default_rng([seed, n_rows, *sizes])
        if self.rotated:
            truth = low_rank_weights(*sizes, rng)
        else:
            truth = sparse_weights(*sizes, self.union or self.sparsity, rng)
        rows = gaussian_rows(truth, n_rows, self.sigma, rng)
        refuted = is_refuted("trace" if self.rotated else "group", rows.designs, truth)

        def measures(q: LinearQ) -> dict[str, Any]:
            error = weight_error(q.weights[0], truth)
            return {"regret": error, "sparsity": self.sparsity, "assumption_fails": refuted}

        return Problem.measured(_rows(rows.designs, rows.targets), 0, measures)


@dataclass(frozen=True)
class KnownValues:
    """A `SparseMDP` and each task's start states. The regret is ‖Q* − Q‖²."""

    n_features: int
    sparsity: int
    discount: float
    rotated: bool

    def draw(self, n_tasks: int, n_rows: int, seed: int) -> Problem:
        sizes = self.n_features, n_tasks, self.sparsity
        mdp = SparseMDP.draw(*sizes, self.discount, seed, self.rotated)
        rng, states = np.random.default_rng([seed, 2]), np.arange(n_rows) % self.sparsity
        designs = np.array([mdp.features(states, rng) for _ in range(n_tasks)])
        zero = LinearQ.from_weights(np.zeros((2, *sizes[:2])), np.zeros((2, n_tasks)))
        known = {"sparsity": self.sparsity, "random_loss": mdp.policy_loss(zero)}

        def measures(q: LinearQ) -> dict[str, Any]:
            return {"regret": mdp.q_error(q), "policy_loss": mdp.policy_loss(q), **known}

        tasks = _rows(designs, np.zeros(designs.shape[:2]))
        return Problem.measured(tasks, self.discount, measures, simulator=(mdp, states, zero))


@Procedure
def resampled(problem: Problem, run: Run, learner: str, iterations: int) -> Iterator[Fit]:
    """The theory's FQI: fixed start states, from which each iteration draws new transitions."""
    mdp, states, zero = problem.simulator
    fitter = resolve(learner, run.bias).prepare([[task.features for task in problem.tasks]] * 2)
    for share in run.lams:
        q, lam, rng = zero, 0.0, np.random.default_rng([run.draw.seed, 3])
        fitter.restart(run.stopping["solver_tol"])
        for _ in range(iterations):
            targets = mdp.fresh_targets(q, states, rng)
            q = fitter.fit(targets, lam := lam or share * fitter.largest_lam(targets))  # type: ignore[assignment]
        yield Fit(q, {"lam": share, "lam_on_edge": share in (run.lams[0], run.lams[-1])})


def summarise(results: Results) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The error over the rate at each point, and each seed's error at the oracle's λ."""
    runs, keys = results.runs, ["method", "sweep", "factor"]
    rates = [RATES[row.method][0].of(row) for row in runs.itertuples()]  # type: ignore[index]
    results = Results(runs.assign(ratio=runs["regret"] / rates), results.keys, results.tunings)
    points = results.points("ratio").query("sweep != 'union'")
    seeds = results.seeds().rename(columns={"regret": "error"})
    extras = [name for name in ("assumption_fails", "policy_loss", "random_loss") if name in seeds]
    return (
        laid_out(points, keys, ["ratio", "ci_low", "ci_high", "lam", "lam_on_edge", "seeds"]),
        laid_out(seeds, [*keys, "seed"], [*SWEEPS, "lam", "error", *extras]),
    )


def rates_bound_errors(table: pd.DataFrame) -> list[Part]:
    """No point is left out. A wrong rate decides nothing, and shows that the test can fail."""
    parts = []
    for method, rates in RATES.items():
        wrong, misses = WRONG_RATES[method]
        for rate, sweep in [*product(rates, SWEEPS), (wrong, misses)]:
            runs = table[(table["method"] == method) & (table["sweep"] == sweep)]
            ratios = runs.assign(ratio=runs["error"] / list(map(rate.of, runs.itertuples())))
            parts.append(
                mean_test(
                    f"{rate.name} in {SWEEPS[sweep]}",
                    f"exponent of {SWEEPS[sweep]} in the error over the rate ({rate.name})",
                    exponent(grid(ratios, "ratio", sweep), sweep),
                    below=BOUNDED_EXPONENT,
                    decides=rate is not wrong,
                )
            )
    return parts


def union_ends_the_lead(rates: pd.DataFrame) -> list[Part]:
    error = at(grid(rates, "error", "sweep", "method", "factor"), sweep="union")
    lead = np.log(at(error, method="lasso") / at(error, method="gl"))
    if lead.index.get_level_values("factor").nunique() < 2:
        lead = lead[:0]
    test = "log of the Lasso's error over the Group Lasso's, at the {} union"
    return [
        mean_test("leads", test.format("smallest"), smallest(lead, "factor"), above=0),
        mean_test("loses", test.format("largest"), largest(lead, "factor"), below=0),
    ]


CLAIMS = [
    Claim(
        11,
        "talk; thesis (4.3.3)",
        "The error of the weights grows no faster than each theorem's rate",
        rates_bound_errors,
        ["fig_rates_seeds"],
    ),
    Claim(
        12,
        "talk",
        "Group Lasso loses its lead over Lasso as the union of the supports grows",
        union_ends_the_lead,
        ["fig_rates_seeds"],
    ),
    Claim(
        15,
        "talk; thesis Theorem 4.4.2",
        "With fresh samples, the error of Q grows no faster than each theorem's rate",
        rates_bound_errors,
        ["fig_policy_rates_seeds"],
    ),
]
