"""A study's job: draw a problem, fit a method to it, and score each fit."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sfqi.domains.domain import Problem
from sfqi.learners.learner import Learner, title
from sfqi.learners.linear import Linear
from sfqi.learners.registry import load_object, resolve
from sfqi.learners.regressor import Regressor
from sfqi.rl.batch import Batch
from sfqi.rl.fqi import FQIResult
from sfqi.rl.linear_q import LinearQ
from sfqi.tuning.fitted_q import FittedQ
from sfqi.tuning.learn import learn

# No λ zeroes a ridge, so its shares are of this.
LARGEST_RIDGE = 1000


@dataclass(frozen=True)
class Draw:
    """A problem. `domain` is "module:Name"; `discount` replaces a γ that it has no setting for."""

    domain: str
    settings: dict[str, Any]
    n_tasks: int
    n_rows: int
    seed: int
    discount: float | None = None

    def problem(self, batch: Path | None = None) -> Problem:
        """`batch` is the file of an earlier job that drew its transitions."""
        domain = load_object(self.domain)(**self.settings)
        if batch:
            return domain.restore(np.load(batch), self.seed)
        problem = domain.draw(self.n_tasks, self.n_rows, self.seed)
        return problem if self.discount is None else replace(problem, discount=self.discount)


@dataclass(frozen=True)
class Run:
    """One method on one problem: at each of `lams`, or at the λ that `learn` takes from the logs.

    `stopping` goes to `FittedQ.run`. If `relative_lams`, they are shares of the first λ_max.
    """

    draw: Draw
    method: str
    options: dict[str, Any]
    bias: str
    from_logs: bool
    lams: list[float]
    relative_lams: bool
    stopping: dict[str, Any]


class Fit(NamedTuple):
    """A Q, or whatever else the domain scores; its columns in the table; and how FQI ended."""

    q: Any
    columns: dict[str, Any] = {}
    result: FQIResult | None = None


class Procedure(NamedTuple):
    """Decorates a method that is not FQI: a generator of `Fit`s, one for each of its settings.

    It gets the problem, the `Run` and the method's options. The column `lam`, or else the columns
    `setting` and `lam_on_edge`, tell its fits apart.
    """

    function: Callable[..., Iterator[Fit]]


def run_all(runs: list[Run], inputs: Sequence[Path] = ()) -> list[dict[str, Any]]:
    """One row for each run and λ. Neighbours in `runs` that have one problem draw it once."""
    rows = []
    for draw, group in groupby(enumerate(runs), lambda entry: entry[1].draw):
        problem = draw.problem(*inputs)
        for index, run in group:
            sizes = {"run": index, "n_features": problem.tasks[0].features.shape[1]}
            rows += [sizes | fit.columns for fit in scored_fits(problem, run)]
    return rows


def scored_fits(problem: Problem, run: Run, monitor: Callable | None = None) -> Iterator[Fit]:
    """Each fit, with its scores and CPU time among its columns. `monitor` sees each iterate."""
    method = load_object(run.method) if ":" in run.method else run.method
    if isinstance(method, Procedure):
        fits = method.function(problem, run, **run.options)
    else:
        fits = _from_logs(problem, run) if run.from_logs else _on_grid(problem, run, monitor)
    started = time.process_time()
    for fit in fits:
        columns = {"seconds": time.process_time() - started} | fit.columns
        if result := fit.result:
            columns |= {"status": result.status, "iterations": result.iterations}
            columns |= {"cycling": is_cycling(result), "certified": result.solver_converged}
        yield fit._replace(columns=columns | problem.score(fit.q))
        started = time.process_time()


def learner_of(method: str, bias: str, options: dict[str, Any]) -> Learner:
    """With the study's bias, as far as the method has a setting for it."""
    learner = resolve(method)
    if isinstance(learner, Regressor) and "fit_intercept" in learner.estimator.get_params():
        options = {"fit_intercept": bias != "none"} | options
    return resolve(learner, bias, **options)


def _on_grid(problem: Problem, run: Run, monitor: Callable | None) -> Iterator[Fit]:
    learner = learner_of(run.method, run.bias, run.options)
    fitted = FittedQ(
        problem.tasks, learner, discount=problem.discount, bias=run.bias, clip=problem.clip
    )
    lams = run.lams if learner.takes_lam else [np.nan]
    unit, bias = _largest_lam(fitted) if run.relative_lams else 1, ""
    for lam in lams:
        value = lam * unit if learner.takes_lam else None
        result = fitted.run(value, stop_on="change", monitor=monitor, **run.stopping)
        bias = bias or bias_of(fitted.learner, fitted.batch, result.q, value, run.bias)
        yield Fit(result.q, {"lam": lam, "bias": bias}, result)


def _largest_lam(fitted: FittedQ) -> float:
    try:
        return fitted.lambda_max()
    except ValueError:
        return LARGEST_RIDGE


def _from_logs(problem: Problem, run: Run) -> Iterator[Fit]:
    # A task that fell back to its own fit would no longer show the method.
    options = dict(run.options)
    checks = options.pop("check_transfer", False)
    method = run.method if run.method == "auto" else learner_of(run.method, run.bias, options)
    settings: dict[str, Any] = {"discount": problem.discount, "clip": problem.clip}
    fit = learn(problem.tasks, method, bias=run.bias, check_transfer=checks, **settings)
    assert fit.learner
    lam = fit.lam if fit.learner.takes_lam else None
    columns = {
        "lam": lam or np.nan,
        "bias": bias_of(fit.learner, Batch(problem.tasks, **settings), fit.q, lam, run.bias),
        "picked": title(fit.method, fit.settings["shared_mean"]),
        "transfer": " ".join(row["verdict"] for row in fit.transfer or []),
    }
    yield Fit(fit.q, columns, fit.result)


def bias_of(learner: Learner, batch: Batch, q: Any, lam: float | None, asked: str) -> str:
    """The bias that a method really has: "intercept", "mean", "none" or "other".

    A Q that is not linear can fit a constant by itself. A linear one of unknown make is fitted
    once more, to the rewards: a fitted intercept leaves each action residuals that sum to zero.
    """
    if isinstance(learner, Linear):
        return learner.bias
    if isinstance(learner, Regressor):
        return "intercept" if getattr(learner.estimator, "fit_intercept", True) else "none"
    if not isinstance(q, LinearQ):
        return "intercept"
    targets = [[y + 1 for y in action] for action in batch.bellman_targets(batch.zero_q())]
    q = learner.prepare(batch.designs).fit(targets, lam)
    residuals, means = np.zeros(len(targets)), np.zeros(q.biases.shape)
    for action, task in np.argwhere(batch.known):
        y, x = targets[action][task], batch.designs[action][task]
        residuals[action] += np.mean(y - q.values(task, x)[:, action]) * len(y) / len(batch)
        means[action, task] = y.mean()
    holds = {
        "none": not q.biases.any(),
        "intercept": q.biases.any() and np.abs(residuals).max() < 1e-3 * np.abs(means).max(),
        "mean": np.allclose(q.biases[batch.known], means[batch.known]),
    }
    return next((bias for bias in (asked, *holds) if holds[bias]), "other")


def is_cycling(result: FQIResult) -> bool:
    """Whether a run's largest change in its last quarter is over half that in its second."""
    quarter = max(len(result.changes) // 4, 1)
    earlier = max(result.changes[quarter : 2 * quarter], default=np.inf)
    return result.status == "max_iterations" and max(result.changes[-quarter:]) > earlier / 2
