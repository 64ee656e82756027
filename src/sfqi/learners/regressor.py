"""Any scikit-learn regressor as a method."""

from dataclasses import dataclass, fields, replace
from itertools import groupby
from typing import Any

import numpy as np

from sfqi.learners.learner import Learner
from sfqi.regression.arrays import Array, Matrix, is_sparse
from sfqi.rl.batch import Designs, Targets, logged_actions, stack_rows
from sfqi.rl.fitter import Fitter
from sfqi.rl.q_function import QFunction, masked

Cell = tuple[int, int]  # an action and a task


@dataclass(frozen=True, eq=False)
class Regressor(Learner):
    """One copy of `estimator` for each action and task. Other options go to its `set_params`.

    Args:
        estimator: It is cloned, never fitted. A `random_state` of None becomes 0.
        pooled: One copy for each action, on all tasks' rows, with the task as a one-hot feature.
        joint_actions: One copy for all actions, with the action's index as a feature.
        lam_parameter: The estimator's parameter that λ sets, such as "alpha". By default, none.
        largest_lam: Where the search for λ starts.
    """

    estimator: Any
    pooled: bool = False
    joint_actions: bool = False
    lam_parameter: str | None = None
    largest_lam: float = 1000.0

    def __post_init__(self) -> None:
        name = type(self.estimator).__name__ + ("_pooled" if self.pooled else "")
        vars(self).update(name=name, takes_lam=bool(self.lam_parameter), couples_tasks=self.pooled)

    def with_options(self, **options: Any) -> "Regressor":
        own = {item.name: options.pop(item.name) for item in fields(self) if item.name in options}
        return replace(self, **{"estimator": _copy(self.estimator, **options), **own})

    def prepare(self, designs: Designs) -> "RegressorFitter":
        return RegressorFitter(self, designs)

    def group(self, action: int, task: int) -> Cell:
        """Which copy of the estimator predicts this action in this task."""
        return 0 if self.joint_actions else action, 0 if self.pooled else task

    def inputs(self, features: Matrix, action: int, task: int, n_tasks: int) -> Matrix:
        """The features, and whatever tells the members of a group apart."""
        tags = [action] * self.joint_actions + [t == task for t in range(n_tasks * self.pooled)]
        columns = np.tile(np.array(tags, dtype=float), (features.shape[0], 1))
        if is_sparse(features):
            from scipy.sparse import csr_array, hstack

            return hstack([features, csr_array(columns)], format="csr")
        return np.hstack([features, columns])


class RegressorFitter(Fitter):
    plateau = 1e4

    def __init__(self, learner: Regressor, designs: Designs) -> None:
        self.learner, self.known = learner, logged_actions(designs)
        self.members: dict[Cell, list[Cell]] = {}
        for action, task in np.argwhere(self.known).tolist():
            self.members.setdefault(learner.group(action, task), []).append((action, task))
        n_tasks = self.known.shape[1]
        self.inputs = {
            group: stack_rows([learner.inputs(designs[a][t], a, t, n_tasks) for a, t in cells])
            for group, cells in self.members.items()
        }

    def largest_lam(self, targets: Targets) -> float:
        return self.learner.largest_lam

    def fit(self, targets: Targets, lam: float | None) -> "RegressorQ":
        name = self.learner.lam_parameter
        setting = {name: lam} if name and lam is not None else {}
        estimators = {
            group: _copy(self.learner.estimator, **setting).fit(
                self.inputs[group], np.concatenate([targets[a][t] for a, t in cells])
            )
            for group, cells in self.members.items()
        }
        return RegressorQ(self.learner, estimators, self.known)


@dataclass(frozen=True, eq=False)
class RegressorQ(QFunction):
    """`estimators[learner.group(action, task)]` predicts that action in that task."""

    learner: Regressor
    estimators: dict[Cell, Any]
    known: Array

    def values(self, task: int, features: Matrix, allowed: Array | None = None) -> Array:
        features = features if is_sparse(features) else np.asarray(features)
        (n_actions, n_tasks), learner = self.known.shape, self.learner
        values = np.full((features.shape[0], n_actions), -np.inf)
        known: list[int] = np.flatnonzero(self.known[:, task]).tolist() if len(values) else []
        # A call costs more than its rows do, so actions that share an estimator share the call.
        for group, members in groupby(known, lambda action: learner.group(action, task)):
            actions = list(members)
            inputs = stack_rows([learner.inputs(features, a, task, n_tasks) for a in actions])
            values[:, actions] = self.estimators[group].predict(inputs).reshape(len(actions), -1).T
        return masked(values, allowed)


def _copy(estimator: Any, **parameters: Any) -> Any:
    from sklearn.base import clone

    copy = clone(estimator)
    unseeded = (k for k, v in copy.get_params().items() if k.endswith("random_state") and v is None)
    return copy.set_params(**dict.fromkeys(unseeded, 0) | parameters)
