"""A penalty that ignores rotations has its solution in the span of the rows: solve it there."""

import numpy as np

from sfqi.regression.blocks import DenseBlock
from sfqi.regression.certificate import Fit, Stopping
from sfqi.regression.design import Design, Loss, design_of
from sfqi.regression.penalties.base import Terms
from sfqi.regression.solvers.splitting import SplittingSolver


class RowSpaceSolver:
    """For d ≫ Σ n_t. Its iterations cost the same at every d."""

    def __init__(self, design: Design, terms: Terms, shared_mean: float | None) -> None:
        from scipy.linalg import qr

        rows_as_columns = design.columns(slice(None)).T
        self.basis, coordinates = qr(rows_as_columns, overwrite_a=True, mode="economic")
        self.design = design_of([DenseBlock(coordinates.T[rows].copy()) for rows in design.rows])
        self.solver = SplittingSolver(self.design, terms, shared_mean)

    def reset(self) -> None:
        self.solver.reset()

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        fit = self.solver.solve(Loss(self.design, loss.targets), lam, stopping)
        weights = np.zeros((self.design.n_tasks, self.design.n_features))
        weights[:, fit.support] = fit.weights
        mean = None if fit.mean is None else self.basis @ fit.mean
        return Fit.from_dense(weights @ self.basis.T, fit.certificate, fit.iterations, mean)
