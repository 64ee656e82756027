"""The Sparse Group Lasso."""

from dataclasses import dataclass
from typing import Any

from sfqi.regression.arrays import as_number
from sfqi.regression.penalties.base import Penalty, Shaped
from sfqi.regression.penalties.block_norm import BlockNorm
from sfqi.regression.penalties.feature_groups import as_groups, members


@dataclass(frozen=True)
class SparseGroup(Shaped):
    """(1 − α)‖W‖₂,₁ + α Σ|w| (§3.2.4), with α = `mix`, and `groups` as in `Group`."""

    name, method = "sparse_group", "sgl"
    summary = "the tasks share features, and each may drop some"

    mix: float = 0.5
    groups: Any = None

    def __post_init__(self) -> None:
        as_number(self.mix, "mix", 1)
        object.__setattr__(self, "groups", as_groups(self.groups))

    def bind(self, n_features: int) -> Penalty:
        if self.groups is None:
            return BlockNorm.of_features(n_features, self.mix)
        return BlockNorm.of(members(self.groups, n_features), self.mix)
