"""Least squares with no penalty, with the weights of least norm (§3.1.3).

A decomposition must cut off the directions that rounding could have made. Among columns of unlike
sizes that would also cut off real ones, so such a task is solved again with columns of one size.
"""

from typing import Any

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.blocks import Block, SparseBlock, correlations_of
from sfqi.regression.certificate import Certificate, Fit, Stopping
from sfqi.regression.design import Design, Loss
from sfqi.regression.solvers.task_ridge import TaskRidge, task_ridge

# A loss below this share of ‖y‖² is an exact fit, up to rounding.
EXACT = 1e-18
# Columns whose norms differ by less than this factor hide nothing from each other.
ALIKE = 10


class TaskLeastSquares:
    def __init__(self, block: Block) -> None:
        self.block, self.plain = block, task_ridge(block)
        norms = np.sqrt(block.squared_norms)
        self.scales = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
        self.even: TaskRidge | None = None
        if norms.max() * self.scales.max() > ALIKE and not self.plain.is_accurate:
            self.even = task_ridge(block.scaled(self.scales))
        # The squares that a sparse task is solved through resolve only half of the digits.
        best = (self.even, self.scales) if self.even else (self.plain, 1.0)
        self.is_blind = isinstance(block, SparseBlock) and self._loses_directions(*best)

    def solve(self, targets: Array) -> tuple[Array, float, float]:
        """The weights, their loss, and how low other weights might bring it."""
        weights, residual = self._fit(self.plain, 1.0, targets)
        loss = least = float(residual @ residual)
        if self.even:
            other, residual = self._fit(self.even, self.scales, targets)
            least = float(residual @ residual)
            if least < (1 - 1e-10) * loss - EXACT * (targets @ targets):
                weights, loss = other, least
        if self.is_blind or not (self.even or self.plain).is_settled:
            return weights, loss, 0.0
        # The dual needs Xᵀr = 0, which rounding never gives. In its place, measure what any one
        # feature could still explain.
        slopes = self.scales * correlations_of(self.block, residual)
        return weights, loss, least - np.max(slopes**2)

    def _fit(self, ridge: TaskRidge, scales: Any, targets: Array) -> tuple[Array, Array]:
        weights, residual = np.zeros(self.block.shape[1]), targets
        for _ in range(ridge.passes):
            weights += scales * ridge.solve(residual, 0.0)
            residual = targets - self.block.times(weights)
        return weights, residual

    def _loses_directions(self, ridge: TaskRidge, scales: Any) -> bool:
        """Whether it fails on targets that some weights fit exactly."""
        exact = self.block.times(scales * np.random.default_rng(0).normal(size=len(self.scales)))
        residual = self._fit(ridge, scales, exact)[1]
        return bool(residual @ residual > 1e-24 * (exact @ exact))


class LeastSquaresSolver:
    def __init__(self, design: Design) -> None:
        self.tasks = [TaskLeastSquares(block) for block in design.blocks]

    def reset(self) -> None:
        """A direct solver keeps no state."""

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        tasks = zip(self.tasks, loss.design.rows, strict=True)
        fits = [task.solve(loss.targets[rows]) for task, rows in tasks]
        weights, losses, bounds = zip(*fits, strict=True)
        value = sum(losses)
        certificate = Certificate(value, sum(bounds) if value > EXACT * loss.at_zero else value)
        stopping.reached(certificate)
        return Fit.from_dense(np.array(weights), certificate, 1)
