"""Any Gymnasium environment with discrete actions as a `Domain`."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import count, islice
from typing import Any

import numpy as np
from pydantic import Field
from pydantic.dataclasses import dataclass

from sfqi.domains.domain import CHECKED, Count, Problem, Share
from sfqi.regression.arrays import Array
from sfqi.rl.q_function import QFunction
from sfqi.rl.transitions import Transitions

# From one row of features, and one of allowed actions, to an array of one action.
Act = Callable[[Array, Array], Array]


@dataclass(frozen=True, config=CHECKED)
class GymnasiumDomain:
    """Logs of random actions, whose features are the flattened observations.

    Attributes:
        environment: The name that `gymnasium.make` takes.
        arguments: Its other arguments.
        varied: How tasks differ. Each entry names an attribute of the unwrapped environment, and
            the range that it spans in even steps, such as {length: [0.3, 0.8]}.
        discount: γ.
        episodes: A policy's return is its mean undiscounted total over this many, in each task.
        max_steps: The time limit, where the environment has none.
        best_return: The return with no regret; by default the environment's reward threshold. If
            there is neither, the regret is the random policy's return less the policy's.
    """

    environment: str = "CartPole-v1"
    arguments: dict[str, Any] = Field(default_factory=dict)
    varied: dict[str, tuple[float, float]] = Field(default_factory=dict)
    discount: Share = 0.95
    episodes: Count = 10
    max_steps: Count = 1000
    best_return: float | None = None

    def __post_init__(self) -> None:
        self._make(0.5)

    @property
    def relative(self) -> bool:
        return self._best(self._make(0.5)) is not None

    def _best(self, environment: Any) -> float | None:
        return environment.spec.reward_threshold if self.best_return is None else self.best_return

    def _make(self, share: float) -> Any:
        try:
            import gymnasium
        except ImportError:
            raise ValueError("this domain needs pip install 'sfqi[gymnasium]'") from None
        try:
            made = gymnasium.make(self.environment, **self.arguments)
        except (gymnasium.error.Error, TypeError) as error:
            raise ValueError(f"cannot make {self.environment}: {error}") from None
        if not isinstance(made.action_space, gymnasium.spaces.Discrete):
            raise ValueError(f"the actions of {self.environment} are not Discrete")
        for name, (low, high) in self.varied.items():
            if not hasattr(made.unwrapped, name):
                raise ValueError(f"{self.environment} has no attribute {name} to vary")
            setattr(made.unwrapped, name, low + share * (high - low))
        has_limit = made.spec and made.spec.max_episode_steps
        return made if has_limit else gymnasium.wrappers.TimeLimit(made, self.max_steps)

    def draw(self, n_tasks: int, n_rows: int, seed: int) -> Problem:
        made = [self._make(s) for s in (np.linspace(0, 1, n_tasks) if n_tasks > 1 else [0.5])]
        best, tasks = self._best(made[0]), []
        for task, environment in enumerate(made):
            rng = np.random.default_rng([seed, 0, task])
            act = partial(_random, rng)
            rows = ((*row, n) for n in count() for row in _episode(environment, act, rng))
            tasks.append(Transitions(*map(np.array, zip(*islice(rows, n_rows), strict=True))))

        def mean_return(policy: Callable[[int], Act]) -> float:
            total = 0.0
            for task, environment in enumerate(made):
                act, rng = policy(task), np.random.default_rng([seed, 1, task])
                for _ in range(self.episodes):
                    total += sum(row[2] for row in _episode(environment, act, rng))
            return total / (n_tasks * self.episodes)

        @cache
        def random_return() -> float:
            return mean_return(
                lambda task: partial(_random, np.random.default_rng([seed, 2, task]))
            )

        def measures(q: QFunction) -> dict[str, float]:
            own, random = mean_return(lambda task: partial(_greedy, q, task)), random_return()
            if best is not None and best <= random:
                raise ValueError(f"random actions return {random:g}: give a higher best_return")
            regret = random - own if best is None else (best - own) / (best - random)
            return {"regret": regret, "return": own}

        return Problem.measured(tasks, self.discount, measures)


def _random(rng: np.random.Generator, features: Array, allowed: Array) -> Array:
    return rng.choice(np.flatnonzero(allowed), 1)


def _greedy(q: QFunction, task: int, features: Array, allowed: Array) -> Array:
    return q.act(task, features, allowed)


def _episode(environment: Any, act: Act, rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    """Rows in the order of `Transitions`' arguments."""
    from gymnasium.spaces import flatten

    def seen(observation: Any, info: dict[str, Any]) -> tuple[Array, Array]:
        allowed = np.array(info.get("action_mask", np.ones(environment.action_space.n)), dtype=bool)
        return np.array(flatten(environment.observation_space, observation), dtype=float), allowed

    features, allowed = seen(*environment.reset(seed=int(rng.integers(2**31))))
    terminal = truncated = False
    while not (terminal or truncated):
        action = int(act(features[None], allowed[None])[0])
        outcome = environment.step(int(environment.action_space.start) + action)
        observation, reward, terminal, truncated, info = outcome
        after, next_allowed = seen(observation, info)
        yield features, action, float(reward), after, terminal, allowed, next_allowed
        features, allowed = after, next_allowed
