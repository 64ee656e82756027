"""From a model to one with more tasks."""

from dataclasses import replace
from typing import Any

from threadpoolctl import threadpool_limits

from sfqi.features.learned import LearnedBasis
from sfqi.logs.columns import Columns
from sfqi.logs.errors import LogError, listing, warn
from sfqi.logs.limits import check_limit
from sfqi.logs.log import restricted_actions
from sfqi.policies.checks import action_problems, check_endings
from sfqi.policies.model import Model
from sfqi.policies.search.new_tasks import adapt
from sfqi.policies.training import fingerprint, shareable, shareable_counts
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
    old, guide = model.training, model.guide
    # Tasks added before were not learned from, so the order of additions does not matter.
    n_learned = len(model.tasks) - len(old.added_tasks)
    if isinstance(model.basis, LearnedBasis):
        with threadpool_limits(1):
            added, guide = adapt(model, n_learned, log)
    else:
        learned = model.q.take(slice(n_learned))
        added = [
            fit_new_task(learned, task, discount=model.discount, clip=model.clip)
            for task in model.basis.transitions(log)
        ]
    training = replace(
        old,
        counts=old.counts + shareable_counts(log),
        fingerprints=old.fingerprints + [fingerprint(task) for task in log.transitions],
        warnings=old.warnings + shareable(doubts),
        added_tasks=old.added_tasks + log.tasks,
    )
    q = LinearQ.join([model.q, *added])
    restricted = {*model.encoder.restricted, *restricted_actions(log.actions, log.transitions)}
    encoder = replace(model.encoder, restricted=sorted(restricted, key=model.actions.index))
    tasks = model.tasks + log.tasks
    return replace(model, tasks=tasks, q=q, guide=guide, training=training, encoder=encoder)
