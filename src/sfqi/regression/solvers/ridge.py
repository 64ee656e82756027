"""Ridge regression, and at λ = 0 the least-squares solution of least norm (§3.1.3, §3.2.1)."""

from collections.abc import Callable
from functools import partial

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.blocks import Block, DenseBlock, SparseBlock
from sfqi.regression.certificate import Certificate, Fit, Stopping
from sfqi.regression.design import Design, Loss
from sfqi.regression.solvers.loss_prox import LossProx

EPSILON = float(np.finfo(float).eps)
# The shorter side of the largest sparse task that is decomposed rather than iterated on.
LARGEST_DIRECT = 2000
# From one task's targets and λ to its weights.
TaskSolver = Callable[[Array, float], Array]


def _certify_ridge(value: float, correlations: Array, weights: Array, lam: float) -> Certificate:
    """Fenchel's gap for λ‖w‖², with the residual as the dual point, is ‖Xᵀr − λw‖² / λ."""
    primal = value + lam * float(np.vdot(weights, weights))
    return Certificate(primal, primal - float(np.sum((correlations - lam * weights) ** 2)) / lam)


def _by_svd(block: DenseBlock) -> TaskSolver:
    left, singular, right = np.linalg.svd(block.matrix, full_matrices=False)
    cut_off = EPSILON * max(*block.shape, 100) * singular.max(initial=0) + block.noise
    rank = int((singular > cut_off).sum())
    left, singular, right = left[:, :rank], singular[:rank], right[:rank]
    return lambda targets, lam: (targets @ left * singular / (singular**2 + lam)) @ right


def _by_eigenvalues(block: SparseBlock) -> TaskSolver:
    is_wide = block.shape[0] < block.shape[1]
    values, vectors = np.linalg.eigh(block.kernel() if is_wide else block.gram())
    kept = values > 1e-13 * values.max(initial=0)
    values, vectors = values[kept], vectors[:, kept]

    def solve(targets: Array, lam: float) -> Array:
        if is_wide:
            return _correlate(block, vectors @ (targets @ vectors / (values + lam)))
        return vectors @ (_correlate(block, targets) @ vectors / (values + lam))

    return solve


def _by_iteration(block: SparseBlock) -> TaskSolver:
    from scipy.sparse.linalg import LinearOperator, lsmr

    operator = LinearOperator(block.shape, block.times, partial(_correlate, block), dtype=float)
    limit = 10 * min(block.shape)
    return lambda targets, lam: lsmr(operator, targets, np.sqrt(lam), 1e-14, 1e-14, 0, limit)[0]


def _correlate(block: Block, residual: Array) -> Array:
    out = np.empty(block.shape[1])
    block.correlate(residual, out)
    return out


def _task_solver(block: Block) -> TaskSolver:
    if isinstance(block, DenseBlock):
        return _by_svd(block)
    return (_by_eigenvalues if min(block.shape) <= LARGEST_DIRECT else _by_iteration)(block)


class RidgeSolver:
    def __init__(self, design: Design) -> None:
        self.tasks = [_task_solver(block) for block in design.blocks]

    def reset(self) -> None:
        """A direct solver keeps no state."""

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        design = loss.design
        tasks = zip(self.tasks, design.rows, strict=True)
        weights = np.array([solve(loss.targets[rows], lam) for solve, rows in tasks])
        value, correlations = loss.evaluate(weights)
        if lam > 0:
            certificate = _certify_ridge(value, correlations, weights, lam)
        elif value <= 1e-18 * loss.at_zero:
            # An exact fit, up to rounding.
            certificate = Certificate(value, value)
        else:
            # The dual needs Xᵀr = 0, which rounding never gives. In its place, measure what any
            # one feature could still explain: that exposes a column lost to the rank's cut-off.
            norms = np.array([block.squared_norms for block in design.blocks])
            left_over = (correlations**2 / np.where(norms > 0, norms, np.inf)).max(axis=1).sum()
            certificate = Certificate(value, value - float(left_over))
        stopping.reached(certificate)
        return Fit.from_dense(weights, certificate, 1)


class SharedRidgeSolver:
    """λ(‖V‖² + ρ‖m‖²), which is the loss's prox at zero."""

    def __init__(self, design: Design, shared_mean: float) -> None:
        self.mean_scale = shared_mean**-0.5
        self.loss_prox = LossProx(design, self.mean_scale)

    def reset(self) -> None:
        """A direct solver keeps no state."""

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        zero = np.zeros((loss.design.n_tasks + 1, loss.design.n_features))
        point = self.loss_prox.move(self.loss_prox.rotate(loss), zero, 1 / lam)
        weights = self.loss_prox.weights(point)
        value, correlations = loss.evaluate(weights)
        certificate = _certify_ridge(value, self.loss_prox.lift(correlations), point, lam)
        stopping.reached(certificate)
        return Fit.from_dense(weights, certificate, 1, self.mean_scale * point[-1])
