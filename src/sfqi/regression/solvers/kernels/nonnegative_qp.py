"""The small non-negative quadratic programmes that Newton's method and the Lasso pose."""

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.solvers.kernels import small_matrices
from sfqi.regression.solvers.kernels.compiling import ZERO, routine
from sfqi.regression.solvers.kernels.simd import padded

SWEEPS = 6  # of coordinate descent, before each factorisation
# A variable that would add less than this share to the decrease can wait for the next programme.
NEGLIGIBLE = 1e-3


@routine
def choose(sizes: Array, norms: Array, room: int) -> Array:
    """The active features, and at most about `room` of those whose norms exceed 1 the most."""
    violators, n_violators = np.empty(len(sizes)), 0
    low, high = 1.0, 1.0
    for j in range(len(sizes)):
        if norms[j] > 1 and sizes[j] == 0:
            violators[n_violators], high = norms[j], max(high, norms[j])
            n_violators += 1
    threshold = low
    for attempt in range(30):
        count = 0
        for k in range(n_violators):
            count += violators[k] > threshold
        if count > room:
            low = threshold
        elif attempt == 0 or 4 * count >= 3 * room:
            break
        else:
            high = threshold
        threshold = (low + high) / 2 if attempt < 29 else low
    chosen, count = np.empty(len(sizes), np.int64), 0
    for j in range(len(sizes)):
        if sizes[j] > 0 or norms[j] > threshold:
            chosen[count] = j
            count += 1
    return chosen[:count]


@routine
def _sweep(hessian: Array, pull: Array, point: Array) -> None:
    for j in range(len(point)):
        change = max(pull[j] * (1 / hessian[j, j]), -point[j])
        if change != 0:
            point[j] += change
            small_matrices.add(pull, -change, hessian[j], ZERO, len(point))


@routine
def _minimise_on_face(hessian: Array, pull: Array, point: Array) -> None:
    """Minimise over the positive variables, and hold at zero each one that gets there."""
    free, size = np.empty(len(point), np.int64), ZERO
    for j in range(len(point)):
        if point[j] > 0:
            free[size] = j
            size += 1
    width = padded(size)
    factor, reciprocals, step = np.zeros((width, width)), np.empty(size), np.zeros(width)
    for i in range(size):
        for k in range(i, size):
            factor[i, k] = hessian[np.uint64(free[i]), np.uint64(free[k])]
    small_matrices.factorise(factor, reciprocals, size, 1e-150)
    left = 1.0  # A partial step shrinks the free variables' pull in proportion.
    for _ in range(size):
        for k in range(size):
            step[k] = left * pull[free[k]]
        small_matrices.solve(factor, reciprocals, step, size)
        length, leaving = 1.0, ZERO - 1
        for k in range(size):
            if point[free[k]] + length * step[k] < 0:
                length, leaving = -point[free[k]] / step[k], k
        for k in range(size):
            point[free[k]] = max(point[free[k]] + length * step[k], 0.0)
        if leaving < 0:
            break
        point[free[leaving]] = 0.0
        left *= 1 - length
        small_matrices.pin(factor, reciprocals, size, leaving)


@routine
def nonnegative_step(hessian: Array, descent: Array, start: Array) -> Array:
    """Minimise ½ pᵀHp − descentᵀp over x = start + p ≥ 0, and return x.

    Coordinate descent guesses which variables are positive, and a factorisation solves for those.
    """
    count = len(start)
    point, pull = start.copy(), np.zeros(len(hessian))
    for j in range(count):
        pull[j] = descent[j]
    for _ in range(count):
        for _ in range(SWEEPS):
            _sweep(hessian, pull, point)
        _minimise_on_face(hessian, pull, point)
        for j in range(count):
            pull[j] = descent[j]
        for j in range(count):
            small_matrices.add(pull, start[j] - point[j], hessian[j], ZERO, count)
        gained, promised = 0.0, 0.0
        for j in range(count):
            gained += (point[j] - start[j]) * (descent[j] + pull[j])
            if point[j] == 0 and pull[j] > 1e-13:
                promised += pull[j] ** 2 / hessian[j, j]
        if not promised > NEGLIGIBLE * abs(gained):
            break
    return point
