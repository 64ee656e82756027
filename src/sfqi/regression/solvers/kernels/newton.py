"""Group Lasso by Newton's method on the variational form that the thesis alternates on.

With μ = λ/2, minimise φ(η) = Σ_t y_tᵀ K_t⁻¹ y_t + Σ η over η ≥ 0, where
K_t = X_t diag(η) X_tᵀ + μI. With g_t = X_tᵀ K_t⁻¹ y_t, the weights are w_t = η ∘ g_t, the
gradient is 1 − Σ_t g_t², and the Hessian is 2 Σ_t diag(g_t) X_tᵀ K_t⁻¹ X_t diag(g_t).

The kernels are written as loops because array expressions take several times longer to compile.
"""

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.solvers.kernels import small_matrices
from sfqi.regression.solvers.kernels.compiling import ZERO, kernel, routine
from sfqi.regression.solvers.kernels.nonnegative_qp import choose, nonnegative_step
from sfqi.regression.solvers.kernels.simd import WIDTH, load, padded, repeat, store, total
from sfqi.regression.solvers.kernels.zero_margin import ZERO_MARGIN

# Each task's Cholesky factor is followed by the spare rows that `small_matrices.factorise` needs.
SPARE = 3


@routine
def _fill_kernel(rows: Array, eta: Array, mu: float, matrix: Array) -> None:
    """The upper triangle of X diag(η) Xᵀ + μI, two rows and two columns at a time."""
    last = len(rows) - 1
    for i in range(0, len(rows), 2):
        below = min(i + 1, last)
        for k in range(i, len(rows), 2):
            right = min(k + 1, last)
            a = b = c = d = repeat(0.0)
            for j in range(0, rows.shape[1], WIDTH):
                upper, lower = load(rows, (i, j)), load(rows, (below, j))
                first = load(eta, j) * load(rows, (k, j))
                second = load(eta, j) * load(rows, (right, j))
                a += upper * first
                b += upper * second
                c += lower * first
                d += lower * second
            matrix[i, k], matrix[i, right] = total(a), total(b)
            matrix[below, k], matrix[below, right] = total(c), total(d)
    for i in range(len(rows)):
        matrix[i, i] += mu


@routine
def _evaluate(
    columns: Array,
    offsets: Array,
    targets: Array,
    mu: float,
    eta: Array,
    factors: Array,
    reciprocals: Array,
    dual: Array,
) -> float:
    """φ(η). Leaves K⁻¹y in `dual`, and each K_t's Cholesky factor."""
    value, vector = 0.0, factors[-1]
    for j in range(len(eta)):
        value += eta[j]
    for task in range(len(offsets) - 1):
        first, size = offsets[task], offsets[task + 1] - offsets[task]
        factor = factors[first + SPARE * task :]
        _fill_kernel(columns[first : first + size], eta, mu, factor)
        for i in range(padded(size)):
            vector[i] = targets[first + i] if i < size else 0.0
        small_matrices.factorise(factor, reciprocals[first:], size, mu)
        small_matrices.solve(factor, reciprocals[first:], vector, size)
        for i in range(size):
            dual[first + i] = vector[i]
            value += vector[i] * targets[first + i]
    return value


@routine
def _whiten(rows: Array, scales: Array, factor: Array, reciprocals: Array, out: Array) -> None:
    """U⁻ᵀ X diag(scales), where K = UᵀU, two rows at a time."""
    for i in range(0, len(rows), 2):
        below = min(i + 1, len(rows) - 1)
        for j in range(0, rows.shape[1], WIDTH):
            upper, lower = load(rows, (i, j)), load(rows, (below, j))
            upper, lower = upper * load(scales, j), lower * load(scales, j)
            for above in range(i):
                lanes = load(out, (above, j))
                upper -= repeat(factor[above, np.uint64(i)]) * lanes
                lower -= repeat(factor[above, np.uint64(below)]) * lanes
            upper = upper * repeat(reciprocals[i])
            lower -= repeat(factor[i, below]) * upper
            store(out, (below, j), lower * repeat(reciprocals[below]))
            store(out, (i, j), upper)


@routine
def _hessian(
    columns: Array, offsets: Array, factors: Array, reciprocals: Array, slopes: Array, chosen: Array
) -> Array:
    whitened, scales = np.empty(columns.shape), np.zeros(columns.shape[1])
    for task in range(len(offsets) - 1):
        first, last = offsets[task], offsets[task + 1]
        for k in range(len(chosen)):
            scales[k] = np.sqrt(2.0) * slopes[task, chosen[k]]
        factor = factors[first + SPARE * task :]
        _whiten(columns[first:last], scales, factor, reciprocals[first:], whitened[first:])
    return small_matrices.damped_gram(whitened, len(chosen))


@routine
def first_point(matrix: Array, offsets: Array, targets: Array, mu: float, warm: Array) -> Array:
    """The warm start, padded; or zeros at and above λ_max, where the answer must be exact."""
    norms, point = small_matrices.correlate(matrix, offsets, targets)[1], np.zeros(matrix.shape[1])
    largest = 0.0
    for j in range(len(norms)):
        largest = max(largest, norms[j])
    for j in range(len(warm) if largest > mu * ZERO_MARGIN else 0):
        point[j] = warm[j]
    return point


