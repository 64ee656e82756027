"""Fitted Q iteration with a given method and λ."""

import warnings
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from inspect import signature
from itertools import islice
from typing import Any

from numpy.typing import ArrayLike

from sfqi.learners.registry import resolve
from sfqi.learners.select_then_learn import SelectThenLearn
from sfqi.regression.arrays import as_count
from sfqi.regression.penalties import as_penalty
from sfqi.regression.solution import ConvergenceWarning
from sfqi.rl.batch import Batch, Clip
from sfqi.rl.fqi import FQIResult, StopOn, run_fqi
from sfqi.rl.iteration import iterate
from sfqi.rl.q_function import QFunction
from sfqi.rl.transitions import Transitions
from sfqi.tuning.row_space import RowSpaceFQI, row_space_fqi
from sfqi.tuning.search import Search


class FittedQ:
    """A batch and its regressions, prepared once for runs at many λ.

    Args:
        tasks: One `Transitions` per task, with the same features and actions.
        method: A name such as "gl", a scikit-learn regressor, a `Learner`, a `Penalty`, a function
            `(designs, intercept=..., **options)` that returns an object like `Regression`, or
            "module:Name" for one of these. "gl_then_fl" selects its features by cross-validation.
        discount: γ, for all tasks or for each.
        n_actions: By default, as many as the masks or the logs show.
        bias: For linear methods. "intercept" fits one; "mean" is the thesis's, the mean of the
            targets with the features left uncentred; "none" has no bias.
        clip: True clips next-state values to what the rewards allow; or give (low, high).
        options: The method's own, such as `mix`, `shared_mean`, or `pooled` for a regressor.
    """

    def __init__(
        self,
        tasks: Sequence[Transitions],
        method: Any = "gl",
        *,
        discount: float | ArrayLike,
        n_actions: int | None = None,
        bias: str = "intercept",
        clip: Clip = True,
        **options: Any,
    ) -> None:
        learner = resolve(method, bias, **options)
        self.batch = Batch(tasks, discount, n_actions, clip)
        if isinstance(learner, SelectThenLearn) and learner.columns is None:
            learner = Search(self.batch).choose([learner])[0].learner
        learner = learner.tune(self.batch)
        self.learner, self._fitter = learner, learner.prepare(self.batch.designs)

    @cached_property
    def _row_space(self) -> RowSpaceFQI | None:
        return row_space_fqi(self.batch, self.learner)

    def run(
        self,
        lam: float | None = None,
        *,
        max_iterations: int = 1000,
        tol: float = 1e-6,
        solver_tol: float = 1e-6,
        start: QFunction | None = None,
        callback: Callable[[int, float], object] | None = None,
        policy: QFunction | None = None,
        stop_on: StopOn = "error",
        monitor: Callable[[QFunction], object] | None = None,
    ) -> FQIResult:
        """Iterate from `start`, or from zero, until the error is within `tol` of the largest value.

        The error is taken as the last change of a target, divided by 1 − γ. After 100 iterations
        the targets are extrapolated, and a run that has stopped coming closer ends early.
        `stop_on="change"` does neither, and compares the change itself with `tol`.

        With a `policy`, this is fitted Q evaluation of its greedy actions. `callback` receives
        each iteration's number and change, and `monitor` its Q. The outcome is in the result's
        `status`: unlike `fitted_q_iteration`, this does not warn about it.
        """
        row_space = self._row_space if start is None and monitor is None else None
        run = row_space.run if row_space else partial(run_fqi, self.batch, self._fitter)
        return run(
            lam,
            max_iterations=max_iterations,
            tol=tol,
            solver_tol=solver_tol,
            start=start,
            callback=callback,
            policy=None if policy is None else self.batch.greedy_policy(policy),
            stop_on=stop_on,
            monitor=monitor,
        )

    def stages(
        self, horizon: int, lam: float | None = None, *, solver_tol: float = 1e-6
    ) -> list[QFunction]:
        """The Q of each step of episodes that last `horizon` steps, from the first to the last."""
        self._fitter.restart(solver_tol)
        steps = iterate(self.batch, lambda targets: self._fitter.fit(targets, lam))
        return [step.q for step in islice(steps, as_count(horizon, "horizon"))][::-1]

    def lambda_max(self, q: QFunction | None = None) -> float:
        """The least λ that zeroes all weights for the targets of `q`; by default, the first."""
        penalty = getattr(self.learner, "penalty", None)
        if penalty and not as_penalty(penalty).terms():
            raise ValueError(f"method {self.learner.name!r} has no lambda_max: no lam zeroes it")
        return self._fitter.largest_lam(self.batch.bellman_targets(q or self.batch.zero_q()))


def fitted_q_iteration(
    tasks: Sequence[Transitions],
    method: Any = "gl",
    lam: float | None = None,
    *,
    discount: float | ArrayLike,
    **options: Any,
) -> FQIResult:
    """Fitted Q iteration (Ernst et al. 2005; the thesis's Algorithm 4.1). It warns on divergence.

    Args:
        tasks: One batch for each task, all with the same d features.
        method: A name such as "gl", a `Penalty`, a `Learner` or a scikit-learn regressor.
        lam: λ, for a method that has one.
        discount: γ, for all tasks or for each.
        **options: Those of `FittedQ` and of `FittedQ.run`.
    """
    for_run = options.keys() & signature(FittedQ.run).parameters.keys()
    run_options = {name: options.pop(name) for name in for_run}
    result = FittedQ(tasks, method, discount=discount, **options).run(lam, **run_options)
    if result.status == "diverged":
        warnings.warn(
            "fitted Q iteration diverges: its values grow without bound unless they are clipped. "
            "Raise lam, lower the discount or change the features.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return result
