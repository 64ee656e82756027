"""A dense design with many rows, whose passes are limited by how fast memory can be read."""

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.design import Design
from sfqi.regression.fast.compiling import kernel
from sfqi.regression.fast.lanes import WIDTH, load, prefetch, repeat, store

# Rows far apart are read side by side, which fetches twice as fast as BLAS's single stream.
STREAMS = 8
AHEAD = 32  # numbers


@kernel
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


class TallDesign(Design):
    def __init__(self, design: Design) -> None:
        super().__init__(design.blocks)
        self.order = list(range(self.n_tasks))

    def correlate(self, residual: Array) -> Array:
        correlations = np.empty((self.n_tasks, self.n_features))
        # The tasks that the last pass read last may still be in the cache.
        self.order.reverse()
        for task in self.order:
            _correlate(self.blocks[task].matrix, residual[self.rows[task]], correlations[task])
        return correlations
