"""Group Lasso by Newton's method on the variational form that the thesis alternates on.

With μ = λ/2, minimise φ(η) = Σ_t y_tᵀ K_t⁻¹ y_t + Σ η over η ≥ 0, where
K_t = X_t diag(η) X_tᵀ + μI. With θ_t = K_t⁻¹ y_t and the slopes g_t = X_tᵀθ_t, the weights are
w_t = η ∘ g_t, the gradient is 1 − Σ_t g_t², and the Hessian is
2 Σ_t diag(g_t) X_tᵀK_t⁻¹X_t diag(g_t).

The Sparse Group Lasso, with α = `mix`, takes α off each slope and divides it by 1 − α. K_t then
holds only the features whose slopes are left. A shared mean m adds the variables z = 2ρm, takes Xm
off y and adds ‖z‖₁ to φ, which stays convex. The variables are stacked: η, and then any z.

The kernels are written as loops because array expressions take several times longer to compile.
"""

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.solvers.kernels import small_matrices as small
from sfqi.regression.solvers.kernels.active_set import choose, minimise
from sfqi.regression.solvers.kernels.compiling import ZERO, kernel, routine
from sfqi.regression.solvers.kernels.simd import WIDTH, load, padded, repeat, store
from sfqi.regression.solvers.kernels.zero_margin import ZERO_MARGIN

# Each task's Cholesky factor is followed by the spare rows that `small_matrices.factorise` needs.
SPARE = 3
# A step is solved until what is left to gain is this share of what it has gained.
SLACK, SWEEP_SLACK = 1e-2, 1e-4
SWEEPS = 6
FEWEST_NEWCOMERS = 25
# Forming and factoring the Hessian costs about one sweep without it for every so many variables.
VARIABLES_PER_SWEEP, FEWEST_SWEEPS = 8, 12
# The offsets of the tasks' rows, y, μ, α, and 1/ρ or zero.
Problem = tuple[Array, Array, float, float, float]
# Each K_t's Cholesky factor, the reciprocals of its diagonal, θ, and the chosen features' weights.
State = tuple[Array, Array, Array, Array]
# The variables (a row for η, and one for any z), μθ, and whether they were for other targets.
Start = tuple[Array, Array, bool]


@routine
def _shrunk(slope: float, mix: float) -> float:
    return slope - max(min(slope, mix), -mix)


@routine
def _evaluate(columns: Array, point: Array, n_groups: int, problem: Problem, state: State) -> float:
    """φ at the chosen variables, of which the first `n_groups` are η. It updates `state`.

    With α > 0, each θ_t maximises a piecewise quadratic, by Newton's method from the last θ_t.
    """
    offsets, targets, mu, mix, mean_scale = problem
    factors, reciprocals, dual, weights = state
    work, width = np.zeros((5, columns.shape[1])), columns.shape[1]
    spreads, kept, shifts, slopes, ahead = work[0], work[1], work[2], work[3], work[4]
    value, vector = 0.0, factors[-1]
    for k in range(len(point)):
        value += abs(point[k])
        if k < n_groups:
            kept[k] = spreads[k] = point[k] / (1 - mix) ** 2
        else:
            shifts[k] = point[k] * mean_scale / 2
    for task in range(len(offsets) - 1):
        first, size = offsets[task], offsets[task + 1] - offsets[task]
        rows, y, theta = columns[first : first + size], targets[first:], dual[first:]
        factor = factors[first + SPARE * task :]
        if mix:
            small.correlate(rows, theta, slopes)
        for _ in range(100):
            for k in range(n_groups if mix else 0):
                kept[k] = spreads[k] * (abs(slopes[k]) > mix)
                shifts[k] = -kept[k] * (mix if slopes[k] > 0 else -mix)
            small.fill_kernel(rows, kept, n_groups, mu, factor)
            for i in range(padded(size)):
                vector[i] = y[i] if i < size else 0.0
            for i in range(size if mix or mean_scale else 0):
                vector[i] -= small.dot(rows[i], shifts, ZERO, width)
            small.factorise(factor, reciprocals[first:], size, mu)
            small.solve(factor, reciprocals[first:], vector, size)
            small.correlate(rows, vector, ahead)
            changes = 0
            for k in range(n_groups if mix else 0):
                old, new = _shrunk(slopes[k], mix), _shrunk(ahead[k], mix)
                changes += spreads[k] > 0 and old * new <= 0 and old != new
            length = 1.0
            if changes:
                # A line search: the derivative along the step is piecewise linear.
                rise, bend = 0.0, 0.0
                for i in range(size):
                    rise += (vector[i] - theta[i]) * (y[i] - mu * theta[i])
                    bend += mu * (vector[i] - theta[i]) ** 2
                for k in range(n_groups, len(point)):
                    rise -= (ahead[k] - slopes[k]) * shifts[k]
                low, high = 0.0, 1.0
                for _ in range(60):
                    slope, curve = rise - length * bend, bend
                    for k in range(n_groups):
                        move = ahead[k] - slopes[k]
                        left = _shrunk(slopes[k] + length * move, mix)
                        slope -= spreads[k] * move * left
                        curve += spreads[k] * move**2 * (left != 0)
                    low, high = (length, high) if slope >= 0 else (low, length)
                    if low == high or not abs(slope) > 1e-9 * length * curve:
                        break
                    length += slope / curve
                    length = length if low < length < high else (low + high) / 2
            for i in range(size):
                theta[i] = vector[i] + (1 - length) * (theta[i] - vector[i])
            for k in range(width):
                slopes[k] = ahead[k] + (1 - length) * (slopes[k] - ahead[k])
            if not changes:
                break
        for i in range(size):
            value += theta[i] * y[i]
        for k in range(len(point)):
            weights[task, k] = spreads[k] * _shrunk(slopes[k], mix)
        for k in range(n_groups if mix else 0):
            value += mix * abs(weights[task, k])
        for k in range(n_groups, len(point)):
            value -= shifts[k] * slopes[k]
    return value


