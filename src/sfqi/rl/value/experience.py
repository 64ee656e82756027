"""All tasks' transitions in one table, in order of task, episode and time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from sfqi.nonlinear.layout import Layout
from sfqi.nonlinear.points import Points
from sfqi.regression.arrays import Array
from sfqi.rl.transitions import Transitions

# From states, their tasks and the allowed actions to an action for each; -1 where it has none.
Policy = Callable[[Array, Array, Array], Array]
# Undiscounted episodes are followed for this many times the longest logged one.
PATIENCE = 3


@dataclass(frozen=True, eq=False)
class Experience:
    """A state's last variable is its step in the episode.

    `survival` is the chance that an episode goes on after a row: 0 or 1 in real logs.
    `bounds` is the range that a value can have.
    """

    points: Points
    discount: float
    bounds: tuple[float, float]
    rewards: Array
    next_states: Array
    survival: Array
    allowed: Array
    next_allowed: Array
    episodes: Array
    propensities: Array | None

    @classmethod
    def join(
        cls,
        tasks: Sequence[Transitions],
        layout: Layout,
        n_actions: int,
        discount: float,
        amounts: Array | None = None,
        clip: bool | tuple[float, float] = True,
    ) -> Self:
        """Rows without episodes each stand alone, as an episode that was cut off at once."""

        def column(name: str, default: Callable[[int], Array] | None = None) -> Array:
            parts = [(getattr(task, name), len(task)) for task in tasks]
            return np.concatenate([default(n) if default and x is None else x for x, n in parts])

        def every_action(n_rows: int) -> Array:
            return np.ones((n_rows, n_actions), dtype=bool)

        indices = np.repeat(np.arange(len(tasks)), [len(task) for task in tasks])
        names, steps = column("episodes", np.arange), column("steps", np.zeros)
        terminal, rewards = column("terminal"), column("rewards")
        breaks = (names[1:] != names[:-1]) | (np.diff(indices) != 0) | terminal[:-1]
        episodes = np.append(0, np.cumsum(breaks))
        states = layout.pack(column("features"), steps)
        known = all(task.propensities is not None for task in tasks)
        longest = np.bincount(episodes).max()
        return cls(
            Points(
                states, column("actions"), indices, n_actions, len(tasks), amounts, layout.codes
            ),
            discount,
            clip if isinstance(clip, tuple) else _bounds(rewards, terminal, discount, longest),
            rewards,
            layout.pack(column("next_features"), steps + any(t.steps is not None for t in tasks)),
            1.0 - terminal,
            column("allowed", every_action),
            column("next_allowed", every_action),
            episodes,
            column("propensities") if known else None,
        )

    def __len__(self) -> int:
        return len(self.rewards)

    def take(self, rows: Array) -> Self:
        """The rows that a mask marks. Each unbroken stretch of an episode becomes an episode."""
        values = ((field.name, getattr(self, field.name)) for field in fields(self))
        columns: dict[str, Any] = {name: x[rows] for name, x in values if isinstance(x, np.ndarray)}
        columns["episodes"] += np.cumsum(~rows)[rows]
        return replace(self, points=self.points.take(rows), **columns)

    @property
    def step(self) -> int:
        """The step's place among the variables."""
        return self.points.states.shape[1] - 1

    @cached_property
    def firsts(self) -> Array:
        """The first row of each episode."""
        return np.flatnonzero(np.diff(self.episodes, prepend=-1))

    @cached_property
    def lengths(self) -> Array:
        return np.diff(self.firsts, append=len(self))

    @cached_property
    def ages(self) -> Array:
        """How many rows of its episode come before each row."""
        return np.arange(len(self)) - np.repeat(self.firsts, self.lengths)

    @property
    def is_sequential(self) -> bool:
        return bool(self.discount and self.survival.any())

    @property
    def horizon(self) -> int:
        """The number of steps after which little of a return is left."""
        if self.discount == 1:
            return PATIENCE * max(int(self.lengths.max()), 100)
        return 1 if self.discount == 0 else int(np.log(0.01) / np.log(self.discount)) + 1

    @cached_property
    def duration(self) -> float:
        """The discounted length of a typical logged episode, had none been cut off."""
        return 1 / max(1 - self.discount * self.survival.mean(), 1 / len(self))

    @property
    def lookahead(self) -> float:
        """How many times a change in the targets can return: γ/(1 − γ), or an episode's length."""
        if not self.is_sequential:
            return 0.0
        return self.discount / (1 - self.discount) if self.discount < 1 else self.lengths.max()

    def possible(self, discount: float) -> tuple[float, float]:
        """The least and the most that the logged rewards could add up to."""
        return _bounds(self.rewards, self.survival == 0, discount, self.lengths.max())

    def in_episodes(self, values: Array) -> Array:
        """Each episode's sum."""
        return np.add.reduceat(values, self.firsts)

    def folds(self, n_folds: int, rng: np.random.Generator) -> Array:
        """Each row's fold. Episodes stay whole, unless a task has too few: then they are cut."""
        tasks = self.points.tasks
        enough = np.bincount(tasks[self.firsts], minlength=self.points.n_tasks) >= n_folds
        sizes = np.bincount(tasks, minlength=len(enough))
        piece = np.where(enough, len(self), np.maximum(sizes // (2 * n_folds), 1))
        starts = self.ages % piece[tasks] == 0
        order = np.lexsort((rng.random(starts.sum()), tasks[starts]))
        return (np.argsort(order) % n_folds)[np.cumsum(starts) - 1]


def _bounds(rewards: Array, terminal: Array, discount: float, longest: int) -> tuple[float, float]:
    """A reward that comes only with the end of an episode comes only once."""
    steps = 1 / (1 - discount) if discount < 1 else PATIENCE * max(longest, 100)

    def most(gains: Array) -> float:
        running, last = gains[~terminal].max(initial=0), gains[terminal].max(initial=0)
        return float(running * steps + last if discount == 1 else max(running * steps, last))

    return -most(-rewards), most(rewards)
