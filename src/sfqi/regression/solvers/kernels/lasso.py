"""The Lasso for one dense task: solve exactly on a working set, then take in what it lacks."""

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.solvers.kernels import small_matrices
from sfqi.regression.solvers.kernels.active_set import choose, minimise
from sfqi.regression.solvers.kernels.compiling import ZERO, kernel, routine
from sfqi.regression.solvers.kernels.zero_margin import ZERO_MARGIN

# Features whose score is this share of the threshold are taken in before they are needed.
NEAR = 0.8
FEWEST_NEWCOMERS = 24
# The features in order, their padded columns, and the Gram matrix of those.
LassoSet = tuple[Array, Array, Array]


@routine
def _renewed(matrix: Array, features: Array, old: Array, old_gram: Array) -> LassoSet:
    """The working set of `features`. Only the newcomers' products are computed."""
    size, nowhere = len(features), np.empty(0)
    columns = small_matrices.gather(matrix, features, nowhere)
    places, new, n_new, place = np.empty(size, np.int64), np.empty(size, np.int64), 0, 0
    for k in range(size):
        while place < len(old) and old[place] < features[k]:
            place += 1
        places[k] = place if place < len(old) and old[place] == features[k] else -1
        if places[k] < 0:
            new[n_new], n_new = k, n_new + 1
    is_all_new = n_new == size
    newcomers = columns if is_all_new else small_matrices.gather(columns, new[:n_new], nowhere)
    products = small_matrices.product(newcomers, columns, is_all_new)
    if is_all_new:
        return features, columns, products
    gram = small_matrices.zeros(size, columns.shape[1])
    for k in range(size):
        for j in range(size if places[k] >= 0 else 0):
            gram[k, j] = old_gram[np.uint64(places[k]), np.uint64(max(places[j], 0))]
    for k in range(size):
        for i in range(n_new):
            gram[k, np.uint64(new[i])] = products[i, k]
    for i in range(n_new):
        for k in range(size):
            gram[np.uint64(new[i]), k] = products[i, k]
        gram[new[i], new[i]] += small_matrices.TINY
    return features, columns, gram


@kernel
def solve_lasso(
    matrix: Array,
    targets: Array,
    mu: float,
    weights: Array,
    working_set: LassoSet,
    tol: float,
    limit: int,
    residual: Array,
) -> tuple[LassoSet | None, float, float, float, int]:
    """Improve `weights`, from the last working set or an empty one, and write their `residual`.

    Returns any new working set, the objective, its lower bound, the largest |Xᵀr|, and the steps.
    """
    features, columns, gram = working_set
    scores, step, stalls, before = np.zeros(len(weights)), 0, 0, np.inf
    room, is_current, renewed = ZERO, len(features) > 0, None
    while True:
        if not is_current:
            chosen = choose(weights, scores, NEAR, room)
            features, columns, gram = renewed = _renewed(matrix, chosen, features, gram)
        size = len(features)
        point, pull = np.zeros(columns.shape[1]), np.empty(columns.shape[1])
        small_matrices.correlate(columns, targets, pull)
        # At and above λ_max the answer must be exactly zero.
        is_zero = small_matrices.largest(pull) <= mu * ZERO_MARGIN
        for k in range(0 if is_zero else size):
            point[k] = weights[features[k]] / mu
        for is_solved in (False, True):
            for i in range(len(targets)):
                residual[i] = targets[i] / mu - small_matrices.dot(columns[i], point, ZERO, size)
            if not (is_solved or is_zero):
                small_matrices.correlate(columns, residual, pull)
                minimise(gram, pull, point[:size], ZERO, 0.0)
                step += 1
        small_matrices.correlate(matrix, residual, scores)
        squares, penalty, alignment = 0.0, 0.0, 0.0
        for k in range(size):
            weights[features[k]] = mu * point[k]
            penalty += 2 * mu * abs(point[k])
            alignment += 2 * mu * point[k] * scores[features[k]]
        for i in range(len(targets)):
            squares += mu * residual[i] ** 2
            residual[i] *= mu
        largest = small_matrices.largest(scores)
        scale, value = 1 / max(largest, 1.0), squares + penalty
        gap = (1 - scale) ** 2 * squares + penalty - scale * alignment
        stalls, before = stalls + 1 if not value < before * (1 - 1e-15) else 0, min(value, before)
        if gap <= tol * value or step >= limit or stalls > 3:
            return renewed, mu * value, mu * (value - gap), mu * largest, step
        n_active = 0
        for k in range(size):
            n_active += point[k] != 0
        room, is_current = max(FEWEST_NEWCOMERS, n_active, len(targets) // 12), False


def empty_set(n_rows: int) -> LassoSet:
    return np.zeros(0, np.int64), np.zeros((n_rows, 0)), np.zeros((0, 0))