@routine
def _whiten(columns: Array, scales: Array, offsets: Array, state: State, space: Array) -> Array:
    """U_t⁻ᵀ X_t diag(scales_t) for every task, where K_t = U_tᵀU_t."""
    width = columns.shape[1]
    out = small.aligned(space, len(columns) + SPARE, width)
    for task in range(len(offsets) - 1):
        first, size = offsets[task], offsets[task + 1] - offsets[task]
        factor, rows = state[0][first + SPARE * task :], out[first:]
        for i in range(size):
            for j in range(0, width, WIDTH):
                store(rows, (i, j), load(columns, (first + i, j)) * load(scales, (task, j)))
        for top in range(0, size, 4):
            if top:
                small.add_products(rows, -1.0, factor[:top], rows, top, ZERO, width)
            for i in range(top, min(top + 4, size)):
                for j in range(0, width, WIDTH):
                    lanes = load(rows, (i, j))
                    for k in range(top, i):
                        lanes -= repeat(factor[k, i]) * load(rows, (k, j))
                    store(rows, (i, j), lanes * repeat(state[1][first + i]))
    return out[: len(columns)]


@routine
def _coordinate_step(value: float, pull: float, curvature: float, is_signed: bool) -> float:
    up, down = (pull - 1) * (1 / curvature), (pull + 1) * (1 / curvature)
    return up if value + up > 0 else down if is_signed and value + down < 0 else -value


