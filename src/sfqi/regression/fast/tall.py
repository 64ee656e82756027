"""A dense design with many rows, whose passes are limited by how fast memory can be read."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.design import Design
from sfqi.regression.fast.compiling import kernel
from sfqi.regression.fast.lanes import WIDTH, load, load_as_doubles, prefetch, repeat, store

# Rows far apart are read side by side, which fetches twice as fast as BLAS's single stream.
STREAMS = 8
AHEAD = 48  # numbers
# A single-precision copy costs about four passes, and halves each later one.
PASSES_BEFORE_COPY = 3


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
                sums += repeat(vector[np.uint64(i)]) * load_as_doubles(matrix, (i, j))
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
        self.reset()

    def reset(self) -> None:
        # The last y whose Xᵀy is exact, and that product.
        self.anchor: tuple[Array, Array] | None = None
        self.n_passes = 0

    def correlate(self, residual: Array) -> Array:
        return self._pass([block.matrix for block in self.blocks], residual)

    def estimate(self, targets: Array, allowed: float) -> tuple[Array, float]:
        """Xᵀy, and a bound of at most `allowed` on each feature's error, in norm over the tasks.

        Only the move since an exact product meets the single-precision copy. Its entries are
        within 2⁻²⁴ of the design's, relatively, so Cauchy–Schwarz bounds the error.
        """
        self.n_passes += 1
        if self.anchor and self.n_passes > PASSES_BEFORE_COPY:
            move = targets - self.anchor[0]
            distance = float(np.linalg.norm(move))
            if distance == 0 and not move.any():
                return self.anchor[1], 0.0
            if 0 < (error := self._rounding * distance) <= allowed:
                return self.anchor[1] + self._pass(self._singles, move), error
        self.anchor = targets, self.correlate(targets)
        return self.anchor[1], 0.0

    @cached_property
    def _rounding(self) -> float:
        """The copy's largest error in a column's norm, or infinity if there is to be no copy."""
        reach = float(np.sqrt(self.squared_norms.max()))
        # With fewer rows, the copy and the Gram matrices would take twice the design's memory.
        has_room = 2 * self.n_tasks * self.n_features <= self.n_rows
        return 1.01 * 2.0**-24 * reach if has_room and 1e-20 < reach < 1e30 else np.inf

    @cached_property
    def _singles(self) -> list[Array]:
        whole = np.concatenate([block.matrix for block in self.blocks], dtype=np.float32)
        return [whole[rows] for rows in self.rows]

    def _pass(self, matrices: Sequence[Array], vector: Array) -> Array:
        correlations = np.empty((self.n_tasks, self.n_features))
        # The tasks that the last pass read last may still be in the cache.
        self.order.reverse()
        for task in self.order:
            _correlate(matrices[task], vector[self.rows[task]], correlations[task])
        return correlations
