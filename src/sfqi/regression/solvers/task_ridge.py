"""One task's ridge regression, for any targets and any λ ≥ 0, from one decomposition."""

from functools import partial

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.blocks import Block, DenseBlock, SparseBlock, correlations_of

EPSILON = float(np.finfo(float).eps)
# The shorter side of the largest sparse task that is decomposed rather than iterated on.
LARGEST_DIRECT = 2000


class TaskRidge:
    # Whether the design has full rank, with digits to spare.
    is_accurate = False
    # Whether the last solve ran to its end.
    is_settled = True
    # How often least squares must solve, each time for what is left, to get every digit.
    passes = 1

    def solve(self, targets: Array, lam: float) -> Array:
        raise NotImplementedError


class BySingularValues(TaskRidge):
    def __init__(self, block: DenseBlock) -> None:
        left, singular, right = np.linalg.svd(block.matrix, full_matrices=False)
        largest, noise = singular.max(initial=0), np.linalg.norm(block.noise)
        rank = int((singular > EPSILON * max(*block.shape, 100) * largest + noise).sum())
        self.left, self.singular, self.right = left[:, :rank], singular[:rank], right[:rank]
        self.is_accurate = bool((singular > 1e-8 * largest + noise).all())

    def solve(self, targets: Array, lam: float) -> Array:
        return (targets @ self.left * self.singular / (self.singular**2 + lam)) @ self.right


class ByEigenvalues(TaskRidge):
    passes = 3

    def __init__(self, block: SparseBlock) -> None:
        self.block, self.is_wide = block, block.shape[0] < block.shape[1]
        values, vectors = np.linalg.eigh(block.kernel() if self.is_wide else block.gram())
        kept = values > 1e-13 * values.max(initial=0)
        self.values, self.vectors = values[kept], vectors[:, kept]
        self.is_accurate = bool((values > 1e-10 * values.max(initial=0)).all())

    def solve(self, targets: Array, lam: float) -> Array:
        if self.is_wide:
            return correlations_of(self.block, self._invert(targets, lam))
        return self._invert(correlations_of(self.block, targets), lam)

    def _invert(self, vector: Array, lam: float) -> Array:
        return self.vectors @ (vector @ self.vectors / (self.values + lam))


class ByIteration(TaskRidge):
    def __init__(self, block: SparseBlock) -> None:
        self.block = block

    def solve(self, targets: Array, lam: float) -> Array:
        from scipy.sparse.linalg import LinearOperator, lsmr

        block, limit = self.block, 10 * min(self.block.shape)
        operator = LinearOperator(
            block.shape, block.times, partial(correlations_of, block), dtype=float
        )
        weights, _, iterations, *_ = lsmr(operator, targets, np.sqrt(lam), 1e-14, 1e-14, 0, limit)
        self.is_settled = iterations < limit
        return weights


def task_ridge(block: Block) -> TaskRidge:
    if isinstance(block, DenseBlock):
        return BySingularValues(block)
    return (ByEigenvalues if min(block.shape) <= LARGEST_DIRECT else ByIteration)(block)
