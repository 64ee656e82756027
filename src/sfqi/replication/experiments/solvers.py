"""The thesis's algorithms: their convergence (§5.3), and claims 7 to 10."""

import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product
from math import log
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import pandas as pd
from pydantic import (
    Field,
)

import sfqi
from sfqi.regression.thesis.catalogue import SOLVERS
from sfqi.regression.thesis.feature_matrix import DiagonalD, FeatureMatrix, FullD
from sfqi.regression.thesis.mtfl import EPSILONS, mapped, mtfl_squared
from sfqi.replication.claims.grids import (
    at,
    grid,
)
from sfqi.replication.claims.verdicts import Claim, Part, mean_test, worst_case_test
from sfqi.replication.plan import Rule, tables
from sfqi.replication.problems import Problem, chain_walk, gaussian
from sfqi.replication.settings import (
    Config,
    Count,
    Positive,
    Settings,
)

if TYPE_CHECKING:  # CVXPY is slow to import, and every start of the workflow imports this module.
    from sfqi.replication.reference import Reference

Rows = list[dict[str, Any]]
FORMS: dict[str, tuple[type[FeatureMatrix], str]] = {
    "diagonal": (DiagonalD, "group"),
    "full": (FullD, "trace"),
}
SHARE = 0.1  # λ / λ_max
TIMED_SIZES = [(15, 200), (100, 200), (100, 30)]  # n and d, for ten tasks
Q_TOLERANCE = 1e-4
OBJECTIVE_TOLERANCE = 1e-5  # the audit's, for the thesis's algorithms
OBJECTIVE = "largest relative objective error"

IDENTITIES = {
    7: {
        "fast": "largest relative difference in Q, fast solver",
        "block_coordinate": "largest relative difference in Q, Algorithm 5.3",
    },
    8: {
        "optimum_diagonal": f"{OBJECTIVE} of MTFL-GL, diagonal D",
        "optimum_full": f"{OBJECTIVE} of MTFL-GL, full D",
        "mapping_diagonal": f"{OBJECTIVE} of MTFL by (5.2.1), diagonal D",
        "mapping_full": f"{OBJECTIVE} of MTFL by (5.2.1), full D",
    },
    9: {
        "diagonal": f"{OBJECTIVE}, diagonal D",
        "full_few_features": f"{OBJECTIVE}, full D, fewer features than tasks",
        "full_many_features": f"{OBJECTIVE}, full D, more features than tasks",
    },
}


class SolverClaims(Settings):
    """The evidence for claims 7 to 10."""

    key = "solver_claims"

    max_seeds: Count = 10
    """Random problems for each claim."""


class Shape(Settings):
    n_tasks: Count
    """T."""
    n_rows: Count
    """Rows a task."""
    n_features: Annotated[int, Field(ge=3)]
    """d."""


class Convergence(Settings):
    """The duality gap against time, on a wide problem and a tall one."""

    key = "fig_solvers"
    quick = {"seconds": 0.2}
    extended = {
        "seconds": 60,
        "wide": {"n_features": 2981},
        "tall": {"n_tasks": 32, "n_rows": 2000, "n_features": 212},
    }

    tol: Positive = 1e-6
    """A solver stops at this relative gap."""
    seconds: Positive = 2
    """Or after this much CPU time."""
    wide: Shape = Shape(n_tasks=10, n_rows=15, n_features=200)
    tall: Shape = Shape(n_tasks=10, n_rows=100, n_features=30)


def rules(config: Config) -> list[Rule]:
    seeds = {"seeds": list(config.fresh_seeds(config[SolverClaims].max_seeds))}
    race = config[Convergence].model_dump()
    return [
        Rule("solver_errors", solver_claims, tables("solver_claims"), shared=seeds),
        Rule("solver_iteration_times", iteration_times, tables("iteration_times"), shared=seeds),
        Rule("solver_convergence", convergence, tables("fig_solvers"), shared=race),
    ]


