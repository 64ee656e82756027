"""The (Sparse) Group Lasso on disjoint groups of features, as the solvers use it."""

from dataclasses import dataclass, replace

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.penalties.base import Penalty, shrinkage, soft_threshold


@dataclass(frozen=True, eq=False)
class BlockNorm(Penalty):
    """(1 − α) Σ_g s_g ‖W_g‖ + α Σ|w|, with each feature's group in `labels` and s in `scales`."""

    selects_features = True

    labels: Array
    scales: Array
    mix: float = 0.0

    @classmethod
    def of(cls, groups: list[tuple[int, ...]], mix: float = 0.0) -> "BlockNorm":
        """For groups that cover the features. Each is scaled by the root of its size."""
        sizes = [len(group) for group in groups]
        features = np.concatenate(groups)
        if (counts := np.bincount(features)).max() > 1:
            raise ValueError(
                f"groups overlap in feature {counts.argmax()}: that needs penalty='graph'"
            )
        return cls(
            np.repeat(np.arange(len(groups)), sizes)[features.argsort()], np.sqrt(sizes), mix
        )

    @classmethod
    def of_features(cls, n_features: int, mix: float) -> "BlockNorm":
        return cls(np.arange(n_features), np.ones(n_features), mix)

    def sums(self, values: Array) -> Array:
        """Over each group's features, and all tasks."""
        return np.bincount(self.labels, values.sum(axis=0), len(self.scales))

    def value(self, weights: Array) -> float:
        groups = self.scales @ np.sqrt(self.sums(weights**2))
        return float((1 - self.mix) * groups + self.mix * np.abs(weights).sum())

    def dual_norm(self, correlations: Array) -> float:
        """The largest, over groups, of the root ν of ‖(|c| − αν)₊‖₂ = (1 − α)sν."""
        if not self.mix:
            return float((np.sqrt(self.sums(correlations**2)) / self.scales).max())
        sizes, slopes = np.abs(correlations), (1 - self.mix) * self.scales
        # No root is below this. From the left, Newton's method climbs to the root of a convex,
        # falling function and never passes it.
        root = float((sizes.max(axis=0) / (self.mix + slopes[self.labels])).max())
        for _ in range(100):
            excess = np.maximum(sizes - self.mix * root, 0)
            norms = np.sqrt(self.sums(excess**2))
            above = norms > slopes * root * (1 + 1e-15)
            if not above.any():
                break
            falls = self.mix * self.sums(excess)[above] / norms[above] + slopes[above]
            root += float(((norms - slopes * root)[above] / falls).max())
        return root

    def prox(self, weights: Array, step: float) -> Array:
        if self.mix:
            weights = soft_threshold(weights, self.mix * step)
        sizes = np.sqrt(self.sums(weights**2)) / self.scales
        return weights * shrinkage(sizes, (1 - self.mix) * step).astype(weights.dtype)[self.labels]

    def restricted(self, features: Array) -> "BlockNorm":
        present, labels = np.unique(self.labels[features], return_inverse=True)
        return replace(self, labels=labels, scales=self.scales[present])
