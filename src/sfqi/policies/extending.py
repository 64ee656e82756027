"""From a model to one with more tasks."""

from dataclasses import replace
from typing import Any
from warnings import catch_warnings

import numpy as np
from threadpoolctl import threadpool_limits

from sfqi.features.learned import LearnedBasis
from sfqi.kernels.nystrom import Nystrom, matern
from sfqi.logs.columns import Columns
from sfqi.logs.errors import LogError, listing, warn
from sfqi.logs.limits import check_limit
from sfqi.logs.log import Log, restricted_actions
from sfqi.policies.checks import action_problems, check_endings
from sfqi.policies.data import dataset_of
from sfqi.policies.model import Model
from sfqi.policies.recognition import Digests
from sfqi.policies.training import shareable, shareable_counts
from sfqi.regression.solution import ConvergenceWarning
from sfqi.rl.linear_q import LinearQ
from sfqi.tuning.new_task import fit_new_task


def extend(model: Model, logs: Any, *, columns: Columns | None = None) -> Model:
    """Add the tasks in `logs`, each fitted in the representation that `model` has learned.

    The model's own tasks keep their policies.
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
            added = _fit_new_tasks(model, model.q.take(slice(n_learned)), log)
    except ConvergenceWarning as warning:
        raise LogError(str(warning)) from None
    if constraint:
        mean = np.mean(constraint.weights[:n_learned], axis=0).tolist()
        constraint = replace(constraint, weights=constraint.weights + [mean] * len(log.tasks))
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


def _fit_new_tasks(model: Model, learned: LinearQ, log: Log) -> list[LinearQ]:
    basis, discount = model.basis, model.discount
    if not isinstance(basis, LearnedBasis):
        tasks = basis.transitions(log)
        return [fit_new_task(learned, task, discount=discount, clip=model.clip) for task in tasks]
    # Raw Nyström features are nearly collinear. Whitened, each can have a prior of its own.
    whitening = np.eye(basis.n_features)
    if isinstance(features := basis.feature_map, Nystrom) and (m := len(features.centres)):
        values, vectors = np.linalg.eigh(matern(features.centres, features.centres))
        whitening[-m:, -m:] = vectors / np.sqrt(values.clip(1e-10))
    prior = LinearQ.from_weights(
        np.linalg.solve(whitening, learned.weights), learned.biases, learned.known
    )
    data = dataset_of(log, discount, model.clip, model.uses_step)
    data = data.transform(lambda x: basis.features(x[:, :-1], x[:, -1]) @ whitening)
    fits = (fit_new_task(prior, task, discount=discount, clip=data.clip) for task in data.tasks)
    return [LinearQ.from_weights(whitening @ q.weights, q.biases, q.known) for q in fits]
