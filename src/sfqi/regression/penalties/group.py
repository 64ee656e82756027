"""The Group Lasso across tasks."""

from dataclasses import dataclass
from typing import Any

from sfqi.regression.arrays import Array
from sfqi.regression.penalties.base import Penalty, Shaped, feature_norms, shrinkage
from sfqi.regression.penalties.block_norm import BlockNorm
from sfqi.regression.penalties.feature_groups import as_groups, members


@dataclass(frozen=True)
class Group(Shaped):
    """‖W‖₂,₁ (§3.2.3). With `groups` of features it is Σ_g √|g| ‖W_g‖, and keeps each whole."""

    name, method = "group", "gl"
    summary = "the tasks select the same features"

    groups: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "groups", as_groups(self.groups))

    def bind(self, n_features: int) -> Penalty:
        if self.groups is None:
            return FeatureNorm()
        return BlockNorm.of(members(self.groups, n_features))


@dataclass(frozen=True)
class FeatureNorm(Penalty):
    """‖W‖₂,₁."""

    selects_features = True

    def value(self, weights: Array) -> float:
        return float(feature_norms(weights).sum())

    def dual_norm(self, correlations: Array) -> float:
        return float(feature_norms(correlations).max())

    def prox(self, weights: Array, step: float) -> Array:
        return weights * shrinkage(feature_norms(weights), step)
