"""The Sparse Group Lasso."""

from dataclasses import dataclass

import numpy as np

from sfqi.regression.arrays import Array, as_number
from sfqi.regression.penalties.base import Penalty, feature_norms
from sfqi.regression.penalties.group import Group
from sfqi.regression.penalties.lasso import Lasso


@dataclass(frozen=True)
class SparseGroup(Penalty):
    """(1 − α)‖W‖₂,₁ + α Σ|w| (§3.2.4), with α = `mix`."""

    name, method = "sparse_group", "sgl"
    summary = "the tasks share features, and each may drop some"

    mix: float = 0.5

    def __post_init__(self) -> None:
        as_number(self.mix, "mix", 1)

    def value(self, weights: Array) -> float:
        return (1 - self.mix) * Group().value(weights) + self.mix * Lasso().value(weights)

    def dual_norm(self, correlations: Array) -> float:
        """The largest, over features, of the root ν of ‖(|c| − αν)₊‖₂ = (1 − α)ν."""
        sizes = np.abs(correlations)
        # No root is below the largest entry or above its feature's 2-norm. From the left,
        # Newton's method climbs to the root of a convex, falling function and never passes it.
        root = float(sizes.max())
        sizes = sizes[:, feature_norms(sizes) > root]
        for _ in range(100):
            excess = np.maximum(sizes - self.mix * root, 0)
            norms = feature_norms(excess)
            above = norms > (1 - self.mix) * root * (1 + 1e-15)
            if not above.any():
                break
            sizes, excess, norms = sizes[:, above], excess[:, above], norms[above]
            slopes = self.mix * excess.sum(axis=0) / norms + 1 - self.mix
            root += float(((norms - (1 - self.mix) * root) / slopes).max())
        return root

    def prox(self, weights: Array, step: float) -> Array:
        return Group().prox(Lasso().prox(weights, self.mix * step), (1 - self.mix) * step)
