"""A benchmark problem and the one objective that judges every solver. It needs only NumPy."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

ACCURACY = 1e-6  # on the true relative objective error


@dataclass
class Problem:
    """One design per task, and a sequence of targets to solve for in turn."""

    penalty: str
    lam: float
    designs: list[np.ndarray]
    sequence: list[list[np.ndarray]]
    optima: list[float]

    @property
    def n_tasks(self) -> int:
        return len(self.designs)

    @property
    def n_features(self) -> int:
        return self.designs[0].shape[1]

    def residuals(self, step: int, weights: np.ndarray) -> list[np.ndarray]:
        tasks = zip(self.designs, self.sequence[step], weights.T, strict=True)
        return [y - x @ w for x, y, w in tasks]

    def objective(self, step: int, weights: np.ndarray) -> float:
        residual = np.concatenate(self.residuals(step, weights))
        return residual @ residual + self.lam * self.magnitudes(weights).sum()

    def dual(self, step: int, weights: np.ndarray) -> float:
        """A lower bound on the optimum, from the scaled residual."""
        residuals = self.residuals(step, weights)
        correlations = np.array([r @ x for x, r in zip(self.designs, residuals, strict=True)]).T
        theta = np.concatenate(residuals)
        theta *= min(1, self.lam / 2 / self.magnitudes(correlations).max())
        return 2 * theta @ np.concatenate(self.sequence[step]) - theta @ theta

    def magnitudes(self, matrix: np.ndarray) -> np.ndarray:
        """The numbers whose sum is the penalty, and whose maximum is its dual norm."""
        if self.penalty == "trace":
            return np.linalg.svd(matrix, compute_uv=False)
        return np.abs(matrix) if self.penalty == "lasso" else np.linalg.norm(matrix, axis=1)

    def miniature(self) -> "Problem":
        """A corner of the same kind of shape, on which a solver compiles before it is timed."""
        if len(self.designs[0]) > self.n_features:
            n_rows, n_features = 100, 20
        else:
            # CVXPY's programme for the trace norm grows with the square of the width.
            n_rows, n_features = 10, 20 if self.penalty == "trace" else 600
        designs = [x[:n_rows, :n_features].copy() for x in self.designs[:2]]
        targets = [x[:, 0] + x[:, -1] for x in designs]
        return Problem(self.penalty, 0.01, designs, [targets, targets], [np.inf, np.inf])

    @cached_property
    def block_design(self) -> sparse.csc_matrix:
        """The block-diagonal design that peers need, with each feature's T columns adjacent."""
        tasks = np.concatenate([np.full(len(x), t) for t, x in enumerate(self.designs)])
        columns = np.arange(self.n_features)[:, None] * self.n_tasks + tasks
        rows = np.tile(np.arange(len(tasks)), self.n_features)
        values = np.concatenate(self.designs).T.ravel()
        shape = (len(tasks), self.n_features * self.n_tasks)
        matrix = sparse.csc_matrix((values, (rows, columns.ravel())), shape=shape)
        matrix.eliminate_zeros()
        return matrix
