"""A benchmark problem and the one duality gap that judges every solver."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

ACCURACY = 1e-6  # the relative duality gap that every solver must reach


@dataclass
class Problem:
    """One design per task, and a sequence of targets and of λ to solve for in turn."""

    penalty: str
    lams: list[float]
    designs: list[np.ndarray]
    sequence: list[list[np.ndarray]]
    # Where a solver with a dual point of its own leaves it after a solve, whole or task by task.
    dual_point: list[np.ndarray] = field(default_factory=list)

    @property
    def n_tasks(self) -> int:
        return len(self.designs)

    @property
    def n_features(self) -> int:
        return self.designs[0].shape[1]

    @property
    def is_path(self) -> bool:
        return self.lams[0] != self.lams[-1]

    @property
    def lambda_max(self) -> float:
        tasks = zip(self.designs, self.sequence[0], strict=True)
        return 2 * self.magnitudes(np.array([y @ x for x, y in tasks]).T).max()

    def gap(self, step: int, weights: np.ndarray) -> float:
        """The relative duality gap of weights (d × T), at their residual or at `dual_point`."""
        lam, y = self.lams[step], np.concatenate(self.sequence[step])
        residual = y - np.concatenate([x @ w for x, w in zip(self.designs, weights.T, strict=True)])
        primal, bounds = residual @ residual + lam * self.magnitudes(weights).sum(), []
        for theta in [residual, np.concatenate(self.dual_point)] if self.dual_point else [residual]:
            parts = np.split(theta, np.cumsum([len(x) for x in self.designs[:-1]]))
            pulls = np.array([part @ x for x, part in zip(self.designs, parts, strict=True)]).T
            scale = min(abs(theta @ y) / (theta @ theta), lam / 2 / self.magnitudes(pulls).max())
            bounds.append(scale * (2 * theta @ y - scale * theta @ theta))
        self.dual_point.clear()
        return 1 - max(bounds) / primal

    def magnitudes(self, matrix: np.ndarray) -> np.ndarray:
        """The numbers whose sum is the penalty, and whose maximum is its dual norm."""
        if self.penalty == "trace":
            return np.linalg.svd(matrix, compute_uv=False)
        return np.abs(matrix) if self.penalty == "lasso" else np.linalg.norm(matrix, axis=1)

    def miniature(self) -> "Problem":
        """A corner of the same kind of shape, on which a peer compiles before it is timed."""
        n_rows, n_features = (100, 20) if len(self.designs[0]) > self.n_features else (10, 600)
        designs = [x[:n_rows, :n_features].copy() for x in self.designs[:2]]
        targets = [x[:, 0] + x[:, -1] for x in designs]
        return Problem(self.penalty, [0.01, 0.01], designs, [targets, targets])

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
