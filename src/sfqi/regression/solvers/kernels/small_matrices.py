"""Products and Cholesky factors of small matrices, for compiled code.

Rows and vectors are padded with zeros to a whole number of lanes. A Cholesky factor U is kept as
its part above the diagonal, and the reciprocals of its diagonal.
"""

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.solvers.kernels.compiling import routine
from sfqi.regression.solvers.kernels.simd import WIDTH, after, load, padded, repeat, store, total

# A Gram matrix is summed over this many rows at a time, so that they stay in the cache.
ROWS_AT_ONCE = 64
TINY = 1e-150


@routine
def dot(left: Array, right: Array, start: int, stop: int) -> float:
    """Over the lanes that cover `start` to `stop`, as in `add`."""
    sums = repeat(0.0)
    for j in range(start & -WIDTH, stop, WIDTH):
        sums += load(left, j) * load(right, j)
    return total(sums)


@routine
def add(target: Array, scale: float, source: Array, start: int, stop: int) -> None:
    for j in range(start & -WIDTH, stop, WIDTH):
        store(target, j, load(target, j) + repeat(scale) * load(source, j))


@routine
def largest(values: Array) -> float:
    """Of the absolute values, whose bits have the same order and compare as vectors."""
    bits, most = values.view(np.int64), 0
    for j in range(len(bits)):
        most = max(most, bits[j] & 0x7FFFFFFFFFFFFFFF)
    return np.int64(most).view(np.float64)


@routine
def add_products(
    target: Array, sign: float, left: Array, right: Array, i: int, start: int, stop: int
) -> None:
    """Add ± rows i to i + 3 of LᵀR to the same rows of `target`, from `start` to `stop`."""
    for j in range(start & -WIDTH, stop, 2 * WIDTH):
        a = b = c = d = e = f = g = h = repeat(0.0)
        # Where only one vector is left, it is computed twice and added once.
        later, row = j + WIDTH if j + WIDTH < stop else j, np.uint64(i)
        for k in range(len(left)):
            first, second = load(right, (k, j)), load(right, (k, later))
            p, q = repeat(left[k, row]), repeat(left[k, row + np.uint64(1)])
            r, s = repeat(left[k, row + np.uint64(2)]), repeat(left[k, row + np.uint64(3)])
            a, b, c, d = a + p * first, b + q * first, c + r * first, d + s * first
            e, f, g, h = e + p * second, f + q * second, g + r * second, h + s * second
        for place in range(j, later + 1, WIDTH):
            store(target, (i, place), load(target, (i, place)) + repeat(sign) * a)
            store(target, (i + 1, place), load(target, (i + 1, place)) + repeat(sign) * b)
            store(target, (i + 2, place), load(target, (i + 2, place)) + repeat(sign) * c)
            store(target, (i + 3, place), load(target, (i + 3, place)) + repeat(sign) * d)
            a, b, c, d = e, f, g, h


@routine
def product(left: Array, right: Array, is_gram: bool) -> Array:
    """LᵀR. If the two are the same, half is computed, and the diagonal can be divided by."""
    out = zeros(left.shape[1], right.shape[1])
    for first in range(0, len(left), ROWS_AT_ONCE):
        rows = left[first : first + ROWS_AT_ONCE]
        for i in range(0, len(out), 4):
            add_products(out, 1.0, rows, right[first:], i, i * is_gram, right.shape[1])
    for i in range(len(out) * is_gram):
        for j in range(i):
            out[i, j] = out[j, i]
        out[i, i] += TINY
    return out


@routine
def fill_kernel(rows: Array, eta: Array, size: int, mu: float, matrix: Array) -> None:
    """The upper triangle of X diag(η) Xᵀ + μI, two rows and four columns at a time."""
    last = len(rows) - 1
    for i in range(0, len(rows), 2):
        below = min(i + 1, last)
        for k in range(i, len(rows), 4):
            k1, k2, k3 = min(k + 1, last), min(k + 2, last), min(k + 3, last)
            a = b = c = d = e = f = g = h = repeat(0.0)
            for j in range(0, size, WIDTH):
                upper, lower = (
                    load(eta, j) * load(rows, (i, j)),
                    load(eta, j) * load(rows, (below, j)),
                )
                p, q = load(rows, (k, j)), load(rows, (k1, j))
                r, s = load(rows, (k2, j)), load(rows, (k3, j))
                a, b, c, d = a + upper * p, b + upper * q, c + upper * r, d + upper * s
                e, f, g, h = e + lower * p, f + lower * q, g + lower * r, h + lower * s
            matrix[i, k], matrix[i, k1] = total(a), total(b)
            matrix[i, k2], matrix[i, k3] = total(c), total(d)
            matrix[below, k], matrix[below, k1] = total(e), total(f)
            matrix[below, k2], matrix[below, k3] = total(g), total(h)
    for i in range(len(rows)):
        matrix[i, i] += mu


