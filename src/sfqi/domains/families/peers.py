"""Plain ways to learn a policy from a family's log, which the default fit is measured against.

Unlike the default fit, they are told when the best action depends on the step. None is tuned.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from sfqi.domains.families.family import Family, Policy, Situation
from sfqi.regression.arrays import Array
from sfqi.rl.q_function import masked
from sfqi.rl.transitions import Transitions
from sfqi.tuning.fitted_q import FittedQ

ITERATIONS, TREES, LAST_TREES, LEAF = 50, 5, 30, 3


class Forest(ExtraTreesRegressor):
    """The same predictions, without the set-up that would cost a rollout most of its time."""

    def predict(self, features: Array) -> Array:
        rows = np.ascontiguousarray(features, dtype=np.float32)
        return np.mean([tree.tree_.predict(rows)[:, 0] for tree in self.estimators_], axis=0)


def transitions(family: Family, log: pd.DataFrame) -> list[Transitions]:
    """Each task's rows, with categories as codes."""

    def matrix(rows: pd.DataFrame, prefix: str, steps: pd.Series) -> Array:
        columns = {name: rows[prefix + name] for name in family.variables}
        for name, labels in family.categories.items():
            columns[name] = pd.Index(labels).get_indexer(columns[name])
        return np.column_stack([*columns.values(), *[steps] * family.staged])

    return [
        Transitions(
            matrix(rows, "", rows["step"]),
            pd.Index(family.actions).get_indexer(rows["action"]),
            rows["reward"],
            matrix(rows, "next_", rows["step"] + 1),
            rows["terminal"],
            next_allowed=masks if (masks := rows.filter(like="next_allowed_")).shape[1] else None,
        )
        for _, rows in log.groupby("task")
    ]


def features(family: Family, now: Situation) -> Array:
    """The same columns, for the states of a rollout."""
    steps = np.full(len(now.tasks), now.step)
    return np.column_stack([family.observe(now.states), *[steps] * family.staged])


def with_task(features: Array, tasks: Any, n_tasks: int) -> Array:
    return np.hstack([features, np.eye(n_tasks)[np.broadcast_to(tasks, len(features))]])


def copy_log(family: Family, log: pd.DataFrame, seed: int) -> Policy:
    """The action that a forest, fitted to all tasks' rows, finds likeliest."""
    tasks = transitions(family, log)
    forest = ExtraTreesClassifier(LAST_TREES, min_samples_leaf=5, random_state=seed).fit(
        np.vstack([with_task(task.features, t, len(tasks)) for t, task in enumerate(tasks)]),
        np.concatenate([task.actions for task in tasks]),
    )

    def policy(now: Situation) -> Array:
        chances = np.zeros((len(now.tasks), len(family.actions)))
        inputs = with_task(features(family, now), now.tasks, len(tasks))
        chances[:, forest.classes_] = forest.predict_proba(inputs)
        return family.surely(masked(chances, family.allowed(now.states)).argmax(axis=1))

    return policy


def forest_fqi(family: Family, log: pd.DataFrame, seed: int, pooled: bool) -> Policy:
    """Fitted Q iteration with extremely randomised trees (Ernst, Geurts and Wehenkel 2005)."""
    tasks = transitions(family, log)
    q: Any = None
    for trees, iterations in ((TREES, min(ITERATIONS, family.horizon)), (LAST_TREES, 1)):
        fitted = FittedQ(
            tasks,
            Forest(trees, min_samples_leaf=LEAF, random_state=seed),
            discount=family.discount,
            n_actions=len(family.actions),
            pooled=pooled,
            joint_actions=True,
        )
        q = fitted.run(max_iterations=iterations, stop_on="change", start=q).q

    def policy(now: Situation) -> Array:
        inputs, allowed = features(family, now), family.allowed(now.states)
        actions = np.zeros(len(inputs))
        for task in np.unique(now.tasks):
            rows = now.tasks == task
            actions[rows] = q.act(task, inputs[rows], None if allowed is None else allowed[rows])
        return family.surely(actions)

    return policy
