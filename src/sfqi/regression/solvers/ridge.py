"""Ridge regression (§3.2.1), for each task alone or around a shared mean."""

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.certificate import Certificate, Fit, Stopping
from sfqi.regression.design import Design, Loss
from sfqi.regression.solvers.loss_prox import LossProx
from sfqi.regression.solvers.task_ridge import task_ridge


def _certify_ridge(value: float, correlations: Array, weights: Array, lam: float) -> Certificate:
    """Fenchel's gap for λ‖w‖², with the residual as the dual point, is ‖Xᵀr − λw‖² / λ."""
    primal = value + lam * float(np.vdot(weights, weights))
    return Certificate(primal, primal - float(np.sum((correlations - lam * weights) ** 2)) / lam)


class RidgeSolver:
    def __init__(self, design: Design) -> None:
        self.tasks = [task_ridge(block) for block in design.blocks]

    def reset(self) -> None:
        """A direct solver keeps no state."""

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        design = loss.design
        tasks = zip(self.tasks, design.rows, strict=True)
        weights = np.array([task.solve(loss.targets[rows], lam) for task, rows in tasks])
        certificate = _certify_ridge(*loss.evaluate(weights), weights, lam)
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
