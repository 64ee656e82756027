"""The chain walk's dynamics, and its batches."""

from dataclasses import asdict, dataclass

import numpy as np

from sfqi.regression.arrays import Array

LENGTH = 8.0
GOAL_RADIUS = 0.5


@dataclass(frozen=True)
class ChainSample:
    """Each task's goal, and its transitions as T × n arrays."""

    goals: Array
    states: Array
    actions: Array
    rewards: Array
    next_states: Array
    terminal: Array


@dataclass(frozen=True)
class ChainWalk:
    """`step_noise` is a step's standard deviation, and regret is summed over `horizon` steps.

    A task's goal is uniform within `goal_spread` of the middle.
    """

    step: float = 1.0
    discount: float = 0.9
    terminal_goal: bool = False
    horizon: int = 50
    step_noise: float = 0.1
    goal_spread: float = 2.0

    def move(self, states: Array, actions: Array, rng: np.random.Generator) -> Array:
        noise = rng.normal(0, self.step_noise, np.shape(states))
        return np.clip(states + self.step * (2 * actions - 1) + noise, 0, LENGTH)

    def sample(self, n_tasks: int, n_rows: int = 30, seed: int = 0) -> ChainSample:
        """Draw the tasks and their batches. Task t is the same for every `n_tasks`."""
        tasks = [self._task(n_rows, np.random.default_rng([seed, 0, t])) for t in range(n_tasks)]
        goals, states, actions, next_states = map(np.array, zip(*tasks, strict=True))
        reached = np.abs(next_states - goals[:, None]) <= GOAL_RADIUS
        rewards, terminal = reached.astype(float), reached & self.terminal_goal
        return ChainSample(goals, states, actions, rewards, next_states, terminal)

    def _task(self, n_rows: int, rng: np.random.Generator) -> tuple[float, Array, Array, Array]:
        goal = rng.uniform(LENGTH / 2 - self.goal_spread, LENGTH / 2 + self.goal_spread)

        def outside_goal(count: int) -> Array:
            states = rng.uniform(0, LENGTH - 2 * GOAL_RADIUS, count)
            return states + 2 * GOAL_RADIUS * (states >= goal - GOAL_RADIUS)

        states, actions = outside_goal(n_rows), rng.integers(2, size=n_rows)
        next_states = self.move(states, actions, rng)
        for action in (0, 1):
            starts = outside_goal(2000)
            ends = self.move(starts, np.array(action), rng)
            hit = np.flatnonzero(np.abs(ends - goal) <= GOAL_RADIUS)[0]
            states[action], actions[action], next_states[action] = starts[hit], action, ends[hit]
        return goal, states, actions, next_states


def draw_batch(walk: ChainWalk, n_tasks: int, n_rows: int, seed: int) -> dict[str, Array]:
    """Transitions only: the features, which can take 290 MB, are rebuilt from the seed."""
    return asdict(walk.sample(n_tasks, n_rows, seed))
