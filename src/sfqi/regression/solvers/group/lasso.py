"""The Lasso, which is a Group Lasso for each task alone."""

import numpy as np

from sfqi.regression.certificate import Certificate, Fit, Stopping
from sfqi.regression.design import Design, Loss
from sfqi.regression.solvers.group.choice import group_solver


class LassoSolver:
    def __init__(self, design: Design) -> None:
        self.solvers = [group_solver(Design([block])) for block in design.blocks]

    def reset(self) -> None:
        for solver in self.solvers:
            solver.reset()

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        quiet = Stopping(stopping.tol, stopping.max_iterations)
        fits = [
            solver.solve(Loss(solver.design, loss.targets[rows]), lam, quiet)
            for solver, rows in zip(self.solvers, loss.design.rows, strict=True)
        ]
        support = np.unique(np.concatenate([fit.support for fit in fits]))
        weights = np.zeros((len(fits), len(support)))
        for row, fit in zip(weights, fits, strict=True):
            row[support.searchsorted(fit.support)] = fit.weights[0]
        certificate = Certificate(
            sum(fit.certificate.primal for fit in fits), sum(fit.certificate.dual for fit in fits)
        )
        stopping.reached(certificate)
        return Fit(support, weights, certificate, max(fit.iterations for fit in fits))
