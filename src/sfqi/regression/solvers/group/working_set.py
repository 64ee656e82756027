"""The features that a solve works on, their weights, and their columns."""

from typing import Any

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.design import Design
from sfqi.regression.solvers.kernels.compiling import kernel, routine
from sfqi.regression.solvers.kernels.simd import padded, prefetch_far

VACANT = -1
INFINITY = int(np.array(np.inf).view(np.int64))


@routine
def _cut(keys: Array, count: int) -> int:
    """A value that at least `count` keys reach and at most `count` exceed, by bisection."""
    low, high = -1, INFINITY
    while high - low > 1:
        middle, above = low + (high - low) // 2, 0
        for j in range(len(keys)):
            above += keys[j] > middle
        low = middle if above >= count else low
        high = middle if above <= count else high
    return high


@routine
def _highest(values: Array, count: int) -> Array:
    """The indices, in order, of the `count` highest of non-negative values."""
    keys = values.view(np.int64)
    # A value that `count` groups' peaks reach rules out nearly all the keys in one pass.
    peaks = np.zeros(min(4 * count, len(keys)), np.int64)
    for first in range(0, len(keys), len(peaks)):
        part = keys[first : first + len(peaks)]
        for k in range(len(part)):
            peaks[k] = max(peaks[k], part[k])
    floor, indices, size = _cut(peaks, count), np.empty(len(keys), np.int64), 0
    for j in range(len(keys)):
        if keys[j] >= floor:
            indices[size], size = j, size + 1
    shortlist = np.empty(size, np.int64)
    for k in range(size):
        shortlist[k] = keys[indices[k]]
    cut, ties, kept = _cut(shortlist, count), count, 0
    for k in range(size):
        ties -= shortlist[k] > cut
    for k in range(size):
        if shortlist[k] > cut or (shortlist[k] == cut and ties > 0):
            ties -= shortlist[k] == cut
            indices[kept], kept = indices[k], kept + 1
    return indices[:kept]


@kernel
def _exchange(features: Array, eta: Array, priorities: Array) -> Array:
    """Give the inactive places to the highest priorities, and return the places that changed."""
    ranks = np.empty(len(priorities))
    for j in range(len(ranks)):
        # Whatever the numbers, even NaN, every place must be filled and the active ones kept.
        ranks[j] = abs(priorities[j]) if abs(priorities[j]) < 1e308 else 1e308
    for k in range(len(features)):
        if eta[k] > 0:
            ranks[features[k]] = np.inf
    wanted, is_waiting = _highest(ranks, len(features)), np.zeros(len(ranks), np.bool_)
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
        for k in range(len(places) if i + 1 < len(matrix) else 0):
            prefetch_far(matrix, (i + 1, features[k]))
        for k in range(len(places)):
            columns[row, np.uint64(places[k])] = matrix[i, np.uint64(features[k])]


class WorkingSet:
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
        """Fill `size` places with the active features and then those of the highest priority."""
        size = min(padded(size), self.design.n_features)
        if (kept := len(self.features)) < size:
            self.features = _widen(self.features, size)
            self.features[kept:] = VACANT
            self.weights, self.eta = _widen(self.weights, size), _widen(self.eta, size)
        if not kept and self.is_everything:  # which spares compiling the exchange
            self.features, self._stale = np.arange(size), np.arange(size)
            return
        changed = _exchange(self.features, self.eta, priorities)
        self._stale = np.union1d(self._stale, changed) if len(self._stale) else changed

    def columns(self) -> Array:
        """The features' columns, padded to a whole number of lanes."""
        design, size = self.design, len(self.features)
        if self._columns.shape[1] < size:
            self._columns = _widen(self._columns, padded(size))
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


def _widen(values: Array, size: int) -> Array:
    wider = np.zeros((*values.shape[:-1], size), values.dtype)
    wider[..., : values.shape[-1]] = values
    return wider