@routine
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
def newton_direction(
    hessian: Array, eta: Array, norms: Array, chosen: Array
) -> tuple[Array, Array, float]:
    """Where the chosen η are, where Newton's method sends them, and how fast φ falls on the way."""
    start, descent, bold = np.empty(len(chosen)), np.empty(len(chosen)), np.empty(len(chosen))
    for k in range(len(chosen)):
        norm = norms[chosen[k]]
        start[k], descent[k] = eta[chosen[k]], norm**2 - 1
        # Newton's step for 1/‖g‖ = 1 is exact for orthogonal features, where the step for
        # ‖g‖² = 1 can only grow η by half. Use the latter where the former does not descend.
        bold[k] = 2 * norm**2 * (norm - 1)
    goal, slope = start, 0.0
    for attempt in range(2):
        goal, slope = nonnegative_step(hessian, descent if attempt else bold, start), 0.0
        for k in range(len(chosen)):
            slope += descent[k] * (goal[k] - start[k])
        if slope > 0:
            break
    return start, goal, slope


@kernel
def solve_variational(
    matrix: Array,
    offsets: Array,
    targets: Array,
    mu: float,
    warm: Array,
    tol: float,
    steps: int,
    rescale: bool,
) -> tuple[Array, Array, float, Array, float, int]:
    """Improve η from `warm` until the relative gap is `tol`, or for `steps` Newton steps.

    `matrix` holds the tasks' padded rows one after another, cut at `offsets`. Returns the weights
    (T × d), η, the objective, a dual point θ, the largest ‖Xⁱᵀθ‖ and the number of steps.
    `rescale` is for a warm start that was found for other targets.
    """
    n_tasks, n_rows, longest = len(offsets) - 1, len(matrix), 0
    for task in range(n_tasks):
        longest = max(longest, offsets[task + 1] - offsets[task])
    factors = np.zeros((n_rows + SPARE * n_tasks + 1, padded(longest)))
    reciprocals, dual = np.empty(n_rows), np.empty(n_rows)
    eta = first_point(matrix, offsets, targets, mu, warm)
    chosen = choose(eta, np.zeros(len(eta)), ZERO)
    columns, trial = small_matrices.gather(matrix, chosen), np.zeros(padded(len(chosen)))
    for k in range(len(chosen)):
        trial[k] = eta[chosen[k]]
    value = _evaluate(columns, offsets, targets, mu, trial, factors, reciprocals, dual)
    step, stalls, rescaled = 0, 0, not rescale
    while True:
        slopes, norms = small_matrices.correlate(matrix, offsets, dual)
        squares = 0.0
        for i in range(n_rows):
            squares += mu * dual[i] ** 2
        gap, largest, n_active = _gap(squares, eta, norms)
        if gap <= tol or step >= steps or stalls > 3:
            break
        if n_active and not rescaled:
            # One step of the thesis's alternation is cheap, and adapts a warm start's scale.
            for k in range(len(chosen)):
                eta[chosen[k]] = trial[k] = trial[k] * norms[chosen[k]]
            value = _evaluate(columns, offsets, targets, mu, trial, factors, reciprocals, dual)
            rescaled = True
            continue
        step, rescaled = step + 1, True
        chosen = choose(eta, norms, min(max(25, n_active // 3), max(8, n_rows // 2)))
        columns, trial = small_matrices.gather(matrix, chosen), np.zeros(padded(len(chosen)))
        hessian = _hessian(columns, offsets, factors, reciprocals, slopes, chosen)
        start, goal, slope = newton_direction(hessian, eta, norms, chosen)
        before, length = value, 1.0
        for _ in range(40):
            for k in range(len(chosen)):
                eta[chosen[k]] = trial[k] = (1 - length) * start[k] + length * goal[k]
            value = _evaluate(columns, offsets, targets, mu, trial, factors, reciprocals, dual)
            # Close to the optimum the decrease drowns in rounding while the gap still falls.
            if value <= before * (1 + 1e-12) - 1e-4 * length * slope:
                break
            length /= 2
        stalls = stalls + 1 if value >= before * (1 - 1e-15) else 0
    # μK⁻¹y equals the residual, and as a dual point suffers less from rounding when λ is small.
    weights = np.zeros((n_tasks, len(warm)))
    objective = 2 * mu * small_matrices.dot(eta, norms, ZERO, len(eta))
    for task in range(n_tasks):
        for k in range(len(chosen)):
            weights[task, chosen[k]] = trial[k] = slopes[task, chosen[k]] * eta[chosen[k]]
        for i in range(offsets[task], offsets[task + 1]):
            objective += (targets[i] - small_matrices.dot(columns[i], trial, ZERO, len(trial))) ** 2
            dual[i] *= mu
    return weights, eta[: len(warm)], objective, dual, largest * mu, step
