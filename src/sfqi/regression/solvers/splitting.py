"""Douglas–Rachford splitting, for any sum of norms with a prox, with or without a shared mean.

Each norm has its own copy z_k of the weights. One iteration takes the loss's prox x at their
mean, then each norm's prox u_k at 2x − z_k, and adds u_k − x to z_k. The weights reported are
u_1, which is exactly sparse or of low rank; the dual point is x's residual.
"""

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.blocks import DenseBlock
from sfqi.regression.certificate import Certificate, Fit, Solver, Stopping, dual_value
from sfqi.regression.design import Design, Loss, design_of
from sfqi.regression.penalties.base import Terms, WithMean, dual_norm_bound
from sfqi.regression.solvers.anderson import Anderson
from sfqi.regression.solvers.kernels.zero_margin import ZERO_MARGIN
from sfqi.regression.solvers.loss_prox import LossProx

MAX_ITERATIONS = 20_000
MEMORY = 8
# An iteration that moves the weights by no more than this share cannot close the gap any further.
ROUNDING = 1e-15


class SplittingSolver:
    def __init__(self, design: Design, terms: Terms, shared_mean: float | None) -> None:
        self.loss_prox = LossProx(design, 1 / shared_mean if shared_mean else None)
        self.terms: Terms = [(s, WithMean(n) if shared_mean else n) for s, n in terms]
        self.shape = (len(terms), design.n_tasks + bool(shared_mean), design.n_features)
        self.reset()

    def reset(self) -> None:
        # The last u, x, and each norm's share of Xᵀr / μ, which give z for any τ and λ.
        self.last: tuple[Array, Array, Array] | None = None
        # τμ: the threshold of the norms' prox.
        self.size = 0.0

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        mu, n_terms = lam / 2, len(self.terms)
        pull = dual_norm_bound(self.terms, self.loss_prox.lift(loss.correlations))
        if pull <= mu * ZERO_MARGIN:
            bound = dual_value(loss.at_zero, loss.at_zero, pull, lam)
            return self._fit(np.zeros(self.shape[1:]), Certificate(loss.at_zero, bound), 0)
        if self.last:
            # Weights that still pass are kept as they are, so that an outer iteration can settle.
            kept, smooth, shares = self.last
            certificate = self._certify(loss, lam, kept, smooth, mu * shares)
            if stopping.reached(certificate):
                return self._fit(kept, certificate, 0)
        targets = self.loss_prox.rotate(loss)
        if not self.last:
            smooth, shares = self._start(targets)
        step = self.size / mu
        copies = smooth - self.size * shares
        anderson = Anderson(copies.size, MEMORY)
        limit = stopping.max_iterations or MAX_ITERATIONS
        next_check, last_check, last_gap, changes = 3, 0, np.inf, 0
        for iteration in range(1, limit + 1):
            centre = copies[0] if n_terms == 1 else copies.mean(axis=0)
            smooth = centre + self.loss_prox.move(targets, centre, step / n_terms)
            reflected = 2 * smooth - copies
            shrunk = [
                norm.prox(point, share * self.size)
                for (share, norm), point in zip(self.terms, reflected, strict=True)
            ]
            if iteration in (next_check, limit):
                shares = (smooth - copies) / self.size
                certificate = self._certify(loss, lam, shrunk[0], smooth, mu * shares)
                if stopping.reached(certificate) or iteration == limit:
                    break
                if all(np.abs(u - smooth).max() <= ROUNDING * np.abs(smooth).max() for u in shrunk):
                    break
                next_check += _pause(iteration, last_check, certificate.gap, last_gap, stopping.tol)
                last_check, last_gap = iteration, certificate.gap
                # The iteration count varies severalfold with τ, and is least near ‖x‖ / ‖Xᵀr‖.
                size = float(np.linalg.norm(smooth) / (np.linalg.norm(shares) or 1))
                if iteration > 2**changes and size > 0 and not 0.6 < size / self.size < 1.6:
                    self.size, changes = size, changes + 1
                    step, copies = size / mu, smooth - size * shares
                    anderson.restart()
                    continue
            for moved, point in zip(reflected, shrunk, strict=True):
                np.subtract(point, smooth, out=moved)
            copies = anderson.advance(copies, reflected)
        self.last = shrunk[0], smooth, shares
        return self._fit(shrunk[0], certificate, iteration)

    def _start(self, targets: Array) -> tuple[Array, Array]:
        """Start from a ridge fit, which also tells the weights' size."""
        ridge = self.loss_prox.move(
            targets, np.zeros(self.shape[1:]), 10 / self.loss_prox.squares.mean()
        )
        self.size = dual_norm_bound(self.terms, ridge) / 2
        return ridge, np.zeros(self.shape)

    def _certify(
        self, loss: Loss, lam: float, point: Array, smooth: Array, shares: Array
    ) -> Certificate:
        penalty = sum(share * norm.value(point) for share, norm in self.terms)
        weights = self.loss_prox.weights(smooth)
        value, correlations = loss.evaluate(weights)
        # Any split of Xᵀr among the norms bounds the dual norm of their sum.
        parts = [self.loss_prox.lift(correlations) - shares[1:].sum(axis=0), *shares[1:]]
        pull = max(n.dual_norm(part) / s for (s, n), part in zip(self.terms, parts, strict=True))
        return Certificate(
            loss.value(self.loss_prox.weights(point)) + lam * penalty,
            dual_value(value, value + float(np.vdot(correlations, weights)), pull, lam),
        )

    def _fit(self, point: Array, certificate: Certificate, iterations: int) -> Fit:
        mean = self.loss_prox.mean_scale * point[-1] if self.loss_prox.mean_scale else None
        return Fit.from_dense(self.loss_prox.weights(point), certificate, iterations, mean)


def _pause(iteration: int, last: int, gap: float, last_gap: float, tol: float) -> int:
    """Iterations until the next check, which costs two: aim at where the gap will reach `tol`."""
    longest = 4 + iteration // 2
    if not gap < last_gap < np.inf or tol == 0:
        return min(longest, 50)
    needed = (iteration - last) * np.log(gap / tol) / np.log(last_gap / gap)
    return int(np.clip(np.ceil(needed), 2, min(longest, 50)))


class RowSpaceSolver:
    """The trace norm in the span of the rows, where its solution lies, for d ≫ Σ n_t."""

    def __init__(self, design: Design, terms: Terms, shared_mean: float | None) -> None:
        from scipy.linalg import qr

        rows_as_columns = design.columns(slice(None)).T
        self.basis, coordinates = qr(rows_as_columns, overwrite_a=True, mode="economic")
        self.design = design_of([DenseBlock(coordinates.T[rows].copy()) for rows in design.rows])
        self.solver: Solver = SplittingSolver(self.design, terms, shared_mean)

    def reset(self) -> None:
        self.solver.reset()

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        fit = self.solver.solve(Loss(self.design, loss.targets), lam, stopping)
        weights = np.zeros((self.design.n_tasks, self.design.n_features))
        weights[:, fit.support] = fit.weights
        mean = None if fit.mean is None else self.basis @ fit.mean
        return Fit.from_dense(weights @ self.basis.T, fit.certificate, fit.iterations, mean)
