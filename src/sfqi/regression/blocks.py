"""One task's design X_t, dense or sparse, with its unpenalised directions projected out."""

from functools import cached_property

import numpy as np

from sfqi.regression.arrays import Array, Matrix


class DenseBlock:
    """`noise` is the rounding error that a projection has left in each column."""

    def __init__(self, matrix: Array, noise: Array | float = 0.0) -> None:
        self.matrix, self.noise = matrix, noise
        self.shape = matrix.shape

    def times(self, weights: Array) -> Array:
        return self.matrix.dot(weights)

    def correlate(self, residual: Array, out: Array) -> None:
        residual.dot(self.matrix, out)

    def columns(self, features: Array | slice) -> Array:
        if isinstance(features, slice):
            return self.matrix[:, features]
        return self.matrix.take(features, axis=1)

    def gram(self) -> Array:
        return self.matrix.T @ self.matrix

    def kernel(self) -> Array:
        return self.matrix @ self.matrix.T

    def select(self, features: Array) -> "DenseBlock":
        return DenseBlock(self.columns(features))

    def scaled(self, scales: Array) -> "DenseBlock":
        return DenseBlock(self.matrix * scales, self.noise * scales)

    @cached_property
    def squared_norms(self) -> Array:
        return np.einsum("ij,ij->j", self.matrix, self.matrix)


class SparseBlock:
    """(I − QQᵀ)X, kept as X − QM with M = QᵀX, because the projection would fill X in."""

    def __init__(self, matrix: Matrix, basis: Array) -> None:
        self.matrix = matrix
        self.transposed = matrix.T
        self.basis = basis
        self.loadings = (self.transposed @ basis).T
        self.shape = matrix.shape

    def times(self, weights: Array) -> Array:
        return self.matrix @ weights - self.basis @ (self.loadings @ weights)

    def correlate(self, residual: Array, out: Array) -> None:
        out[:] = self.transposed @ (residual - self.basis @ (residual @ self.basis))

    def columns(self, features: Array | slice) -> Array:
        return self.matrix[:, features].toarray() - self.basis @ self.loadings[:, features]

    def gram(self) -> Array:
        gram = (self.transposed @ self.matrix).toarray() - self.loadings.T @ self.loadings
        # Rounding must not give a vanished column a curvature of either sign.
        alive = self.squared_norms > 0
        return gram * np.outer(alive, alive)

    def kernel(self) -> Array:
        kernel = (self.matrix @ self.transposed).toarray()
        kernel -= self.basis @ (self.basis.T @ kernel)
        return kernel - (kernel @ self.basis) @ self.basis.T

    def select(self, features: Array) -> "SparseBlock":
        return SparseBlock(self.matrix[:, features], self.basis)

    def scaled(self, scales: Array) -> "SparseBlock":
        return SparseBlock((self.matrix * scales).tocsr(), self.basis)

    @cached_property
    def squared_norms(self) -> Array:
        whole = self.matrix.power(2).sum(axis=0)
        left = whole - (self.loadings**2).sum(axis=0)
        return np.where(left > 1e-14 * whole, left, 0.0)


Block = DenseBlock | SparseBlock


def correlations_of(block: Block, residual: Array) -> Array:
    """Xᵀr."""
    out = np.empty(block.shape[1])
    block.correlate(residual, out)
    return out
