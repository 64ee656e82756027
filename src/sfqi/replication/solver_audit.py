"""The audit against CVXPY, for a solver of your own."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sfqi.regression.penalties import as_penalty
from sfqi.regression.problem import lambda_max
from sfqi.replication.problems import PROBLEMS, Problem


def audit_lam(problem: Problem, penalty: Any, share: float) -> float:
    """A share of λ_max. A penalty that has none, such as ridge, borrows the group penalty's."""
    return share * lambda_max(*problem, penalty if as_penalty(penalty).terms() else "group")


def audit(
    solver: Callable[[list[np.ndarray], list[np.ndarray], Any, float], ArrayLike],
    penalties: Sequence[Any] = ("group",),
    *,
    problems: Sequence[str] = tuple(PROBLEMS),
    shares: Sequence[float] = (0.5, 0.1, 0.01),
    seeds: Sequence[int] = (0,),
    tol: float = 1e-4,
) -> pd.DataFrame:
    """Compare a solver's weights with CVXPY's optimum of Σ_t ‖y_t − X_t w_t‖² + λ Ω(W).

    Args:
        solver: `solver(designs, targets, penalty, lam)` returns d × T weights, given one design
            and one vector of targets for each task.
        penalties: Names such as "group" and "trace", or `Penalty` objects.
        problems: Wide, tall, ragged and ill-conditioned ones, and two that FQI poses.
        shares: The values of λ, as shares of λ_max.
        seeds: Each gives another problem of every kind.
        tol: The relative error in the objective that still passes.

    Returns:
        One row for each case. `passed` is the verdict, and `fault` says why the solver gave no
        weights that could be scored, if it did not.
    """
    try:
        from sfqi.replication.reference import Reference
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("sfqi.audit needs CVXPY: pip install cvxpy") from error
    if unknown := set(problems) - set(PROBLEMS):
        raise ValueError(f"problems must be among {', '.join(PROBLEMS)}, not {min(unknown)!r}")
    penalties = [penalties] if isinstance(penalties, str) else penalties
    rows = []
    for name, seed, penalty, share in product(problems, seeds, penalties, shares):
        designs, targets = problem = PROBLEMS[name](seed)
        lam = audit_lam(problem, penalty, share)
        reference = Reference(designs, targets, as_penalty(penalty), lam)
        errors, fault = {"objective_error": np.nan, "prediction_error": np.nan}, ""
        try:
            weights = _checked(solver(*deepcopy(problem), penalty, lam), reference.weights.shape)
        except Exception as error:  # one case that a solver cannot take must not hide the others
            fault = f"{type(error).__name__}: {error}"
        else:
            excess = reference.objective(weights) - reference.optimum
            errors["objective_error"] = reference.relative(excess)
            errors["prediction_error"] = reference.prediction_error(weights)
        rows.append(
            {"problem": name, "seed": seed, "penalty": as_penalty(penalty).name, "share": share}
            | {"lam": lam, **errors, "passed": abs(errors["objective_error"]) <= tol}
            | {"fault": fault}
        )
    return pd.DataFrame(rows)


def _checked(answer: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    weights = np.asarray(answer, dtype=float)
    if weights.shape != shape:
        raise ValueError(f"the weights must be d × T = {shape}, not {weights.shape}")
    if not np.isfinite(weights).all():
        raise ValueError("the weights are not finite")
    return weights
