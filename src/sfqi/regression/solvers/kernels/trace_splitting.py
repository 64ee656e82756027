"""The compiled parts of the splitting's rough iterations.

For the trace norm, the eigenvectors of the smaller Gram matrix are carried from one iteration to
the next, and each improves them by a Jacobi sweep. When W has few rows or few columns, NumPy's
calls would cost ten times their arithmetic, so whole iterations are compiled.
"""

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.solvers.kernels.compiling import ZERO, kernel, routine
from sfqi.regression.solvers.kernels.simd import SINGLE_WIDTH, WIDTH, load, repeat, store, total
from sfqi.regression.solvers.kernels.small_matrices import add, dot, fill_kernel


@routine
def _multiply(left: Array, right: Array, out: Array) -> None:
    """Four rows at a time, of which the last may be repeats."""
    last = len(out) - 1
    for i in range(0, len(out), 4):
        i1, i2, i3 = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        for j in range(0, right.shape[1], WIDTH):
            a = b = c = d = repeat(0.0)
            for k in range(len(right)):
                lanes = load(right, (k, j))
                a, b = a + repeat(left[i, k]) * lanes, b + repeat(left[np.uint64(i1), k]) * lanes
                c += repeat(left[np.uint64(i2), k]) * lanes
                d += repeat(left[np.uint64(i3), k]) * lanes
            store(out, (i3, j), d)
            store(out, (i2, j), c)
            store(out, (i1, j), b)
            store(out, (i, j), a)


@routine
def _turn(matrix: Array, i: int, k: int, cosine: float, sine: float) -> None:
    for j in range(0, matrix.shape[1], WIDTH):
        upper, lower = load(matrix, (i, j)), load(matrix, (k, j))
        store(matrix, (i, j), repeat(cosine) * upper - repeat(sine) * lower)
        store(matrix, (k, j), repeat(sine) * upper + repeat(cosine) * lower)


@routine
def _sweep(turned: Array, basis: Array, squares: Array) -> None:
    """Make the rows of `turned` more orthogonal, and turn those of `basis` with them."""
    width = turned.shape[1]
    for i in range(len(turned)):
        squares[i] = dot(turned[i], turned[i], ZERO, width)
    for i in range(len(turned)):
        for k in range(i + 1, len(turned)):
            product, half = dot(turned[i], turned[k], ZERO, width), (squares[k] - squares[i]) / 2
            if abs(product) > 1e-15:
                reach = np.sqrt(half * half + product * product)
                tangent = product / (half + reach if half > 0 else half - reach)
                cosine = 1 / np.sqrt(1 + tangent * tangent)
                _turn(turned, i, k, cosine, tangent * cosine)
                _turn(basis, i, k, cosine, tangent * cosine)
                squares[i] -= tangent * product
                squares[k] += tangent * product


@kernel
def follow_eigenvectors(gram: Array, basis: Array, shift: float) -> Array:
    """Turn the orthonormal rows of `basis` towards the leading eigenvectors, and return the values.

    If they are too few to span everything, two steps of subspace iteration come first, shifted to
    damp the eigenvalues that are left out.
    """
    turned, fourths, width = np.empty(basis.shape), np.empty(len(basis)), basis.shape[1]
    if len(basis) < len(gram):
        for source, image in ((basis, turned), (turned, basis)):
            _multiply(source, gram, image)
            for i in range(len(basis)):
                add(image[i], -shift, source[i], ZERO, width)
        for i in range(len(basis)):
            for _ in range(2):  # Gram–Schmidt, twice
                for k in range(i):
                    fourths[k] = dot(basis[i], basis[k], ZERO, width)
                for k in range(i):
                    add(basis[i], -fourths[k], basis[k], ZERO, width)
            scale = 1 / np.sqrt(dot(basis[i], basis[i], ZERO, width))
            for j in range(width):
                basis[i, j] *= scale
    _multiply(basis, gram, turned)
    _sweep(turned, basis, fourths)
    for i in range(len(basis)):
        fourths[i] = np.sqrt(abs(fourths[i]))
    return fourths


