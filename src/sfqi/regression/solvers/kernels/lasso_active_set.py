"""The Lasso for one task, which for fixed signs is a non-negative quadratic programme."""

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.solvers.kernels import small_matrices
from sfqi.regression.solvers.kernels.compiling import ZERO, kernel
from sfqi.regression.solvers.kernels.newton import first_point
from sfqi.regression.solvers.kernels.nonnegative_qp import choose, nonnegative_step


@kernel
def solve_lasso(
    matrix: Array, offsets: Array, targets: Array, mu: float, warm: Array, tol: float, steps: int
) -> tuple[Array, Array, float, Array, float, int]:
    """As `solve_variational`, for one task, from the weights `warm`."""
    count, n_rows = len(warm), len(targets)
    weights = first_point(matrix, offsets, targets, mu, warm)
    sizes, residual = np.empty(count), np.empty(n_rows)
    step, stalls, before = 0, 0, np.inf
    while True:
        squares = 0.0
        for i in range(n_rows):
            residual[i] = (targets[i] - small_matrices.dot(matrix[i], weights, ZERO, count)) / mu
            squares += mu * residual[i] ** 2
        slopes, norms = small_matrices.correlate(matrix, offsets, residual)
        largest, penalty, n_active = 0.0, 0.0, 0
        for j in range(count):
            sizes[j] = abs(weights[j])
            penalty += 2 * sizes[j]
            n_active += sizes[j] > 0
        for j in range(count):
            largest = max(largest, norms[j])
        scale, value = 1 / max(largest, 1.0), squares + penalty
        alignment = small_matrices.dot(weights, slopes[0], ZERO, count)
        gap = (1 - scale) ** 2 * squares + penalty - 2 * scale * alignment
        stalls, before = stalls + 1 if value >= before * (1 - 1e-15) else 0, min(value, before)
        if gap <= tol * value or step >= steps or stalls > 3:
            break
        step += 1
        chosen = choose(sizes, norms, max(12, n_active // 2))
        signs, start, descent = np.empty(len(chosen)), np.empty(len(chosen)), np.empty(len(chosen))
        for k in range(len(chosen)):
            j = chosen[k]
            signs[k] = 1.0 if (weights[j] if weights[j] else slopes[0, j]) > 0 else -1.0
            start[k], descent[k] = sizes[j] / mu, signs[k] * slopes[0, j] - 1
        columns = small_matrices.gather(matrix, chosen)
        for i in range(n_rows):
            for k in range(len(chosen)):
                columns[i, k] *= signs[k]
        goal = nonnegative_step(small_matrices.damped_gram(columns, len(chosen)), descent, start)
        for k in range(len(chosen)):
            weights[chosen[k]] = signs[k] * goal[k] * mu
    for i in range(n_rows):
        residual[i] *= mu
    return weights[:count].reshape(1, count), sizes, mu * value, residual, mu * largest, step
