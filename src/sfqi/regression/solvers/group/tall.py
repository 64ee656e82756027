"""Group Lasso on many rows, by block descent on the Gram matrices of all features."""

import numpy as np

from sfqi.regression.blocks import EVERY
from sfqi.regression.certificate import Fit, Stopping, certify_fit
from sfqi.regression.design import Design, Loss
from sfqi.regression.penalties.group import FeatureNorm
from sfqi.regression.solvers.group.block_descent import BlockDescent
from sfqi.regression.solvers.group.newton_steps import MAX_ITERATIONS


class TallSolver:
    def __init__(self, design: Design) -> None:
        self.design, self.zeros = design, np.zeros((design.n_tasks, design.n_features))
        self.descent = BlockDescent(design, EVERY, self.zeros)
        self.squares: list[float] = self.descent.diagonal.sum(axis=1).tolist()

    def reset(self) -> None:
        self.descent.move_to(self.zeros)

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        descent, limit = self.descent, stopping.max_iterations or MAX_ITERATIONS
        steps = descent.descend(loss.correlations, loss.at_zero, lam, stopping.tol / 2, limit)
        weights, correlations = descent.weights, descent.correlations(loss.correlations)
        value, correlations = loss.evaluate_given(weights, correlations, descent.diagonal)
        certificate = certify_fit(value, correlations, FeatureNorm(), lam, weights)
        stopping.reached(certificate)
        return Fit.from_dense(weights, certificate, steps)
