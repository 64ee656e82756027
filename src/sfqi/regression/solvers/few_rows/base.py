"""What both methods share. AZ is the predictions; with a shared mean m, Z's last row is ρm."""

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.certificate import Certificate, Fit, Stopping, dual_value
from sfqi.regression.design import Design, Loss
from sfqi.regression.penalties.base import WithMean
from sfqi.regression.penalties.block_norm import BlockNorm
from sfqi.regression.solvers.kernels.zero_margin import ZERO_MARGIN

MOST_STEPS = 150


class FewRowsSolver:
    """`weights` is Z, and `dual` is the dual point of the last certificate."""

    def __init__(self, design: Design, norm: BlockNorm, shared_mean: float | None) -> None:
        self.design, self.blocks, self.columns = design, norm, design.columns(slice(None))
        self.norm = WithMean(norm) if shared_mean else norm
        self.mean_scale = 1 / shared_mean if shared_mean else 0.0
        self.tasks = np.arange(design.n_tasks).repeat(design.lengths)
        self.same_task = self.tasks[:, None] == self.tasks
        # Multiplying by this sums each task's rows, and then all rows for the mean.
        self.sums = (np.arange(design.n_tasks)[:, None] == self.tasks).astype(float)
        if shared_mean:
            self.sums = np.vstack([self.sums, np.full(design.n_rows, self.mean_scale)])
        self.order = norm.labels.argsort(kind="stable")
        self.weights = np.zeros((len(self.sums), design.n_features))
        self.dual = np.zeros(design.n_rows)

    def resume(self, other: "FewRowsSolver", old: Array, new: Array) -> None:
        """Start where `other` ended, whose features `old` are `new` here."""
        self.weights[:, new], self.dual = other.weights[:, old], other.dual

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        targets, steps = loss.targets, 0
        if self.norm.dual_norm(self.correlate(targets)) <= lam / 2 * ZERO_MARGIN:
            self.weights = np.zeros_like(self.weights)
        # Weights that still pass are kept as they are, so that an outer iteration can settle.
        residual = targets - self.predict(self.weights)
        if self.certify(targets, lam, residual).gap <= stopping.tol:
            self.dual = residual
        else:
            limit = min(stopping.max_iterations or MOST_STEPS, MOST_STEPS)
            steps = self.descend(targets, lam, stopping.tol, limit)
        certificate = self.certify(targets, lam, self.dual)
        if not self.mean_scale:
            return Fit.from_dense(self.weights, certificate, steps)
        mean = self.mean_scale * self.weights[-1]
        return Fit.from_dense(self.weights[:-1] + mean, certificate, steps, mean)

    def descend(self, targets: Array, lam: float, tol: float, limit: int) -> int:
        """Improve `weights` and `dual`, and return the number of steps."""
        raise NotImplementedError

    def predict(self, weights: Array) -> Array:
        return np.einsum("ij,ij->i", self.columns, self.sums.T @ weights)

    def correlate(self, dual: Array) -> Array:
        return (self.sums * dual) @ self.columns

    def features_of(self, is_chosen: Array) -> Array:
        """The features of some groups, group after group."""
        return self.order[is_chosen[self.blocks.labels[self.order]]]

    def group_sums(self, columns: Array, features: Array) -> Array:
        """Of a column for each feature from `features_of`."""
        starts = np.flatnonzero(np.diff(self.blocks.labels[features], prepend=-1))
        return columns if len(starts) == len(features) else np.add.reduceat(columns, starts, axis=1)

    def certify(self, targets: Array, lam: float, dual: Array) -> Certificate:
        residual, pull = (
            targets - self.predict(self.weights),
            self.norm.dual_norm(self.correlate(dual)),
        )
        primal = float(residual @ residual) + lam * self.norm.value(self.weights)
        return Certificate(primal, dual_value(dual.dot(dual), dual.dot(targets), pull, lam))
