"""One task's logged transitions."""

from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import ArrayLike

from sfqi.regression.arrays import Array, Matrix, as_floats, as_matrix


@dataclass(frozen=True, eq=False, init=False)
class Transitions:
    """The samples (x, a, r, x′) of one task.

    Args:
        features: φ(x), n × d, dense or SciPy sparse.
        actions: Indices from 0.
        rewards: r.
        next_features: φ(x′).
        terminal: True where nothing follows x′. A time limit is not a terminal state.
        allowed: n × actions: which actions x allowed. All, by default.
        next_allowed: The same for x′.
        episodes: Each row's episode, so that folds and resamples keep episodes whole.
        propensities: The probability with which the logging policy took each row's action.
        steps: Each row's position in its episode, from 0.
        clusters: Each row's recurring unit, such as a person or a school, numbered from 0 alike
            in all tasks. Folds and standard errors keep a cluster whole.
        times: When each row was logged, in any unit.
    """

    features: Matrix
    actions: Array
    rewards: Array
    next_features: Matrix
    terminal: Array
    allowed: Array | None
    next_allowed: Array | None
    episodes: Array | None
    propensities: Array | None
    steps: Array | None
    clusters: Array | None
    times: Array | None

    def __init__(
        self,
        features: Matrix,
        actions: ArrayLike,
        rewards: ArrayLike,
        next_features: Matrix,
        terminal: ArrayLike | None = None,
        allowed: ArrayLike | None = None,
        next_allowed: ArrayLike | None = None,
        episodes: ArrayLike | None = None,
        propensities: ArrayLike | None = None,
        steps: ArrayLike | None = None,
        clusters: ArrayLike | None = None,
        times: ArrayLike | None = None,
    ) -> None:
        features = as_matrix(features, "features")
        n_rows = features.shape[0]
        columns = {
            "features": features,
            "actions": _indices(actions, "actions"),
            "rewards": as_floats(rewards, "rewards", 1),
            "next_features": as_matrix(next_features, "next_features"),
            "terminal": _flags(np.zeros(n_rows) if terminal is None else terminal, "terminal", 1),
            "allowed": None if allowed is None else _flags(allowed, "allowed", 2),
            "next_allowed": None
            if next_allowed is None
            else _flags(next_allowed, "next_allowed", 2),
            "episodes": None if episodes is None else np.atleast_1d(episodes),
            "propensities": None if propensities is None else _probabilities(propensities),
            "steps": None if steps is None else _indices(steps, "steps"),
            "clusters": None if clusters is None else _indices(clusters, "clusters"),
            "times": None if times is None else as_floats(times, "times", 1),
        }
        for name, column in columns.items():
            if column is not None and column.shape[0] != n_rows:
                raise ValueError(f"{name} has {column.shape[0]} rows, but features has {n_rows}")
            object.__setattr__(self, name, column)
        if self.next_features.shape != features.shape:
            raise ValueError(
                f"next_features has {self.next_features.shape[1]} columns, "
                f"but features has {features.shape[1]}"
            )
        if self.next_allowed is not None:
            stuck = np.flatnonzero(~self.terminal & ~self.next_allowed.any(axis=1))
            if len(stuck):
                raise ValueError(f"next_allowed: row {stuck[0]} is not terminal but has no action")

    def __len__(self) -> int:
        return len(self.rewards)

    def take(self, rows: Array | slice) -> "Transitions":
        """Some of the rows."""
        columns = (getattr(self, field.name) for field in fields(self))
        taken: list[Matrix] = [None if column is None else column[rows] for column in columns]
        return Transitions(*taken)

    def select(self, columns: Array | slice) -> "Transitions":
        """Some of the features."""
        return replace(
            self, features=self.features[:, columns], next_features=self.next_features[:, columns]
        )


def _indices(values: ArrayLike, name: str) -> Array:
    numbers = as_floats(values, name, 1)
    if (numbers < 0).any() or (numbers % 1).any():
        raise ValueError(f"{name} must be whole numbers from 0")
    return numbers.astype(np.intp)


def _probabilities(values: ArrayLike) -> Array:
    numbers = as_floats(values, "propensities", 1)
    if ((numbers <= 0) | (numbers > 1)).any():
        raise ValueError("propensities must be above 0 and at most 1")
    return numbers


def _flags(values: ArrayLike, name: str, dimensions: int) -> Array:
    numbers = as_floats(values, name, dimensions)
    if ((numbers != 0) & (numbers != 1)).any():
        raise ValueError(f"{name} must be true or false (1 or 0)")
    return numbers == 1
