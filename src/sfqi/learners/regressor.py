"""Any scikit-learn regressor as a method."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from sfqi.learners.learner import Learner
from sfqi.regression.arrays import Array, Matrix, is_sparse
from sfqi.rl.batch import Designs, Targets, logged_actions, stack_rows
from sfqi.rl.fitter import Fitter
from sfqi.rl.q_function import QFunction, masked


@dataclass(frozen=True, eq=False)
class Regressor(Learner):
    """One copy of `estimator` for each action and task. Other options go to its `set_params`.

    Args:
        estimator: It is cloned, never fitted. A `random_state` of None becomes 0.
        pooled: One copy for each action, on all tasks' rows, with the task as a one-hot feature.
        lam_parameter: The estimator's parameter that λ sets, such as "alpha". By default, none.
        largest_lam: Where the search for λ starts.
    """

    estimator: Any
    pooled: bool = False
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


class RegressorFitter(Fitter):
    plateau = 1e4

    def __init__(self, learner: Regressor, designs: Designs) -> None:
        self.learner, self.designs, self.known = learner, designs, logged_actions(designs)
        if learner.pooled:
            self.designs = [
                [stack_rows([_with_task(x, task, len(action)) for task, x in enumerate(action)])]
                for action in designs
            ]
            self.known[:] = self.known.any(axis=1, keepdims=True)

    def largest_lam(self, targets: Targets) -> float:
        return self.learner.largest_lam

    def fit(self, targets: Targets, lam: float | None) -> "RegressorQ":
        learner, setting = self.learner, {}
        if learner.lam_parameter and lam is not None:
            setting[learner.lam_parameter] = lam
        if learner.pooled:
            targets = [[np.concatenate(action)] for action in targets]
        estimators = [
            [
                _copy(learner.estimator, **setting).fit(x, y) if len(y) else None
                for x, y in zip(*action, strict=True)
            ]
            for action in zip(self.designs, targets, strict=True)
        ]
        return RegressorQ(estimators, self.known, learner.pooled)


@dataclass(frozen=True, eq=False)
class RegressorQ(QFunction):
    """`estimators[a][t]` predicts action a in task t; if `pooled`, `estimators[a][0]` does."""

    estimators: list[list[Any]]
    known: Array
    pooled: bool

    def values(self, task: int, features: Matrix, allowed: Array | None = None) -> Array:
        features = features if is_sparse(features) else np.asarray(features)
        values = np.full((features.shape[0], len(self.known)), -np.inf)
        if self.pooled:
            features = _with_task(features, task, self.known.shape[1])
        for action, estimators in enumerate(self.estimators):
            if self.known[action, task] and len(values):
                values[:, action] = estimators[0 if self.pooled else task].predict(features).ravel()
        return masked(values, allowed)


def _copy(estimator: Any, **parameters: Any) -> Any:
    from sklearn.base import clone

    copy = clone(estimator)
    unseeded = (k for k, v in copy.get_params().items() if k.endswith("random_state") and v is None)
    return copy.set_params(**dict.fromkeys(unseeded, 0) | parameters)


def _with_task(features: Matrix, task: int, n_tasks: int) -> Matrix:
    indicators = np.zeros((features.shape[0], n_tasks))
    indicators[:, task] = 1
    if is_sparse(features):
        from scipy.sparse import csr_array, hstack

        return hstack([features, csr_array(indicators)], format="csr")
    return np.hstack([features, indicators])