def solver_claims(seeds: list[int]) -> Rows:
    return [
        {"claim": claim, "variant": variant, "seed": seed, "value": value}
        for seed in seeds
        for claim, evidence in ((7, one_task), (8, optimality), (9, without_epsilon))
        for variant, value in evidence(seed)
    ]


def one_task(seed: int) -> Iterator[tuple[str, float]]:
    """How far GL-FQI's Q-values are from LASSO-FQI's, over the largest of them.

    The fast group solver shares its kernel with the Lasso's; Algorithm 5.3 shares nothing.
    """
    (task,) = tasks = chain_walk(1, 2, seed)

    def values(method: str, solver: str) -> np.ndarray:
        fqi = sfqi.FittedQ(tasks, method, discount=0.9, bias="mean", solver=solver)
        q = fqi.run(lam, max_iterations=10, tol=0, solver_tol=1e-9).q
        return q.values(0, task.next_features)

    lam = SHARE * sfqi.FittedQ(tasks, "lasso", discount=0.9, bias="mean").lambda_max()
    lasso = values("lasso", "auto")
    for variant, solver in (("fast", "auto"), ("block_coordinate", "block_coordinate")):
        yield variant, float(np.abs(values("gl", solver) - lasso).max() / np.abs(lasso).max())


def optimality(seed: int) -> Iterator[tuple[str, float]]:
    problem = gaussian([15] * 4, 10, seed)
    for name, (_, penalty) in FORMS.items():
        lam = SHARE * sfqi.lambda_max(*problem, penalty)
        reference = _reference(problem, penalty, lam)
        yield f"optimum_{name}", final_error(SOLVERS["mtfl_gl"][penalty](*problem, lam), reference)
        yield f"mapping_{name}", mapped_error(problem, name, EPSILONS)


def without_epsilon(seed: int) -> Iterator[tuple[str, float]]:
    """MTFL at ε = 0, until it stops moving or has used as many iterations as ε > 0 may."""
    many, few = gaussian([15] * 4, 10, seed), gaussian([15] * 10, 4, seed)
    yield "diagonal", mapped_error(many, "diagonal", 0 * EPSILONS)
    yield "full_few_features", mapped_error(few, "full", 0 * EPSILONS)
    yield "full_many_features", mapped_error(many, "full", 0 * EPSILONS)


def mapped_error(problem: Problem, variant: str, epsilons: np.ndarray) -> float:
    """MTFL's error when (5.2.1) sets its λ from the optimum that it should then find."""
    form, penalty = FORMS[variant]
    lam = SHARE * sfqi.lambda_max(*problem, penalty)
    reference = _reference(problem, penalty, lam)
    own_lam = mapped(lam, form(reference.weights, 0).norm)
    return final_error(mtfl_squared(*problem, own_lam, form, epsilons), reference)


def _reference(problem: Problem, penalty: str, lam: float) -> "Reference":
    from sfqi.replication.reference import Reference

    return Reference(*problem, penalty, lam)


def final_error(iterates: Iterator[np.ndarray], reference: "Reference") -> float:
    """The relative objective error when the algorithm ends, or as soon as it is under 1e-6."""
    error = np.inf
    while error > 1e-6 and (batch := list(islice(iterates, 200))):
        error = abs(reference.relative(reference.objective(batch[-1]) - reference.optimum))
    return error


def iteration_times(seeds: list[int], iterations: int = 10) -> Rows:
    """The least CPU time of an iteration, at each of `TIMED_SIZES`."""
    rows = []
    for seed, (form, (_, penalty)), (n, d) in product(seeds, FORMS.items(), TIMED_SIZES):
        problem, variant = gaussian([n] * 10, d, seed), f"{form} D, n = {n}, d = {d}"
        lam = SHARE * sfqi.lambda_max(*problem, penalty)
        for method in ("mtfl", "mtfl_gl"):
            iterates = islice(SOLVERS[method][penalty](*problem, lam), iterations + 1)
            seconds = np.diff([time.thread_time() for _ in iterates]).min()
            rows.append({"variant": variant, "seed": seed, "method": method, "seconds": seconds})
    return rows


