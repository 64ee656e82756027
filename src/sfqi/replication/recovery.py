"""What a fit on the chain walk has found of the features that matter."""

import numpy as np

from sfqi.domains.chain_walk import CENTRES, ChainFeatures
from sfqi.rl.linear_q import LinearQ
from sfqi.rl.q_function import QFunction


def recovery(features: ChainFeatures, q: QFunction) -> dict[str, float]:
    """How many features Q keeps and, under rotation, how much of its subspace is the true one.

    Each action's learned features are D ∝ (WWᵀ)^½. `true_share` is the share of their traces that
    lies in the span of the rotated radial features: 17 / d by chance, and 0 if W is zero.
    """
    if not isinstance(q, LinearQ):
        return {"kept_features": np.nan, "true_share": np.nan}
    share = np.nan
    if features.rotated:
        unrotated = np.array([features.rotate(weights.T, inverse=True) for weights in q.weights])
        _, sizes, directions = np.linalg.svd(unrotated, full_matrices=False)
        inside = (directions[:, :, : len(CENTRES)] ** 2).sum(axis=2)
        share = (sizes * inside).sum() / (sizes.sum() or 1)
    return {"kept_features": len(q.support), "true_share": share}
