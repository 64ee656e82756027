"""A family of tasks, simulated for many episodes at once, and the true worth of a policy."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from sfqi.regression.arrays import Array

# Rollouts for a discounted value go on until what is left weighs this little.
NEGLIGIBLE = 1e-4


@dataclass(frozen=True)
class Situation:
    """Many decisions at one step. A task's `level`, from 0 to 4, sets its dynamics."""

    tasks: Array
    levels: Array
    step: int
    states: Array


# The chance of each action: decisions × actions.
Policy = Callable[[Situation], Array]


class Outcome(NamedTuple):
    next_states: Array
    rewards: Array
    terminal: Array


class Family(ABC):
    """Tasks that differ in one way. `staged` says that the best action depends on the step.

    A variable in `categories` holds an index into its labels.
    """

    variables: Sequence[str]
    actions: Sequence[Any]
    discount: float
    time_limit: int
    staged = False
    categories: ClassVar[Mapping[str, Sequence[Any]]] = {}

    @abstractmethod
    def start(self, count: int, rng: Generator) -> Array:
        """The first states of that many episodes."""

    @abstractmethod
    def move(self, now: Situation, actions: Array, rng: Generator) -> Outcome: ...

    @abstractmethod
    def controller(self, now: Situation) -> Array:
        """A good policy, which knows the dynamics."""

    def observe(self, states: Array) -> Array:
        """The variables, as numbers."""
        return states

    def allowed(self, states: Array) -> Array | None:
        return None

    def surely(self, actions: Array) -> Array:
        """The chances of a policy that takes these actions."""
        return np.eye(len(self.actions))[actions.astype(int)]

    def random(self, now: Situation) -> Array:
        allowed = self.allowed(now.states)
        weights = np.ones((len(now.tasks), len(self.actions))) if allowed is None else allowed
        return weights / weights.sum(axis=1, keepdims=True)

    def columns(self, states: Array, prefix: str = "") -> dict[str, Array]:
        """The variables and the masks, as a log holds them."""
        columns = dict(zip(self.variables, self.observe(states).T, strict=True))
        for name, labels in self.categories.items():
            columns[name] = np.asarray(labels)[columns[name].astype(int)]
        if (allowed := self.allowed(states)) is not None:
            columns |= {f"allowed_{name}": allowed[:, a] for a, name in enumerate(self.actions)}
        return {prefix + name: column for name, column in columns.items()}

    def policy_of(self, model: Any) -> Policy:
        """What a `Model`, or anything else with its `predict`, does."""
        labels = pd.Index(self.actions)

        def policy(now: Situation) -> Array:
            frame = pd.DataFrame({"task": now.tasks, "step": now.step, **self.columns(now.states)})
            actions = labels.get_indexer(model.predict(frame)["action"])
            if (actions < 0).any():
                raise ValueError("the model chose an action that this family does not have")
            return self.surely(actions)

        return policy

    def play(
        self, policy: Policy, n_tasks: int, n_episodes: int, n_steps: int, rng: Generator
    ) -> Iterator[tuple[Array, Situation, Array, Outcome]]:
        """Step by step: which episodes still run, where they are, what they do, and what comes."""
        episodes = np.arange(n_tasks * n_episodes)
        states = self.start(len(episodes), rng)
        for step in range(n_steps):
            tasks = episodes // n_episodes
            now = Situation(tasks, levels(n_tasks)[tasks], min(step, self.time_limit - 1), states)
            actions = draw(policy(now), rng)
            outcome = self.move(now, actions, rng)
            yield episodes, now, actions, outcome
            episodes, states = episodes[~outcome.terminal], outcome.next_states[~outcome.terminal]
            if not len(episodes):
                break

    @property
    def horizon(self) -> int:
        """The steps that count towards a discounted value."""
        if not 0 < self.discount < 1:
            return self.time_limit
        return max(self.time_limit, int(np.log(NEGLIGIBLE) / np.log(self.discount)))

    def returns(self, policy: Policy, n_tasks: int) -> Array:
        """Each task's mean sum of rewards within the time limit."""
        return self.mean_totals(policy, n_tasks, np.ones(self.time_limit))

    def values(self, policy: Policy, n_tasks: int, effort: int = 1) -> Array:
        """Each task's discounted value. As in a log, the time limit is no end."""
        return self.mean_totals(policy, n_tasks, self.discount ** np.arange(self.horizon), effort)

    def mean_totals(self, policy: Policy, n_tasks: int, weights: Array, effort: int = 1) -> Array:
        """The weighted sum of each step's reward, over `effort` times 100 to 4,000 rollouts a task.

        Every policy starts from the same states.
        """
        n_episodes = effort * int(np.clip(10_000 // self.time_limit, 100, 4000))
        totals = np.zeros(n_tasks * n_episodes)
        steps = self.play(policy, n_tasks, n_episodes, len(weights), np.random.default_rng([0, 1]))
        for weight, (episodes, _, _, outcome) in zip(weights, steps, strict=False):
            totals[episodes] += weight * outcome.rewards
        return totals.reshape(n_tasks, n_episodes).mean(axis=1)


def levels(n_tasks: int) -> Array:
    """Five tasks have the levels 0 to 4, and any other number spreads over the same range."""
    return np.linspace(0, 4, n_tasks) if n_tasks > 1 else np.array([2.0])


def draw(chances: Array, rng: Generator) -> Array:
    """One index for each row of chances."""
    totals = chances.cumsum(axis=1)
    return (totals <= rng.random((len(chances), 1)) * totals[:, -1:]).sum(axis=1)
