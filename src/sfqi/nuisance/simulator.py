"""Rollouts and synthetic transitions in the learned model."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sfqi.kernels.config import KernelConfig
from sfqi.kernels.ridge import KernelFit, by_label
from sfqi.nuisance.config import ModelConfig
from sfqi.nuisance.coverage import Coverage
from sfqi.nuisance.transitions import Outcome, TransitionModel
from sfqi.regression.arrays import Array
from sfqi.rl.batch import Batch
from sfqi.rl.transitions import Transitions

# From n × d states, n tasks and n × actions flags of what is allowed, to n actions.
Actor = Callable[[Array, Array, Array], Array]
# Rollouts stop once their mean probability of still going on is this small.
SPENT = 0.003


class Rollouts(NamedTuple):
    """Steps × rollouts: the expected `rewards`, and how `unknown` each step was.

    Both are multiplied by the probability of getting that far.
    """

    rewards: Array
    unknown: Array

    def returns(self, discount: float) -> Array:
        """One for each rollout."""
        return discount ** np.arange(len(self.rewards)) @ self.rewards


class Simulator:
    """A `TransitionModel` and the `Coverage` of its rows, also on the given `columns`.

    With `pessimism`, a step outside the logs pays its task's floor (Kidambi et al. 2020). That is
    one standard deviation below the low rewards, or a whole reward below if they are all the same.
    """

    def __init__(
        self,
        data: Batch,
        kernels: KernelConfig,
        config: ModelConfig,
        rng: np.random.Generator,
        columns: Sequence[int] = (),
        reward: KernelFit | None = None,
    ) -> None:
        self.data, self.model = data, TransitionModel(data, kernels, config, rng, columns, reward)
        seen = sorted({*self.model.columns, *columns})
        self.coverage = Coverage(data, seen, self.model.units, config.neighbours)
        steps = self.model.step(data.states, data.actions, data.task_index, rng.random(len(data)))
        self.floors = np.full(len(data.tasks), data.rewards.min())
        for task, rows in by_label(data.task_index):
            rewards = steps.rewards[rows]
            spread = rewards.std() if np.ptp(data.rewards) else abs(rewards[0])
            self.floors[task] = np.quantile(rewards, 0.05) - spread
        self.pessimism = config.pessimism

    def starts(self, count: int, rng: np.random.Generator) -> Array:
        """About `count` first rows of episodes, as many for each task that has some."""
        firsts = np.unique(self.data.episodes, return_index=True)[1]
        if not self.model.going.any():
            firsts = np.arange(len(self.data))
        groups = np.split(firsts, np.flatnonzero(np.diff(self.data.task_index[firsts])) + 1)
        each = -(-count // len(groups))
        return np.concatenate([np.resize(rng.permutation(rows), each) for rows in groups])

    def walk(
        self, actor: Actor, rows: Array, draws: Array
    ) -> Iterator[tuple[Array, Array, Outcome]]:
        """From the states of some rows: each step's states, how unknown it is, and its outcome.

        `draws` is steps × rows. Actors that get the same ones differ by little but their actions.
        """
        states, tasks = self.data.states[rows], self.data.task_index[rows]
        for draw in draws:
            allowed, unknown = self._locate(states, tasks)
            actions = actor(states, tasks, allowed)
            unknown = unknown[np.arange(len(rows)), actions]
            outcome = self._step(states, actions, tasks, draw, unknown)
            yield states, unknown, outcome
            states = outcome.next_states

    def roll_out(self, actor: Actor, rows: Array, draws: Array) -> Rollouts:
        alive, steps = np.ones(len(rows)), []
        for _, unknown, outcome in self.walk(actor, rows, draws):
            steps.append((alive * outcome.rewards, alive * unknown))
            if (alive := alive * outcome.continuation).mean() < SPENT:
                break
        return Rollouts(*map(np.array, zip(*steps, strict=True)))

    def synthesise(self, states: Array, tasks: Array, rng: np.random.Generator) -> Batch:
        """A step with every allowed action in each state.

        A state's steps share their noise, so that it cancels from the actions' differences.
        """
        order = np.argsort(tasks, kind="stable")
        allowed, unknown = self._locate(states[order], tasks[order])
        rows, actions = np.nonzero(allowed)
        states, tasks, draws = states[order][rows], tasks[order][rows], rng.random(len(order))[rows]
        outcome = self._step(states, actions, tasks, draws, unknown[rows, actions])
        rewards, continuation, following = outcome
        ahead = self._locate(following, tasks)[0]
        every = Transitions(states, actions, rewards, following, next_allowed=ahead)
        synthetic = self.data.with_tasks(
            [every.take(tasks == t) for t in range(len(self.data.tasks))]
        )
        synthetic.continuation = continuation
        return synthetic

    def _step(
        self, states: Array, actions: Array, tasks: Array, draws: Array, unknown: Array
    ) -> Outcome:
        outcome = self.model.step(states, actions, tasks, draws)
        excess = np.maximum(outcome.rewards - self.floors[tasks], 0)
        return outcome._replace(rewards=outcome.rewards - self.pessimism * unknown * excess)

    def _locate(self, states: Array, tasks: Array) -> tuple[Array, Array]:
        allowed, unknown = self.coverage.locate(states)
        known = self.data.known.T[tasks]
        return np.where(
            (allowed & known).any(axis=1, keepdims=True), allowed & known, known
        ), unknown
