"""The Graph Lasso, or Group Lasso with overlaps, of Jacob, Obozinski and Vert (2009)."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.penalties.base import Penalty
from sfqi.regression.penalties.block_norm import BlockNorm
from sfqi.regression.penalties.feature_groups import as_groups, members


@dataclass(frozen=True)
class GraphLasso(Penalty):
    """The least Σ_g √|g| ‖V_g‖ over W = Σ_g V_g, where V_g is zero outside the group g.

    The features that it keeps are a union of `groups`, which may overlap: a graph's edges, for
    one. By default each feature is linked to the next.
    """

    name = "graph"
    summary = "the tasks select the same runs of neighbouring features"

    groups: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "groups", as_groups(self.groups))

    def bind(self, n_features: int) -> "LatentNorm":
        chain = tuple(pairwise(range(n_features)))
        groups = members(chain if self.groups is None else self.groups, n_features)
        sizes = [len(group) for group in groups]
        labels = np.repeat(np.arange(len(groups)), sizes)
        return LatentNorm(np.concatenate(groups), BlockNorm(labels, np.sqrt(sizes)))


@dataclass(frozen=True, eq=False)
class LatentNorm(Penalty):
    """`norm` on copies of the features `origins`, for the best split of each weight among them."""

    origins: Array
    norm: Penalty

    def dual_norm(self, correlations: Array) -> float:
        return self.norm.dual_norm(correlations[:, self.origins])
