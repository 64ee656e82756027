"""A penalty that ignores rotations has its solution in the span of the rows: solve it there."""

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.blocks import DenseBlock
from sfqi.regression.certificate import Fit, Stopping
from sfqi.regression.design import Design, Loss, design_of
from sfqi.regression.penalties.base import Terms
from sfqi.regression.solvers.splitting import SplittingSolver

# Below this pivot of the rows' cosines, a basis from Cholesky's factor would not be orthonormal.
LEAST_PIVOT = 1e-5


class RowSpaceSolver:
    """For d ≫ Σ n_t. Its iterations cost the same at every d."""

    def __init__(self, design: Design, terms: Terms, shared_mean: float | None) -> None:
        coordinates, self.mixing, self.rows = _orthonormalise(design.columns(slice(None)))
        self.design = design_of([DenseBlock(coordinates[rows].copy()) for rows in design.rows])
        self.solver = SplittingSolver(self.design, terms, shared_mean)

    def reset(self) -> None:
        self.solver.reset()

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        fit = self.solver.solve(Loss(self.design, loss.targets), lam, stopping)
        mixing = self.mixing if len(fit.support) == len(self.mixing) else self.mixing[fit.support]
        mean = None if fit.mean is None else fit.mean @ self.mixing @ self.rows
        weights = fit.weights @ mixing @ self.rows
        return Fit.from_dense(weights, fit.certificate, fit.iterations, mean)


def _orthonormalise(rows: Array) -> tuple[Array, Array, Array]:
    """C, M and B such that X = C MB, and MB has orthonormal rows.

    The pivoted Cholesky factor of XXᵀ gives them for a quarter of the work of a QR decomposition,
    unless it leaves out a direction that matters. A random combination of the rows tests that.
    """
    from scipy.linalg import lapack, qr

    kernel = rows @ rows.T
    lengths = np.sqrt(kernel.diagonal() + (kernel.diagonal() == 0))
    factor, order, rank, _ = lapack.dpstrf(kernel / np.outer(lengths, lengths), LEAST_PIVOT, 1)
    if rank:
        coordinates, mixing = np.empty((len(rows), rank)), np.zeros((rank, len(rows)))
        coordinates[order - 1] = factor = np.tril(factor[:, :rank])
        mixing[:, order[:rank] - 1] = lapack.dtrtri(factor[:rank], lower=1)[0]
        probe = np.random.default_rng(0).normal(size=len(rows))
        left_out = (probe - probe @ coordinates @ mixing) / lengths @ rows
        if left_out @ left_out < 1e-22 * len(rows):
            return coordinates * lengths[:, None], mixing / lengths, rows
    basis, triangle = qr(rows.T, overwrite_a=True, mode="economic")
    return triangle.T, np.eye(len(rows)), basis.T
