"""The leaves of decision trees as features, which some model files hold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sfqi.regression.arrays import Array, Matrix

LEAF = -1


@dataclass(frozen=True)
class TreeEmbedding:
    """All trees' nodes, end to end. A node's left child follows it, and `rights` has the other.

    A state goes right if its value in the node's column, in `splits`, is above the threshold.
    Its features are 1 / trees at its leaves.
    """

    roots: list[int]
    splits: list[int]
    thresholds: list[float]
    rights: list[int]

    def __post_init__(self) -> None:
        count, nodes = len(self.splits), [*self.roots, *self.rights]
        if not (self.roots and count == len(self.thresholds) == len(self.rights)):
            raise ValueError("the trees need a root, and three numbers for each node")
        if not (0 <= min(nodes) <= max(nodes) < count and LEAF <= min(self.splits) < 2**31):
            raise ValueError("the trees name a node or a variable that does not exist")
        splits, _, rights = self._nodes
        # Children come later than their parent, so every walk ends.
        if ((splits != LEAF) & (rights <= np.arange(count) + 1)).any():
            raise ValueError("a node's children must come after it")

    @cached_property
    def _nodes(self) -> tuple[Array, Array, Array]:
        return np.array(self.splits), np.array(self.thresholds), np.array(self.rights)

    @cached_property
    def columns(self) -> Array:
        return np.setdiff1d(self.splits, [LEAF])

    @cached_property
    def n_features(self) -> int:
        return self.splits.count(LEAF)

    def transform(self, states: Array) -> Matrix:
        from scipy.sparse import csr_array

        (splits, thresholds, rights), n_trees = self._nodes, len(self.roots)
        nodes, rows = np.tile(self.roots, len(states)), np.arange(len(states)).repeat(n_trees)
        while (inner := splits[nodes] != LEAF).any():
            at = nodes[inner]
            above = states[rows[inner], splits[at]] > thresholds[at]
            nodes[inner] = np.where(above, rights[at], at + 1)
        leaves = (np.cumsum(splits == LEAF) - 1)[nodes]
        entries = np.full(len(nodes), 1 / n_trees), (rows, leaves)
        return csr_array(entries, shape=(len(states), self.n_features))
