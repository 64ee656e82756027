"""A model by one of the sources' methods, on the raw variables or on a given grid of RBFs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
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
from sfqi.rl.fqi import FQIResult
from sfqi.rl.linear_q import LinearQ
from sfqi.rl.transitions import Transitions
from sfqi.tuning.learn import Learned, learn
from sfqi.tuning.search import RETREATS, Progress
from sfqi.tuning.stability import keep_rates

# Resampling repeats the fit, so by default it is done up to this many rows × features.
RESAMPLE_UP_TO = 1_000_000
# A run that stops early may still move targets by this many SDs of the rewards, or have this gap.
SETTLED, WIDEST_GAP = 0.01, 1e-3


class DivergenceError(LogError):
    """The values grow without bound or never settle, so there is no policy."""


def fit_linear(log: Log, settings: FitSettings, basis: Basis | StagedBasis) -> Model:
    """Doubts about the fit are left in the model's `training.warnings`."""
    tasks = basis.transitions(log)
    shared: dict[str, Any] = {
        name: getattr(settings, name) for name in ("discount", "clip", "seed")
    }
    learned = _learn(tasks, len(log.actions), settings, settings.progress)
    result, q = learned.result, LinearQ.join([learned.q])  # laid out as it will be when loaded
    doubts = list(check_status(result.status, q))
    if flaw := flaw_of(result, tasks):
        raise DivergenceError(flaw)
    if not len(q.support):
        doubts.append("no feature was kept, so each task always takes the same action")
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

    return None if flaw_of(learned.result, data.tasks) else act


def _learn(
    tasks: list[Transitions], n_actions: int, settings: FitSettings, progress: Progress
) -> Learned:
    names = ("method", "lam", "discount", "clip", "shared_mean", "seed")
    options = {name: getattr(settings, name) for name in names}
    run = partial(learn, tasks, n_actions=n_actions, progress=progress, **options)
    learned = first = run()
    # Held-out error cannot see that a run does not settle, so a λ of our choosing is raised.
    for factor in RETREATS if settings.lam is None and first.lam else ():
        if learned.result.status == "diverged" or not flaw_of(learned.result, tasks):
            break
        safer = run(method=first.learner, lam=first.lam * factor)
        learned = replace(first, lam=safer.lam, result=safer.result, transfer=None)
    return learned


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


def flaw_of(result: FQIResult, tasks: Sequence[Transitions]) -> str:
    """Why the policy would depend on where the run happened to stop, if it would."""
    lam, rewards = option("lam"), np.concatenate([task.rewards for task in tasks])
    moves = max(result.changes[-10:]) > SETTLED * (rewards.std() or np.abs(rewards).max())
    if moves and not result.converged:
        return (
            "fitted Q iteration does not settle on these logs, so there is no policy; "
            f"try a larger {lam} or a smaller {option('discount')}"
        )
    if any(solution.gap > WIDEST_GAP for solution in result.solutions):
        scaling = option("standardize", True)
        return f"a regression stopped short of its optimum; try {scaling} or a larger {lam}"
    return ""
