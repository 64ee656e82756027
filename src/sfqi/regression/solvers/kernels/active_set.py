"""Minimise ½ pᵀHp − pullᵀp + ‖start + p‖₁, which is the Lasso and also a step of Newton's method.

It is the active-set method of Lawson and Hanson (1974), on one Cholesky factor that is updated as
variables enter and leave.
"""

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.solvers.kernels import small_matrices
from sfqi.regression.solvers.kernels.compiling import ZERO, routine
from sfqi.regression.solvers.kernels.simd import padded

# Variables enter together if they promise this share of what the best does.
PROMISING = 0.3
# Duplicated columns, or more columns than rows, make H singular, so its diagonal is raised.
DAMPING = 1 + 1e-10
# A column depends on others if they leave no more than this share of its squared norm.
DEPENDENT = 1e-9


@routine
def choose(point: Array, scores: Array, least: float, room: int) -> Array:
    """The variables that are not zero, and at most about `room` whose |score| is above `least`."""
    # The loops store every candidate and count only some, as branches would be mispredicted.
    chosen, waiting, count = np.empty(len(point), np.int64), np.empty(len(point)), 0
    for j in range(len(point)):
        chosen[np.uint64(count)] = j
        count += (abs(scores[j]) > least) | (point[j] != 0)
    for k in range(count):
        waiting[k] = abs(scores[np.uint64(chosen[k])]) * (point[np.uint64(chosen[k])] == 0)
    low, high, threshold = least, small_matrices.largest(waiting[:count]), least
    for attempt in range(30):
        above = 0
        for k in range(count):
            above += waiting[k] > threshold
        if above > room:
            low = threshold
        elif attempt == 0 or 4 * above >= 3 * room:
            break
        else:
            high = threshold
        threshold = (low + high) / 2 if attempt < 29 else low
    size = 0
    for k in range(count):
        # Of many that tie, only some are taken.
        is_taken = (waiting[k] > threshold) & ((room > 0) | (waiting[k] > high))
        chosen[np.uint64(size)], room = chosen[k], room - is_taken
        size += is_taken | (point[np.uint64(chosen[k])] != 0)
    return chosen[:size]


@routine
def minimise(hessian: Array, pull: Array, point: Array, n_positive: int, slack: float) -> None:
    """Move `point` from the start to the minimum, and update `pull`, which is padded.

    The first `n_positive` variables may not be negative. It ends once what is left to gain is
    about the share `slack` of what it has gained.
    """
    count, gained = len(point), 0.0
    # The factor's variables. One that has left keeps its place, with the sign zero.
    free, promises = np.empty(2 * count + 32, np.int64), np.empty(count)
    for _ in range(20 + count):
        size = ZERO
        for j in range(count):
            free[size] = j
            size += point[j] != 0
        room = padded(size + 24 + size // 2)
        factor = small_matrices.zeros(room + 5, room)
        signs, reciprocals, step = factor[room], factor[room + 1], factor[room + 2]
        values, slopes = factor[room + 3], factor[room + 4]
        for i in range(size):
            for k in range(i, size):
                factor[i, k] = hessian[np.uint64(free[i]), np.uint64(free[k])]
            factor[i, i] *= DAMPING
            signs[i] = 1.0 if point[free[i]] > 0 else -1.0
        small_matrices.factorise(factor, reciprocals, size, small_matrices.TINY)
        while True:
            # Minimise with the signs fixed, and hold at zero each variable that gets there.
            for k in range(size):
                values[k], slopes[k] = point[free[k]] * abs(signs[k]), pull[free[k]] - signs[k]
            left, leaving = 1.0, ZERO  # A partial step shrinks the slopes in proportion.
            while leaving >= 0:
                for k in range(size):
                    step[k] = left * slopes[k]
                small_matrices.solve(factor, reciprocals, step, size)
                length, leaving = 1.0, ZERO - 1
                for k in range(size):
                    if (values[k] + length * step[k]) * signs[k] < 0:
                        length, leaving = -values[k] / step[k], k
                gained += length * left * small_matrices.dot(step, slopes, ZERO, size)
                small_matrices.add(values, length, step, ZERO, size)
                left *= 1 - length
                for k in range(size - 1 if leaving >= 0 else -1, -1, -1):
                    if k == leaving or (values[k] == 0 and step[k] * signs[k] < 0):
                        j, values[k], signs[k] = free[k], 0.0, 0.0
                        small_matrices.pin(factor, reciprocals, size, k)
                        small_matrices.add(
                            pull, point[j], hessian[j], ZERO, count * (point[j] != 0)
                        )
                        point[j] = 0.0
            for k in range(size):
                if signs[k] != 0:
                    j, value = free[k], max(values[k] * signs[k], 0.0) * signs[k]
                    small_matrices.add(pull, point[j] - value, hessian[j], ZERO, count)
                    point[j] = value
            # What the damping has left of those slopes is no reason to enter, or copies of a
            # column would come to share its weight.
            noise, promised, best = 1e-12, 0.0, 0.0
            for k in range(size):
                noise = max(noise, 2 * abs((pull[free[k]] - signs[k]) * signs[k]))
            for j in range(count):
                excess, promises[j] = (abs(pull[j]) if j >= n_positive else pull[j]) - 1, 0.0
                if excess > noise and point[j] == 0:
                    promises[j] = excess**2 / hessian[j, j]
                    promised, best = promised + promises[j], max(best, promises[j])
            if not promised > slack * gained:
                return
            if size == room:
                break
            first = size
            for j in range(count):
                if promises[j] >= PROMISING * best and size < room:
                    for k in range(size):
                        step[k] = hessian[j, np.uint64(free[k])]
                    small_matrices.extend(factor, reciprocals, step, size, DAMPING * hessian[j, j])
                    free[size], signs[size] = j, 1.0 if pull[j] > 0 else -1.0
                    size += 1
                    if reciprocals[size - 1] ** 2 * hessian[j, j] * DEPENDENT > 1:
                        if size > first + 1:
                            signs[size - 1] = 0.0
                            small_matrices.pin(factor, reciprocals, size, size - 1)
                        break
