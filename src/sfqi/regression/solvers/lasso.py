"""The Lasso, for which each task is a problem of its own."""

import numpy as np

from sfqi.regression.certificate import Certificate, Fit, Stopping
from sfqi.regression.design import Design, Loss
from sfqi.regression.solvers.group.newton_steps import MAX_ITERATIONS, SHORT_TASK
from sfqi.regression.solvers.group.solver import GroupSolver
from sfqi.regression.solvers.kernels.lasso import empty_set, solve_lasso

# With more features than this and few rows, scans of them all are most of the work.
MOST_SCANNED = 5000


class LassoSolver:
    """One compiled call for each dense task."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.reset()

    def reset(self) -> None:
        self.weights = np.zeros((self.design.n_tasks, self.design.n_features))
        self.sets = [empty_set(length) for length in self.design.lengths]

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        design, sets, weights = self.design, self.sets, np.array(self.weights)
        limit, residual = stopping.max_iterations or MAX_ITERATIONS, np.empty(max(design.lengths))
        primal, dual, iterations = 0.0, 0.0, 0
        for task, (block, rows) in enumerate(zip(design.blocks, design.rows, strict=True)):
            problem = block.matrix, loss.targets[rows], lam / 2, weights[task], sets[task]
            new, value, bound, _, steps = solve_lasso(*problem, stopping.tol / 2, limit, residual)
            sets[task] = new or sets[task]
            primal, dual, iterations = primal + value, dual + bound, max(iterations, steps)
        self.weights, certificate = weights, Certificate(primal, dual)
        stopping.reached(certificate)
        return Fit.from_dense(weights, certificate, iterations)


class ScreenedLassoSolver:
    """A Group Lasso for each task, whose solver screens features and takes sparse designs."""

    def __init__(self, design: Design) -> None:
        self.solvers = [GroupSolver(Design([block])) for block in design.blocks]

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


def lasso_solver(design: Design) -> LassoSolver | ScreenedLassoSolver:
    is_wide = design.n_features > MOST_SCANNED and max(design.lengths) <= SHORT_TASK
    return LassoSolver(design) if design.is_dense and not is_wide else ScreenedLassoSolver(design)
