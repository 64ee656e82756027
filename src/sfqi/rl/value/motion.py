"""A learned model of the next state.

Each variable's next value is a smooth function where one fits, plus what that function left
unexplained in a similar logged row. So smooth physics is followed closely, and among codes the
model is the table of logged moves.
"""

from dataclasses import replace

import numpy as np

from sfqi.nonlinear.choice import best_ridge
from sfqi.nonlinear.neighbours import Neighbours, held_out_squares
from sfqi.nonlinear.points import Points, Surface
from sfqi.regression.arrays import Array
from sfqi.rl.value.relevance import Relevance

# A variable may pass its logged range by this share of it, unless the logs show a wall there.
OVERSHOOT = 1.0
SWEEPS = 2
# A change is a jump if it is this many times as unusual as all but a tenth of them.
JUMP = 5


class Motion:
    """Learned from the rows that do not end their episodes. `smooth` lists the smooth variables."""

    def __init__(self, relevance: Relevance) -> None:
        experience, variables = relevance.experience, relevance.for_judging
        going_on = experience.survival > 0
        points, following = experience.points.take(going_on), experience.next_states[going_on]
        self._learn_ranges(experience.points.states, experience.next_states)
        self.persistence = relevance.persistence.copy()
        # A whole number moves by a few usual steps, or else jumps to usual values.
        for j in np.flatnonzero(self.is_whole):
            values = np.unique(following[:, j])
            steps = np.unique(following[:, j] - points.states[:, j])
            self.persistence[j] = len(steps) <= len(values)
        self.changes = following - self.persistence * points.states
        spreads = self.changes.std(axis=0)
        moving = [j for j in variables if spreads[j] > 1e-9 * following[:, j].std()]
        jumps = _jumps(self.changes[:, [j for j in moving if not self.is_whole[j]]])
        self.has_jumps = bool(jumps.any())
        self.surface, self.smooth = self._fit_smooth(
            points.take(~jumps), variables, moving, self.changes[~jumps][:, moving]
        )
        drift = self.drift(points.states, points.actions, points.tasks)
        self.changes[:, self.smooth] -= drift
        outcomes = (
            self.changes[:, moving] / spreads[moving] if moving else np.zeros((len(points), 1))
        )
        seen = self._seen(points.states, drift)
        inputs = [*variables, *range(points.states.shape[1], seen.shape[1])]
        self.neighbours = Neighbours.tuned(replace(points, states=seen), inputs, outcomes)

    def drift(self, states: Array, actions: Array, tasks: Array) -> Array:
        """The expected change of the smooth variables."""
        return self.surface.predict(states, actions, tasks) if self.surface else states[:, :0]

    def expected(self, states: Array, drift: Array) -> Array:
        """The expected next values of the smooth variables."""
        return (self.persistence * states)[:, self.smooth] + drift

    def draw(self, states: Array, actions: Array, tasks: Array, drift: Array, luck: Array) -> Array:
        following = self.persistence * states
        similar = self.neighbours.draw(self._seen(states, drift), actions, tasks, luck)
        following += self.changes[similar]
        following[:, self.smooth] += drift
        following = following.clip(self.lowest, self.highest)
        following[:, self.is_whole] = following[:, self.is_whole].round()
        following[:, -1] = states[:, -1] + 1
        return following

    def _seen(self, states: Array, drift: Array) -> Array:
        """Whether a step meets a wall or wraps around depends on where it would have led."""
        return np.hstack([states, self.expected(states, drift)]) if self.has_jumps else states

    def _learn_ranges(self, states: Array, following: Array) -> None:
        every = np.vstack([states, following])
        low, high = every.min(axis=0), every.max(axis=0)
        self.is_whole = ~(every % 1).any(axis=0)
        margin = OVERSHOOT * (high - low) * ~self.is_whole
        self.lowest = low - margin * ((every == low).sum(axis=0) <= 3)
        self.highest = high + margin * ((every == high).sum(axis=0) <= 3)

    def _fit_smooth(
        self, points: Points, variables: list[int], moving: list[int], targets: Array
    ) -> tuple[Surface | None, list[int]]:
        if not moving:
            return None, []
        ridge, residuals = best_ridge(points, variables, targets, 0, SWEEPS)
        helps, whole = ~self.is_whole[moving], self.is_whole[moving]
        if whole.any():
            spreads = self.changes[:, moving][:, whole].std(axis=0)
            rough = held_out_squares(points, variables, targets[:, whole] / spreads).mean(axis=0)
            helps[whole] = np.mean((residuals[:, whole] / spreads) ** 2, axis=0) < 0.8 * rough
        if not helps.any():
            return None, []
        every = ridge.fit(targets)
        surface = Surface(every.feature_map, every.weights[..., helps].copy(), every.offset[helps])
        return surface, np.array(moving)[helps].tolist()


def _jumps(changes: Array) -> Array:
    """The rows with a bounce, a reset or an angle that wraps, which would bend a smooth fit."""
    sizes = np.abs(changes - np.median(changes, axis=0))
    usual = np.quantile(sizes, 0.9, axis=0)
    jumps = ((sizes > JUMP * usual) & (usual > 0)).any(axis=1)
    return jumps & (jumps.mean() < 0.2)
