"""Group Lasso on many rows, by block descent on the Gram matrices of all features."""

import numpy as np

from sfqi.regression.blocks import EVERY
from sfqi.regression.certificate import Certificate, Fit, Stopping, certify_fit
from sfqi.regression.design import Design, Loss
from sfqi.regression.penalties import Group
from sfqi.regression.solvers.group.block_descent import BlockDescent
from sfqi.regression.solvers.group.newton_steps import MAX_ITERATIONS
from sfqi.regression.solvers.group.span import TargetSpan
from sfqi.regression.solvers.kernels.zero_margin import ZERO_MARGIN

# Targets that move by this share of tol · √objective widen the gap by 0.4 tol.
SLACK = 0.1


class TallSolver:
    def __init__(self, design: Design) -> None:
        self.design, self.zeros = design, np.zeros((design.n_tasks, design.n_features))
        self.descent = BlockDescent(design, EVERY, self.zeros)
        self.squares: list[float] = self.descent.diagonal.sum(axis=1).tolist()
        self.longest_column = float(np.sqrt(self.descent.diagonal.max()))
        self.reset()

    def reset(self) -> None:
        self.descent.move_to(self.zeros)
        self.span = TargetSpan(self.design) if self.design.is_dense else None
        self.objective, self.lam = 0.0, 1.0

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        limit, iterations = stopping.max_iterations or MAX_ITERATIONS, 0
        # The optimum falls no faster than λ. New targets may lower it more, and must then be exact.
        guess = self.objective * min(1, lam / self.lam)
        for allowed in (SLACK * stopping.tol * guess**0.5, 0.0):
            nearby, distance = self.span.nearby(loss.targets, allowed) if self.span else (loss, 0.0)
            doubt = 2 * self.longest_column * distance
            if distance and Group().dual_norm(nearby.correlations) <= lam / 2 * ZERO_MARGIN + doubt:
                continue  # From λ_max up, the answer must be exactly zero.
            steps, certificate = self._descend(nearby, lam, stopping.tol / 2, limit - iterations)
            iterations += steps
            if distance:
                certificate = certificate.widened(distance)
            if stopping.reached(certificate) or not distance:
                break
        self.objective, self.lam = certificate.primal, lam
        return Fit.from_dense(self.descent.weights, certificate, iterations)

    def _descend(self, loss: Loss, lam: float, tol: float, limit: int) -> tuple[int, Certificate]:
        descent = self.descent
        steps = descent.descend(loss.correlations, loss.at_zero, lam, tol, limit)
        weights, correlations = descent.weights, descent.correlations(loss.correlations)
        value, correlations = loss.evaluate_given(weights, correlations, descent.diagonal)
        return steps, certify_fit(value, correlations, Group(), lam, weights)