@routine
def _sweep_without_hessian(
    root: Array, pull: Array, point: Array, n_groups: int, space: Array
) -> bool:
    """As `minimise` for H = RᵀR, by coordinate descent on R in single precision. It may fail."""
    count, unit = len(point), 1 / max(small.largest(root[:WIDTH].reshape(-1)), 1e-150)
    columns = space.view(np.float32)[: count * len(root)].reshape(count, len(root))
    moved = np.zeros(len(root), np.float32)
    for top in range(0, len(root), 32):
        for k in range(count):
            for i in range(top, min(top + 32, len(root))):
                columns[k, np.uint64(i)] = unit * root[np.uint64(i), k]
    curvatures, gained = np.empty(count), 0.0
    for k in range(count):
        curvatures[k] = _inner(columns[k], columns[k]) / unit**2 + small.TINY
    for _ in range(count // VARIABLES_PER_SWEEP):
        gain = 0.0
        for k in range(count):
            column = columns[k]
            left = pull[k] - _inner(column, moved) / unit
            change = _coordinate_step(point[k], left, curvatures[k], k >= n_groups)
            if change != 0:
                point[k], gain = point[k] + change, gain + curvatures[k] * change**2
                scale = np.float32(change / unit)
                for i in range(len(moved)):
                    moved[i] += scale * column[i]
        gained += gain
        if gain <= SWEEP_SLACK * gained < np.inf:
            return True
    return False


@routine
def _inner(left: Array, right: Array) -> float:
    value = left.dtype.type(0)
    for i in range(len(left)):
        value += left[i] * right[i]
    return float(value)


@routine
def _newton_step(
    root: Array, start: Array, slopes: Array, n_groups: int, space: Array
) -> tuple[Array, float]:
    """Where Newton's method sends the chosen variables, and how fast φ falls on the way.

    `slopes` holds ‖g‖ for each η, and the sum of the slopes over ρ for each z.
    """
    count, hessian = len(start), np.empty((0, 0))
    goal, pull, fall = np.empty(count), np.zeros(root.shape[1]), 0.0
    may_sweep = VARIABLES_PER_SWEEP * FEWEST_SWEEPS <= count <= len(root) // 2
    for attempt in range(0 if may_sweep else 1, 3):
        for k in range(count):
            goal[k], pull[k] = start[k], slopes[k]
        # Newton's step for 1/‖g‖ = 1 is exact for orthogonal features, where the step for
        # ‖g‖² = 1 can only grow η by half. Use the latter where the former does not descend.
        for k in range(n_groups):
            pull[k] = 1 + 2 * slopes[k] ** 2 * (slopes[k] - 1) if attempt < 2 else slopes[k] ** 2
        if attempt:
            hessian = hessian if len(hessian) else small.product(root, root, attempt > 0)
            # Coordinate descent finds most of the variables that enter or leave, and more cheaply.
            for _ in range(SWEEPS):
                for k in range(count):
                    change = _coordinate_step(goal[k], pull[k], hessian[k, k], k >= n_groups)
                    goal[k] += change
                    small.add(pull, -change, hessian[k], ZERO, count * (change != 0))
            minimise(hessian, pull, goal, n_groups, SLACK)
        elif not _sweep_without_hessian(root, pull, goal, n_groups, space):
            continue
        fall = 0.0
        for k in range(count):
            slope = slopes[k] ** 2 if k < n_groups else slopes[k]
            fall += slope * (goal[k] - start[k]) - (abs(goal[k]) - abs(start[k]))
        if fall > 0:
            break
    return goal, fall


@routine
def _slopes(matrix: Array, dual: Array, problem: Problem, slopes: Array, scores: Array) -> float:
    """Write g, each feature's ‖g‖ and its Σ Xᵀθ / ρ. Returns a bound on Ω*(Xᵀθ), if above 1."""
    offsets, _, _, mix, mean_scale = problem
    width = matrix.shape[1]
    for j in range(len(scores)):
        scores[j] = 0.0
    for task in range(len(slopes)):
        row, first = slopes[task], offsets[task]
        small.correlate(matrix[first : offsets[task + 1]], dual[first:], row)
        for j in range(len(scores) - width):
            scores[width + j] += mean_scale * row[j]
        for j in range(width if mix else 0):
            row[j] = _shrunk(row[j], mix) * (1 / (1 - mix))
        for j in range(width):
            scores[j] += row[j] ** 2
    for j in range(width):
        scores[j] = np.sqrt(scores[j])
    of_groups = mix + (1 - mix) * small.largest(scores[:width])
    return max(of_groups, small.largest(scores[width:]))


def spaces_for(matrix: Array, warm: Array) -> Array:
    """Room for three matrices with a column for each variable. NumPy asks for huge pages."""
    return np.empty((3, (len(matrix) + SPARE) * matrix.shape[1] * len(warm) + WIDTH))


@kernel
def solve_variational(
    matrix: Array, problem: Problem, start: Start, tol: float, limit: int, spaces: Array
) -> tuple[Array, Array, float, Array, float, int]:
    """Improve the variables to a relative gap of `tol`, or for `limit` steps.

    `matrix` holds the tasks' padded rows one after another, and `spaces` is from `spaces_for`.
    Returns the weights (T × d) without the mean, the variables, the objective, the dual point μθ,
    a bound on its dual norm, and the number of steps.
    """
    (offsets, targets, mu, mix, mean_scale), (warm, last, rescale) = problem, start
    (n_rows, width), (n_parts, size) = matrix.shape, warm.shape
    n_tasks, longest = len(offsets) - 1, 0
    for task in range(n_tasks):
        longest = max(longest, offsets[task + 1] - offsets[task])
    factors = small.zeros(n_rows + SPARE * n_tasks + 1, padded(longest))
    reciprocals, dual, slopes = np.empty(n_rows), np.empty(n_rows), np.empty((n_tasks, width))
    point, scores = np.zeros(n_parts * width), np.empty(n_parts * width)
    for i in range(n_rows):
        dual[i] = targets[i] / mu
    # At and above λ_max the answer must be exactly zero.
    if _slopes(matrix, dual, problem, slopes, scores) > ZERO_MARGIN:
        for part, j in np.ndindex(n_parts, size):
            point[part * width + j] = warm[part, j]
    for i in range(n_rows):
        dual[i] = last[i] / mu
    step, stalls, room, value = ZERO - 1, 0, ZERO, np.inf
    while True:
        chosen = choose(point, scores, 1.0 if room else np.inf, room)
        count, n_groups = len(chosen), ZERO
        features, old, trial = np.empty(count, np.int64), np.empty(count), np.empty(count)
        for k in range(count):
            features[k], old[k] = chosen[k] - width * (chosen[k] >= width), point[chosen[k]]
            n_groups += chosen[k] < width
        columns = small.gather(matrix, features, spaces[0])
        state = factors, reciprocals, dual, np.zeros((n_tasks, columns.shape[1]))
        goal, fall, before = old, 0.0, value
        if step >= 0:
            for k in range(count):
                trial[k] = scores[chosen[k]]
                for task in range(n_tasks):
                    # The Hessian's root is K⁻ᐟ² X times these scales.
                    slope = slopes[task, features[k]] / (1 - mix)
                    state[3][task, k] = np.sqrt(2.0) * (slope if k < n_groups else mean_scale / 2)
            root = _whiten(columns, state[3], offsets, state, spaces[1])
            goal, fall = _newton_step(root, old, trial, n_groups, spaces[2])
        length = 1.0
        for _ in range(40):
            for k in range(count):
                point[chosen[k]] = trial[k] = (1 - length) * old[k] + length * goal[k]
            value = _evaluate(columns, trial, n_groups, problem, state)
            if step < 0 and rescale and n_groups:
                # One step of the thesis's alternation is cheap, and adapts a warm old's scale.
                for k in range(n_groups):
                    goal[k] = (1 - mix) * np.sqrt(_inner(state[3][:, k], state[3][:, k]))
                rescale = False
            # Close to the optimum the decrease drowns in rounding while the gap still falls.
            elif value <= before * (1 + 1e-12) - 1e-4 * length * fall:
                break
            else:
                length /= 2
        step, stalls = step + 1, stalls + 1 if not value < before * (1 - 1e-15) else 0
        largest, weights = _slopes(matrix, dual, problem, slopes, scores), state[3]
        squares, penalty, alignment, n_active = 0.0, 0.0, 0.0, 0
        for i in range(n_rows):
            squares += mu * dual[i] ** 2
        for task, k in np.ndindex(n_tasks, n_groups if mix else 0):
            penalty += 2 * mix * abs(float(weights[task, k]))
        alignment = penalty
        for k in range(count):
            score = scores[chosen[k]]
            penalty += 2 * trial[k] * score if k < n_groups else abs(trial[k])
            alignment += trial[k] * score * (2 * score if k < n_groups else 1.0)
            n_active += trial[k] != 0
        scale = 1 / max(largest, 1.0)
        gap = (1 - scale) ** 2 * squares + penalty - scale * alignment
        if gap <= tol * (squares + penalty) or step >= limit or stalls > 3:
            break
        # Many variables can enter at once while they are far fewer than the rows.
        room = max(FEWEST_NEWCOMERS, n_active // 3, min(n_active, n_rows // 2 - n_active))
        room = min(room, max(8, n_rows // 2))
    # μθ equals the residual, and as a dual point suffers less from rounding when λ is small.
    deviations, variables, objective = np.zeros((n_tasks, size)), np.zeros(warm.shape), mu * penalty
    for k in range(count):
        variables[int(k >= n_groups), features[k]] = trial[k]
        for task in range(n_tasks):
            if k < n_groups:
                deviations[task, features[k]] = weights[task, k]
            else:
                weights[task, k] = trial[k] * mean_scale / 2
    for task in range(n_tasks):
        for i in range(offsets[task], offsets[task + 1]):
            objective += (targets[i] - small.dot(columns[i], weights[task], ZERO, count)) ** 2
            dual[i] *= mu
    return deviations, variables, objective, dual, largest * mu, step
