"""Relations among the tasks, given or learned, in the spirit of Zhang and Schneider (2010)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sfqi.regression.arrays import as_floats
from sfqi.regression.penalties.base import Penalty, Terms


@dataclass(frozen=True, eq=False)
class Relations(Penalty):
    """tr(W Σ⁻¹ Wᵀ): a ridge under which two tasks' weights have the covariance Σ[s, t].

    `matrix` is Σ (T × T, positive definite). Without it the tasks are clustered, and Σ is learned
    and returned as `Solution.relations`. That search is not convex: the gap is for the Σ it found.
    """

    name = "relations"
    summary = "the tasks fall into a few clusters, which are learned"
    ignores_rotation = True

    matrix: Any = None

    def __post_init__(self) -> None:
        if self.matrix is None:
            return
        matrix = as_floats(self.matrix, "the relation matrix", 2)
        is_symmetric = len(matrix) == matrix.shape[1] > 0 and np.allclose(matrix, matrix.T, atol=0)
        if not is_symmetric or np.linalg.eigvalsh(matrix)[0] <= 1e-12 * matrix.max():
            raise ValueError("the relation matrix must be symmetric and positive definite")
        object.__setattr__(self, "matrix", (matrix + matrix.T) / 2)

    def terms(self) -> Terms:
        return []

    def in_cvxpy(self, weights: Any) -> Any:
        import cvxpy as cp

        if self.matrix is None:
            raise ValueError("learning relations is not convex: audit Relations(matrix) instead")
        if weights.shape[0] < len(self.matrix):  # a shared mean
            return cp.sum_squares(weights)
        return cp.sum_squares(np.linalg.inv(np.linalg.cholesky(self.matrix)) @ weights)
