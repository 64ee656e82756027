"""A model of one step, learned from the logs: its reward, whether it ends, and the next state."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sfqi.nonlinear.choice import best_ridge
from sfqi.nonlinear.neighbours import Neighbours, held_out_squares
from sfqi.nonlinear.points import Surface
from sfqi.regression.arrays import Array
from sfqi.rl.value.motion import SWEEPS, Motion
from sfqi.rl.value.relevance import Relevance


class Outcome(NamedTuple):
    """The expected reward, the chance that the episode goes on, and a next state if it does."""

    rewards: Array
    survival: Array
    next_states: Array


class Simulator:
    def __init__(self, relevance: Relevance) -> None:
        experience = relevance.experience
        points, rewards = experience.points, experience.rewards
        self.motion = Motion(relevance) if experience.is_sequential else None
        self.reward = _smooth_reward(relevance)
        self.reward_range = rewards.min(), rewards.max()
        # An ending is often a plain rule about the next state, so the trees see the expected one.
        seen, _ = self._with_expected(points.states, points.actions, points.tasks)
        variables = [*relevance.for_judging, *range(points.states.shape[1], seen.shape[1])]
        left = rewards - self._smooth_rewards(points.states, points.actions, points.tasks)
        self.units = np.array([rewards.std() or 1, experience.survival.std() or 1])
        outcomes = np.column_stack([left, experience.survival]) / self.units
        self.neighbours = Neighbours.tuned(replace(points, states=seen), variables, outcomes)

    def step(self, states: Array, actions: Array, tasks: Array, luck: Array) -> Outcome:
        seen, drift = self._with_expected(states, actions, tasks)
        left, survival = (self.neighbours.mean(seen, actions, tasks) * self.units).T
        rewards = (left + self._smooth_rewards(states, actions, tasks)).clip(*self.reward_range)
        if not self.motion:
            return Outcome(rewards, np.zeros(len(states)), states)
        return Outcome(rewards, survival, self.motion.draw(states, actions, tasks, drift, luck))

    def _with_expected(self, states: Array, actions: Array, tasks: Array) -> tuple[Array, Array]:
        if not self.motion:
            return states, states[:, :0]
        drift = self.motion.drift(states, actions, tasks)
        return np.hstack([states, self.motion.expected(states, drift)]), drift

    def _smooth_rewards(self, states: Array, actions: Array, tasks: Array) -> Array | float:
        return self.reward.predict(states, actions, tasks)[:, 0] if self.reward else 0.0


def _smooth_reward(relevance: Relevance) -> Surface | None:
    """None where trees predict the rewards better, as they do with a few sharp ones."""
    points, variables = relevance.experience.points, relevance.for_judging
    rewards = relevance.experience.rewards[:, None]
    if not np.ptp(rewards):
        return None
    choices = [variables] + [relevance.of_rewards] * (len(relevance.of_rewards) < len(variables))
    fits = [best_ridge(points, each, rewards, sweeps=SWEEPS) for each in choices]
    ridge, residuals = min(fits, key=lambda fit: np.mean(fit[1] ** 2))
    rough = held_out_squares(points, variables, rewards / rewards.std()).mean() * rewards.var()
    return ridge.fit(rewards) if np.mean(residuals**2) < rough else None
