"""The Group Lasso across tasks."""

from dataclasses import dataclass

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.penalties.base import Penalty, feature_norms


@dataclass(frozen=True)
class Group(Penalty):
    """‖W‖₂,₁ (§3.2.3)."""

    name, method = "group", "gl"
    summary = "the tasks select the same features"

    def value(self, weights: Array) -> float:
        return float(feature_norms(weights).sum())

    def dual_norm(self, correlations: Array) -> float:
        return float(feature_norms(correlations).max())

    def prox(self, weights: Array, step: float) -> Array:
        return weights * _shrinkage(feature_norms(weights), step)


def _shrinkage(norms: Array, step: float) -> Array:
    return np.maximum(norms - step, 0) / np.where(norms > 0, norms, 1)
