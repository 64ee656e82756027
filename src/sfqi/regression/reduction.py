"""Reduce sample weights, an intercept and unpenalised features to the plain problem.

Rows are scaled by the roots of their weights. Whatever is not penalised is projected out of the
design and the targets, and fitted by least squares once the other weights are known.
"""

import numpy as np

from sfqi.regression.arrays import Array, Matrix, is_sparse
from sfqi.regression.blocks import Block, DenseBlock, SparseBlock

# What a projection leaves of a vector in its null space, relative to that vector.
ROUNDING = 1e-14
# A projection that leaves less than this share of a column's squared norm has lost digits.
CANCELLED = 1e-3


class TaskReduction:
    """One task's reduced design (`block`), and the way back to its unpenalised weights."""

    def __init__(
        self, matrix: Matrix, sample_weights: Array | None, intercept: bool, unpenalized: Array
    ) -> None:
        self.roots = np.ones(matrix.shape[0])
        if sample_weights is not None:
            self.roots = np.sqrt(sample_weights)
            matrix = matrix * self.roots[:, None]
        self.basis, self.inverse = self._span(matrix, intercept, unpenalized)
        self.block: Block
        if is_sparse(matrix):
            matrix = matrix.tocsr()
            self.loadings = (matrix.T @ self.basis).T
            if self.basis.size:
                matrix = self._project_sparse(matrix, unpenalized)
            self.block = SparseBlock(matrix, self.basis)
        else:
            self.loadings, noise = matrix[:0], np.zeros(1)
            if self.basis.size:
                self.loadings = self.basis.T @ matrix
                matrix = self._project(matrix, self.loadings)
                matrix[:, unpenalized] = 0
                noise = ROUNDING * self.condition * np.linalg.norm(self.loadings, axis=0)
                noise[unpenalized] = 0
            self.block = DenseBlock(matrix, noise)
        # Whatever weight a solver leaves on a column that was zeroed, it is not returned.
        self.loadings[:, unpenalized] = 0

    def _span(self, matrix: Matrix, intercept: bool, unpenalized: Array) -> tuple[Array, Array]:
        """An orthonormal basis Q of the free columns F, and F⁺Q. The intercept comes last."""
        if intercept and not len(unpenalized) and (norm := np.sqrt(self.roots @ self.roots)):
            self.condition = 1.0
            return self.roots[:, None] / norm, np.array([[1 / norm]])
        free = (matrix.tocsr() if is_sparse(matrix) else matrix)[:, unpenalized]
        free = free.toarray() if is_sparse(free) else free
        if intercept:
            free = np.column_stack([free, self.roots])
        norms = np.linalg.norm(free, axis=0)
        norms[norms == 0] = 1
        left, singular, right = np.linalg.svd(free / norms, full_matrices=False)
        kept = singular > 10 * ROUNDING
        self.condition = 1 / singular[kept].min(initial=1)
        return left[:, kept], right[kept].T / singular[kept] / norms[:, None]

    def _project(self, columns: Array, loadings: Array) -> Array:
        projected = self.basis.dot(loadings)
        np.subtract(columns, projected, out=projected)
        left = np.einsum("ij,ij->j", projected, projected)
        removed = (loadings**2).sum(axis=0)
        # Where most of a column cancels, what is left is not yet orthogonal to the basis.
        again = np.flatnonzero(left < CANCELLED * removed)
        if len(again):
            projected[:, again] -= self.basis @ (self.basis.T @ projected[:, again])
            projected[:, left <= (10 * ROUNDING) ** 2 * removed] = 0
        return projected

    def _project_sparse(self, matrix: Matrix, unpenalized: Array) -> Matrix:
        """Project the few columns that `SparseBlock`'s implicit projection would cancel away."""
        from scipy.sparse import csr_array, eye_array

        kept = (self.loadings**2).sum(axis=0) <= (1 - CANCELLED) * matrix.power(2).sum(axis=0)
        explicit = np.setdiff1d(np.flatnonzero(~kept), unpenalized)
        kept[unpenalized] = False
        columns = self._project(matrix[:, explicit].toarray(), self.loadings[:, explicit])
        placed = csr_array(columns) @ eye_array(len(kept), format="csr")[explicit]
        return (matrix * kept + placed).tocsr()


class Reduction:
    """All tasks at once. Each has as many coordinates as free weights, and some may be zero."""

    def __init__(self, tasks: list[TaskReduction]) -> None:
        self.blocks = [task.block for task in tasks]
        self.roots = np.concatenate([task.roots for task in tasks])
        self.tasks = np.arange(len(tasks)).repeat([len(task.roots) for task in tasks])
        count = len(tasks[0].inverse)

        def padded(part: Array) -> Array:
            return part if len(part) == count else np.pad(part, ((0, count - len(part)), (0, 0)))

        self.basis = np.hstack([padded(task.basis.T) for task in tasks])
        self.inverses = np.array([padded(task.inverse.T) for task in tasks])
        self.loadings = np.array([padded(task.loadings) for task in tasks])

    def reduce(self, targets: Array) -> tuple[Array, Array]:
        """The reduced targets, and their coordinates in the bases that were projected out."""
        targets, n_tasks = targets * self.roots, len(self.blocks)
        coordinates = np.empty((len(self.basis), n_tasks))
        for vector, found in zip(self.basis, coordinates, strict=True):
            found[:] = np.bincount(self.tasks, vector * targets, n_tasks)
            targets -= vector * found[self.tasks]
        left = np.bincount(self.tasks, targets**2, n_tasks)
        return targets * (left > ROUNDING**2 * (coordinates**2).sum(axis=0))[
            self.tasks
        ], coordinates

    def free_weights(self, coordinates: Array, support: Array, weights: Array) -> Array:
        """The unpenalised features' weights, then the intercept: a row of T for each."""
        left = coordinates.T - np.einsum("tkj,tj->tk", self.loadings.take(support, axis=2), weights)
        return np.einsum("tk,tkf->ft", left, self.inverses)


def standard_form(
    matrices: list[Matrix], tikhonov: Array, unpenalized: Array
) -> tuple[list[Matrix], Array, Array]:
    """Change variables, w = Bv, so that ‖Γw‖² = ‖v‖² on all but some free coordinates.

    Returns the designs XB, B (a vector if Γ is one) and the free coordinates.
    """
    n_features = matrices[0].shape[1]
    if tikhonov.shape[-1] != n_features:
        raise ValueError(f"tikhonov has {tikhonov.shape[-1]} columns, but designs has {n_features}")
    tikhonov = tikhonov.copy()
    tikhonov[..., unpenalized] = 0
    if tikhonov.ndim == 1:
        scales = 1 / np.where(tikhonov == 0, 1, tikhonov)
        return [matrix * scales for matrix in matrices], scales, np.flatnonzero(tikhonov == 0)
    if any(is_sparse(matrix) for matrix in matrices):
        raise ValueError("a tikhonov matrix would make sparse designs dense: pass its diagonal")
    _, singular, right = np.linalg.svd(tikhonov)
    rank = int((singular > ROUNDING * singular.max(initial=0)).sum())
    change = right.T / np.concatenate([singular[:rank], np.ones(n_features - rank)])
    return [matrix @ change for matrix in matrices], change, np.arange(rank, n_features)
