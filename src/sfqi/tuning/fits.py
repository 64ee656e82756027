"""One regression step for all actions at once, on targets that stay frozen."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from sfqi.regression.arrays import Array, Matrix, is_sparse
from sfqi.regression.problem import Regression
from sfqi.regression.solution import ConvergenceWarning, Solution
from sfqi.rl.fqi import Targets
from sfqi.rl.regressors import REGRESSORS, Regressor

Designs = list[list[Matrix]]
# These fits are only compared with each other, which needs less accuracy than the final one.
TOLERANCE = 3e-3
MAX_ITERATIONS = 1000
RIDGES = ("ridge", "pooled")


@dataclass(frozen=True)
class Candidate:
    """A method, and the ρ of its shared mean if it has one."""

    method: str
    shared_mean: float | None = None

    @property
    def name(self) -> str:
        return self.method + ("+mean" if self.shared_mean else "")

    @property
    def selects(self) -> bool:
        return self.method == "gl_then_fl"

    @property
    def regression(self) -> str:
        """The name under which fitted Q iteration knows the regression."""
        return "fl" if self.selects else self.method

    @property
    def options(self) -> dict[str, Any]:
        return {} if self.shared_mean is None else {"shared_mean": self.shared_mean}

    @property
    def shares(self) -> bool:
        """Whether one task's rows can change another's weights."""
        return self.shared_mean is not None or self.method not in ("ols", "ridge", "lasso")


class ActionFits:
    """A candidate's regression for each action, on all features or on `columns`."""

    def __init__(self, designs: Designs, candidate: Candidate, columns: Array | None = None):
        self.n_features, self.columns = designs[0][0].shape[1], columns
        if columns is not None:
            designs = [[design[:, columns] for design in action] for action in designs]
        self.designs, self.candidate = designs, candidate
        prepare = REGRESSORS[candidate.regression]
        self.regressors = [prepare(x, intercept=True, **candidate.options) for x in designs]

    def largest_lam(self, targets: Targets) -> float:
        """A λ that leaves little or nothing of the weights."""
        if self.candidate.method in RIDGES:
            # ‖X‖² bounds the eigenvalues of XᵀX, which are what a ridge's λ competes with.
            sizes = [sum(column_squares(x).sum() for x in action) for action in self.designs]
            if not self.candidate.shares:
                return max(sizes) / len(self.designs[0])
            return max(sizes) / min(self.candidate.shared_mean or 1, 1)
        return max(r.lambda_max(y) for r, y in zip(self.regressors, targets, strict=True))

    @property
    def plateau(self) -> float:
        """How many times λ can fall from the largest while only the shared mean moves."""
        rho, designs = self.candidate.shared_mean, self.designs[0]
        if rho is None:
            return 1.0
        if self.candidate.method == "ridge":
            return 2 * sum(min(design.shape) for design in designs) / min(rho, 1)
        return 2 * len(designs) ** (1 if self.candidate.method == "lasso" else 0.5) / rho

    def solve(self, targets: Targets, lam: float) -> tuple[Array, Array]:
        """Weights (actions × T × d) and intercepts (actions × T)."""
        solutions = [_solve(r, y, lam) for r, y in zip(self.regressors, targets, strict=True)]
        weights = np.zeros((len(targets), len(targets[0]), self.n_features))
        for action, solution in enumerate(solutions):
            support = solution.support if self.columns is None else self.columns[solution.support]
            weights[action][:, support] = solution.coefficients.T
        return weights, np.array([solution.intercepts for solution in solutions])


class JointGroupFit:
    """Group Lasso with one group per feature across all tasks and all actions.

    A useful feature tends to matter for every action, and a useless one fits one action's noise,
    so this separates them better than a Group Lasso for each action.
    """

    plateau = 1.0

    def __init__(self, designs: Designs) -> None:
        self.regression = Regression(list(chain(*designs)), "group", intercept=True, copy=False)

    def largest_lam(self, targets: Targets) -> float:
        return self.regression.lambda_max(list(chain(*targets)))

    def solve(self, targets: Targets, lam: float) -> tuple[Array, Array]:
        solution = _solve(self.regression, list(chain(*targets)), lam)
        shape = len(targets), len(targets[0])
        return solution.weights.T.reshape(*shape, -1), solution.intercepts.reshape(shape)

    def strengths(self, targets: Targets, lam: float) -> Array:
        """Each feature's weight norm, as a share of the largest."""
        norms = np.linalg.norm(self.solve(targets, lam)[0], axis=(0, 1))
        return norms / (norms.max() or 1)


def strong_features(strengths: Array, threshold: float) -> Array:
    """The features above the threshold. If Group Lasso kept none, there is no evidence: all."""
    return np.flatnonzero(strengths >= threshold * strengths.max())


def column_squares(design: Matrix) -> Array:
    """Each centred column's squared norm."""
    n_rows = max(design.shape[0], 1)
    if is_sparse(design):
        return np.maximum((design * design).sum(axis=0) - design.sum(axis=0) ** 2 / n_rows, 0)
    return ((design - design.sum(axis=0) / n_rows) ** 2).sum(axis=0)


def _solve(regressor: Regressor, targets: Sequence[Array], lam: float) -> Solution:
    with warnings.catch_warnings():
        # A loose fit can only lose the comparison. The final fit is the one that is certified.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return regressor.solve(targets, lam, tol=TOLERANCE, max_iterations=MAX_ITERATIONS)
