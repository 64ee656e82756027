"""Families of weight matrices (d × T), each with one number that says how much the tasks share."""

from collections.abc import Callable

import numpy as np

from sfqi.regression.arrays import Array

# In the family `overlap`, the features that each task uses.
OWN_FEATURES = 4
# In the family `runs`, the features that all tasks use.
RUN_FEATURES = 8
# In the family `clusters`, a task's distance from its centre, as a share of the centre's length.
CLUSTER_SPREAD = 0.1


def shared_support(d: int, n_tasks: int, sparsity: int, rng: np.random.Generator) -> Array:
    """Every task has weights of its own on the same `sparsity` features, picked at random."""
    return rng.standard_normal((d, n_tasks)) * (rng.permutation(d) < sparsity)[:, None]


def neighbouring(d: int, n_tasks: int, runs: int, rng: np.random.Generator) -> Array:
    """The same, but the features lie in evenly spaced runs of neighbours."""
    order = np.arange(RUN_FEATURES)
    used = order % runs * (d // runs) + order // runs
    return rng.standard_normal((d, n_tasks)) * np.isin(np.arange(d), used)[:, None]


def low_rank(d: int, n_tasks: int, rank: int, rng: np.random.Generator) -> Array:
    """Dense weights: a shared support, rotated."""
    return np.linalg.qr(rng.standard_normal((d, d)))[0] @ shared_support(d, n_tasks, rank, rng)


def partial_overlap(d: int, n_tasks: int, common: int, rng: np.random.Generator) -> Array:
    """Of each task's features, `common` are everyone's and the rest are picked at random."""
    if common > OWN_FEATURES:
        raise ValueError(f"a task has {OWN_FEATURES} features, so it cannot share {common}")
    weights = shared_support(d, n_tasks, common, rng)
    unused = np.flatnonzero(~weights.any(axis=1))
    for task in weights.T:
        own = rng.choice(unused, OWN_FEATURES - common, replace=False)
        task[own] = rng.standard_normal(len(own))
    return weights


def clustered(d: int, n_tasks: int, clusters: int, rng: np.random.Generator) -> Array:
    """Dense weights, each near one of a few centres."""
    centres = rng.standard_normal((d, clusters))[:, np.arange(n_tasks) % clusters]
    return centres + CLUSTER_SPREAD * rng.standard_normal((d, n_tasks))


STRUCTURES: dict[str, Callable[[int, int, int, np.random.Generator], Array]] = {
    "sparsity": shared_support,
    "runs": neighbouring,
    "rank": low_rank,
    "overlap": partial_overlap,
    "clusters": clustered,
}
