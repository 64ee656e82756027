"""The loss's prox, argmin_Z loss(Z) + ‖Z − Z₀‖² / τ, from one decomposition for every τ.

Each task's rows are rotated until they are orthogonal, B_t = U_tᵀX_t, which makes B_tB_tᵀ
diagonal. With a shared mean m, Z holds the deviations and then m / `mean_scale`.
"""

from functools import cached_property

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.blocks import Block, DenseBlock, SparseBlock
from sfqi.regression.design import Design, Loss, design_of

# The side of the largest matrix that is decomposed: about a minute and 2 GB.
LARGEST_SIDE = 8000
# Designs of more numbers than this are not copied in double precision.
LARGEST_COPY = 500_000
# Single precision pays from this many numbers on, and holds products of sizes in this range.
FEWEST_SINGLES, SINGLE_RANGE = 20_000, 1e7


class RotatedBlock(SparseBlock):
    """UᵀX, left as a product because X is sparse or too large to copy."""

    def __init__(self, block: Block, rotation: Array) -> None:
        self.block, self.rotation = block, rotation
        self.shape = (rotation.shape[1], block.shape[1])

    def times(self, weights: Array) -> Array:
        return self.block.times(weights) @ self.rotation

    def correlate(self, residual: Array, out: Array) -> None:
        self.block.correlate(self.rotation @ residual, out)

    def columns(self, features: Array | slice) -> Array:
        return self.rotation.T @ self.block.columns(features)


def check_side(side: int, what: str) -> None:
    if side > LARGEST_SIDE:
        raise ValueError(
            f"this penalty needs at most {LARGEST_SIDE} features or {LARGEST_SIDE} rows {what}, "
            f"and designs has at least {side} of both"
        )


def kernel_of(design: Design) -> Array:
    """The inner products of all tasks' rows."""
    kernel = np.zeros((design.n_rows, design.n_rows))
    for first in range(0, design.n_features, 1000):
        columns = design.columns(slice(first, first + 1000))
        kernel += columns @ columns.T
    return kernel


def padded_rows(design: Design, dtype: type) -> Array:
    """All rows, each padded with zeros to whole vectors of 64 bytes, and aligned to them."""
    lanes = 64 // np.dtype(dtype).itemsize
    size = design.n_rows * (width := -(-design.n_features // lanes) * lanes)
    space: Array = np.zeros(size + lanes, dtype)
    rows = space[-space.ctypes.data // space.itemsize % lanes :][:size].reshape(-1, width)
    for block, part in zip(design.blocks, design.rows, strict=True):
        rows[part, : design.n_features] = block.columns(slice(None))
    return rows


class LossProx:
    def __init__(self, design: Design, mean_scale: float | None) -> None:
        check_side(min(max(design.lengths), design.n_features), "in each task")
        if mean_scale:
            check_side(min(design.n_rows, design.n_features), "in all")
        self.mean_scale = mean_scale
        self.rotations: list[Array | None] = []
        blocks: list[Block] = []
        squares = []
        for task, block in enumerate(design.blocks):
            is_wide = design.grams is None and block.shape[0] < block.shape[1]
            if is_wide:
                product = block.kernel()
            else:
                product = block.gram() if design.grams is None else design.grams[task]
            values, vectors = np.linalg.eigh(product)
            kept = values > 1e-15 * values.max(initial=0)
            values, vectors = values[kept], vectors[:, kept]
            if not is_wide:
                blocks.append(DenseBlock(np.ascontiguousarray((vectors * np.sqrt(values)).T)))
            elif isinstance(block, SparseBlock) or design.n_rows * design.n_features > LARGEST_COPY:
                blocks.append(RotatedBlock(block, vectors))
            else:
                blocks.append(DenseBlock(vectors.T @ block.matrix))
            self.rotations.append(vectors if is_wide else None)
            squares.append(values)
        self.rotated = design_of(blocks)
        self.squares = np.concatenate(squares)
        self.step, self.is_dense = np.nan, design.is_dense or self.rotated.is_dense

    @cached_property
    def singles(self) -> Array:
        return padded_rows(self.rotated, np.float32)

    def suits_singles(self, *sizes: float) -> bool:
        """Whether `move` should be given points in single precision, among numbers of `sizes`."""
        is_large = self.rotated.n_rows * self.rotated.n_features >= FEWEST_SINGLES
        if self.mean_scale or not (self.is_dense and is_large):
            return False
        return all(1 / SINGLE_RANGE < size < SINGLE_RANGE for size in (self.squares.max(), *sizes))

    def rotate(self, loss: Loss) -> Array:
        """Uᵀy."""
        parts = []
        for task, rotation in enumerate(self.rotations):
            if rotation is None:
                part = self.rotated.blocks[task].times(loss.correlations[task])
                parts.append(part / self.squares[self.rotated.rows[task]])
            else:
                parts.append(loss.targets[loss.design.rows[task]] @ rotation)
        return np.concatenate(parts)

    def weights(self, point: Array) -> Array:
        """The tasks' whole weights at Z."""
        return point[:-1] + self.mean_scale * point[-1] if self.mean_scale else point

    def lift(self, correlations: Array) -> Array:
        """The adjoint of `weights`."""
        if not self.mean_scale:
            return correlations
        return np.vstack([correlations, self.mean_scale * correlations.sum(axis=0)])

    def move(self, targets: Array, point: Array, step: float) -> Array:
        """The prox at `point`, less `point`, for targets from `rotate`."""
        if step != self.step:
            self.step = np.nan
            self._factor(step)
            self.step = step
        if point.dtype == np.float32:
            from sfqi.regression.solvers.kernels.trace_splitting import move_in_singles

            problem = np.asarray(self.singles), self.rotated.offsets, targets, self.diagonal
            return move_in_singles(*problem, np.ascontiguousarray(point))
        design = self.rotated
        residual = targets - design.times(self.weights(point))
        if not self.mean_scale:
            return design.correlate(residual / self.diagonal)
        from scipy.linalg import cho_solve

        if design.n_rows <= design.n_features:
            return self.lift(design.correlate(cho_solve(self.factor, residual, check_finite=False)))
        pull = design.correlate(residual / self.diagonal).sum(axis=0)
        mean = cho_solve(self.factor, pull, check_finite=False)
        residual -= design.times(np.tile(mean, (design.n_tasks, 1)))
        return np.vstack([design.correlate(residual / self.diagonal), mean / self.mean_scale])

    def _factor(self, step: float) -> None:
        """Prepare to invert D + c²BBᵀ, with D = squares + 1/τ and c the mean's scale or zero."""
        self.diagonal = self.squares + 1 / step
        if not self.mean_scale:
            return
        from scipy.linalg import cho_factor

        design = self.rotated
        if design.n_rows <= design.n_features:
            system = np.diag(self.diagonal) + self.mean_scale**2 * kernel_of(design)
        else:
            system = np.eye(design.n_features) / self.mean_scale**2
            for block, rows in zip(design.blocks, design.rows, strict=True):
                scaled = block.columns(slice(None)) / np.sqrt(self.diagonal[rows, None])
                system += scaled.T @ scaled
        system[np.diag_indices_from(system)] *= 1 + 1e-13
        self.factor = cho_factor(system)
