"""Rough iterations of the splitting for the trace norm, when W has few rows or few columns.

There NumPy's calls would cost ten times their arithmetic. The eigenvectors of the smaller Gram
matrix are carried from one iteration to the next, and each improves them by a Jacobi sweep.
"""

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.solvers.kernels.compiling import ZERO, kernel, routine
from sfqi.regression.solvers.kernels.simd import WIDTH, load, repeat, store
from sfqi.regression.solvers.kernels.small_matrices import add, dot


@routine
def _multiply(left: Array, right: Array, out: Array) -> None:
    for i in range(len(out)):
        for j in range(0, right.shape[1], WIDTH):
            sums = repeat(0.0)
            for k in range(len(right)):
                sums += repeat(left[i, k]) * load(right, (k, j))
            store(out, (i, j), sums)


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


@routine
def _shrink(point: Array, basis: Array, small: Array, out: Array) -> None:
    """Take 1 off the singular values. The rows of `basis` times PPᵀ have the lengths σ²."""
    side, gram, turned, fourths = len(basis), small[0], small[1], small[2, 0]
    for i in range(side):
        for k in range(i + 1):
            gram[i, k] = gram[k, i] = dot(point[i], point[k], ZERO, point.shape[1])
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
    rows: Array,
    offsets: Array,
    targets: Array,
    diagonal: Array,
    state: Array,
    basis: Array,
    work: Array,
    small: Array,
    size: float,
    relaxation: float,
    goal: float,
    steps: int,
) -> tuple[int, float]:
    """Iterate `steps` times, or until ‖u − x‖ / ‖x‖ is `goal`. Returns the count and that ratio.

    `state` stacks z, x and x − z, each T × d and padded. `work` holds two matrices of their shape,
    transposed if d < T, and then `basis` has d rows and not T. `small` holds three like `basis`.
    """
    copies, smooth, pulls, point, shrunk = state[0], state[1], state[2], work[0], work[1]
    n_tasks, width, side = len(copies), copies.shape[1], len(basis)
    is_transposed = side < n_tasks
    step, unrest = 0, np.inf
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
                    point[j, t] = (smooth[t, j] + pulls[t, j]) / size
            else:
                for j in range(width):
                    point[t, j] = (smooth[t, j] + pulls[t, j]) / size
        _shrink(point, basis, small, shrunk)
        moved, length = 0.0, 1e-300
        for t in range(n_tasks):
            for j in range(side if is_transposed else width):
                move = size * (shrunk[j, t] if is_transposed else shrunk[t, j]) - smooth[t, j]
                copies[t, j] += relaxation * move if step > 1 else move
                moved, length = moved + move * move, length + smooth[t, j] * smooth[t, j]
        unrest = np.sqrt(moved / length)
    return step, unrest
