"""A model's weights: the features that move Q most, and the directions that tasks share."""

from typing import Any

import numpy as np

from sfqi.features.learned import LearnedBasis
from sfqi.policies.model import Model

MOST_DIRECTIONS = 4
MOST_LOADINGS = 6
LEAST_SHARE = 0.005


def _names(model: Model) -> list[str]:
    """Only a linear method's features have names, and weights that can be read."""
    assert not isinstance(model.basis, LearnedBasis)
    return model.basis.names()


def ranked_features(model: Model) -> list[dict[str, Any]]:
    """The kept features, by how far Q moves with one standard deviation of each."""
    names, training, q = _names(model), model.training, model.q
    effects = np.sqrt((q.coefficients**2).sum(axis=(0, 2)) / q.known.sum())
    rows = [
        {
            "name": names[j],
            "effect": effects[k] * training.spreads[j],
            "tasks": int(q.coefficients[:, k].any(axis=0).sum()),
            "keep_rate": training.keep_rates[j] if training.keep_rates else None,
        }
        for k, j in enumerate(q.support)
    ]
    return sorted(rows, key=lambda row: -row["effect"])


def directions(model: Model) -> list[dict[str, Any]]:
    """For each action, the leading left singular vectors of its features × tasks weights."""
    # Tasks that were added later, or use their own fit, had no part in the directions.
    shared = np.array([task not in model.training.added_tasks for task in model.tasks])
    shared[[t for t, row in enumerate(model.training.transfer or []) if row["fell_back"]]] = False
    rows, names = [], _names(model)
    for action, weights in zip(model.actions, model.q.coefficients[..., shared], strict=True):
        if not weights.any():
            continue
        vectors, sizes, _ = np.linalg.svd(weights, full_matrices=False)
        shares = sizes**2 / (sizes**2).sum()
        for k in np.flatnonzero(shares >= LEAST_SHARE)[:MOST_DIRECTIONS]:
            largest = np.argsort(-np.abs(vectors[:, k]))[:MOST_LOADINGS]
            loadings = vectors[largest, k] * np.sign(vectors[largest[0], k])
            terms = zip((names[j] for j in model.q.support[largest]), loadings, strict=True)
            rows.append({"action": action, "rank": k + 1, "share": shares[k], "terms": list(terms)})
    return rows