@routine
def factorise(factor: Array, reciprocals: Array, size: int, least_pivot: float) -> None:
    """Turn a matrix's upper triangle into its Cholesky factor. It needs three spare rows."""
    for first in range(0, size, 4):
        if first:
            add_products(factor, -1.0, factor[:first], factor, first, first, size)
        for i in range(first, min(first + 4, size)):
            row = factor[i]
            for k in range(first, i):
                add(row, -factor[k, i], factor[k], i, size)
            reciprocals[i] = 1 / np.sqrt(max(row[i], least_pivot))
            for j in range(i & -WIDTH, size, WIDTH):
                store(row, j, after(load(row, j), i - j) * repeat(reciprocals[i]))


@routine
def solve(factor: Array, reciprocals: Array, vector: Array, size: int) -> None:
    """Overwrite v with (UᵀU)⁻¹v."""
    for i in range(size):
        add(vector, -vector[i] * reciprocals[i], factor[i], i, size)
    for i in range(size - 1, -1, -1):
        scale = reciprocals[i]
        vector[i] = (vector[i] * scale - dot(factor[i], vector, i, size)) * scale


@routine
def extend(factor: Array, reciprocals: Array, column: Array, size: int, diagonal: float) -> None:
    """Add a last variable, given the matrix's new `column`, which is overwritten."""
    left = diagonal
    for i in range(size):
        entry = column[i] * reciprocals[i]
        add(column, -entry, factor[i], i, size)
        factor[i, size], left = entry, left - entry**2
    reciprocals[size] = 1 / np.sqrt(max(left, 1e-11 * diagonal))


@routine
def pin(factor: Array, reciprocals: Array, size: int, pinned: int) -> None:
    """Drop one variable by Givens rotations. It keeps its place, and `solve` gives it zero."""
    carried = factor[pinned]
    for i in range(pinned):
        factor[i, pinned] = 0.0
    for i in range(pinned + 1, size):
        tangent = carried[i] * reciprocals[i]
        cosine = 1 / np.sqrt(1 + tangent**2)
        reciprocals[i] *= cosine
        c, s = repeat(cosine), repeat(tangent * cosine)
        for j in range(i & -WIDTH, size, WIDTH):
            row, rest = load(factor, (i, j)), after(load(carried, j), i - j)
            store(factor, (i, j), c * row + s * rest)
            store(carried, j, c * rest - s * row)
    reciprocals[pinned] = 0.0


@routine
def aligned(space: Array, n_rows: int, width: int) -> Array:
    """A matrix in `space` whose vectors do not straddle cache lines. It needs `WIDTH` to spare."""
    skip = -np.int64(space.ctypes.data >> 3) & (WIDTH - 1)
    return space[skip : skip + n_rows * width].reshape(n_rows, width)


@routine
def zeros(n_rows: int, width: int) -> Array:
    return aligned(np.zeros(n_rows * width + WIDTH), n_rows, width)


@routine
def gather(matrix: Array, features: Array, space: Array) -> Array:
    """Some columns, padded. They are written to `space` if it has room."""
    width = padded(len(features))
    size = len(matrix) * width + WIDTH
    gathered = aligned(space if len(space) >= size else np.empty(size), len(matrix), width)
    for i in range(len(matrix) if width else 0):
        store(gathered, (i, width - WIDTH), repeat(0.0))
        for k in range(len(features)):
            gathered[i, k] = matrix[i, np.uint64(features[k])]
    return gathered


@routine
def correlate(matrix: Array, vector: Array, out: Array) -> None:
    """Mᵀv, for any width. Memory is read fastest in about four streams."""
    n_rows, width = matrix.shape
    for j in range(width):
        out[j] = 0.0
    for i in range(0, n_rows, 4):
        i1, i2, i3 = min(i + 1, n_rows - 1), min(i + 2, n_rows - 1), min(i + 3, n_rows - 1)
        a, b, c, d = (
            vector[i],
            vector[i1] * (i1 > i),
            vector[i2] * (i2 > i1),
            vector[i3] * (i3 > i2),
        )
        for j in range(0, width - WIDTH + 1, WIDTH):
            sums = (
                load(out, j) + repeat(a) * load(matrix, (i, j)) + repeat(b) * load(matrix, (i1, j))
            )
            store(
                out, j, sums + repeat(c) * load(matrix, (i2, j)) + repeat(d) * load(matrix, (i3, j))
            )
        for j in range(width & -WIDTH, width):
            out[j] += a * matrix[i, j] + b * matrix[i1, j] + c * matrix[i2, j] + d * matrix[i3, j]
