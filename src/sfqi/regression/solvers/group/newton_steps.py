"""Newton's methods on a few rows a task: the design's own, or roots of its Gram matrices."""

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.penalties.base import feature_norms
from sfqi.regression.solvers.kernels.lasso import empty_set, solve_lasso
from sfqi.regression.solvers.kernels.newton import Problem, Start, solve_variational, spaces_for
from sfqi.regression.solvers.kernels.simd import padded

# Up to this many rows a task, they beat block descent whatever the number of features.
SHORT_TASK = 32
MAX_ITERATIONS = 5000


def newton_steps(
    rows: Array, problem: Problem, weights: Array, start: Start, tol: float, limit: int
) -> tuple[Array, Array, float, Array, float, int]:
    """As `solve_variational`, by the faster method if it is a Lasso of one task."""
    _, targets, mu, mix, mean_scale = problem
    if len(weights) > 1 or mix or mean_scale:
        return solve_variational(rows, problem, start, tol, limit, spaces_for(rows, start[0]))
    point, residual = np.zeros(rows.shape[1]), np.empty(len(rows))
    point[: weights.size] = weights
    _, objective, _, largest, steps = solve_lasso(
        rows, targets, mu, point, empty_set(len(rows)), tol, limit, residual
    )
    weights = point[None, : weights.size]
    return weights, np.abs(weights), objective, residual, largest, steps


def polish(
    grams: Array, aligned: Array, weights: Array, lam: float, tol: float, limit: int
) -> tuple[Array, int]:
    """Newton's method on square roots of the Gram matrices, for the features that matter."""
    from scipy.linalg import cholesky, solve_triangular

    weights, eta, steps = weights.copy(), feature_norms(weights), 0
    chosen = np.zeros(0, dtype=np.intp)
    while steps < limit:
        scores = feature_norms(aligned - (grams @ weights[:, :, None])[:, :, 0])
        wanted = np.flatnonzero((eta > 0) | (scores > lam / 2))
        if np.isin(wanted, chosen).all():
            break
        chosen = np.union1d(wanted, np.flatnonzero(scores > 0.9 * lam / 2))
        size = len(chosen)
        offsets = np.arange(len(grams) + 1) * size
        rows, targets = np.zeros((offsets[-1], padded(size))), np.empty(offsets[-1])
        for first, gram, vector in zip(offsets, grams, aligned[:, chosen], strict=False):
            gram = gram[np.ix_(chosen, chosen)]
            # The jitter lets a singular Gram matrix factor.
            gram[np.diag_indices_from(gram)] *= 1 + 1e-12
            gram[np.diag_indices_from(gram)] += gram.diagonal() == 0
            rows[first : first + size, :size] = root = cholesky(gram)
            targets[first : first + size] = solve_triangular(root, vector, trans="T")
        warm = weights.take(chosen, axis=1), (eta[None, chosen], targets, True)
        weights[:, chosen], (eta[chosen],), *_, taken = newton_steps(
            rows, (offsets, targets, lam / 2, 0.0, 0.0), *warm, tol, limit - steps
        )
        steps += max(taken, 1)
    return weights, steps
