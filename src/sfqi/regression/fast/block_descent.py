"""Group Lasso by exact block descent on Gram matrices, with Anderson acceleration.

The tasks have disjoint rows, so a feature's block has a diagonal Hessian, and its minimiser takes
one scalar root, as in Algorithm 5.3.
"""

import numpy as np
from numba import njit

from sfqi.regression.arrays import Array
from sfqi.regression.certificate import Certificate, dual_value
from sfqi.regression.penalties import Group

SWEEPS_PER_EXTRAPOLATION = 5


@njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _sweep(grams: Array, diagonal: Array, mu: float, weights: Array, correlations: Array) -> None:
    """Minimise over each feature in turn, keeping `correlations` equal to Xᵀr."""
    n_tasks, n_features = weights.shape
    pull = np.empty(n_tasks)
    for j in range(n_features):
        squares = 0.0
        for t in range(n_tasks):
            pull[t] = correlations[t, j] + diagonal[j, t] * weights[t, j]
            pull[t] *= diagonal[j, t] > 0
            squares += pull[t] ** 2
        # The block's norm ν solves ‖pull / (diagonal ν + μ)‖ = 1. The reciprocal of the left
        # side is concave, so Newton's method climbs to the root from zero.
        norm = 0.0
        for _ in range(50 if squares > mu**2 * (1 + 1e-12) else 0):
            value, slope = 0.0, 0.0
            for t in range(n_tasks):
                inverse = 1 / (diagonal[j, t] * norm + mu)
                value += (pull[t] * inverse) ** 2
                slope += (pull[t] * inverse) ** 2 * diagonal[j, t] * inverse
            step = (np.sqrt(value) - 1) * value / slope
            norm += step
            if step <= 1e-9 * norm:
                break
        for t in range(n_tasks):
            change = pull[t] * norm / (diagonal[j, t] * norm + mu) - weights[t, j]
            if change != 0:
                weights[t, j] += change
                for k in range(n_features):
                    correlations[t, k] -= change * grams[t, j, k]


def descend(
    grams: Array, aligned: Array, at_zero: float, lam: float, start: Array, tol: float, sweeps: int
) -> tuple[Array, int, bool]:
    """Minimise from `start`, given XᵀX, Xᵀy (`aligned`) and ‖y‖² (`at_zero`).

    Returns the weights, the number of sweeps, and whether the gap reached `tol`.
    """

    def measure(state: Array) -> Certificate:
        weights, correlations = state
        alignment = at_zero - float(np.vdot(weights, aligned))
        loss = alignment - float(np.vdot(weights, correlations))
        dual = dual_value(loss, alignment, Group().dual_norm(correlations), lam)
        return Certificate(loss + lam * Group().value(weights), dual)

    if 2 * Group().dual_norm(aligned) <= lam * (1 + 1e-12):
        return np.zeros_like(start), 0, True
    diagonal = np.ascontiguousarray(np.einsum("tjj->jt", grams)).copy()
    # Xᵀr is affine in the weights, so one extrapolation serves both.
    state = np.stack([start, aligned - (grams @ start[:, :, None])[:, :, 0]])
    history = [state.copy()]
    if measure(state).gap <= tol:
        return start, 0, True
    for sweep in range(1, sweeps + 1):
        _sweep(grams, diagonal, lam / 2, state[0], state[1])
        certificate = measure(state)
        if certificate.gap <= tol:
            return state[0], sweep, True
        history.append(state.copy())
        if len(history) > SWEEPS_PER_EXTRAPOLATION:
            guess = _extrapolate(np.array(history))
            if measure(guess).primal < certificate.primal:
                state = guess
            history = [state.copy()]
    return state[0], sweeps, False


def _extrapolate(history: Array) -> Array:
    moves = np.diff(history[:, 0], axis=0).reshape(len(history) - 1, -1)
    products = moves @ moves.T
    products /= np.trace(products) or 1
    mixture = np.linalg.solve(products + 1e-12 * np.eye(len(moves)), np.ones(len(moves)))
    return np.tensordot(mixture / mixture.sum(), history[1:], axes=1)
