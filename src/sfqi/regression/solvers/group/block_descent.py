"""Group Lasso by exact block descent on Gram matrices, with Anderson acceleration."""

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.certificate import Certificate, dual_value
from sfqi.regression.design import Design
from sfqi.regression.solvers.group.newton_steps import polish
from sfqi.regression.solvers.kernels.compiling import kernel
from sfqi.regression.solvers.kernels.simd import padded
from sfqi.regression.solvers.kernels.sweep import pack, sweep
from sfqi.regression.solvers.kernels.zero_margin import ZERO_MARGIN

SWEEPS_PER_EXTRAPOLATION = 5
# A problem that needs more sweeps is ill-conditioned, and goes to Newton's method.
PATIENCE = 60


@kernel
def _measure(
    diagonal: Array, aligned: Array, state: Array
) -> tuple[Array, float, float, float, float]:
    """Xᵀr, ⟨w, Xᵀy⟩, ⟨w, Xᵀr⟩, ‖W‖₂,₁ and the largest score."""
    n_tasks, count = aligned.shape
    correlations, sizes, scores = np.empty((n_tasks, count)), np.zeros(count), np.zeros(count)
    explained, left, penalty, largest = 0.0, 0.0, 0.0, 0.0
    for t in range(n_tasks):
        for j in range(count):
            weight = state[0, t, j]
            value = aligned[t, j] - state[1, t, j] - state[2, t, j] - diagonal[t, j] * weight
            correlations[t, j] = value
            explained += weight * aligned[t, j]
            left += weight * value
            sizes[j] += weight**2
            scores[j] += value**2
    for j in range(count):
        penalty, largest = penalty + np.sqrt(sizes[j]), max(largest, scores[j])
    return correlations, explained, left, penalty, np.sqrt(largest)


class BlockDescent:
    """`state` stacks w, Lw and Lᵀw, so one extrapolation serves all."""

    def __init__(self, design: Design) -> None:
        self.design, grams = design, (block.gram() for block in design.blocks)
        self.packed, self.diagonal = pack(grams, design.n_tasks, design.n_features)

    @property
    def weights(self) -> Array:
        return self.state[0, :, : self.diagonal.shape[1]].copy()

    def move_to(self, weights: Array) -> None:
        count = self.diagonal.shape[1]
        self.state = np.zeros((3, len(weights), padded(count)))
        # The last two solves' Xᵀy and states.
        self.solved: list[tuple[Array, Array]] = []
        if weights.any():
            self.state[0, :, :count] = weights
            sweep(self.packed, self.diagonal, np.zeros(weights.shape), 1.0, self.state, False)

    def correlations(self, aligned: Array) -> Array:
        """Xᵀr."""
        return _measure(self.diagonal, aligned, self.state)[0]

    def descend(self, aligned: Array, at_zero: float, lam: float, tol: float, limit: int) -> int:
        """Minimise, given Xᵀy (`aligned`) and ‖y‖² (`at_zero`). Returns the number of steps."""

        def measure(state: Array) -> Certificate:
            _, explained, left, penalty, largest = _measure(self.diagonal, aligned, state)
            loss = at_zero - explained - left
            dual = dual_value(loss, at_zero - explained, max(largest, lam / 2), lam)
            return Certificate(loss + lam * penalty, dual)

        if 2 * np.sqrt(np.einsum("tj,tj->j", aligned, aligned).max()) <= lam * ZERO_MARGIN:
            self.move_to(np.zeros(aligned.shape))
            return 0
        certificate, sweeps = measure(self.state), 0
        if certificate.gap > tol and len(self.solved) == 2:
            guess = self._follow_trend(aligned)
            if (guessed := measure(guess)).primal < certificate.primal:
                self.state, certificate = guess, guessed
        history = [self.state]
        while certificate.gap > tol and sweeps < min(limit, PATIENCE):
            if len(history) > SWEEPS_PER_EXTRAPOLATION:
                guess = _extrapolate(history)
                history = [guess if measure(guess).primal < certificate.primal else self.state]
            self.state = history[-1].copy()
            sweep(self.packed, self.diagonal, aligned, lam / 2, self.state, True)
            certificate, sweeps = measure(self.state), sweeps + 1
            history.append(self.state)
        self.solved = [*self.solved[-1:], (aligned, self.state)]
        if certificate.gap <= tol or sweeps == limit:
            return sweeps
        weights, steps = polish(
            self.design.all_grams, aligned, self.weights, lam, tol, limit - sweeps
        )
        self.move_to(weights)
        return sweeps + steps

    def _follow_trend(self, aligned: Array) -> Array:
        """FQI's targets drift in a steady direction. Move the solution as far as they moved."""
        (older, older_state), (last, last_state) = self.solved
        trend = last - older
        share = np.vdot(aligned - last, trend) / (np.vdot(trend, trend) or 1)
        return last_state + share * (last_state - older_state)


def _extrapolate(history: list[Array]) -> Array:
    moves = np.diff([state[0].ravel() for state in history], axis=0)
    products = moves @ moves.T
    products /= np.trace(products) or 1
    mixture = np.linalg.solve(products + 1e-12 * np.eye(len(moves)), np.ones(len(moves)))
    return np.tensordot(mixture / mixture.sum(), np.array(history[1:]), axes=1)
