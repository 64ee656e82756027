"""FQI in the span of the logged rows, for penalties that ignore rotations of the features.

Their weights lie in that span, so an iteration's cost need not grow with d past the total number
of rows. With XXᵀ = LLᵀ, the rows of L⁻¹X are an orthonormal basis, in which X has the rows of L.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from sfqi.learners.learner import Learner
from sfqi.learners.linear import Linear
from sfqi.regression.arrays import Array, is_sparse
from sfqi.regression.penalties import as_penalty
from sfqi.regression.solution import Solution
from sfqi.rl.batch import Batch
from sfqi.rl.fqi import FQIResult, run_fqi
from sfqi.rl.linear_q import LinearQ

# Above this condition number of XXᵀ, the basis would lose digits that a certificate needs.
WORST_CONDITION = 1e6
ROWS_AT_ONCE = 200


class RowSpaceFQI:
    def __init__(self, batch: Batch, learner: Learner, rows: Array, root: Array) -> None:
        from scipy.linalg import solve_triangular

        self.root, self.originals = root, [task.features for task in batch.tasks]
        self.cuts = np.cumsum([len(task) for task in batch.tasks])[:-1]
        # A few tasks at a time, since fresh memory for all their rows costs as much as the product.
        following = [task.next_features for task in batch.tasks]
        step = -(-len(following) * ROWS_AT_ONCE // len(rows))
        products = np.vstack(
            [np.vstack(following[t : t + step]) @ rows.T for t in range(0, len(following), step)]
        )
        ahead = solve_triangular(root, products.T, lower=True, check_finite=False).T
        parts = zip(batch.tasks, np.split(root, self.cuts), np.split(ahead, self.cuts), strict=True)
        tasks = [replace(task, features=now, next_features=then) for task, now, then in parts]
        self.batch = Batch(tasks, batch.discounts, batch.n_actions, batch.clip)
        self.fitter = learner.prepare(self.batch.designs)

    def run(self, lam: float | None, **options: Any) -> FQIResult:
        """As `run_fqi`, from zero, with the result in the original features."""
        result = run_fqi(self.batch, self.fitter, lam, **options)
        solutions = [self._restored(solution) for solution in result.solutions]
        q = LinearQ.from_weights([s.weights for s in solutions], result.q.biases, result.q.known)
        return replace(result, q=q, solutions=solutions)

    def _restored(self, solution: Solution) -> Solution:
        weights = self._in_features(solution.weights)
        support = np.flatnonzero(weights.any(axis=1))
        mean = None if solution.mean is None else self._in_features(solution.mean)
        restored = replace(solution, support=support, coefficients=weights[support], mean=mean)
        return replace(restored, n_features=len(weights))

    def _in_features(self, weights: Array) -> Array:
        from scipy.linalg import solve_triangular

        shares = np.split(solve_triangular(self.root, weights, lower=True, trans="T"), self.cuts)
        total = np.zeros((self.originals[0].shape[1], *weights.shape[1:]))
        for features, share in zip(self.originals, shares, strict=True):
            total += features.T @ share
        return total


def row_space_fqi(batch: Batch, learner: Learner) -> RowSpaceFQI | None:
    """None where it would not hold, or not pay."""
    if (
        type(learner) is not Linear
        or learner.regression
        or learner.options.keys() - {"shared_mean"}
    ):
        return None
    is_wide = batch.n_features > 2 * sum(map(len, batch.tasks))
    is_dense = not any(is_sparse(t.features) or is_sparse(t.next_features) for t in batch.tasks)
    penalty = as_penalty(learner.penalty)
    # A ridge of each task alone is already solved in its own few rows.
    if not (is_wide and is_dense and penalty.ignores_rotation and penalty.terms()):
        return None
    rows = np.vstack([task.features for task in batch.tasks])
    root = _cholesky(rows @ rows.T)
    return None if root is None else RowSpaceFQI(batch, learner, rows, root)


def _cholesky(kernel: Array) -> Array | None:
    from scipy.linalg.lapack import dpocon, dpotrf

    root, failure = dpotrf(kernel, lower=True)
    if failure or not dpocon(root, np.linalg.norm(kernel, 1), uplo="L")[0] * WORST_CONDITION > 1:
        return None
    return root
