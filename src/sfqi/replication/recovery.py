"""What a fit on the chain walk has found of the features that matter."""

from functools import lru_cache

import numpy as np

from sfqi.domains.chain_walk import CENTRES, ChainFeatures
from sfqi.regression.arrays import Array
from sfqi.rl.linear_q import LinearQ
from sfqi.rl.q_function import QFunction


@lru_cache(maxsize=1)
def _true_directions(features: ChainFeatures) -> Array:
    return features.rotate(np.eye(len(CENTRES), features.n_features))


def recovery(features: ChainFeatures, q: QFunction) -> dict[str, float]:
    """How many features Q keeps and, under rotation, how much of its subspace is the true one.

    Each action's learned features are D ∝ (WWᵀ)^½. `true_share` is the share of their traces that
    lies in the span of the rotated radial features: 17 / d by chance, and 0 if W is zero.
    """
    if not isinstance(q, LinearQ):
        return {"kept_features": np.nan, "true_share": np.nan}
    share = np.nan
    if features.rotated:
        directions, sizes, _ = np.linalg.svd(q.coefficients, full_matrices=False)
        inside = ((_true_directions(features)[:, q.support] @ directions) ** 2).sum(axis=1)
        share = (sizes * inside).sum() / (sizes.sum() or 1)
    return {"kept_features": len(q.support), "true_share": share}
