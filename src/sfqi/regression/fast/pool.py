"""The features that a solve works on, their weights, and their columns."""

from typing import Any

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.design import Design
from sfqi.regression.fast.compiling import kernel
from sfqi.regression.fast.lanes import WIDTH

VACANT = -1
SAMPLE_STRIDE = 8


@kernel
def _exchange(features: Array, wanted: Array, n_features: int) -> Array:
    """Make `features` hold the `wanted` ones, and return the places that changed."""
    is_waiting = np.zeros(n_features, np.bool_)
    for feature in wanted:
        is_waiting[feature] = True
    places, n_changed = np.empty(len(features), np.int64), 0
    for k in range(len(features)):
        if features[k] != VACANT and is_waiting[features[k]]:
            is_waiting[features[k]] = False
        else:
            places[n_changed] = k
            n_changed += 1
    count = 0
    for feature in wanted:
        if is_waiting[feature]:
            features[places[count]] = feature
            count += 1
    return places[:n_changed]


@kernel
def _fill(matrix: Array, features: Array, places: Array, columns: Array, first_row: int) -> None:
    for i in range(len(matrix)):
        row = np.uint64(first_row + i)
        for k in range(len(places)):
            columns[row, np.uint64(places[k])] = matrix[i, np.uint64(features[k])]


class Pool:
    """`eta` is the variational form's η, which is positive exactly for the active features.

    Features keep their places, so that a refill copies only the newcomers' columns.
    """

    def __init__(self, design: Design) -> None:
        self.design = design
        self.features = np.zeros(0, dtype=np.int64)
        self.weights, self.eta = np.zeros((design.n_tasks, 0)), np.zeros(0)
        self._columns = np.zeros((design.n_rows, 0))
        self._stale = np.zeros(0, dtype=np.int64)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # joblib hands large arrays to its workers read-only, and these change in place.
        vars(self).update(state)
        for name in ("features", "weights", "eta", "_columns"):
            setattr(self, name, np.array(state[name]))

    @property
    def is_everything(self) -> bool:
        return len(self.features) == self.design.n_features

    def refill(self, priorities: Array, size: int) -> None:
        """Keep the active features, and fill `size` places with those and the highest priorities.

        Overwrites `priorities`.
        """
        size = min(size + -size % WIDTH, self.design.n_features)
        if (kept := len(self.features)) < size:
            self.features = np.concatenate([self.features, np.full(size - kept, VACANT)])
            self.weights, self.eta = _widen(self.weights, size), _widen(self.eta, size)
        priorities[self.features[self.eta > 0]] = np.inf
        changed = _exchange(self.features, _highest(priorities, size), len(priorities))
        self._stale = np.union1d(self._stale, changed) if len(self._stale) else changed

    def columns(self) -> Array:
        """The features' columns, padded to a whole number of lanes."""
        design, size = self.design, len(self.features)
        if self._columns.shape[1] < size:
            self._columns = _widen(self._columns, size + -size % WIDTH)
        if len(self._stale):
            places, self._stale = self._stale, self._stale[:0]
            features = self.features[places]
            if design.is_dense:
                for block, rows in zip(design.blocks, design.rows, strict=True):
                    _fill(block.matrix, features, places, self._columns, rows.start)
            else:
                self._columns[:, places] = design.columns(features)
        return self._columns

    def active(self) -> tuple[Array, Array]:
        """The active features in order, and their weights."""
        places = self.eta.nonzero()[0]
        places = places[self.features[places].argsort()]
        return self.features[places], self.weights.take(places, axis=1)


def _highest(values: Array, count: int) -> Array:
    """The places of the `count` highest values, in order."""
    if len(values) > 2 * SAMPLE_STRIDE * count:
        # A sample gives a floor that about twice as many pass, and those are quick to rank.
        sample, rank = values[::SAMPLE_STRIDE].copy(), 2 * count // SAMPLE_STRIDE + 1
        sample.partition(-rank)
        candidates = (values >= sample[-rank]).nonzero()[0]
        if len(candidates) >= count:
            return np.sort(candidates[values[candidates].argpartition(-count)[-count:]])
    return np.sort(values.argpartition(-count)[-count:])


def _widen(values: Array, size: int) -> Array:
    wider = np.zeros((*values.shape[:-1], size))
    wider[..., : values.shape[-1]] = values
    return wider
