"""Xᵀy for targets that lie close to the span of earlier ones, without reading the design.

FQI's targets converge along a few directions, and a pass over a tall design is the dearest part of
a warm solve. Each task keeps an orthonormal basis of its past targets, and Xᵀ times that basis.
"""

from typing import Any

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.design import Design, Loss
from sfqi.regression.solvers.kernels.compiling import kernel, leaf
from sfqi.regression.solvers.kernels.simd import WIDTH, load, prefetch, repeat, store

# Rows far apart are read side by side, which fetches twice as fast as BLAS's single stream.
STREAMS = 8
AHEAD = 48  # numbers
# The basis stays small beside the design, in memory and in the time that it takes to read.
MOST_VECTORS, FEATURES_PER_VECTOR = 24, 8


@leaf
def _correlate(matrix: Array, vector: Array, out: Array) -> None:
    n_rows, n_features = matrix.shape
    stride, whole = n_rows // STREAMS, n_features & -WIDTH
    for j in range(n_features):
        out[j] = 0.0
    for first in range(stride):
        for j in range(0, whole, WIDTH):
            sums = load(out, j)
            for stream in range(STREAMS):
                i = first + stream * stride
                prefetch(matrix, (i, j + AHEAD))
                sums += repeat(vector[np.uint64(i)]) * load(matrix, (i, j))
            store(out, j, sums)
        for j in range(whole, n_features):
            rest = out[j]
            for stream in range(STREAMS):
                row = np.uint64(first + stream * stride)
                rest += vector[row] * matrix[row, np.uint64(j)]
            out[j] = rest
    for i in range(STREAMS * stride, n_rows):
        for j in range(n_features):
            out[j] += vector[i] * matrix[i, j]


@leaf
def _take_out(unit: Array, product: Array, rest: Array, correlations: Array) -> None:
    """Move the part of `rest` along `unit` into `correlations`, given `product` = Xᵀ`unit`."""
    share = 0.0
    for i in range(len(rest)):
        share += unit[i] * rest[i]
    for i in range(len(rest)):
        rest[i] -= share * unit[i]
    for j in range(len(product)):
        correlations[j] += share * product[j]


@kernel
def _project(
    matrix: Array,
    first: int,
    basis: Array,
    products: Array,
    count: int,
    targets: Array,
    allowed: float,
    correlations: Array,
) -> tuple[int, float]:
    """Move one task's `targets` into the span, which grows if that is further than `allowed`.

    Adds their Xᵀy to `correlations`. Returns the size of the basis, and the squared move.
    """
    rest, last = targets.copy(), first + len(targets)
    for k in range(count):
        _take_out(basis[k][first:last], products[k], rest, correlations)
    squares = np.sum(rest * rest)
    if squares <= allowed**2:
        targets -= rest
        return count, squares
    if count == len(basis):
        rest, count, correlations[:] = targets.copy(), 0, 0.0
        squares = np.sum(rest * rest)
    unit, length = basis[count][first:last], np.sqrt(squares)
    for i in range(len(rest)):
        unit[i] = rest[i] / length
    _correlate(matrix, unit, products[count])
    for j in range(len(correlations)):
        correlations[j] += length * products[count, j]
    return count + 1, 0.0


class TargetSpan:
    """For a dense design. A task whose basis is full starts a new one."""

    def __init__(self, design: Design) -> None:
        size = min(max(design.n_features // FEATURES_PER_VECTOR, 1), MOST_VECTORS)
        self.design, self.counts = design, [0] * design.n_tasks
        self.basis = np.empty((size, design.n_rows))
        self.products = np.empty((design.n_tasks, size, design.n_features))

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy starts empty, because joblib would hand it the arrays read-only.
        return TargetSpan, (self.design,)

    def nearby(self, targets: Array, allowed: float) -> tuple[Loss, float]:
        """The loss for targets at most `allowed` away, with their Xᵀy, and their distance."""
        design, moved, squares = self.design, targets.copy(), 0.0
        correlations = np.zeros((design.n_tasks, design.n_features))
        allowed /= design.n_tasks**0.5
        for task, (block, rows) in enumerate(zip(design.blocks, design.rows, strict=True)):
            known = rows.start, self.basis, self.products[task], self.counts[task]
            self.counts[task], move = _project(
                block.matrix, *known, moved[rows], allowed, correlations[task]
            )
            squares += move
        loss = Loss(design, moved)
        loss.correlations = correlations
        return loss, squares**0.5
