"""The regression written in CVXPY, to check the solvers. It shares no code with them.

The classical penalties are written out here. Any other brings its definition as `in_cvxpy`.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np


class Reference:
    """One problem, with the arguments of `sfqi.solve`, and its optimum according to Clarabel."""

    def __init__(
        self,
        designs: Sequence[Any],
        targets: Sequence[np.ndarray],
        penalty: Any,
        lam: float,
        *,
        intercept: bool = False,
        sample_weights: Sequence[np.ndarray] | None = None,
        unpenalized: Sequence[int] = (),
        mix: float = 0.5,
        tikhonov: np.ndarray | None = None,
        shared_mean: float | None = None,
    ) -> None:
        n_features, n_tasks = designs[0].shape[1], len(designs)
        self._weights = cp.Variable((n_features, n_tasks))
        self._intercepts = cp.Variable(n_tasks)
        self._mean = cp.Variable((n_features, 1))

        self._predictions = cp.hstack(
            [
                x @ self._weights[:, t] + (self._intercepts[t] if intercept else 0)
                for t, x in enumerate(designs)
                if x.shape[0]
            ]
        )
        y = np.concatenate(targets)
        self._roots = np.sqrt(np.concatenate(sample_weights)) if sample_weights else np.ones(len(y))
        self._size = float(np.sum((self._roots * y) ** 2))

        def omega(matrix: cp.Expression) -> cp.Expression:
            penalized = np.setdiff1d(np.arange(n_features), unpenalized)
            if tikhonov is not None:
                return cp.sum_squares(tikhonov[:, penalized] @ matrix[penalized])
            if hasattr(penalty, "in_cvxpy"):
                return penalty.in_cvxpy(matrix.T @ np.diag(np.isin(range(n_features), penalized)))
            name = getattr(penalty, "name", penalty)
            return norm(matrix[penalized], name, getattr(penalty, "mix", mix))

        if shared_mean is None:
            regularizer = omega(self._weights)
        else:
            deviations = self._weights - self._mean @ np.ones((1, n_tasks))
            regularizer = omega(deviations) + shared_mean * omega(self._mean)
        loss = cp.sum_squares(cp.multiply(self._roots, y - self._predictions))
        self._objective = loss + lam * regularizer

        problem = cp.Problem(cp.Minimize(self._objective))
        with warnings.catch_warnings():
            # Clarabel often stops just short of 1e-11. A poor optimum shows as a negative error.
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            problem.solve(cp.CLARABEL, tol_gap_abs=1e-13, tol_gap_rel=1e-11, tol_feas=1e-11)
        self.weights = np.array(self._weights.value)
        self.optimum = float(self._objective.value)
        self._optimal_predictions = np.array(self._predictions.value)

    def objective(
        self,
        weights: np.ndarray,
        intercepts: np.ndarray | None = None,
        mean: np.ndarray | None = None,
    ) -> float:
        """The objective at another solver's answer."""
        self._assign(weights, intercepts, mean)
        return float(self._objective.value)

    def relative(self, difference: float) -> float:
        """A difference of objectives over the optimum, or over 1e-6 ‖y‖² if the fit is exact."""
        return difference / max(self.optimum, 1e-6 * self._size)

    def prediction_error(self, weights: np.ndarray, intercepts: np.ndarray | None = None) -> float:
        """The distance to the optimal predictions, which are unique, over ‖y‖."""
        self._assign(weights, intercepts, None)
        difference = self._roots * (self._predictions.value - self._optimal_predictions)
        return float(np.sqrt(difference @ difference / self._size))

    def _assign(
        self, weights: np.ndarray, intercepts: np.ndarray | None, mean: np.ndarray | None
    ) -> None:
        self._weights.value = weights
        self._intercepts.value = intercepts
        self._mean.value = None if mean is None else mean.reshape(-1, 1)


def norm(matrix: cp.Expression, penalty: str, mix: float) -> cp.Expression:
    """Ω."""
    entries, rows = cp.sum(cp.abs(matrix)), cp.mixed_norm(matrix, 2, 1)
    return {
        "none": cp.Constant(0),
        "ridge": cp.sum_squares(matrix),
        "lasso": entries,
        "group": rows,
        "trace": cp.normNuc(matrix),
        "sparse_group": (1 - mix) * rows + mix * entries,
        "group_trace": (1 - mix) * rows + mix * cp.normNuc(matrix),
    }[penalty]
