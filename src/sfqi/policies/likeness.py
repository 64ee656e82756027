"""Which tasks act alike."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, leaves_list, linkage
from scipy.spatial.distance import pdist, squareform

from sfqi.policies.portrait import Portrait
from sfqi.regression.arrays import Array

# Tasks of one group take the same action in about this share of states, or more.
ALIKE = 0.8


@dataclass(frozen=True)
class Likeness:
    """`agreement` is tasks × tasks, `order` puts alike tasks together, large `groups` lead."""

    agreement: Array
    order: Array
    groups: list[Array]

    @classmethod
    def of(cls, portrait: Portrait) -> "Likeness":
        if len(portrait.tasks) == 1:
            return cls(np.ones((1, 1)), np.arange(1), [np.arange(1)])
        distances = pdist([task.probes for task in portrait.tasks], "hamming")
        tree = linkage(distances, "average")
        labels = fcluster(tree, 1 - ALIKE, "distance")
        groups = [np.flatnonzero(labels == label) for label in dict.fromkeys(labels)]
        groups.sort(key=len, reverse=True)
        return cls(1 - squareform(distances), leaves_list(tree), groups)

    def examples(self, count: int) -> list[int]:
        """That many tasks, taken from each group in turn."""
        ranks = [(rank, g) for g, group in enumerate(self.groups) for rank in range(len(group))]
        return sorted(int(self.groups[g][rank]) for rank, g in sorted(ranks)[:count])