class OutOfTime(Exception):
    """Ends a solve from its callback."""


def convergence(tol: float, seconds: float, **shapes: dict[str, int]) -> Rows:
    """The least gap so far against CPU time, for each solver, until `tol` or `seconds`."""
    rows = []
    for (name, shape), penalty in product(shapes.items(), ("group", "sparse_group", "trace")):
        problem = gaussian([shape["n_rows"]] * shape["n_tasks"], shape["n_features"], seed=0)
        for solver in ["auto", *(solver for solver in SOLVERS if penalty in SOLVERS[solver])]:
            case = {"problem": name, **shape, "penalty": penalty, "solver": solver}
            gap_history(
                problem, penalty, solver, tol, seconds if solver == "auto" else 0
            )  # compiles
            points = gap_history(problem, penalty, solver, tol, seconds)
            rows += [case | {"seconds": elapsed, "gap": gap} for elapsed, gap in points]
    return rows


def gap_history(
    problem: Problem, penalty: str, solver: str, tol: float, seconds: float
) -> list[tuple[float, float]]:
    lam = SHARE * sfqi.lambda_max(*problem, penalty)
    points: list[tuple[float, float]] = []

    def record(gap: float) -> None:
        points.append((time.thread_time() - start, gap))
        if points[-1][0] > seconds:
            raise OutOfTime

    start = time.thread_time()
    with (
        suppress(OutOfTime),
        warnings.catch_warnings(action="ignore", category=sfqi.ConvergenceWarning),
    ):
        sfqi.solve(*problem, penalty, lam, solver=solver, tol=tol, callback=record)
    times, gaps = np.transpose(points)
    kept = np.unique(np.geomspace(1, len(times), 60).round().astype(int)) - 1
    return list(zip(times[kept], np.minimum.accumulate(gaps)[kept], strict=True))


def identities(errors: pd.DataFrame, claim: int) -> list[Part]:
    values = grid(errors, "value", "claim", "variant")
    tolerance = Q_TOLERANCE if claim == 7 else OBJECTIVE_TOLERANCE
    return [
        worst_case_test(
            variant.replace("_", " "), test, at(values, claim=claim, variant=variant), tolerance
        )
        for variant, test in IDENTITIES[claim].items()
    ]


def iteration_cost(times: pd.DataFrame) -> list[Part]:
    seconds = grid(times, "seconds", "method", "variant")
    ratio = np.log(at(seconds, method="mtfl_gl") / at(seconds, method="mtfl"))
    return [
        mean_test(
            variant,
            f"log of the CPU time of an MTFL-GL iteration over an MTFL one, {variant}",
            at(ratio, variant=variant),
            above=log(2),
            below=log(10),
        )
        for variant in dict.fromkeys(times["variant"])
    ]


def one_task_is_lasso(errors: pd.DataFrame) -> list[Part]:
    return identities(errors, 7)


def reaches_the_optimum(errors: pd.DataFrame) -> list[Part]:
    return identities(errors, 8)


def needs_no_smoothing(errors: pd.DataFrame) -> list[Part]:
    return identities(errors, 9)


CLAIMS = [
    Claim(
        7,
        "thesis §4.1.2",
        "GL-FQI on a single task equals LASSO-FQI",
        one_task_is_lasso,
        ["solver_claims"],
    ),
    Claim(
        8,
        "thesis §5.2",
        "MTFL-GL finds the global optimum, as MTFL does at the mapped penalty",
        reaches_the_optimum,
        ["solver_claims"],
    ),
    Claim(
        9,
        "thesis §5.1.1",
        "MTFL finds the optimum even when it starts with no smoothing",
        needs_no_smoothing,
        ["solver_claims"],
    ),
    Claim(
        10,
        "thesis §5.3",
        "An iteration of MTFL-GL costs 2 to 10 times one of MTFL",
        iteration_cost,
        ["iteration_times"],
    ),
]
