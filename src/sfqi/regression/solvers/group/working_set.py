"""The features that a solve works on, their weights, and their columns."""

from typing import Any

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.design import Design
from sfqi.regression.solvers.kernels.compiling import kernel
from sfqi.regression.solvers.kernels.simd import padded, prefetch_far


@kernel
def _fill(matrix: Array, features: Array, places: Array, columns: Array, first_row: int) -> None:
    for i in range(len(matrix)):
        row = np.uint64(first_row + i)
        for k in range(len(places) if i + 1 < len(matrix) else 0):
            prefetch_far(matrix, (i + 1, features[k]))
        for k in range(len(places)):
            columns[row, np.uint64(places[k])] = matrix[i, np.uint64(features[k])]


class WorkingSet:
    """`variables` has the variational form's η, and a second row if there is a shared mean.

    Features keep their places, so that a refill copies only the newcomers' columns.
    """

    def __init__(self, design: Design, has_mean: bool = False) -> None:
        self.design = design
        self.features = np.zeros(0, dtype=np.int64)
        self.weights, self.variables = np.zeros((design.n_tasks, 0)), np.zeros((1 + has_mean, 0))
        self._columns = np.zeros((design.n_rows, 0))
        self._stale = np.zeros(0, dtype=np.int64)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # joblib hands large arrays to its workers read-only, and these change in place.
        vars(self).update(state)
        for name in ("features", "weights", "variables", "_columns"):
            setattr(self, name, np.array(state[name]))

    @property
    def is_everything(self) -> bool:
        return len(self.features) == self.design.n_features

    @property
    def sizes(self) -> Array:
        """Positive exactly for the active features."""
        variables = self.variables
        return variables[0] if len(variables) == 1 else np.abs(variables).sum(axis=0)

    def refill(self, priorities: Array, size: int) -> None:
        """Fill `size` places with the active features and then those of the highest priority."""
        size = min(padded(size), self.design.n_features)
        features = self.features
        # With every feature in the set, their places are their numbers.
        if size == self.design.n_features:
            old = self.weights, self.variables
            self.weights, self.variables = (np.zeros((len(part), size)) for part in old)
            self.weights[:, features], self.variables[:, features] = old
            self.features = self._stale = np.arange(size)
            return
        # The bits of positive numbers have their order, and let the active ones rank above any NaN.
        ranks, is_waiting = np.abs(priorities).view(np.int64), np.zeros(len(priorities), bool)
        ranks[features[self.sizes > 0]] = 2**63 - 1
        wanted = _highest(ranks, size)
        is_waiting[wanted] = True
        places = np.concatenate(
            [(~is_waiting[features]).nonzero()[0], np.arange(len(features), size)]
        )
        is_waiting[features] = False
        if size > len(features):
            self.features, self.weights, self.variables = (
                _widen(part, size) for part in (features, self.weights, self.variables)
            )
        self.features[places] = np.sort(wanted[is_waiting[wanted]])
        self._stale = np.union1d(self._stale, places) if len(self._stale) else places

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

    def active(self) -> tuple[Array, Array, Array]:
        """The active features in order, their weights, and their places."""
        places = self.sizes.nonzero()[0]
        places = places[self.features[places].argsort()]
        return self.features[places], self.weights.take(places, axis=1), places


def _widen(values: Array, size: int) -> Array:
    wider = np.zeros((*values.shape[:-1], size), values.dtype)
    wider[..., : values.shape[-1]] = values
    return wider


def _highest(values: Array, count: int) -> Array:
    """Their indices. A value that `count` groups' peaks reach rules out nearly all the others."""
    n_groups = min(4 * count, len(values))
    peaks = values[: len(values) // n_groups * n_groups].reshape(-1, n_groups).max(axis=0)
    peaks.partition(-count)
    shortlist = (values >= peaks[-count]).nonzero()[0]
    return shortlist[values[shortlist].argpartition(-count)[-count:]]
