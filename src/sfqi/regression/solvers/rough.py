"""Rough iterations of the splitting: cheaper than exact ones, and with no promise to converge."""

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.penalties import Penalty, Trace
from sfqi.regression.penalties.base import Terms
from sfqi.regression.penalties.trace import short_side_first, shrunk
from sfqi.regression.solvers.loss_prox import LARGEST_COPY, LossProx, padded_rows
from sfqi.regression.solvers.splitting_step import Iterate, splitting_step

# The multiple of u − x that an iteration adds. It speeds up the slow modes and sets the fast ones
# swinging, so a burst starts with a multiple of 1, which stills those.
RELAXATION = 1.9
# The least ‖u − x‖ / ‖x‖ that single precision resolves.
SINGLE_ROUNDING = 2e-6
# The compiled iterations pay up to this many tasks or features, whichever are fewer.
SHORT_SIDE = 32
# Eigenvectors that are followed beyond those above the threshold.
SPARE_VECTORS = 8
# The rotated targets, μ and τμ.
Problem = tuple[Array, float, float]
# Where some iterations ended: the next z, the last iterate, and how many they were.
Burst = tuple[Array, Iterate, int]


class TrackingTrace(Penalty):
    """The trace norm, with a prox from the leading eigenvectors, which it follows between calls."""

    def __init__(self) -> None:
        self.basis, self.squares = np.zeros((0, 0)), np.zeros(0)
        self.last: tuple[Array, Array] | None = None

    def value(self, weights: Array) -> float:
        if self.last and weights is self.last[0]:
            weights = self.last[1]  # fewer rows, with the same singular values
        return Trace().value(weights) if weights.size else 0.0

    def prox(self, weights: Array, step: float) -> Array:
        from sfqi.regression.solvers.kernels.trace_splitting import follow_eigenvectors

        short = short_side_first(weights)
        side, basis, squares = len(short), self.basis.copy(), self.squares
        gram = np.zeros((side, _padded(side)))
        np.multiply(short @ short.T, step**-2, out=gram[:, :side], dtype=float)
        if len(basis):
            squares = follow_eigenvectors(gram, basis, squares[-1] / 2)
        has_spares = len(basis) == side or np.count_nonzero(squares < 1) > SPARE_VECTORS // 4
        if not (has_spares and squares.min() > 1e-4 * (len(basis) < side)):
            squares, basis = np.empty(side), np.zeros(gram.shape)
            squares[:], basis[:, :side].T[:] = np.linalg.eigh(gram[:, :side])
        order, rank = (-squares).argsort(), np.count_nonzero(squares > 1)
        if 1.5 * (rank + SPARE_VECTORS) < side or len(basis) < side:
            order = order[: rank + SPARE_VECTORS]
        self.basis, self.squares = basis[order], squares[order]
        self.last = shrunk(weights, self.basis[:rank, :side], np.sqrt(self.squares[:rank]), 1.0)
        return self.last[0]


class RoughIterations:
    """In single precision while that resolves the moves. `terms` follow the trace norm's prox."""

    def __init__(self, loss_prox: LossProx, terms: Terms) -> None:
        self.loss_prox = loss_prox
        self.terms = [(s, TrackingTrace() if type(norm) is Trace else norm) for s, norm in terms]
        self.are_far_cheaper = loss_prox.suits_singles()
        # They have stalled if a burst leaves more than this share of u − x.
        self.stalling = 0.9 if self.are_far_cheaper else 0.5

    def run(self, problem: Problem, copies: Array, goal: float, count: int, unrest: float) -> Burst:
        targets, mu, size = problem
        is_coarse = unrest > SINGLE_ROUNDING and self.loss_prox.suits_singles(size, mu)
        copies, iterations = copies.astype(np.float32 if is_coarse else float), 0
        while True:
            iterate = splitting_step(self.loss_prox, self.terms, targets, mu, size, copies)
            copies += RELAXATION * iterate.moves if iterations else iterate.moves
            iterations += 1
            if iterations == count or iterate.unrest <= max(goal, is_coarse * SINGLE_ROUNDING):
                return copies, iterate, iterations


class CompiledTraceIterations:
    stalling, are_far_cheaper = 0.97, True

    def __init__(self, loss_prox: LossProx, terms: Terms) -> None:
        design, self.squares, self.terms = loss_prox.rotated, loss_prox.squares, terms
        self.offsets, self.shape = design.offsets, (design.n_tasks, design.n_features)
        self.rows = padded_rows(design, float)
        self.basis = np.eye(min(self.shape), _padded(min(self.shape)))

    def run(self, problem: Problem, copies: Array, goal: float, count: int, _: float) -> Burst:
        from sfqi.regression.solvers.kernels.trace_splitting import relax_trace

        (targets, mu, size), (n_tasks, n_features) = problem, self.shape
        state, self.basis = np.zeros((4, n_tasks, self.rows.shape[1])), self.basis.copy()
        state[0, :, :n_features] = copies
        work = np.zeros((2, len(self.basis), _padded(max(self.shape))))
        spaces = state, self.basis, work, np.zeros((3, *self.basis.shape))
        loss = np.asarray(self.rows), self.offsets, targets, self.squares + mu / size
        steps, unrest = relax_trace(loss, spaces, size, RELAXATION, goal, count)
        state = state[:, :, :n_features]
        return state[:1], Iterate(state[1], state[3], state[2:3], unrest=unrest), steps


def _padded(count: int) -> int:
    """As `simd.padded`, which would import Numba."""
    return (count + 7) & -8


def rough_iterations(
    loss_prox: LossProx, terms: Terms
) -> RoughIterations | CompiledTraceIterations:
    design = loss_prox.rotated
    is_small = design.n_rows * design.n_features <= LARGEST_COPY
    is_small &= min(design.n_tasks, design.n_features) <= SHORT_SIDE
    if terms == [(1.0, Trace())] and is_small:
        return CompiledTraceIterations(loss_prox, terms)
    return RoughIterations(loss_prox, terms)
