"""Rough iterations of the splitting: cheap, and never certified themselves."""

from dataclasses import dataclass

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.penalties import Trace
from sfqi.regression.penalties.base import Terms
from sfqi.regression.solvers.loss_prox import LARGEST_COPY, LossProx
from sfqi.regression.solvers.splitting_step import splitting_step

# The multiple of u − x that an iteration adds. It speeds up the slow modes and sets the fast ones
# swinging, so a burst starts with a multiple of 1, which stills those.
RELAXATION = 1.9
# The least ‖u − x‖ / ‖x‖ that single precision resolves.
SINGLE_ROUNDING = 2e-6
# The compiled iterations pay up to this many tasks or features, whichever are fewer.
SHORT_SIDE = 32


@dataclass(frozen=True)
class Burst:
    """Where some iterations ended: the next z, then the last x, x − z and ‖u − x‖ / ‖x‖."""

    copies: Array
    smooth: Array
    pulls: Array
    unrest: float
    iterations: int


class RoughIterations:
    """With each norm's `rough_prox`, and in single precision while that resolves the moves."""

    def __init__(self, loss_prox: LossProx, terms: Terms) -> None:
        self.loss_prox = loss_prox
        self.proxes = [(share, norm.rough_prox()) for share, norm in terms]
        self.are_far_cheaper = loss_prox.suits_singles()
        # They have stalled if a burst leaves more than this share of u − x.
        self.stalling = 0.9 if self.are_far_cheaper else 0.5

    def run(
        self, targets: Array, mu: float, size: float, last: Burst, goal: float, count: int
    ) -> Burst:
        is_coarse = last.unrest > SINGLE_ROUNDING and self.loss_prox.suits_singles(size, mu)
        copies, iterations = last.copies.astype(np.float32 if is_coarse else float), 0
        while True:
            iterate = splitting_step(self.loss_prox, self.proxes, targets, mu, size, copies)
            copies += RELAXATION * iterate.moves if iterations else iterate.moves
            iterations += 1
            if iterations == count or iterate.unrest <= max(goal, is_coarse * SINGLE_ROUNDING):
                return Burst(copies, iterate.smooth, iterate.pulls, iterate.unrest, iterations)


class CompiledTraceIterations:
    stalling, are_far_cheaper = 0.97, True

    def __init__(self, loss_prox: LossProx) -> None:
        design, self.squares = loss_prox.rotated, loss_prox.squares
        self.offsets, self.shape = design.offsets, (design.n_tasks, design.n_features)
        self.rows = np.zeros((design.n_rows, _padded(design.n_features)))
        self.rows[:, : design.n_features] = design.columns(slice(None))
        self.basis = np.eye(min(self.shape), _padded(min(self.shape)))

    def run(
        self, targets: Array, mu: float, size: float, last: Burst, goal: float, count: int
    ) -> Burst:
        from sfqi.regression.solvers.kernels.trace_splitting import relax_trace

        n_tasks, n_features = self.shape
        state, self.basis = np.zeros((3, n_tasks, self.rows.shape[1])), self.basis.copy()
        state[0, :, :n_features] = last.copies
        work = np.zeros((2, len(self.basis), _padded(max(self.shape))))
        spaces = state, self.basis, work, np.zeros((3, *self.basis.shape))
        problem = np.asarray(self.rows), self.offsets, targets, self.squares + mu / size
        steps, unrest = relax_trace(*problem, *spaces, size, RELAXATION, goal, count)
        state = state[:, :, :n_features]
        return Burst(state[:1], state[1], state[2:], unrest, steps)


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
        return CompiledTraceIterations(loss_prox)
    return RoughIterations(loss_prox, terms)
