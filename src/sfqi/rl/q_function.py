"""What fitted Q iteration learns, and what the domains' judges score."""

from typing import Protocol

import numpy as np

from sfqi.regression.arrays import Array, Matrix


class QFunction(Protocol):
    """Q_t(x, a) for every task t. Define `values`; a subclass inherits `act`."""

    def values(self, task: int, features: Matrix, allowed: Array | None = None) -> Array:
        """Q for each row and action; −∞ where the action is unknown or not allowed."""

    def act(self, task: int, features: Matrix, allowed: Array | None = None) -> Array:
        """The greedy action for each row. Where no allowed action is known, the first allowed."""
        values = self.values(task, features, allowed)
        if allowed is not None:
            values = np.where(allowed, np.maximum(values, np.finfo(float).min), values)
        return values.argmax(axis=1)


def masked(values: Array, allowed: Array | None) -> Array:
    """−∞ for the actions that are not allowed."""
    return values if allowed is None else np.where(allowed, values, -np.inf)
