"""The block-diagonal design of all tasks, and the squared loss on it.

Inside the solvers, weights and correlations are T × d, so that each task's are contiguous.
Targets and residuals are one vector, task after task.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.blocks import Block, DenseBlock

# Gram matrices of this many numbers in all (64 MB) are kept even for a sparse design.
SMALL_GRAMS = 8_000_000
SMALL_BLOCK = 4000


class Design:
    def __init__(self, blocks: Sequence[Block]) -> None:
        self.blocks = blocks
        self.n_tasks = len(blocks)
        self.n_features = blocks[0].shape[1]
        self.lengths = [block.shape[0] for block in blocks]
        self.offsets = np.array([0, *accumulate(self.lengths)])
        self.n_rows = int(self.offsets[-1])
        self.rows = [slice(*ends) for ends in pairwise(self.offsets.tolist())]
        self.is_dense = all(isinstance(block, DenseBlock) for block in blocks)

    def times(self, weights: Array) -> Array:
        """Xw."""
        return np.concatenate([x.times(w) for x, w in zip(self.blocks, weights, strict=True)])

    def correlate(self, residual: Array) -> Array:
        """Xᵀr."""
        correlations = np.empty((self.n_tasks, self.n_features))
        for block, rows, out in zip(self.blocks, self.rows, correlations, strict=True):
            block.correlate(residual[rows], out)
        return correlations

    def columns(self, features: Array | slice) -> Array:
        """Some features of every row, as one dense matrix."""
        return np.concatenate([block.columns(features) for block in self.blocks])

    @property
    def affords_grams(self) -> bool:
        """Whether the Gram matrices would not dwarf the design."""
        size = self.n_tasks * self.n_features**2
        if self.is_dense:
            return size <= self.n_rows * self.n_features
        return size <= SMALL_GRAMS and self.n_features < 3 * max(self.lengths)

    @cached_property
    def all_grams(self) -> Array:
        """X_tᵀX_t for every task."""
        grams = np.empty((self.n_tasks, self.n_features, self.n_features))
        for gram, block in zip(grams, self.blocks, strict=True):
            gram[:] = block.gram()
        return grams

    @cached_property
    def grams(self) -> Array | None:
        return self.all_grams if self.affords_grams else None


class PaddedDesign(Design):
    """Small dense tasks in one array, where a call for each would cost more than its product."""

    def __init__(self, design: Design) -> None:
        super().__init__(design.blocks)
        self.filled = np.arange(max(self.lengths)) < np.array(self.lengths)[:, None]
        self.stack = np.zeros((*self.filled.shape, self.n_features))
        self.stack[self.filled] = design.columns(slice(None))

    def times(self, weights: Array) -> Array:
        return (self.stack @ weights[:, :, None])[:, :, 0][self.filled]

    def correlate(self, residual: Array) -> Array:
        padded = np.zeros(self.filled.shape)
        padded[self.filled] = residual
        return (padded[:, None, :] @ self.stack)[:, 0, :]


def design_of(blocks: Sequence[Block]) -> Design:
    design = Design(blocks)
    is_small = max(design.lengths) * design.n_features <= SMALL_BLOCK
    return PaddedDesign(design) if design.is_dense and is_small and len(blocks) > 2 else design


class Loss:
    """Σ_t ‖y_t − X_t w_t‖² for fixed targets."""

    def __init__(self, design: Design, targets: Array) -> None:
        self.design = design
        self.targets = targets
        self.at_zero = float(targets.dot(targets))

    @cached_property
    def correlations(self) -> Array:
        """Xᵀy."""
        return self.design.correlate(self.targets)

    def value(self, weights: Array) -> float:
        if self.design.grams is not None:
            return self.evaluate(weights)[0]
        residual = self.targets - self.design.times(weights)
        return float(residual @ residual)

    def evaluate(self, weights: Array) -> tuple[float, Array]:
        """‖r‖² and Xᵀr, for r = y − Xw."""
        if (grams := self.design.grams) is None:
            return self._from_residual(weights)
        correlations = self.correlations - (grams @ weights[:, :, None])[:, :, 0]
        return self.evaluate_given(weights, correlations, grams.diagonal(axis1=1, axis2=2))

    def evaluate_given(
        self, weights: Array, correlations: Array, squared_norms: Array
    ) -> tuple[float, Array]:
        """As `evaluate`, given Xᵀr and the columns' squared norms from the Gram matrices."""
        value = self.at_zero - np.vdot(weights, self.correlations + correlations)
        # The subtraction loses digits when the fit is nearly exact or large weights cancel.
        if value > 1e-4 * (self.at_zero + np.vdot(weights**2, squared_norms)):
            return float(value), correlations
        return self._from_residual(weights)

    def _from_residual(self, weights: Array) -> tuple[float, Array]:
        residual = self.targets - self.design.times(weights)
        return float(residual @ residual), self.design.correlate(residual)
