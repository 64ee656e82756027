"""The Lasso, for which each task is a problem of its own."""

import numpy as np

from sfqi.regression.certificate import Certificate, Fit, Stopping
from sfqi.regression.design import Design, Loss
from sfqi.regression.solvers.group.newton_steps import MAX_ITERATIONS
from sfqi.regression.solvers.group.solver import GroupSolver
from sfqi.regression.solvers.kernels.lasso import empty_set, solve_lasso


class LassoSolver:
    """A sparse task goes to the Group Lasso's solver, which makes only its working set dense."""

    def __init__(self, design: Design) -> None:
        self.design = design
        blocks = [] if design.is_dense else design.blocks
        self.sparse = [GroupSolver(Design([block])) for block in blocks]
        self.reset()

    def reset(self) -> None:
        self.weights = np.zeros((self.design.n_tasks, self.design.n_features))
        self.sets = [empty_set(length) for length in self.design.lengths]
        for solver in self.sparse:
            solver.reset()

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        design, sets, targets = self.design, self.sets, loss.targets
        weights, residual = np.array(self.weights), np.empty(max(design.lengths))
        mu, tol, limit = lam / 2, stopping.tol / 2, stopping.max_iterations or MAX_ITERATIONS
        primal, dual, iterations = 0.0, 0.0, 0
        for task, (block, rows, row) in enumerate(
            zip(design.blocks, design.rows, weights, strict=True)
        ):
            if design.is_dense:
                problem = block.matrix, targets[rows], mu, row, sets[task]
                renewed, value, bound, _, steps = solve_lasso(*problem, tol, limit, residual)
                sets[task] = renewed or sets[task]
            else:
                solver, quiet = self.sparse[task], Stopping(stopping.tol, limit)
                fit = solver.solve(Loss(solver.design, targets[rows]), lam, quiet)
                row[:], steps = 0.0, fit.iterations
                row[fit.support] = fit.weights[0]
                value, bound = fit.certificate.primal, fit.certificate.dual
            primal, dual, iterations = primal + value, dual + bound, max(iterations, steps)
        self.weights, certificate = weights, Certificate(primal, dual)
        stopping.reached(certificate)
        return Fit.from_dense(weights, certificate, iterations)
