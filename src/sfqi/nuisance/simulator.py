"""Rollouts and synthetic transitions in the learned model."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from sfqi.kernels.config import KernelConfig
from sfqi.kernels.ridge import KernelFit, by_label
from sfqi.nuisance.config import ModelConfig
from sfqi.nuisance.coverage import Coverage
from sfqi.nuisance.transitions import Outcome, TransitionModel
from sfqi.regression.arrays import Array
from sfqi.rl.batch import Batch, Schema
from sfqi.rl.transitions import Transitions

# From n × d states, n tasks and n × actions flags of what is allowed, to n actions.
Actor = Callable[[Array, Array, Array], Array]
# Rollouts stop once their mean probability of still going on is this small.
SPENT = 0.003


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
        self.coverage = Coverage(data, seen, self.model.units, config)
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

    def walk(self, actor: Actor, rows: Array, draws: Array) -> Iterator[Outcome]:
        """Each step's outcome, from the states of some rows.

        `draws` is steps × rows. Actors that get the same ones differ by little but their actions.
        """
        states, tasks = self.data.states[rows], self.data.task_index[rows]
        for draw in draws:
            actions = actor(states, tasks, self._allowed(states, tasks))
            yield (outcome := self._step(states, actions, tasks, draw))
            states = outcome.next_states

    def returns(self, actor: Actor, rows: Array, draws: Array, discounts: ArrayLike) -> Array:
        """Each rollout's expected return: one row for each of the `discounts`, if several."""
        alive, rewards = np.ones(len(rows)), []
        for outcome in self.walk(actor, rows, draws):
            rewards.append(alive * outcome.rewards)
            if (alive := alive * outcome.continuation).mean() < SPENT:
                break
        return np.power.outer(discounts, np.arange(len(rewards))) @ np.array(rewards)

    def synthesise(
        self, states: Array, tasks: Array, columns: Array, n_draws: int, rng: np.random.Generator
    ) -> Batch:
        """For every allowed action in each state, `n_draws` adjacent rows with only some `columns`.

        A state's actions share their draws, which are spread evenly over [0, 1].
        """
        order = np.argsort(tasks, kind="stable")
        rows, actions = np.nonzero(self._allowed(states[order], tasks[order]))
        states, tasks, offsets = states[order][rows], tasks[order][rows], rng.random(len(order))
        steps = []
        for draws in (offsets[rows] + np.arange(n_draws)[:, None]) / n_draws:
            rewards, continuation, following = self._step(states, actions, tasks, draws)
            ahead = following[:, columns], self._allowed(following, tasks)
            steps.append((tasks, continuation, states[:, columns], actions, rewards, *ahead))
        joined = (np.concatenate(np.stack(each, axis=1)) for each in zip(*steps, strict=True))
        tasks, continuation, states, actions, rewards, following, allowed = joined
        every = Transitions(states, actions, rewards, following, next_allowed=allowed)
        synthetic = self.data.with_tasks(
            [every.take(tasks == t) for t in range(len(self.data.tasks))]
        )
        synthetic.continuation, (variables, amounts) = continuation, self.data.schema
        synthetic.schema = Schema(None if variables is None else variables[columns], amounts)
        return synthetic

    def _step(self, states: Array, actions: Array, tasks: Array, draws: Array) -> Outcome:
        outcome = self.model.step(states, actions, tasks, draws)
        if not self.pessimism:
            return outcome
        excess = np.maximum(outcome.rewards - self.floors[tasks], 0)
        penalties = self.coverage.unknown(states, actions) * excess
        return outcome._replace(rewards=outcome.rewards - penalties)

    def _allowed(self, states: Array, tasks: Array) -> Array:
        known = self.data.known.T[tasks]
        allowed = self.coverage.allowed(states) & known
        return np.where(allowed.any(axis=1, keepdims=True), allowed, known)
