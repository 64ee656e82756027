"""Where a function of state, action and task is observed, and such a function once it is fitted."""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from sfqi.regression.arrays import Array, Matrix

FEW_ACTIONS = 4
FEW_STATES = 12


def are_ordered(amounts: Array | None) -> bool:
    """Whether the actions are many amounts. A few numbers are as likely to be names."""
    return amounts is not None and len(amounts) > FEW_ACTIONS


@dataclass(frozen=True, eq=False)
class Points:
    """One state, action and task for each row.

    `amounts` has the actions' sizes, if they are numbers. `codes` lists variables that are known
    to have no order.
    """

    states: Array
    actions: Array
    tasks: Array
    n_actions: int
    n_tasks: int
    amounts: Array | None = None
    codes: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def is_ordered(self) -> bool:
        return are_ordered(self.amounts)

    def take(self, rows: Array) -> Self:
        return replace(
            self, states=self.states[rows], actions=self.actions[rows], tasks=self.tasks[rows]
        )

    def without_actions(self) -> Self:
        return replace(self, actions=np.zeros_like(self.actions), n_actions=1, amounts=None)

    def repeats(self, variables: list[int]) -> bool:
        """Whether these variables take so few values together that a table can hold them."""
        distinct = np.unique(self.states[:, variables], axis=0)
        return 3 * len(distinct) <= len(self) or (
            len(distinct) <= FEW_STATES and not (distinct % 1).any()
        )


class FeatureMap(Protocol):
    @property
    def n_features(self) -> int: ...

    def features(self, states: Array) -> Matrix: ...


def rows_by_label(labels: Array) -> list[tuple[int, Array | slice]]:
    """Each label with its rows: a slice, which copies nothing, where the labels are sorted."""
    is_sorted = (labels[1:] >= labels[:-1]).all()
    order = np.arange(len(labels)) if is_sorted else np.argsort(labels, kind="stable")
    firsts = np.flatnonzero(np.diff(labels[order], prepend=-1))
    spans = map(slice, firsts, [*firsts[1:], len(labels)])
    return [(int(labels[order[s.start]]), s if is_sorted else order[s]) for s in spans]


class Expanded:
    """Some states' features, split by task, for evaluating many surfaces at those states."""

    def __init__(self, feature_map: FeatureMap, states: Array, tasks: Array) -> None:
        features, self.n_rows = feature_map.features(states), len(states)
        self.parts = [(task, rows, features[rows]) for task, rows in rows_by_label(tasks)]

    def times(self, weights: Array) -> Array:
        """Rows × actions × outputs."""
        _, n_features, *shape = weights.shape
        values = np.empty((self.n_rows, shape[0] * shape[1]))
        for task, rows, features in self.parts:
            values[rows] = features @ weights[task].reshape(n_features, -1)
        return values.reshape(-1, *shape)


@dataclass(frozen=True, eq=False)
class Surface:
    """f_t(x, a) = φ(x)ᵀ w_{t,a} + `offset`, with w as tasks × features × actions × outputs."""

    feature_map: FeatureMap
    weights: Array
    offset: Array

    def values(self, states: Array, tasks: Array) -> Array:
        """Rows × actions × outputs."""
        return self.at(Expanded(self.feature_map, states, tasks))

    def at(self, expanded: Expanded) -> Array:
        return expanded.times(self.weights) + self.offset

    def predict(self, states: Array, actions: Array, tasks: Array) -> Array:
        """Rows × outputs."""
        return self.values(states, tasks)[np.arange(len(states)), actions]


class Smoother(Protocol):
    """A regression on fixed points and features, linear in its targets (rows × outputs)."""

    @property
    def feature_map(self) -> FeatureMap: ...

    def tune(self, targets: Array, caution: float = 1.0) -> Array:
        """Set the shrinkage, and return each row's residuals when that row is left out.

        `caution` multiplies the least shrinkage that may be chosen.
        """

    def fit(self, targets: Array) -> Surface: ...

    def on(self, points: Points) -> "Smoother":
        """The same regression on other points."""
