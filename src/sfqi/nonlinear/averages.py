"""Averages within the leaves of trees, shrunk from a task's and an action's rows towards all rows.

Every value is a weighted mean of targets, so fitted Q iteration on it is a contraction (Gordon
1995). One tree with a leaf for each distinct state is a table.
"""

import zlib
from itertools import product

import numpy as np

from sfqi.nonlinear.leaves import Leaves
from sfqi.nonlinear.points import Points, Surface
from sfqi.regression.arrays import Array

# How many rows the coarser mean counts for. Where the logs cannot tell, the first is taken.
PRIOR_ROWS = (1e-6, 0.2, 1.0, 4.0, 20.0, 100.0, 1e6)
N_TREES = 20
# Of leaves × tasks × actions, which a model file has to hold.
MOST_WEIGHTS = 300_000


class LeafAverages:
    """A `Smoother`. A row's held-out error comes from the trees whose splits it had no say in."""

    def __init__(self, points: Points, leaves: Leaves) -> None:
        from scipy.sparse import csr_array

        self.points, self.feature_map = points, leaves
        self.shape = points.n_tasks, leaves.n_features, points.n_actions
        self.index = points.tasks[:, None], leaves.locate(points.states), points.actions[:, None]
        cells = np.ravel_multi_index(self.index, self.shape)
        starts = cells.shape[1] * np.arange(len(points) + 1)
        shape = len(points), int(np.prod(self.shape))
        self.summing = csr_array((np.ones(cells.size), cells.ravel(), starts), shape=shape).T
        self.counts = self._sums(np.ones((len(points), 1)))
        unseen = ~_halves(points.states, len(leaves.roots)) + 1e-9
        self.votes = (unseen / unseen.sum(axis=1, keepdims=True))[:, :, None]
        # The axis that the middle level sums over, and the prior rows of the two finer levels.
        self.setting = 0, PRIOR_ROWS[0], PRIOR_ROWS[-1]

    def tune(self, targets: Array, caution: float = 1.0) -> Array:
        sums, own = self._sums(targets), targets[:, None]

        def others(axes: tuple[int, ...]) -> tuple[Array, Array]:
            """The sum and the number of the other rows that share each row's cell."""
            total, count = (
                np.broadcast_to(each.sum(axes, keepdims=True), each.shape)[self.index]
                for each in (sums, self.counts)
            )
            return total - own, count - 1

        leaf, cell = _shrunk(*others((0, 2)), 1e-9, targets.mean(axis=0)), others(())
        residuals = {}
        for axis in (0, 2):
            middle = others((axis,))
            for first, second in product(PRIOR_ROWS, PRIOR_ROWS):
                # Where the finest level counts, the middle one matters less.
                if second != PRIOR_ROWS[-1] and first not in PRIOR_ROWS[::2]:
                    continue
                fitted = _shrunk(*cell, second, _shrunk(*middle, first, leaf))
                residuals[axis, first, second] = targets - (fitted * self.votes).sum(axis=1)
        errors = {setting: (values**2).sum() for setting, values in residuals.items()}
        self.setting = next(key for key in errors if errors[key] <= min(errors.values()) * 1.0001)
        return residuals[self.setting]

    def fit(self, targets: Array) -> Surface:
        axis, first, second = self.setting
        sums, counts = self._sums(targets), self.counts
        middle = sums.sum(axis, keepdims=True), counts.sum(axis, keepdims=True)
        total, count = (each.sum(2 - axis, keepdims=True) for each in middle)
        leaf = _shrunk(total, count, 1e-9, targets.mean(axis=0))
        weights = _shrunk(sums, counts, second, _shrunk(*middle, first, leaf))
        return Surface(self.feature_map, weights, np.zeros(targets.shape[1]))

    def on(self, points: Points) -> "LeafAverages":
        return LeafAverages(points, self.feature_map)

    def _sums(self, targets: Array) -> Array:
        return (self.summing @ targets).reshape(*self.shape, -1)


def grow_regions(
    points: Points, variables: list[int], targets: Array, rows_an_action: int = 12
) -> Leaves:
    """A table where states repeat, and else a forest."""
    if points.repeats(variables):
        return _grow_table(points, variables)
    return _grow_forest(points, variables, targets, rows_an_action * points.n_actions)


def _grow_table(points: Points, variables: list[int]) -> Leaves:
    distinct = points.states[np.unique(points.states[:, variables], axis=0, return_index=True)[1]]
    every = np.ones((len(distinct), 1), dtype=bool)
    return Leaves.grow(distinct, variables, np.arange(len(distinct)), every, 1)


def _grow_forest(points: Points, variables: list[int], targets: Array, leaf_rows: int) -> Leaves:
    """Trees whose splits follow `targets`, each on half of the rows."""
    affordable = MOST_WEIGHTS / (points.n_tasks * points.n_actions * N_TREES)
    leaf_rows = max(leaf_rows, int(len(points) / max(affordable, 1)))
    samples = _halves(points.states, N_TREES)
    samples[0] |= ~samples.any(axis=0)
    return Leaves.grow(points.states, variables, targets, samples, max(leaf_rows // 2, 1))


def _halves(states: Array, n_trees: int) -> Array:
    """Rows × trees. A state's own bytes decide, so a row keeps its trees in any set of rows."""
    marks = np.array([zlib.crc32(state.tobytes()) for state in states])
    return (marks[:, None] >> np.arange(n_trees)) % 2 == 0


def _shrunk(total: Array, count: Array, prior_rows: float, prior: Array) -> Array:
    return (total + prior_rows * prior) / (count + prior_rows)
