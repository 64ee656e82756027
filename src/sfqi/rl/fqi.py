"""Fitted Q iteration over many tasks (Algorithm 4.1), with the regression passed in."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from sfqi.regression.arrays import Array, as_count, as_number
from sfqi.regression.solution import ConvergenceWarning, Solution
from sfqi.rl.batch import Batch, Clip
from sfqi.rl.linear_q import LinearQ
from sfqi.rl.regressors import REGRESSORS, Regressor
from sfqi.rl.transitions import Transitions

Targets = list[list[Array]]
Status = Literal["converged", "max_iterations", "diverged"]
BIASES = ("intercept", "mean", "none")
# Unclipped iterations that tell divergence from a harmless overshoot of the bounds.
PROBE_ITERATIONS = 12
# Targets this many times the largest reward have diverged beyond doubt.
BLOW_UP = 1e12


@dataclass(frozen=True)
class FQIResult:
    """`status` is about the iteration; `solver_converged` and `max_gap` are about its regressions.

    "diverged" means that the values grow without bound, or would if they were not clipped.
    `changes` holds each iteration's largest change of a target, and `solutions` the last
    regression of each action.
    """

    q: LinearQ = field(repr=False)
    status: Status
    iterations: int
    changes: list[float] = field(repr=False)
    solver_converged: bool
    max_gap: float
    solutions: list[Solution] = field(repr=False)

    @property
    def converged(self) -> bool:
        return self.status == "converged"


class FittedQ:
    """A batch and its regressions, prepared once for runs at many λ.

    Args:
        tasks: One `Transitions` per task, with the same features and actions.
        method: "ols", "ridge", "lasso", "gl", "fl", "sgl", "gl_fl", "pooled", or a function
            `(designs, intercept=..., **options)` that returns an object like `Regression`.
        discount: γ, for all tasks or for each.
        n_actions: By default, as many as the masks or the logs show.
        bias: "intercept" fits one; "mean" is the thesis's, the mean of the targets with the
            features left uncentred; "none" has no bias.
        clip: True clips next-state values to what the rewards allow; or give (low, high).
        options: Passed to the regression, such as `mix` or `shared_mean`.
    """

    def __init__(
        self,
        tasks: Sequence[Transitions],
        method: str | Callable[..., Regressor] = "gl",
        *,
        discount: float | ArrayLike,
        n_actions: int | None = None,
        bias: str = "intercept",
        clip: Clip = True,
        **options: Any,
    ) -> None:
        if bias not in BIASES:
            raise ValueError(f"bias must be one of {', '.join(BIASES)}, not {bias!r}")
        if not callable(method) and method not in REGRESSORS:
            raise ValueError(f"method must be one of {', '.join(REGRESSORS)}, not {method!r}")
        prepare = method if callable(method) else REGRESSORS[method]
        self.batch = Batch(tasks, discount, n_actions, clip)
        self._bias = bias
        self._regressors = [
            prepare(designs, intercept=bias == "intercept", **options)
            for designs in self.batch.designs
        ]

    def run(
        self,
        lam: float | None = None,
        *,
        max_iterations: int = 1000,
        tol: float = 1e-6,
        solver_tol: float = 1e-6,
        start: LinearQ | None = None,
        callback: Callable[[int, float], object] | None = None,
    ) -> FQIResult:
        """Iterate from `start`, or from zero, until no target moves by `tol` of the largest.

        `callback` receives each iteration's number and change. The outcome is in the result's
        `status`: unlike `fitted_q_iteration`, this does not warn about it.
        """
        as_number(tol, "tol")
        for regressor in self._regressors:
            regressor.reset()
        targets = self.batch.bellman_targets(start or self.batch.zero_q())
        ceiling = BLOW_UP * max(np.abs(task.rewards).max() for task in self.batch.tasks)
        changes, gaps = [], []
        for iteration in range(1, as_count(max_iterations, "max_iterations") + 1):
            q, solutions = self._fit(targets, lam, solver_tol)
            targets, previous = self.batch.bellman_targets(q), targets
            change, size = _movement(targets, previous)
            changes.append(change)
            gaps += [solution.gap for solution in solutions]
            if callback:
                callback(iteration, change)
            if change <= tol * size or size > ceiling > 0:
                break
        status: Status = "converged" if change <= tol * size else "max_iterations"
        if size > ceiling > 0 or self._diverges(q, status, lam, solver_tol):
            status = "diverged"
        return FQIResult(
            q, status, iteration, changes, max(gaps) <= solver_tol, max(gaps), solutions
        )

    def lambda_max(self, q: LinearQ | None = None) -> float:
        """The least λ that zeroes all weights for the targets of `q`; by default, the first."""
        targets, _ = self._centre(self.batch.bellman_targets(q or self.batch.zero_q()))
        return max(r.lambda_max(y) for r, y in zip(self._regressors, targets, strict=True))

    def _centre(self, targets: Targets) -> tuple[Targets, Array]:
        """Take the thesis's bias off the targets."""
        if self._bias != "mean":
            return targets, np.zeros(self.batch.known.shape)
        means = [[y.sum() / max(len(y), 1) for y in action] for action in targets]
        centred = [
            [y - mean for y, mean in zip(*action, strict=True)]
            for action in zip(targets, means, strict=True)
        ]
        return centred, np.array(means)

    def _fit(
        self, targets: Targets, lam: float | None, solver_tol: float
    ) -> tuple[LinearQ, list[Solution]]:
        targets, means = self._centre(targets)
        solutions = [
            regressor.solve(y, lam, tol=solver_tol)
            for regressor, y in zip(self._regressors, targets, strict=True)
        ]
        return LinearQ.stack(solutions, means, self.batch.known), solutions

    def _diverges(self, q: LinearQ, status: Status, lam: float | None, solver_tol: float) -> bool:
        """Whether values that have left their bounds keep moving faster once they are let go."""
        escaped = False
        for values, (low, high) in zip(self.batch.next_values(q), self.batch.bounds, strict=True):
            if np.isfinite(high - low):
                excess = max(values.max() - max(high, 0), min(low, 0) - values.min())
                escaped |= excess > 0.02 * (high - low)
            else:
                escaped |= status != "converged"
        if not escaped or (status == "converged" and not self.batch.clips):
            return False
        targets = self.batch.bellman_targets(q, clip=False)
        changes: list[float] = []
        for _ in range(PROBE_ITERATIONS):
            q, _ = self._fit(targets, lam, solver_tol)
            targets, previous = self.batch.bellman_targets(q, clip=False), targets
            changes.append(_movement(targets, previous)[0])
            if changes[-1] <= 0.7 * changes[0]:
                return False
            if changes[-1] > 100 * changes[0]:
                return True
        half = PROBE_ITERATIONS // 2
        return max(changes[half:]) > 1.001 * max(changes[:half])


def _movement(targets: Targets, previous: Targets) -> tuple[float, float]:
    """The largest change of a target, and the largest target."""
    new, old = (np.concatenate([y for action in t for y in action]) for t in (targets, previous))
    return float(np.abs(new - old).max()), float(np.abs(new).max())


def fitted_q_iteration(
    tasks: Sequence[Transitions],
    method: str | Callable[..., Regressor] = "gl",
    lam: float | None = None,
    *,
    discount: float | ArrayLike,
    **options: Any,
) -> FQIResult:
    """Run once, and warn on divergence. `FittedQ` and `FittedQ.run` list the options."""
    names = options.keys() & {"max_iterations", "tol", "solver_tol", "start", "callback"}
    run_options = {name: options.pop(name) for name in names}
    result = FittedQ(tasks, method, discount=discount, **options).run(lam, **run_options)
    if result.status == "diverged":
        warnings.warn(
            "fitted Q iteration diverges: its values grow without bound unless they are clipped. "
            "Raise lam, lower the discount or change the features.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return result
