"""Group Lasso by exact block descent on the columns, with Anderson acceleration.

See Bertrand and Massias (2021). With T tasks of n rows and s features, a sweep costs O(nsT), where
a step of Newton's method costs O(n²sT) and the Gram matrices O(ns²T).
"""

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.certificate import Certificate, dual_value
from sfqi.regression.design import Design
from sfqi.regression.solvers.anderson import Anderson
from sfqi.regression.solvers.kernels.simd import padded
from sfqi.regression.solvers.kernels.sweep import sweep_columns
from sfqi.regression.solvers.kernels.zero_margin import ZERO_MARGIN

MEMORY = 5
# Only every fourth sweep visits the features at zero that are below this share of the threshold.
NEAR, FULL_SWEEP = 0.9, 4


class ColumnDescent:
    """It holds a copy of the working set's columns, one feature after another."""

    def __init__(self, design: Design) -> None:
        self.design, self.features = design, np.zeros(0, np.int64)
        self.starts = np.cumsum([0, *map(padded, design.lengths)])
        shifts = np.repeat(self.starts[:-1] - design.offsets[:-1], design.lengths)
        self.rows = np.arange(design.n_rows) + shifts
        self.columns, self.diagonal = np.zeros((0, self.starts[-1])), np.zeros((0, design.n_tasks))

    def __reduce__(self) -> tuple[type, tuple[Design]]:
        # The columns change in place, and joblib would hand them to its workers read-only.
        return ColumnDescent, (self.design,)

    def hold(self, features: Array) -> None:
        """Copy the columns of the features that are new in their places."""
        size, held = len(features), len(self.features)
        if size > len(self.columns):
            # Spare rows take no memory until they are written.
            columns, diagonal = (
                np.zeros((min(8 * size, self.design.n_features), part.shape[1]))
                for part in (self.columns, self.diagonal)
            )
            columns[:held], diagonal[:held] = self.columns[:held], self.diagonal[:held]
            self.columns, self.diagonal = columns, diagonal
        places = np.append(np.flatnonzero(features[:held] != self.features), np.arange(held, size))
        for task, block in enumerate(self.design.blocks if len(places) else ()):
            new, first = block.columns(features[places]), self.starts[task]
            self.columns[places, first : first + len(new)] = new.T
            self.diagonal[places, task] = np.einsum("ij,ij->j", new, new)
        self.features = features.copy()

    def descend(
        self, targets: Array, start: Array, lam: float, tol: float, limit: int
    ) -> tuple[Array, Array, float, Certificate, int]:
        """Returns the weights (T × s), their residual, Ω*(Xᵀr), the certificate and the sweeps."""
        size, mu, y = len(self.features), lam / 2, np.zeros(self.starts[-1])
        y[self.rows] = targets
        table = self.columns, self.starts.copy(), self.diagonal
        # One vector holds w and r, so that they are extrapolated together, in the units of r.
        state, scores = np.concatenate([start.T.ravel(), y]), np.zeros(size)
        weights, residual = state[: start.size].reshape(size, -1), state[start.size :]
        units = np.append(np.sqrt(self.diagonal[:size]), np.ones(len(y)))
        units[units == 0] = 1

        def certify(alignment: float | None = None) -> Certificate:
            """Without ⟨r, y⟩ it is an estimate, from the scores that the last sweep met."""
            loss, sizes = residual @ residual, np.sqrt(np.vecdot(weights, weights))
            alignment = loss + sizes @ scores if alignment is None else alignment
            dual = dual_value(loss, alignment, max(scores.max(), mu), lam)
            return Certificate(float(loss + lam * sizes.sum()), dual)

        def prove() -> Certificate:
            """From a fresh residual, since the extrapolation rounds the running one."""
            for task, rows in enumerate(map(slice, self.starts, self.starts[1:])):
                residual[rows] = y[rows] - weights[:, task].copy() @ self.columns[:size, rows]
            sweep_columns(table, 0.0, 0.0, (weights, residual, scores))
            return certify(residual @ y)

        # At and above λ_max the answer must be exactly zero.
        sweep_columns(table, 0.0, 0.0, (weights, residual, scores))
        if is_zero := scores.max() <= mu * ZERO_MARGIN:
            weights[:] = 0
        certificate, sweeps = prove() if weights.any() else certify(residual @ y), 0
        anderson, point = Anderson(len(state), MEMORY), state * units
        while certificate.gap > tol and sweeps < limit and not is_zero:
            np.divide(point, units, out=state)
            least = NEAR * mu if sweeps % FULL_SWEEP else 0.0
            sweep_columns(table, mu, least, (weights, residual, scores))
            sweeps += 1
            if certify().gap <= tol / 2 or sweeps == limit:
                certificate = prove()
                anderson.restart()
            point = anderson.advance(point, state * units - point)
        return weights.T.copy(), residual[self.rows], float(scores.max()), certificate, sweeps
