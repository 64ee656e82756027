"""The audit against CVXPY, for a solver of your own."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sfqi.regression.penalties import Penalty, as_penalty
from sfqi.regression.problem import lambda_max
from sfqi.replication.problems import PROBLEMS, Problem

if TYPE_CHECKING:
    from sfqi.replication.reference import Reference

# A solver fails if its weights are the optimum for a λ that is off by more than this share.
LAM_TOLERANCE = 2e-3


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
    tol: float = 1e-6,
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
        One row for each case. `passed` is the verdict, and `diagnosis` says what is wrong where it
        is false. A case fails if the error is above `tol`, if the weights solve the problem for
        another λ, or if they have no exact zero where the optimum has some. `fault` says why the
        solver gave no weights that could be scored, and `reference_status` is CVXPY's status.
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
            diagnosis = fault = f"{type(error).__name__}: {error}"
        else:
            errors["objective_error"] = reference.error(weights)
            errors["prediction_error"] = reference.prediction_error(weights)
            diagnosis = _diagnose(weights, problem, as_penalty(penalty), lam, reference, tol)
        rows.append(
            {"problem": name, "seed": seed, "penalty": as_penalty(penalty).name, "share": share}
            | {"lam": lam, **errors, "passed": not diagnosis, "diagnosis": diagnosis}
            | {"fault": fault, "reference_status": reference.status}
        )
    return pd.DataFrame(rows)


def _diagnose(
    weights: np.ndarray,
    problem: Problem,
    penalty: Penalty,
    lam: float,
    reference: "Reference",
    tol: float,
) -> str:
    """What is wrong with the weights, or an empty string."""
    from sfqi.replication.reference import Reference

    error = reference.error(weights)
    if error < -tol:
        return f"cannot be judged: it beats CVXPY's optimum, whose status is {reference.status}"
    if error > tol and not weights.any():
        return "every weight is zero: its λ is too large, as with a loss that is a mean over rows"
    # The objective is flat at the optimum, so a λ that is 1% off can cost less than `tol`.
    factor = _implied_factor(weights, problem, penalty, reference.objective(weights))
    if factor > 0 and abs(factor - 1) > LAM_TOLERANCE:
        there = Reference(*problem, penalty, factor * lam).error(weights)
        if abs(there) <= min(tol, error / 100):
            return f"solves for {factor:.4g} λ" + _scale_of_loss(factor, problem)
    if error > tol:
        return f"stops early, or solves another problem: the objective is {error:.1e} too high"
    norms = [getattr(norm, "norm", norm) for _, norm in penalty.bind(len(weights)).terms()]
    is_sparse = any(norm.selects_features for norm in norms)
    zeros = np.count_nonzero(np.abs(reference.weights) < 1e-8 * np.abs(reference.weights).max())
    if is_sparse and zeros and weights.all():
        return f"its weights are never exactly zero, where {zeros} of the optimum's are"
    return ""


def _implied_factor(
    weights: np.ndarray, problem: Problem, penalty: Penalty, objective: float
) -> float:
    """The c at which the objective is stationary along W: 2⟨XW, y − XW⟩ = cλ ⟨∇Ω(W), W⟩."""
    fits = np.concatenate([x @ w for x, w in zip(problem[0], weights.T, strict=True)])
    residual = np.concatenate(problem[1]) - fits
    # By Euler's theorem, ⟨∇Ω(W), W⟩ is Ω(W) for a norm and twice that for a quadratic.
    slope = (objective - residual @ residual) * (1 if penalty.terms() else 2)
    return float(2 * fits @ residual / slope) if slope > 1e-12 * objective else np.nan


def _scale_of_loss(factor: float, problem: Problem) -> str:
    """Name the usual scale of the loss that multiplies λ by `factor`, if there is one."""
    n_tasks, n_rows = len(problem[1]), sum(map(len, problem[1]))
    divisors = {"": 1, " over the number of rows": n_rows, " over the number of tasks": n_tasks}
    divisors[" over the rows of a task"] = n_rows // n_tasks
    for (over, divisor), (half, two) in product(divisors.items(), [("", 1), ("half ", 2)]):
        if abs(factor / (two * divisor) - 1) <= LAM_TOLERANCE:
            return f": another scale of the loss, such as {half}the sum of squares{over}"
    return ""


def _checked(answer: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    weights = np.asarray(answer, dtype=float)
    if weights.shape != shape:
        raise ValueError(f"the weights must be d × T = {shape}, not {weights.shape}")
    if not np.isfinite(weights).all():
        raise ValueError("the weights are not finite")
    return weights
