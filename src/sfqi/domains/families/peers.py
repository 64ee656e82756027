"""Plain ways to learn a policy from a family's log, which the default fit is measured against.

Unlike the default fit, they are told when the best action depends on the step. None is tuned.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from sfqi.domains.families.domain import features, greedy, transitions
from sfqi.domains.families.family import Family, Policy, Situation
from sfqi.regression.arrays import Array
from sfqi.rl.q_function import masked
from sfqi.tuning.fitted_q import FittedQ

ITERATIONS, TREES, LAST_TREES, LEAF = 50, 5, 30, 3


class Forest(ExtraTreesRegressor):
    """The same predictions, without the set-up that would cost a rollout most of its time."""

    def predict(self, features: Array) -> Array:
        rows = np.ascontiguousarray(features, dtype=np.float32)
        return np.mean([tree.tree_.predict(rows)[:, 0] for tree in self.estimators_], axis=0)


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

    return greedy(family, q)
