"""Families with few states, in which the best policy and any policy's worth are exact."""

from abc import abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sfqi.domains.families.family import Family, Outcome, Policy, Situation, draw, levels
from sfqi.regression.arrays import Array
from sfqi.rl.tabular import FiniteMDP, policy_iteration

FORBIDDEN = -1e6


class Tables(NamedTuple):
    """P[s, a, s′] and R[s, a, s′]."""

    transitions: Array
    rewards: Array


class FiniteFamily(Family):
    """States are indices. `starts` holds their chances of coming first; `ends` flags the last."""

    starts: Array
    ends: Array

    @abstractmethod
    def tables(self, level: float) -> Tables: ...

    def start(self, count: int, rng: Generator) -> Array:
        return rng.choice(len(self.starts), count, p=self.starts)

    def move(self, now: Situation, actions: Array, rng: Generator) -> Outcome:
        after, rewards = np.zeros_like(now.states), np.zeros(len(actions))
        for level in np.unique(now.levels):
            rows, tables = now.levels == level, self.solved(level)[0]
            after[rows] = draw(tables.transitions[now.states[rows], actions[rows]], rng)
            rewards[rows] = tables.rewards[now.states[rows], actions[rows], after[rows]]
        return Outcome(after, rewards, self.ends[after])

    def controller(self, now: Situation) -> Array:
        """The optimal policy at the family's discount."""
        distinct, index = np.unique(now.levels, return_inverse=True)
        return self.surely(np.array([self.solved(at)[2] for at in distinct])[index, now.states])

    @cached_property
    def _solved(self) -> dict[float, tuple[Tables, FiniteMDP, Array]]:
        return {}

    def solved(self, level: float) -> tuple[Tables, FiniteMDP, Array]:
        """A task's tables, its MDP, and its optimal actions."""
        if level not in self._solved:
            tables, allowed = self.tables(level), self.allowed(np.arange(len(self.ends)))
            rewards = np.einsum("sat,sat->sa", *tables)
            if allowed is not None:
                rewards = np.where(allowed, rewards, FORBIDDEN)
            mdp = FiniteMDP(tables.transitions * ~self.ends, rewards, self.discount)
            self._solved[level] = tables, mdp, policy_iteration(mdp, tol=1e-9).argmax(axis=1)
        return self._solved[level]

    def mean_totals(self, policy: Policy, n_tasks: int, weights: Array, effort: int = 1) -> Array:
        """Exact: the distribution of the state is carried forward.

        A policy that acts alike at the first three steps and the last is taken to ignore the step.
        """
        tasks, states = np.divmod(np.arange(n_tasks * len(self.ends)), len(self.ends))
        mdps = [self.solved(level)[1] for level in levels(n_tasks)]
        presence, totals = np.tile(self.starts, (n_tasks, 1)), np.zeros(n_tasks)

        def chances(step: int) -> Array:
            last = self.time_limit - 1
            return policy(Situation(tasks, levels(n_tasks)[tasks], min(step, last), states))

        first = chances(0)
        heeds_step = any((chances(step) != first).any() for step in (1, 2, self.time_limit))
        for step, weight in enumerate(weights):
            if step == 0 or heeds_step:
                parts = list(zip(np.split(chances(step), n_tasks), mdps, strict=True))
                rewards = np.array([(p * mdp.rewards).sum(axis=1) for p, mdp in parts])
                flows = np.array([np.einsum("sa,sat->st", p, mdp.transitions) for p, mdp in parts])
            totals += weight * (presence * rewards).sum(axis=1)
            presence = (presence[:, None] @ flows)[:, 0]
            if presence.sum() < 1e-6:
                break
        return totals


def grid_moves(shape: tuple[int, int], moves: list[tuple[int, int]], success: float) -> Array:
    """P[s, a, s′] on a walled grid. A move that fails goes to either side; `moves` go round."""
    states = np.arange(shape[0] * shape[1])
    transitions = np.zeros((len(states), len(moves), len(states)))
    places = np.array(np.unravel_index(states, shape))
    for action in range(len(moves)):
        for turn, chance in ((0, success), (-1, (1 - success) / 2), (1, (1 - success) / 2)):
            rows, columns = places + np.array(moves[(action + turn) % len(moves)])[:, None]
            after = np.ravel_multi_index((rows, columns), shape, mode="clip")
            transitions[states, action, after] += chance
    return transitions
