"""Ridge regression, and at λ = 0 the least-squares solution of least norm (§3.1.3, §3.2.1)."""

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.blocks import Block, DenseBlock
from sfqi.regression.certificate import Certificate, Fit, Stopping
from sfqi.regression.design import Design, Loss
from sfqi.regression.fast.ridge_step import RidgeStep

EPSILON = float(np.finfo(float).eps)


def _certify_ridge(value: float, correlations: Array, weights: Array, lam: float) -> Certificate:
    """Fenchel's gap for λ‖w‖², with the residual as the dual point, is ‖Xᵀr − λw‖² / λ."""
    primal = value + lam * float(np.vdot(weights, weights))
    return Certificate(primal, primal - float(np.sum((correlations - lam * weights) ** 2)) / lam)


class RidgeSolver:
    def __init__(self, design: Design) -> None:
        self.design = design
        self.factors = [
            self._decompose(block) if isinstance(block, DenseBlock) else None
            for block in design.blocks
        ]

    @staticmethod
    def _decompose(block: DenseBlock) -> tuple[Array, Array, Array]:
        left, singular, right = np.linalg.svd(block.matrix, full_matrices=False)
        rank = int((singular > EPSILON * max(*block.shape, 100) * singular.max(initial=0)).sum())
        return left[:, :rank], singular[:rank], right[:rank]

    def reset(self) -> None:
        """A direct solver keeps no state."""

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        design = self.design
        weights = np.zeros((design.n_tasks, design.n_features))
        finished = True
        for task, (factors, rows) in enumerate(zip(self.factors, design.rows, strict=True)):
            if factors:
                left, singular, right = factors
                weights[task] = (loss.targets[rows] @ left * singular / (singular**2 + lam)) @ right
            elif loss.targets[rows].any():
                weights[task], done = _iterate(design.blocks[task], loss.targets[rows], lam)
                finished &= done
        value, correlations = loss.evaluate(weights)
        if lam > 0:
            certificate = _certify_ridge(value, correlations, weights, lam)
        elif value <= 1e4 * EPSILON**1.5 * loss.at_zero:
            certificate = Certificate(value, value)
        else:
            # The dual needs Xᵀr = 0, which rounding never gives. In its place, measure what any
            # one feature could still explain: that exposes a column lost to the rank's cut-off.
            norms = np.array([block.squared_norms for block in design.blocks])
            left_over = (correlations**2 / np.where(norms > 0, norms, np.inf)).max(axis=1).sum()
            certificate = Certificate(value, value - float(left_over) if finished else 0.0)
        stopping.reached(certificate)
        return Fit.from_dense(weights, certificate, 1)


def _iterate(block: Block, targets: Array, lam: float) -> tuple[Array, bool]:
    """LSMR, which never fills a sparse design in. Also returns whether it finished."""
    from scipy.sparse.linalg import LinearOperator, lsmr

    def correlate(residual: Array) -> Array:
        out = np.empty(block.shape[1])
        block.correlate(residual, out)
        return out

    operator = LinearOperator(block.shape, block.times, correlate, dtype=float)
    limit = 1000 + 10 * min(block.shape)
    weights, reason = lsmr(operator, targets, np.sqrt(lam), 1e-14, 1e-14, 0, limit)[:2]
    return weights, reason < 6


class SharedRidgeSolver:
    """λ(‖V‖² + ρ‖m‖²), which is the loss's prox at zero."""

    def __init__(self, design: Design, shared_mean: float) -> None:
        self.mean_scale = shared_mean**-0.5
        self.ridge = RidgeStep(design, self.mean_scale)

    def reset(self) -> None:
        """A direct solver keeps no state."""

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        zero = np.zeros((loss.design.n_tasks + 1, loss.design.n_features))
        point = self.ridge.move(self.ridge.rotate(loss), zero, 1 / lam)
        weights = self.ridge.weights(point)
        value, correlations = loss.evaluate(weights)
        certificate = _certify_ridge(value, self.ridge.lift(correlations), point, lam)
        stopping.reached(certificate)
        return Fit.from_dense(weights, certificate, 1, self.mean_scale * point[-1])
