"""Products and Cholesky factors of small matrices, for compiled code.

Rows and vectors are padded with zeros to a whole number of lanes. A Cholesky factor U is kept as
its part above the diagonal, and the reciprocals of its diagonal.
"""

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.solvers.kernels.compiling import routine
from sfqi.regression.solvers.kernels.simd import WIDTH, after, load, padded, repeat, store, total

# A Gram matrix is summed over this many rows at a time, so that they stay in the cache.
ROWS_AT_ONCE = 160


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
def _add_products(target: Array, sign: float, rows: Array, i: int, size: int) -> None:
    """Add ± rows i to i + 3 of RᵀR to the same rows of `target`, from the diagonal's lanes on."""
    for j in range(i & -WIDTH, size, WIDTH):
        a = b = c = d = repeat(0.0)
        for k in range(len(rows)):
            lanes, row = load(rows, (k, j)), np.uint64(i)  # Unsigned indices need no wrapping.
            a += repeat(rows[k, row]) * lanes
            b += repeat(rows[k, row + np.uint64(1)]) * lanes
            c += repeat(rows[k, row + np.uint64(2)]) * lanes
            d += repeat(rows[k, row + np.uint64(3)]) * lanes
        store(target, (i, j), load(target, (i, j)) + repeat(sign) * a)
        store(target, (i + 1, j), load(target, (i + 1, j)) + repeat(sign) * b)
        store(target, (i + 2, j), load(target, (i + 2, j)) + repeat(sign) * c)
        store(target, (i + 3, j), load(target, (i + 3, j)) + repeat(sign) * d)


@routine
def damped_gram(matrix: Array, size: int) -> Array:
    """MᵀM, damped because duplicated columns, and more columns than rows, make it singular."""
    gram = np.zeros((matrix.shape[1], matrix.shape[1]))
    for first in range(0, len(matrix), ROWS_AT_ONCE):
        rows = matrix[first : first + ROWS_AT_ONCE]
        for i in range(0, size, 4):
            _add_products(gram, 1.0, rows, i, size)
    for i in range(size):
        for j in range(i):
            gram[i, j] = gram[j, i]
        gram[i, i] = gram[i, i] * (1 + 1e-10) + 1e-150
    return gram


@routine
def factorise(factor: Array, reciprocals: Array, size: int, least_pivot: float) -> None:
    """Turn a matrix's upper triangle into its Cholesky factor. It needs three spare rows."""
    for first in range(0, size, 4):
        if first:
            _add_products(factor, -1.0, factor[:first], first, size)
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
def gather(matrix: Array, features: Array) -> Array:
    width = padded(len(features))
    gathered = np.empty((len(matrix), width))
    for i in range(len(matrix) if width else 0):
        store(gathered, (i, width - WIDTH), repeat(0.0))
        for k in range(len(features)):
            gathered[i, k] = matrix[i, np.uint64(features[k])]
    return gathered


@routine
def correlate(matrix: Array, offsets: Array, vector: Array) -> tuple[Array, Array]:
    """X_tᵀ v_t for every task, and each feature's 2-norm of those."""
    width = matrix.shape[1]
    correlations, norms = np.empty((len(offsets) - 1, width)), np.zeros(width)
    for task in range(len(offsets) - 1):
        first, last = np.uint64(offsets[task]), np.uint64(offsets[task + 1])
        for j in range(0, width, WIDTH):
            sums = repeat(0.0)
            for i in range(first, last):
                sums += repeat(vector[i]) * load(matrix, (i, j))
            store(correlations, (task, j), sums)
            store(norms, j, load(norms, j) + sums * sums)
    for j in range(width):
        norms[j] = np.sqrt(norms[j])
    return correlations, norms
