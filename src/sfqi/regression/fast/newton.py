"""Group Lasso by Newton's method on the variational form that the thesis alternates on.

With μ = λ/2, minimise φ(η) = Σ_t y_tᵀ K_t⁻¹ y_t + Σ η over η ≥ 0, where
K_t = X_t diag(η) X_tᵀ + μI. With g_t = X_tᵀ K_t⁻¹ y_t, the weights are w_t = η ∘ g_t, the
gradient is 1 − Σ_t g_t², and the Hessian is 2 Σ_t diag(g_t) X_tᵀ K_t⁻¹ X_t diag(g_t).

With one task the problem is the Lasso, which for fixed signs is a quadratic programme. The same
active-set routine that takes the Newton steps then solves it directly.

The kernels share a file because Numba's cache misses changes in other files. They are written as
loops because array expressions take several times longer to compile.
"""

from typing import Any

import numpy as np
from llvmlite.binding import add_symbol
from numba import njit, types
from numba.extending import get_cython_function_address

from sfqi.regression.arrays import Array

OPTIONS: Any = {"cache": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
kernel = njit(**OPTIONS)
# For kernels that allocate nothing. Counting references to rows costs more than their arithmetic.
leaf = njit(**OPTIONS | {"_nrt": False})

# Linked by name, since Numba cannot cache a kernel that holds an address.
add_symbol("sfqi_dsyrk", get_cython_function_address("scipy.linalg.cython_blas", "dsyrk"))
_syrk: Any = types.ExternalFunction("sfqi_dsyrk", types.void(*[types.voidptr] * 10))


@leaf
def _dot(left: Array, right: Array, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += left[i] * right[i]
    return total


@leaf
def _add(target: Array, scale: float, source: Array, length: int) -> None:
    for i in range(length):
        target[i] += scale * source[i]


@leaf
def _extend_cholesky(factor: Array, size: int, least_pivot: float) -> None:
    """Turn row `size`, which holds a row of the matrix, into that row of its Cholesky factor."""
    row = factor[size]
    for k in range(size):
        row[k] = (row[k] - _dot(row, factor[k], k)) / factor[k, k]
    row[size] = np.sqrt(max(row[size] - _dot(row, row, size), least_pivot))


@kernel
def _shrink_cholesky(factor: Array, size: int, removed: int) -> None:
    """Drop one variable from a Cholesky factor, by Givens rotations."""
    cosines, sines = np.empty(size), np.empty(size)
    for i in range(removed, size - 1):
        row, below = factor[i], factor[i + 1]
        for k in range(removed):
            row[k] = below[k]
        carried = below[removed]
        for k in range(removed, i):
            row[k] = cosines[k] * carried + sines[k] * below[k + 1]
            carried = cosines[k] * below[k + 1] - sines[k] * carried
        row[i] = np.sqrt(carried**2 + below[i + 1] ** 2)
        cosines[i], sines[i] = carried / row[i], below[i + 1] / row[i]


@leaf
def _solve_cholesky(factor: Array, vector: Array, size: int) -> None:
    for i in range(size):
        vector[i] = (vector[i] - _dot(factor[i], vector, i)) / factor[i, i]
    for i in range(size - 1, -1, -1):
        vector[i] /= factor[i, i]
        _add(vector, -vector[i], factor[i], i)


@kernel
def _nonnegative_step(hessian: Array, descent: Array, start: Array) -> Array:
    """Minimise ½ pᵀHp − descentᵀp over x = start + p ≥ 0 by active sets, and return x."""
    count = len(start)
    point, pull = start.copy(), descent.copy()
    factor, step = np.empty((count, count)), np.empty(count)
    free, is_free = np.empty(count, np.int64), np.zeros(count, np.int64)
    size: Any = np.int64(0)  # A literal would compile the callees twice.
    for attempt in range(3 * count + 10):
        # Free the positive variables at first, and then the one that gains the most.
        entering, best = -1, 0.0
        for j in range(count):
            if not is_free[j] and pull[j] > 1e-13 and pull[j] ** 2 > best * hessian[j, j]:
                entering, best = j, pull[j] ** 2 / hessian[j, j]
        if attempt > 0 and entering < 0:
            break
        for j in range(count):
            if (point[j] > 0) if attempt == 0 else (j == entering):
                free[size], is_free[j] = j, 1
                for k in range(size + 1):
                    factor[size, k] = hessian[j, free[k]]
                _extend_cholesky(factor, size, 1e-12 * hessian[j, j])
                size += 1
        while size > 0:
            for k in range(size):
                step[k] = pull[free[k]]
            _solve_cholesky(factor, step, size)
            length, leaving = 1.0, -1
            for k in range(size):
                if point[free[k]] + length * step[k] < 0:
                    length, leaving = -point[free[k]] / step[k], k
            for k in range(size):
                point[free[k]] = max(point[free[k]] + length * step[k], 0.0)
                _add(pull, -length * step[k], hessian[free[k]], count)
            if leaving < 0:
                break
            point[free[leaving]], is_free[free[leaving]] = 0.0, 0
            _shrink_cholesky(factor, size, leaving)
            size -= 1
            for k in range(leaving, size):
                free[k] = free[k + 1]
    return point


@kernel
def _gather(matrix: Array, features: Array, scales: Array) -> Array:
    gathered = np.empty((len(matrix), len(features)))
    for i in range(len(matrix)):
        for k in range(len(features)):
            gathered[i, k] = matrix[i, features[k]] * scales[k]
    return gathered


@kernel
def _evaluate(
    matrix: Array, offsets: Array, targets: Array, mu: float, eta: Array, factors: Array
) -> tuple[float, Array]:
    """φ(η) and K⁻¹y. Leaves the Cholesky factor of each K_t in that task's rows of `factors`."""
    active, roots = np.empty(len(eta), np.int64), np.empty(len(eta))
    count, value = 0, 0.0
    for j in range(len(eta)):
        if eta[j] > 0:
            active[count], roots[count] = j, np.sqrt(eta[j])
            count += 1
            value += eta[j]
    scaled = _gather(matrix, active[:count], roots)
    dual = targets.copy()
    for task in range(len(offsets) - 1):
        first, last = offsets[task], offsets[task + 1]
        block, factor = scaled[first:last], factors[first:last]
        products = np.dot(block, block.T)
        for i in range(last - first):
            for k in range(i + 1):
                factor[i, k] = products[i, k]
            factor[i, i] += mu
            _extend_cholesky(factor, i, mu)
        _solve_cholesky(factor, dual[first:last], last - first)
    return value + _dot(dual, targets, len(dual)), dual


@kernel
def _correlate(matrix: Array, offsets: Array, vector: Array) -> tuple[Array, Array]:
    """X_tᵀ v_t for every task, and each feature's 2-norm of those."""
    count = matrix.shape[1]
    correlations, norms = np.zeros((len(offsets) - 1, count)), np.zeros(count)
    for task in range(len(offsets) - 1):
        for i in range(offsets[task], offsets[task + 1]):
            _add(correlations[task], vector[i], matrix[i], count)
        for j in range(count):
            norms[j] += correlations[task, j] ** 2
    for j in range(count):
        norms[j] = np.sqrt(norms[j])
    return correlations, norms


@kernel
def _choose(eta: Array, norms: Array, room: int) -> Array:
    """The active features, and at most about `room` of the worst violators."""
    violators, n_violators = np.empty(len(eta)), 0
    low, high = 1.0, 1.0
    for j in range(len(eta)):
        if norms[j] > 1 and eta[j] == 0:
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
    chosen, count = np.empty(len(eta), np.int64), 0
    for j in range(len(eta)):
        if eta[j] > 0 or norms[j] > threshold:
            chosen[count] = j
            count += 1
    return chosen[:count]


@kernel
def _damped_gram(matrix: Array) -> Array:
    """MᵀM by BLAS's symmetric product, which takes half the time of Numba's `np.dot`."""
    n_rows, count = matrix.shape
    gram = np.empty((count, count))
    flags, sizes, scales = np.empty(2, np.uint8), np.empty(3, np.int32), np.zeros(2)
    flags[0], flags[1], scales[0] = ord("U"), ord("N"), 1.0
    sizes[0], sizes[1], sizes[2] = count, n_rows, max(count, 1)
    _syrk(
        flags.ctypes, flags[1:].ctypes, sizes.ctypes, sizes[1:].ctypes, scales.ctypes,
        matrix.ctypes, sizes[2:].ctypes, scales[1:].ctypes, gram.ctypes, sizes[2:].ctypes,
    )  # fmt: skip
    for k in range(count):
        for j in range(k):
            gram[j, k] = gram[k, j]
        # Duplicated columns, and more features than rows, make it singular.
        gram[k, k] = gram[k, k] * (1 + 1e-10) + 1e-150
    return gram


@kernel
def _hessian(matrix: Array, offsets: Array, factors: Array, slopes: Array, chosen: Array) -> Array:
    count = len(chosen)
    whitened, scales = np.empty((len(matrix), count)), np.empty(count)
    for task in range(len(offsets) - 1):
        first = offsets[task]
        for k in range(count):
            scales[k] = np.sqrt(2.0) * slopes[task, chosen[k]]
        for i in range(first, offsets[task + 1]):
            row = whitened[i]
            for k in range(count):
                row[k] = matrix[i, chosen[k]] * scales[k]
            for above in range(first, i):
                _add(row, -factors[i, above - first], whitened[above], count)
            inverse = 1 / factors[i, i - first]
            for k in range(count):
                row[k] *= inverse
    return _damped_gram(whitened)


@kernel
def _start(matrix: Array, offsets: Array, targets: Array, mu: float, warm: Array) -> Array:
    """The warm start, or zeros at and above λ_max, where the answer must be exactly zero."""
    norms = _correlate(matrix, offsets, targets)[1]
    for j in range(len(norms)):
        if norms[j] > mu * (1 + 1e-12):
            return warm.copy()
    return np.zeros(len(warm))


@kernel
def _gap(squares: float, eta: Array, norms: Array) -> tuple[float, float, int]:
    """The relative gap, the largest norm and the number of active features, given ‖r‖² / μ."""
    largest, penalty, alignment, n_active = 0.0, 0.0, 0.0, 0
    for j in range(len(eta)):
        largest = max(largest, norms[j])
    for j in range(len(eta)):
        penalty += 2 * eta[j] * norms[j]
        alignment += 2 * eta[j] * norms[j] ** 2
        n_active += eta[j] > 0
    scale = 1 / max(largest, 1.0)
    gap = (1 - scale) ** 2 * squares + penalty - scale * alignment
    return gap / (squares + penalty) if gap else 0.0, largest, n_active


@kernel
def solve_variational(
    matrix: Array, offsets: Array, targets: Array, mu: float, eta: Array, tol: float, steps: int
) -> tuple[Array, Array, float, Array, float, int]:
    """Improve η until the relative gap is `tol`, or for `steps` Newton steps.

    `matrix` holds the tasks' rows one after another, cut at `offsets`. Returns the weights
    (T × d), η, the objective, a dual point θ, the largest ‖Xⁱᵀθ‖ and the number of steps.
    """
    count, longest = len(eta), 0
    for task in range(len(offsets) - 1):
        longest = max(longest, offsets[task + 1] - offsets[task])
    factors = np.empty((len(matrix), longest))
    eta = _start(matrix, offsets, targets, mu, eta)
    value, dual = _evaluate(matrix, offsets, targets, mu, eta, factors)
    step, stalls, rescaled = 0, 0, False
    while True:
        slopes, norms = _correlate(matrix, offsets, dual)
        gap, largest, n_active = _gap(mu * _dot(dual, dual, len(dual)), eta, norms)
        if gap <= tol or step >= steps or stalls > 3:
            break
        if n_active and not rescaled:
            # One step of the thesis's alternation is cheap, and adapts a warm start's scale.
            for j in range(count):
                eta[j] *= norms[j]
            value, dual = _evaluate(matrix, offsets, targets, mu, eta, factors)
            rescaled = True
            continue
        step, rescaled = step + 1, True
        chosen = _choose(eta, norms, min(max(25, n_active // 3), max(8, len(matrix) // 2)))
        hessian = _hessian(matrix, offsets, factors, slopes, chosen)
        start, descent, bold = np.empty(len(chosen)), np.empty(len(chosen)), np.empty(len(chosen))
        for k in range(len(chosen)):
            norm = norms[chosen[k]]
            start[k], descent[k] = eta[chosen[k]], norm**2 - 1
            # Newton's step for 1/‖g‖ = 1 is exact for orthogonal features, where the step for
            # ‖g‖² = 1 can only grow η by half. Use the latter where the former does not descend.
            bold[k] = 2 * norm**2 * (norm - 1)
        goal, slope = start, 0.0
        for attempt in range(2):
            goal = _nonnegative_step(hessian, descent if attempt else bold, start)
            slope = _dot(descent, goal, len(goal)) - _dot(descent, start, len(goal))
            if slope > 0:
                break
        before, length = value, 1.0
        for _ in range(40):
            for k in range(len(chosen)):
                eta[chosen[k]] = (1 - length) * start[k] + length * goal[k]
            value, dual = _evaluate(matrix, offsets, targets, mu, eta, factors)
            # Close to the optimum the decrease drowns in rounding while the gap still falls.
            if value <= before * (1 + 1e-12) - 1e-4 * length * slope:
                break
            length /= 2
        stalls = stalls + 1 if value >= before * (1 - 1e-15) else 0
    # μK⁻¹y equals the residual, and as a dual point suffers less from rounding when λ is small.
    objective = 2 * mu * _dot(eta, norms, count)
    for task in range(len(offsets) - 1):
        for j in range(count):
            slopes[task, j] *= eta[j]
        for i in range(offsets[task], offsets[task + 1]):
            objective += (targets[i] - _dot(matrix[i], slopes[task], count)) ** 2
            dual[i] *= mu
    return slopes, eta, objective, dual, largest * mu, step


@kernel
def solve_signed(
    matrix: Array, offsets: Array, targets: Array, mu: float, warm: Array, tol: float, steps: int
) -> tuple[Array, Array, float, Array, float, int]:
    """As `solve_variational`, for one task, from the weights `warm`."""
    count, n_rows = len(warm), len(targets)
    weights = _start(matrix, offsets, targets, mu, warm)
    sizes, residual = np.empty(count), np.empty(n_rows)
    step, stalls, before = 0, 0, np.inf
    while True:
        for i in range(n_rows):
            residual[i] = (targets[i] - _dot(matrix[i], weights, count)) / mu
        slopes, norms = _correlate(matrix, offsets, residual)
        squares = mu * _dot(residual, residual, n_rows)
        largest, penalty, n_active = 0.0, 0.0, 0
        for j in range(count):
            sizes[j] = abs(weights[j])
            penalty += 2 * sizes[j]
            n_active += sizes[j] > 0
        for j in range(count):
            largest = max(largest, norms[j])
        scale, value = 1 / max(largest, 1.0), squares + penalty
        gap = (1 - scale) ** 2 * squares + penalty - 2 * scale * _dot(weights, slopes[0], count)
        stalls, before = stalls + 1 if value >= before * (1 - 1e-15) else 0, min(value, before)
        if gap <= tol * value or step >= steps or stalls > 3:
            break
        step += 1
        chosen = _choose(sizes, norms, max(12, n_active // 2))
        signs, start, descent = np.empty(len(chosen)), np.empty(len(chosen)), np.empty(len(chosen))
        for k in range(len(chosen)):
            j = chosen[k]
            signs[k] = 1.0 if (weights[j] if weights[j] else slopes[0, j]) > 0 else -1.0
            start[k], descent[k] = sizes[j] / mu, signs[k] * slopes[0, j] - 1
        goal = _nonnegative_step(_damped_gram(_gather(matrix, chosen, signs)), descent, start)
        for k in range(len(chosen)):
            weights[chosen[k]] = signs[k] * goal[k] * mu
    for j in range(count):
        slopes[0, j] = weights[j]
    for i in range(n_rows):
        residual[i] *= mu
    return slopes, sizes, mu * value, residual, mu * largest, step
