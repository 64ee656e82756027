"""Compare every solver with CVXPY, and fail the run if one is out of tolerance."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

import sfqi
from sfqi.regression.penalties import PENALTIES, as_penalty, settings_of
from sfqi.regression.penalties.relations import Relations
from sfqi.regression.thesis.catalogue import SOLVERS
from sfqi.replication.plan import Rule, Target, gather, tables
from sfqi.replication.problems import PROBLEMS, Problem
from sfqi.replication.settings import (
    Config,
    Count,
    Positive,
    Settings,
    Several,
)
from sfqi.replication.solver_audit import audit_lam

if TYPE_CHECKING:  # CVXPY is slow to import, and every start of the workflow imports this module.
    from sfqi.replication.reference import Reference

# On the relative objective error.
FAST_TOLERANCE, THESIS_TOLERANCE = 1e-6, 1e-5
# How far rounding may put the reported objective, or the bound that the gap gives, from the truth.
ROUNDING = 1e-8


class Audit(Settings):
    """Every penalty, option and solver against CVXPY."""

    key = "audit"
    quick = {
        "max_seeds": 1,
        "problems": ["wide", "ragged", "ill_conditioned", "fqi_late"],
        "shares": [0.1],
    }
    extended = {"max_seeds": 10}

    max_seeds: Count = 2
    """Seeds of each problem."""
    problems: Several[Literal[*PROBLEMS]] = list(PROBLEMS)  # type: ignore[valid-type]
    """The kinds of problem."""
    shares: Several[Positive] = [0.5, 0.1, 0.01, 0.001]
    """The values of λ, as shares of λ_max."""
    thesis_shares: Several[Positive] = [0.5, 0.1, 0.01]
    """Those of them at which the thesis's algorithms run too."""


def rules(config: Config) -> list[Rule | Target]:
    setup, table = config[Audit], tables("audit")
    cases = setup.model_dump(exclude={"max_seeds"})
    cases["seeds"] = list(config.seed_range(setup.max_seeds))
    return [
        Rule("audit_cases", audit, table, shared=cases),
        # The gate follows publishing, so that the table survives a failure.
        gather("audit_gate", gate, [*table, f"<reports>/{table[0]}"], "audit.passed"),
        Target("audit", [*table, "audit.passed"]),
    ]


def audit(
    problems: list[str],
    seeds: list[int],
    shares: list[float],
    thesis_shares: list[float],
    solve: Callable[..., sfqi.Solution] = sfqi.solve,
) -> list[dict[str, Any]]:
    """One row per problem, seed, λ (a share of λ_max), penalty, set of options and solver."""
    from sfqi.replication.reference import Reference

    rows = []
    for name, seed in product(problems, seeds):
        designs, targets = problem = PROBLEMS[name](seed)
        for share, (penalty, variant, options) in product(shares, formulations(problem, seed)):
            if penalty == "none" and share != shares[0]:
                continue
            lam = audit_lam(problem, penalty, share)
            given = [sparse.csr_array(x) for x in designs] if variant == "sparse" else designs
            solvers = {"auto": partial(solve, tol=FAST_TOLERANCE)}
            if variant != "sparse":
                solvers["warm"] = partial(solve_warm, tol=FAST_TOLERANCE)
            if variant == "plain" and share in thesis_shares:
                theirs = [solver for solver in SOLVERS if penalty in SOLVERS[solver]]
                solvers |= {s: partial(solve, solver=s, tol=THESIS_TOLERANCE) for s in theirs}
            reference = None
            for solver, run in solvers.items():
                with warnings.catch_warnings(action="ignore", category=sfqi.ConvergenceWarning):
                    solution = run(given, targets, penalty, lam, **options)
                if solution.relations is not None:
                    # Learning them is not convex, but the fit under them is.
                    learned = Relations(solution.relations)
                    reference = Reference(designs, targets, learned, lam, **options)
                if reference is None:
                    rest = {key: value for key, value in options.items() if key != "groups"}
                    grouped = as_penalty(penalty, groups=options.get("groups"))
                    reference = Reference(*problem, grouped, lam, **rest)
                case = {"problem": name, "seed": seed, "share": share, "penalty": penalty}
                case |= {"options": variant, "solver": solver}
                rows.append(case | judge(solution, reference, run.keywords["tol"]))
    return rows


def solve_warm(
    designs: list[Any],
    targets: list[np.ndarray],
    penalty: str,
    lam: float,
    tol: float,
    **options: Any,
) -> sfqi.Solution:
    """The last of a sequence: another λ, zero weights, then targets that converge as FQI's do."""
    regression, rng = sfqi.prepare(designs, penalty, **options), np.random.default_rng(0)
    size = np.concatenate(targets).std()
    for factor, distance in ((3, 1), (1e6, 1), (1, 0.3), (1, 0.03), (1, 1e-6), (1, 0)):
        moved = [y + distance * size * rng.normal(size=len(y)) for y in targets]
        solution = regression.solve(moved, factor * lam, tol=tol)
    return solution


def formulations(problem: Problem, seed: int) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each penalty, with the name and the arguments of each set of options."""
    designs, targets = problem
    rng = np.random.default_rng(seed)
    weighted = {"sample_weights": [rng.uniform(0.2, 2, len(y)) for y in targets]}
    yield "ridge", "tikhonov", {"tikhonov": np.diff(np.eye(designs[0].shape[1]), axis=0)}
    for penalty in PENALTIES:
        yield penalty, "plain", {}
        if penalty != "none":
            yield penalty, "sparse", {"intercept": True}
            yield (
                penalty,
                "weighted",
                weighted | {"intercept": True, "unpenalized": [designs[0].shape[1] - 1]},
            )
            yield penalty, "shared_mean", {"shared_mean": 1.5}
        if "groups" in settings_of(PENALTIES[penalty]):
            blocks = [[0, 1, 2], [4, 6], [3, 7]] + [[2, 3, 4], [0, 7]] * (penalty == "graph")
            yield penalty, "groups", {"groups": blocks, "intercept": True}


def judge(solution: sfqi.Solution, reference: "Reference", tol: float) -> dict[str, Any]:
    """A solution passes if it is within `tol` of the optimum, and what it reports is true."""
    objective = reference.objective(solution.weights, solution.intercepts, solution.mean)
    error = reference.relative(objective - reference.optimum)
    truthful = (
        abs(reference.relative(objective - solution.objective)) <= ROUNDING
        and reference.relative(objective * (1 - solution.gap) - reference.optimum) <= ROUNDING
    )
    return {
        "objective_error": error,
        "prediction_error": reference.prediction_error(solution.weights, solution.intercepts),
        "gap": solution.gap,
        "converged": solution.converged,
        "iterations": solution.iterations,
        "tolerance": tol,
        "passed": bool(abs(error) <= tol and truthful),
        "reference_status": reference.status,
    }


def gate(inputs: list[Path]) -> list[dict[str, int]]:
    """Raise if a case of the audit's table failed."""
    table = pd.read_csv(inputs[0])
    failures = table[~table["passed"]]
    if len(failures):
        raise RuntimeError(
            f"{len(failures)} of {len(table)} cases in {inputs[0]} failed the audit:\n"
            + failures.head(20).to_string(index=False)
        )
    return [{"cases_passed": len(table)}]
