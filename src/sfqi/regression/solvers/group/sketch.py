"""A 16-bit copy of a wide design, which bounds every feature's ‖Xⁱᵀr‖ for a quarter of a pass.

Each entry is within 2⁻⁷ of the design's, relatively. By Cauchy–Schwarz, a score is then within
2⁻⁷ ‖r‖ times the feature's largest column norm. Certificates use the upper end of that range.
"""

from collections.abc import Sequence

import numpy as np

from sfqi.regression.arrays import Array, Matrix, is_sparse
from sfqi.regression.solvers.kernels.compiling import kernel
from sfqi.regression.solvers.kernels.simd import (
    SINGLE_WIDTH,
    WIDTH,
    load,
    load_as_singles,
    pack,
    padded,
    prefetch_far,
    repeat,
    second_of,
    store,
)

# The bound loosens with the root of the rows, and a pass over few features is cheap anyway.
MOST_ROWS, FEWEST_FEATURES = 200, 500
# Single precision holds the squares of norms in this range. Underflow loses less than its start.
SMALLEST, LARGEST = 1e-15, 1e15
AHEAD = 256  # numbers


@kernel
def _copy(matrix: Array, packed: Array, first_pair: int, reach: Array) -> float:
    """Pack rows in pairs, raise `reach` to the columns' squared norms, and return their sum.

    The last lanes hold the last features, some of them for a second time.
    """
    n_rows, n_features = matrix.shape
    zeros = repeat(np.float32(0))
    squares = np.zeros(len(reach), np.float32)
    # Memory is read fastest in about four streams.
    for top in range(0, n_rows, 4):
        for j in range(0, n_features, SINGLE_WIDTH):
            source, sums = min(j, n_features - SINGLE_WIDTH), load(squares, j)
            for i in range(top, min(top + 4, n_rows), 2):
                for row in (i, i + 1):
                    prefetch_far(matrix, (row, j + AHEAD))
                    prefetch_far(matrix, (row, j + AHEAD + WIDTH))
                first = load_as_singles(matrix, (i, source))
                second = load_as_singles(matrix, (i + 1, source)) if i + 1 < n_rows else zeros
                store(packed, (first_pair + i // 2, j), pack(first, second))
                sums += first * first + second * second
            store(squares, j, sums)
    whole = np.float32(0)
    for j in range(len(reach)):
        whole += squares[j]
        reach[j] = max(reach[j], squares[j])
    return float(whole)


@kernel
def _bound(packed: Array, offsets: Array, residual: Array, error: Array) -> Array:
    largest, length = 0.0, 0.0
    for value in residual:
        largest = max(largest, abs(value))
    if largest == 0:
        return np.zeros(len(error))
    for value in residual:
        length += (value / largest) ** 2
    length = largest * np.sqrt(length)
    squares, unit = np.zeros(packed.shape[1], np.float32), np.zeros(MOST_ROWS + 1, np.float32)
    first_pair = 0
    for task in range(len(offsets) - 1):
        n_rows = offsets[task + 1] - offsets[task]
        for i in range(n_rows):
            unit[i] = residual[offsets[task] + i] / length
        unit[n_rows] = 0
        for j in range(0, len(squares), SINGLE_WIDTH):
            even = odd = repeat(np.float32(0))
            for pair in range((n_rows + 1) // 2):
                lanes = load(packed, (first_pair + pair, j))
                even += repeat(unit[np.uint64(2 * pair)]) * lanes
                odd += repeat(unit[np.uint64(2 * pair + 1)]) * second_of(lanes)
            store(squares, j, load(squares, j) + (even + odd) * (even + odd))
        first_pair += (n_rows + 1) // 2
    store(squares, len(error) - SINGLE_WIDTH, load(squares, len(squares) - SINGLE_WIDTH))
    bounds = np.empty(len(error))
    for j in range(len(error)):
        bounds[j] = length * (np.sqrt(squares[j]) + error[j])
    return bounds


class Sketch:
    """`reach` bounds each feature's largest column norm over the tasks.

    `error` bounds the error of its score, for a residual of length 1. `squares` is each task's sum
    of squares, in single precision.
    """

    def __init__(self, matrices: Sequence[Array]) -> None:
        n_features = matrices[0].shape[1]
        width = padded(n_features, SINGLE_WIDTH)
        self.packed = np.empty((sum((len(x) + 1) // 2 for x in matrices), width), np.float32)
        self.squares, reach, first_pair = [], np.zeros(width, np.float32), 0
        for matrix in matrices:
            self.squares.append(_copy(matrix, self.packed, first_pair, reach))
            first_pair += (len(matrix) + 1) // 2
        reach[n_features - SINGLE_WIDTH : n_features] = reach[-SINGLE_WIDTH:]
        rounding = 2.0**-22 * (MOST_ROWS + len(matrices))
        self.reach = np.sqrt(reach[:n_features]) * (1 + rounding) + SMALLEST
        self.error = self.reach * (2.0**-7 + 2 * rounding) + SMALLEST

    def bound(self, offsets: Array, residual: Array) -> Array:
        """An upper bound on every feature's score."""
        return _bound(self.packed, offsets, residual, self.error)


def sketch_of(matrices: Sequence[Matrix]) -> Sketch | None:
    """None for a design that a sketch would not help, or cannot hold."""
    if any(is_sparse(x) or len(x) > MOST_ROWS or x.shape[1] < FEWEST_FEATURES for x in matrices):
        return None
    sketch = Sketch(matrices)
    return sketch if SMALLEST**2 < sum(sketch.squares) < LARGEST**2 else None
