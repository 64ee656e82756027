"""From a model to one with more tasks."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any
from warnings import catch_warnings

import numpy as np
from sklearn.linear_model import RidgeCV
from threadpoolctl import threadpool_limits

from sfqi.features.constraint import Constraint
from sfqi.features.learned import LearnedBasis
from sfqi.kernels.nystrom import Nystrom, matern
from sfqi.logs.columns import Columns
from sfqi.logs.errors import LogError, listing, warn
from sfqi.logs.limits import check_limit
from sfqi.logs.log import Log, restricted_actions
from sfqi.nuisance.simulator import Actor
from sfqi.policies.checks import action_problems, check_endings
from sfqi.policies.config import FitConfig
from sfqi.policies.data import dataset_of
from sfqi.policies.model import Model
from sfqi.policies.policy_learners import Nuisances
from sfqi.policies.recognition import Digests
from sfqi.policies.selection import best, cross_fitted_values
from sfqi.policies.training import shareable, shareable_counts
from sfqi.regression.arrays import Array
from sfqi.regression.solution import ConvergenceWarning
from sfqi.rl.batch import Batch
from sfqi.rl.linear_q import LinearQ
from sfqi.tuning.new_task import fit_new_task


def extend(model: Model, logs: Any, *, columns: Columns | None = None) -> Model:
    """Add tasks, each fitted in the representation that `model` has learned.

    Args:
        model: A fitted or loaded model. Its own tasks keep their policies.
        logs: The new tasks' rows, as anything that `read_logs` takes.
        columns: How to read them, where that differs from the model's own logs.
    """
    log = model.read(logs, columns, new_tasks=True)
    if known := [task for task in log.tasks if task in model.tasks]:
        raise LogError(f"the model already has the task {listing(known)}; give only new tasks")
    check_limit("the model", "tasks", len(model.tasks) + len(log.tasks))
    check_endings(log, model.discount)
    doubts = warn([*log.notes, *action_problems(log)])
    old, constraint = model.training, model.constraint
    # Tasks added before were not learned from, so the order of additions does not matter.
    n_learned = len(model.tasks) - len(old.added_tasks)
    try:
        with threadpool_limits(1), catch_warnings(action="error", category=ConvergenceWarning):
            added, rules = zip(*_new_tasks(model, n_learned, log), strict=True)
    except ConvergenceWarning as warning:
        raise LogError(str(warning)) from None
    if constraint:
        constraint = replace(
            constraint, weights=[*constraint.weights, *map(np.ndarray.tolist, rules)]
        )
    training = replace(
        old,
        counts=old.counts + shareable_counts(log),
        digests=[*old.digests, Digests.of(log)],
        warnings=old.warnings + shareable(doubts),
        added_tasks=old.added_tasks + log.tasks,
    )
    q = LinearQ.join([model.q, *added])
    restricted = {*model.encoder.restricted, *restricted_actions(log.actions, log.transitions)}
    encoder = replace(model.encoder, restricted=sorted(restricted, key=model.actions.index))
    tasks = model.tasks + log.tasks
    return replace(
        model, tasks=tasks, q=q, constraint=constraint, training=training, encoder=encoder
    )


def _new_tasks(model: Model, n_learned: int, log: Log) -> Iterator[tuple[LinearQ, Array | None]]:
    """Each task's Q, and its weights in the model's constraint."""
    learned = model.q.take(slice(n_learned))
    if not isinstance(basis := model.basis, LearnedBasis):
        for task in basis.transitions(log):
            yield fit_new_task(learned, task, discount=model.discount, clip=model.clip), None
        return
    data = dataset_of(log, model.discount, model.clip, model.uses_step)
    for task in data.tasks:
        alone = Batch([task], model.discount, data.n_actions, data.clip, data.schema)
        if not (constraint := model.constraint):
            yield _fit_near(learned, basis, alone), None
            continue
        # The task may follow the old tasks' rule, its own behaviour, or its own Q.
        config, rules = FitConfig(), ["inherited", "cloning", "fqi"]
        rule = partial(_rule, constraint, n_learned)
        if len(task) >= config.fewest_rows:
            learners = {name: partial(_policy, model, learned, rule, name) for name in rules}
            seed = model.training.settings.get("seed", 0)
            sample = alone.sample(config.selection_rows, np.random.default_rng(seed))
            rules = [best(cross_fitted_values(sample, learners, config, seed), config.tie)]
        yield _fit_near(learned, basis, alone), rule(rules[0], alone)


def _fit_near(old: LinearQ, basis: LearnedBasis, data: Batch) -> LinearQ:
    """`fit_new_task` on Nyström features. They are nearly collinear, so they are whitened first."""
    whitening = np.eye(basis.n_features)
    if isinstance(features := basis.feature_map, Nystrom) and (m := len(features.centres)):
        values, vectors = np.linalg.eigh(matern(features.centres, features.centres))
        whitening[-m:, -m:] = vectors / np.sqrt(values.clip(1e-10))
    prior = LinearQ.from_weights(np.linalg.solve(whitening, old.weights), old.biases, old.known)
    [task] = data.transform(lambda x: basis.features(x[:, :-1], x[:, -1]) @ whitening).tasks
    q = fit_new_task(prior, task, discount=data.discounts[0], clip=data.clip)
    return LinearQ.from_weights(whitening @ q.weights, q.biases, q.known)


def _rule(constraint: Constraint, n_learned: int, name: str, data: Batch) -> Array:
    """Features × actions weights of a task's scores. Equal scores leave every action open."""
    weights = np.mean(constraint.weights[:n_learned], axis=0)
    if name == "fqi":
        weights[0], weights[1:] = np.negative(constraint.offsets), 0
    elif name == "cloning":
        features = constraint.basis.features(data.states[:, :-1], data.states[:, -1])
        taken = np.eye(data.n_actions)[data.actions] - constraint.offsets
        ridge = RidgeCV(np.geomspace(1e-4, 100, 7), fit_intercept=False)
        weights = ridge.fit(features, taken).coef_.reshape(data.n_actions, -1).T
    return weights


def _policy(
    model: Model, old: LinearQ, rule: Callable[[str, Batch], Array], name: str, half: Nuisances
) -> Actor:
    assert model.constraint and isinstance(model.basis, LearnedBasis)
    constraint = replace(model.constraint, weights=[rule(name, half.data).tolist()])
    trial = replace(model, q=_fit_near(old, model.basis, half.data), constraint=constraint)
    return lambda states, tasks, allowed: trial.choose(0, states[:, :-1], allowed, states[:, -1])
