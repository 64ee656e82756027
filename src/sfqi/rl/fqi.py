"""Run the loop until it settles, and say how it ended."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, Literal, get_args

import numpy as np

from sfqi.regression.arrays import Array, as_count, as_number
from sfqi.regression.solution import Solution
from sfqi.regression.solvers.anderson import Anderson
from sfqi.rl.batch import Batch, Policy
from sfqi.rl.fitter import Fitter
from sfqi.rl.iteration import Step, iterate
from sfqi.rl.q_function import QFunction

Status = Literal["converged", "max_iterations", "diverged"]
StopOn = Literal["error", "change"]
# Unclipped iterations that tell divergence from a harmless overshoot of the bounds.
PROBE_ITERATIONS = 12
# Targets this many times the largest reward have diverged beyond doubt.
BLOW_UP = 1e12
# With γ = 1 nothing bounds the error, and episodes are taken to last this many steps.
UNDISCOUNTED_HORIZON = 1000
# A run that has come no closer in five horizons, or in this many iterations, is cycling or noisy.
MOST_PATIENCE = 500
# The past steps that an extrapolation combines.
MEMORY = 10


@dataclass(frozen=True)
class FQIResult:
    """How a run of fitted Q iteration ended.

    Attributes:
        q: The last Q. That of a linear method is a `LinearQ`.
        status: "converged", "max_iterations", or "diverged" if the values grow without bound, or
            would if they were not clipped.
        changes: Each iteration's largest change of a target.
        solver_converged: Whether every regression reached its duality gap.
        max_gap: The largest of those gaps.
        solutions: The last regression of each action.
    """

    q: Any = field(repr=False)
    status: Status
    iterations: int
    changes: list[float] = field(repr=False)
    solver_converged: bool
    max_gap: float
    solutions: list[Solution] = field(repr=False)

    @property
    def converged(self) -> bool:
        return self.status == "converged"


def run_fqi(
    batch: Batch,
    fitter: Fitter,
    lam: float | None,
    *,
    max_iterations: int,
    tol: float,
    solver_tol: float,
    start: QFunction | None = None,
    callback: Callable[[int, float], object] | None = None,
    policy: Policy | None = None,
    stop_on: StopOn = "error",
    plain_iterations: int = 100,
    monitor: Callable[[QFunction], object] | None = None,
) -> FQIResult:
    """`FittedQ.run` describes the arguments. Extrapolation begins after `plain_iterations`."""
    if stop_on not in get_args(StopOn):
        raise ValueError(f"stop_on must be error or change, not {stop_on!r}")
    bounds_error = as_number(tol, "tol") > 0 and stop_on == "error"
    enough = tol / horizon(batch) if bounds_error else tol
    ceiling = BLOW_UP * np.abs(batch.rewards).max() or np.inf
    fitter.restart(solver_tol)
    steps = partial(iterate, batch, lambda targets: fitter.fit(targets, lam), policy=policy)
    changes: list[float] = []
    max_gap, extrapolation = 0.0, _Extrapolation()
    status: Status = "max_iterations"
    limit = as_count(max_iterations, "max_iterations")
    for step in islice(steps(start, extrapolate=extrapolation), limit):
        changes.append(step.change)
        solutions = list(fitter.solutions)
        max_gap = max([max_gap, *(solution.gap for solution in solutions)])
        if callback:
            callback(len(changes), step.change)
        if monitor:
            monitor(step.q)
        if not extrapolation.is_on or step.change <= min(changes[plain_iterations:]):
            kept = step.q, solutions  # An extrapolation that misses is not the result.
        if step.size > ceiling or step.change <= enough * step.size:
            status = "diverged" if step.size > ceiling else "converged"
            break
        # Only exact regressions give a map that is smooth enough to extrapolate.
        waited = changes[plain_iterations:] if fitter.is_exact else changes
        if bounds_error and _has_stalled(batch, waited):
            break
        # Extrapolating a run that diverges would find a fixed point that repels it.
        if bounds_error and fitter.is_exact and waited:
            extrapolation.is_on |= max(changes[-5:]) < max(changes[-10:-5])
    q, solutions = (step.q, solutions) if status == "converged" else kept
    suspect = status != "diverged" and _has_escaped(batch, q, status, policy)
    if suspect and _speeds_up(steps(q, clip=False)):
        status = "diverged"
    return FQIResult(q, status, len(changes), changes, max_gap <= solver_tol, max_gap, solutions)


def horizon(batch: Batch) -> float:
    """1 / (1 − γ). An iterate of a γ-contraction is within this many last changes of the limit."""
    return max(1 / (1 - gamma) if gamma < 1 else UNDISCOUNTED_HORIZON for gamma in batch.discounts)


class _Extrapolation:
    """Anderson acceleration of the targets, once it is switched on."""

    is_on = False
    anderson: Anderson | None = None

    def __call__(self, old: Array, new: Array) -> Array | None:
        if not self.is_on:
            return None
        self.anderson = self.anderson or Anderson(len(old), MEMORY)
        return self.anderson.advance(old, new - old)


def _has_stalled(batch: Batch, changes: list[float]) -> bool:
    """Whether the latest iterations gained less than half of what a γ-contraction would."""
    patience = int(np.clip(5 * horizon(batch), 20, MOST_PATIENCE))
    if len(changes) <= patience or len(changes) % 10:
        return False
    expected = (1 + batch.discounts.max() ** patience) / 2
    return min(changes[-patience:]) > expected * min(changes[:-patience])


def _has_escaped(batch: Batch, q: QFunction, status: Status, policy: Policy | None) -> bool:
    """Whether the values may have left their bounds, so that only the clipping holds them."""
    if status == "converged" and not batch.clips:
        return False
    for values, (low, high) in zip(batch.next_values(q, policy), batch.bounds, strict=True):
        if np.isfinite(high - low):
            beyond = np.maximum(values - max(high, 0), min(low, 0) - values)
            if beyond.max(initial=0) > 0.02 * (high - low):
                return True
        elif status != "converged":
            return True
    return False


def _speeds_up(steps: Iterator[Step]) -> bool:
    changes: list[float] = []
    for step in islice(steps, PROBE_ITERATIONS):
        changes.append(step.change)
        if changes[-1] <= 0.7 * changes[0]:
            return False
        if changes[-1] > 100 * changes[0]:
            return True
    half = PROBE_ITERATIONS // 2
    return max(changes[half:]) > 1.001 * max(changes[:half])
