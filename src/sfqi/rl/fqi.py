"""Run the loop until it settles, and say how it ended."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from itertools import islice
from typing import Any, Literal

import numpy as np

from sfqi.regression.arrays import as_count, as_number
from sfqi.regression.solution import Solution
from sfqi.rl.batch import Batch, Policy
from sfqi.rl.fitter import Fitter
from sfqi.rl.iteration import Step, iterate
from sfqi.rl.q_function import QFunction

Status = Literal["converged", "max_iterations", "diverged"]
# Unclipped iterations that tell divergence from a harmless overshoot of the bounds.
PROBE_ITERATIONS = 12
# Targets this many times the largest reward have diverged beyond doubt.
BLOW_UP = 1e12
# A forest's iterates never settle. Its run ends after this many changes with no new least.
PATIENCE = 10


@dataclass(frozen=True)
class FQIResult:
    """`status` is about the iteration; `solver_converged` and `max_gap` are about its regressions.

    `q` is a `QFunction`; that of a linear method is a `LinearQ`. "diverged" means that the values
    grow without bound, or would if they were not clipped. `changes` holds each iteration's largest
    change of a target, and `solutions` the last regression of each action.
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
) -> FQIResult:
    """`FittedQ.run` describes the arguments."""
    as_number(tol, "tol")
    fitter.restart(solver_tol)
    steps = partial(iterate, batch, lambda targets: fitter.fit(targets, lam), policy=policy)
    ceiling = BLOW_UP * max(np.abs(task.rewards).max() for task in batch.tasks) or np.inf
    changes: list[float] = []
    max_gap = 0.0
    status: Status = "max_iterations"
    for step in islice(steps(start), as_count(max_iterations, "max_iterations")):
        changes.append(step.change)
        solutions = list(fitter.solutions)
        max_gap = max([max_gap, *(solution.gap for solution in solutions)])
        if callback:
            callback(len(changes), step.change)
        if step.size > ceiling:
            status = "diverged"
        elif step.change <= tol * step.size:
            status = "converged"
        if status != "max_iterations" or (not solutions and _has_stalled(batch, changes)):
            break
    suspect = status != "diverged" and _has_escaped(batch, step.q, status, policy)
    if suspect and _speeds_up(steps(step.q, clip=False)):
        status = "diverged"
    return FQIResult(
        step.q, status, len(changes), changes, max_gap <= solver_tol, max_gap, solutions
    )


def _has_stalled(batch: Batch, changes: list[float]) -> bool:
    """Whether the start is forgotten, to 1%, and only the regression's own noise is left."""
    forgotten = min(batch.discounts.max(), 0.99) ** len(changes) <= 0.01
    return bool(forgotten and np.argmin(changes) < len(changes) - PATIENCE)


def _has_escaped(batch: Batch, q: QFunction, status: Status, policy: Policy | None) -> bool:
    """Whether the values may have left their bounds, so that only the clipping holds them."""
    if status == "converged" and not batch.clips:
        return False
    for values, (low, high) in zip(batch.next_values(q, False, policy), batch.bounds, strict=True):
        if np.isfinite(high - low):
            if max(values.max() - max(high, 0), min(low, 0) - values.min()) > 0.02 * (high - low):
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


def __getattr__(name: str) -> Any:  # for importers that have not moved yet
    if name not in ("FittedQ", "fitted_q_iteration"):
        raise AttributeError(name)
    return getattr(import_module("sfqi.tuning.fitted_q"), name)
