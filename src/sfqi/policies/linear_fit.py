"""A model by one of the sources' methods, on the raw variables or on a given grid of RBFs."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sfqi.features.basis import Basis
from sfqi.features.stages import StagedBasis
from sfqi.kernels.ridge import by_label
from sfqi.logs.errors import LogError, option
from sfqi.logs.log import Log
from sfqi.nuisance.simulator import Actor
from sfqi.policies.model import Model
from sfqi.policies.policy_learners import Nuisances
from sfqi.policies.settings import FitSettings
from sfqi.policies.training import record, spreads
from sfqi.regression.arrays import Array, Matrix
from sfqi.rl.linear_q import LinearQ
from sfqi.rl.transitions import Transitions
from sfqi.tuning.learn import Learned, learn
from sfqi.tuning.search import Progress
from sfqi.tuning.stability import keep_rates

# Resampling repeats the fit, so by default it is done up to this many rows × features.
RESAMPLE_UP_TO = 1_000_000


class DivergenceError(LogError):
    """The values grow without bound, so there is no policy."""


def fit_linear(log: Log, settings: FitSettings, basis: Basis | StagedBasis) -> Model:
    """Doubts about the fit are left in the model's `training.warnings`."""
    tasks = basis.transitions(log)
    shared: dict[str, Any] = {
        name: getattr(settings, name) for name in ("discount", "clip", "seed")
    }
    learned = _learn(tasks, len(log.actions), settings, settings.progress)
    result, q = learned.result, LinearQ.join([learned.q])  # laid out as it will be when loaded
    doubts = list(_fit_problems(result.status, result.solver_converged, q))
    assert learned.learner
    if settings.lam is None and learned.learner.takes_lam and not learned.curve:
        doubts.append("there are too few rows to hold any out, so lambda is only a guess")
    stability = settings.stability
    if stability is None:
        stability = sum(map(len, tasks)) * basis.n_features <= RESAMPLE_UP_TO
    if stability := stability and learned.learner.sparse:
        settings.progress("refitting on resamples", 0, 1)
    stages = " for each stage" * basis.uses_step
    training = record(
        log,
        method=learned.method,
        lam=learned.lam,
        settings=learned.settings | {"standardize": settings.standardize, "seed": settings.seed},
        status=result.status,
        changes=result.changes,
        solver_converged=result.solver_converged,
        spreads=spreads([task.features for task in tasks]),
        warnings=doubts,
        curve=learned.curve,
        candidates=learned.candidates,
        transfer=learned.transfer,
        keep_rates=keep_rates(tasks, learned, **shared) if stability else None,
        description=f"Q is a weighted sum of features{stages}: {learned.learner.description}.",
    )
    return Model.of(log, settings.discount, settings.clip, settings.horizon, basis, q, training)


def linear_policy(
    settings: FitSettings, basis: Basis | StagedBasis, nuisances: Nuisances
) -> Actor | None:
    """The same fit as a policy learner. A task that has no rows gets the next task's policy."""

    def features(states: Array) -> Matrix:
        return basis.features(states[:, :-1], states[:, -1])

    data = nuisances.data.transform(features)
    logged = np.flatnonzero([len(task) for task in data.tasks])
    learned = _learn([data.tasks[t] for t in logged], data.n_actions, settings, lambda *_: None)

    def act(states: Array, tasks: Array, allowed: Array) -> Array:
        actions, x = np.empty(len(states), dtype=int), features(states)
        for task, rows in by_label(logged.searchsorted(tasks) % len(logged)):
            actions[rows] = learned.q.act(task, x[rows], allowed[rows])
        return actions

    return None if learned.result.status == "diverged" else act


def _learn(
    tasks: list[Transitions], n_actions: int, settings: FitSettings, progress: Progress
) -> Learned:
    names = ("method", "lam", "discount", "clip", "shared_mean", "seed")
    options = {name: getattr(settings, name) for name in names}
    return learn(tasks, n_actions=n_actions, progress=progress, **options)


def check_status(status: str, q: LinearQ) -> Iterator[str]:
    """Refuse a run that diverged, and tell of one that did not settle."""
    lam, discount = option("lam"), option("discount")
    if status == "diverged" or not all(np.isfinite(w).all() for w in (q.coefficients, q.biases)):
        raise DivergenceError(
            "fitted Q iteration diverges on these logs, so there is no policy; "
            f"try a larger {lam}, a smaller {discount} or another {option('basis')}"
        )
    if status == "max_iterations":
        yield (
            "fitted Q iteration had not settled when it stopped; "
            f"a larger {lam} or a smaller {discount} settles sooner"
        )


def _fit_problems(status: str, solver_converged: bool, q: LinearQ) -> Iterator[str]:
    yield from check_status(status, q)
    lam = option("lam")
    if not solver_converged:
        scaling = option("standardize", True)
        yield f"a regression stopped short of its optimum; {scaling} or a larger {lam} may help"
    if not len(q.support):
        yield "no feature was kept, so each task always takes the same action"
