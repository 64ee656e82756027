"""The leaves of randomised trees over the state, as features."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sfqi.regression.arrays import Array, Matrix

LEAF = -1


@dataclass(frozen=True, eq=False)
class Leaves:
    """All trees' nodes, end to end. A node's left child follows it, and `rights` has the other.

    A state goes right if its value of the node's variable in `splits` is above the threshold.
    A state's features are 1 / trees at its leaves.
    """

    roots: Array
    splits: Array
    thresholds: Array
    rights: Array

    @classmethod
    def grow(
        cls, states: Array, variables: list[int], targets: Array, samples: Array, leaf_rows: int
    ) -> Self:
        """One extremely randomised tree on the rows that each column of `samples` marks."""
        from sklearn.tree import ExtraTreeRegressor

        # The trees work in single precision, where a large offset would hide the differences.
        origin = states[:, variables].min(axis=0)
        inputs = (states[:, variables] - origin).astype(np.float32)
        roots, nodes = [0], []
        for seed, rows in enumerate(samples.T):
            # A table needs no good splits, since it goes on until every state is alone.
            tried = 1 if rows.all() and leaf_rows == 1 else None
            grower = ExtraTreeRegressor(
                min_samples_leaf=leaf_rows, max_features=tried, random_state=seed
            )
            tree = grower.fit(inputs[rows], targets[rows]).tree_
            is_leaf = tree.children_left < 0
            position = np.where(is_leaf, 0, tree.feature)
            splits = np.where(is_leaf, LEAF, np.array(variables)[position])
            thresholds = (tree.threshold + origin[position]) * ~is_leaf
            nodes.append((splits, thresholds, (tree.children_right + roots[-1]) * ~is_leaf))
            roots.append(roots[-1] + tree.node_count)
        return cls(np.array(roots[:-1]), *map(np.concatenate, zip(*nodes, strict=True)))

    @property
    def variables(self) -> list[int]:
        return np.unique(self.splits[self.splits != LEAF]).tolist()

    @cached_property
    def _numbers(self) -> Array:
        return np.cumsum(self.splits == LEAF) - 1

    @property
    def n_features(self) -> int:
        return int(self._numbers[-1]) + 1

    def locate(self, states: Array) -> Array:
        """Rows × trees: the number of each state's leaf."""
        nodes, flat = np.tile(self.roots, len(states)), states.ravel()
        moving = np.flatnonzero(self.splits[nodes] != LEAF)
        at, firsts = nodes[moving], moving // len(self.roots) * states.shape[1]
        while len(moving):
            above = flat[firsts + self.splits[at]] > self.thresholds[at]
            nodes[moving] = at = np.where(above, self.rights[at], at + 1)
            inner = np.flatnonzero(self.splits[at] != LEAF)
            moving, at, firsts = moving[inner], at[inner], firsts[inner]
        return self._numbers[nodes].reshape(-1, len(self.roots))

    def features(self, states: Array) -> Matrix:
        from scipy.sparse import csr_array

        leaves, n_trees = self.locate(states).ravel(), len(self.roots)
        entries = np.full(len(leaves), 1 / n_trees), leaves, n_trees * np.arange(len(states) + 1)
        return csr_array(entries, shape=(len(states), self.n_features))

    def names(self, variables: list[str]) -> list[str]:
        own = ", ".join(variables[j] for j in self.variables)
        return [f"region{k + 1}({own})" for k in range(self.n_features)]
