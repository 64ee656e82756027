"""The regression written in CVXPY, to check the solvers. It shares no code with them.

The classical penalties are written out here. Any other brings its definition as `in_cvxpy`.
"""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import cvxpy as cp
import numpy as np

# On an ill-conditioned problem the first can be out of Clarabel's reach, on some processors only.
TOLERANCES = (1e-11, 1e-10, 1e-9, 1e-8)


def _solve(problem: cp.Problem) -> str:
    """Return CVXPY's status: "optimal", or "optimal_inaccurate" just short of the tolerance."""
    status = cp.SOLVER_ERROR
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Solution may be inaccurate")
        for tol in TOLERANCES:
            with suppress(cp.SolverError):
                problem.solve(cp.CLARABEL, tol_gap_abs=tol / 100, tol_gap_rel=tol, tol_feas=tol)
                if (status := problem.status) in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
                    return status
    raise cp.SolverError(f"Clarabel found no reference optimum, even to {tol:g}: {status}")


class Reference:
    """One problem, with the arguments of `sfqi.solve`, and its optimum according to Clarabel.

    `status` is CVXPY's. An inaccurate optimum shows as a negative error of a better answer.
    """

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
        groups: Any = None,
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

        self._splits: list[tuple[cp.Expression, cp.Expression, cp.Expression]] = []

        def omega(matrix: cp.Expression) -> cp.Expression:
            penalized = np.setdiff1d(np.arange(n_features), unpenalized)
            if tikhonov is not None:
                return cp.sum_squares(tikhonov[:, penalized] @ matrix[penalized])
            matrix = np.diag(np.isin(range(n_features), penalized).astype(float)) @ matrix
            if hasattr(penalty, "in_cvxpy"):
                return penalty.in_cvxpy(matrix.T)
            name, its_groups = getattr(penalty, "name", penalty), getattr(penalty, "groups", groups)
            if name != "graph":
                return norm(matrix, name, getattr(penalty, "mix", mix), its_groups)
            size, whole = in_parts(matrix, its_groups)
            self._splits.append((size, whole, matrix))
            return size

        if shared_mean is None:
            regularizer = omega(self._weights)
        else:
            deviations = self._weights - self._mean @ np.ones((1, n_tasks))
            regularizer = omega(deviations) + shared_mean * omega(self._mean)
        loss = cp.sum_squares(cp.multiply(self._roots, y - self._predictions))
        self._objective = loss + lam * regularizer

        problem = cp.Problem(cp.Minimize(self._objective), [v == w for _, v, w in self._splits])
        self.status = _solve(problem)
        self.optimum = float(self._objective.value)
        self.weights = np.array(self._weights.value)
        self._optimal_predictions = np.array(self._predictions.value)

    def objective(
        self,
        weights: np.ndarray,
        intercepts: np.ndarray | None = None,
        mean: np.ndarray | None = None,
    ) -> float:
        """The objective at another solver's answer."""
        self._assign(weights, intercepts, mean)
        for size, whole, matrix in self._splits:
            _solve(cp.Problem(cp.Minimize(size), [whole == matrix.value]))
        return float(self._objective.value)

    def error(self, weights: np.ndarray) -> float:
        """The relative excess of the objective over the optimum, with no intercept or mean."""
        return self.relative(self.objective(weights) - self.optimum)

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


def norm(matrix: cp.Expression, penalty: str, mix: float, groups: Any = None) -> cp.Expression:
    """Ω."""
    entries, rows = cp.sum(cp.abs(matrix)), cp.mixed_norm(matrix, 2, 1)
    if groups is not None:
        rows = sum(
            len(g) ** 0.5 * cp.norm(matrix[g], "fro") for g in _lists(groups, matrix.shape[0])
        )
    return {
        "none": cp.Constant(0),
        "ridge": cp.sum_squares(matrix),
        "lasso": entries,
        "group": rows,
        "trace": cp.normNuc(matrix),
        "sparse_group": (1 - mix) * rows + mix * entries,
        "group_trace": (1 - mix) * rows + mix * cp.normNuc(matrix),
    }[penalty]


def in_parts(matrix: cp.Expression, groups: Any) -> tuple[Any, cp.Expression]:
    """Σ √|g| ‖V_g‖ and Σ V_g, for a variable V_g on each group: Ω is the least with Σ V_g = W."""
    n_features, n_tasks = matrix.shape
    chain = [[j, j + 1] for j in range(n_features - 1)]
    lists = _lists(chain if groups is None else groups, n_features)
    parts = [cp.Variable((len(group), n_tasks)) for group in lists]
    size = sum(part.shape[0] ** 0.5 * cp.norm(part, "fro") for part in parts)
    whole = np.eye(n_features)[:, np.concatenate(lists)] @ cp.vstack(parts)
    return size, whole


def _lists(groups: Any, n_features: int) -> list[list[int]]:
    """Each group's features, from labels or from lists. One that is in no list stands alone."""
    if len(groups) and np.isscalar(groups[0]):
        return [[j for j in range(n_features) if groups[j] == g] for g in dict.fromkeys(groups)]
    alone = [[j] for j in range(n_features) if not any(j in group for group in groups)]
    return [list(group) for group in groups] + alone