@kernel
def move_in_singles(
    rows: Array, offsets: Array, targets: Array, diagonal: Array, point: Array
) -> Array:
    """Xᵀ (y − Xw) / `diagonal`, in one pass over the padded rows, two at a time."""
    move, width = np.empty(point.shape, np.float32), rows.shape[1]
    weights, sums = np.zeros(width, np.float32), np.empty(width, np.float32)
    for t in range(len(point)):
        for j in range(point.shape[1]):
            weights[j] = point[t, j]
        for j in range(width):
            sums[j] = 0
        for i in range(offsets[t], offsets[t + 1], 2):
            k = min(i + 1, offsets[t + 1] - 1)
            upper = lower = repeat(np.float32(0))
            for j in range(0, width, SINGLE_WIDTH):
                upper += load(rows, (i, j)) * load(weights, j)
                lower += load(rows, (k, j)) * load(weights, j)
            upper = repeat(np.float32((targets[i] - total(upper)) / diagonal[i]))
            lower = repeat(np.float32((targets[k] - total(lower)) / diagonal[k] * (k > i)))
            for j in range(0, width, SINGLE_WIDTH):
                store(
                    sums, j, load(sums, j) + upper * load(rows, (i, j)) + lower * load(rows, (k, j))
                )
        for j in range(point.shape[1]):
            move[t, j] = sums[j]
    return move


@routine
def _shrink(point: Array, ones: Array, basis: Array, small: Array, out: Array) -> None:
    """Take 1 off the singular values. The rows of `basis` times PPᵀ have the lengths σ²."""
    side, gram, turned, fourths = len(basis), small[0], small[1], small[2, 0]
    fill_kernel(point, ones, len(ones), 0.0, gram)
    for i in range(side):
        for k in range(i):
            gram[i, k] = gram[k, i]
    _multiply(basis, gram, turned)
    _sweep(turned, basis, fourths)
    for k in range(side):
        kept = 1 - 1 / np.sqrt(np.sqrt(max(fourths[k], 1.0)))
        for i in range(side):
            turned[i, k] = kept * basis[k, i]
    _multiply(turned, basis, gram)
    _multiply(gram, point, out)


@kernel
def relax_trace(
    loss: tuple[Array, Array, Array, Array],
    spaces: tuple[Array, Array, Array, Array],
    size: float,
    relaxation: float,
    goal: float,
    steps: int,
) -> tuple[int, float]:
    """Iterate `steps` times, or until ‖u − x‖ / ‖x‖ is `goal`. Returns the count and that ratio.

    `state` stacks z, x, x − z and u, each T × d and padded. `work` holds two such matrices,
    transposed if d < T, and then `basis` has d rows and not T. `small` holds three like `basis`.
    """
    (rows, offsets, targets, diagonal), (state, basis, work, small) = loss, spaces
    copies, smooth, pulls, point, shrunk = state[0], state[1], state[2], work[0], work[1]
    n_tasks, width, side = len(copies), copies.shape[1], len(basis)
    is_transposed = side < n_tasks
    step, unrest, ones = 0, np.inf, np.ones(point.shape[1])
    while step < steps and unrest > goal:
        step += 1
        for t in range(n_tasks):
            for j in range(width):
                pulls[t, j] = 0.0
            for i in range(offsets[t], offsets[t + 1]):
                share = (targets[i] - dot(rows[i], copies[t], ZERO, width)) / diagonal[i]
                add(pulls[t], share, rows[i], ZERO, width)
            for j in range(width):
                smooth[t, j] = copies[t, j] + pulls[t, j]
            if is_transposed:
                for j in range(side):
                    point[j, t] = (smooth[t, j] + pulls[t, j]) * (1 / size)
            else:
                for j in range(width):
                    point[t, j] = (smooth[t, j] + pulls[t, j]) * (1 / size)
        _shrink(point, ones, basis, small, shrunk)
        moved, length = 0.0, 1e-300
        for t in range(n_tasks):
            for j in range(side if is_transposed else width):
                state[3, t, j] = size * (shrunk[j, t] if is_transposed else shrunk[t, j])
                move = state[3, t, j] - smooth[t, j]
                copies[t, j] += relaxation * move if step > 1 else move
                moved, length = moved + move * move, length + smooth[t, j] * smooth[t, j]
        unrest = np.sqrt(moved / length)
    return step, unrest
