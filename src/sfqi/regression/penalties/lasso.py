"""The Lasso."""

from dataclasses import dataclass

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.penalties.base import Penalty, soft_threshold


@dataclass(frozen=True)
class Lasso(Penalty):
    """Σ |w| (§3.2.2)."""

    name, method = "lasso", "lasso"
    summary = "each task selects its own features"
    selects_features = True

    def value(self, weights: Array) -> float:
        return float(np.abs(weights).sum())

    def dual_norm(self, correlations: Array) -> float:
        return float(np.abs(correlations).max())

    def prox(self, weights: Array, step: float) -> Array:
        return soft_threshold(weights, step)
