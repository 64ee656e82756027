"""Random multi-task problems with a known good policy, to develop and to test a method on."""

from functools import cached_property
from itertools import product

import numpy as np
from numpy.random import Generator
from scipy.ndimage import map_coordinates
from scipy.special import expit

from sfqi.domains.families.family import Family, Outcome, Situation
from sfqi.domains.families.logbook import LogKind
from sfqi.regression.arrays import Array

# Methods are developed on seeds from here on. The lower ones are kept for final scores.
FIRST_DEVELOPMENT_SEED = 1000
DYNAMICS = ("one decision", "linear", "nonlinear", "counts", "hazard")
RELATIONS = ("identical", "perturbed", "groups", "one factor", "unrelated")
# The two variables that matter stay within ± EDGE. The controller plans on a grid over them.
EDGE, GRID, SAMPLES = 3.0, 19, 12
N_TERMS = 5


class RandomProblem(Family):
    """Two variables drive the rewards, beside noise columns that may persist over time.

    The reward is a function of the state, which tasks share in part, plus an effect of the action.
    Both are sums of linear and sinusoidal terms. Actions also push the state. The tasks' effects
    and pushes are related in one of the `RELATIONS`. Under "counts" the state is two whole numbers,
    and under "hazard" an episode is likely to end far from the centre.
    """

    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng([seed, 23])
        self.dynamics = DYNAMICS[seed % len(DYNAMICS)]
        self.relation = str(rng.choice(RELATIONS))
        self.n_tasks, n_actions = int(rng.choice([1, 4, 8, 20, 40])), int(rng.choice([2, 2, 3, 4]))
        self.actions, self.n_noise = tuple(range(n_actions)), int(rng.choice([0, 3, 10, 30]))
        self.variables = ["first", "second", *(f"noise_{j}" for j in range(self.n_noise))]
        once = self.dynamics == "one decision"
        self.discount = 0.0 if once else float(rng.choice([0.7, 0.9, 0.95]))
        self.time_limit = 1 if once else int(2 / (1 - self.discount))
        self.effect, self.noise = float(rng.choice([0.25, 0.5, 1])), float(rng.choice([0.3, 1]))
        self.stickiness, self.memory = float(rng.choice([0, 0.9])), rng.uniform(0.6, 0.95, 2)
        self.waves, self.phases = rng.normal(size=(2, 2)), rng.uniform(0, 2 * np.pi, 2)
        self.levels = rng.normal(size=N_TERMS) + 0.3 * rng.normal(size=(self.n_tasks, N_TERMS))
        self.effects = self.effect * self._related(rng, (n_actions, N_TERMS)) / N_TERMS**0.5
        self.pushes = 0.3 * self._related(rng, (n_actions, 2))

    def start(self, count: int, rng: Generator) -> Array:
        return self._bounded(rng.standard_normal((count, 2 + self.n_noise)), rng)

    def move(self, now: Situation, actions: Array, rng: Generator) -> Outcome:
        after, rewards, survival = self._step(now.tasks, now.states[:, :2], actions, rng)
        fresh = (1 - self.stickiness**2) ** 0.5 * rng.standard_normal((len(after), self.n_noise))
        after = np.hstack([after, self.stickiness * now.states[:, 2:] + fresh])
        return Outcome(after, rng.normal(rewards, self.noise), rng.random(len(after)) >= survival)

    def controller(self, now: Situation) -> Array:
        places = self._on_grid(now.tasks, now.states)
        values = [map_coordinates(q, places, order=1, mode="nearest") for q in self._q]
        return self.surely(np.argmax(values, axis=0))

    def habit(self, now: Situation) -> Array:
        """A rule that has nothing to do with the rewards."""
        return self.surely((now.states[:, 0] > 0.5) * (len(self.actions) - 1))

    def _related(self, rng: Generator, shape: tuple[int, int]) -> Array:
        """Tasks × `shape`, each entry of variance about 1."""
        own, tasks = rng.normal(size=(max(self.n_tasks, 3), *shape)), np.arange(self.n_tasks)
        return {
            "identical": own[0 * tasks],
            "perturbed": 0.9 * rng.normal(size=shape) + 0.45 * own[tasks],
            "groups": own[tasks % rng.integers(2, 4)],
            "one factor": 0.5 * own[0] + rng.normal(size=(len(tasks), 1, 1)) * own[1],
            "unrelated": own[tasks],
        }[self.relation]

    def _step(
        self, tasks: Array, states: Array, actions: Array, rng: Generator
    ) -> tuple[Array, Array, Array]:
        """The next values of the two variables, the expected reward, and the chance to go on."""
        waves = np.sin(states @ self.waves + self.phases) * (self.dynamics != "linear")
        terms = np.column_stack([np.ones(len(states)), states, 2**0.5 * waves])
        rewards = (terms * (self.levels[tasks] / 2 + self.effects[tasks, actions])).sum(axis=1)
        after = self.memory * states + self.pushes[tasks, actions]
        after += 0.4 * waves * (self.dynamics == "nonlinear") + 0.3 * rng.normal(size=after.shape)
        survival = np.full(len(states), float(self.discount > 0))
        if self.dynamics == "hazard":
            rewards, survival = rewards + 2, expit(4 * (2.2 - np.linalg.norm(states, axis=1)))
        return self._bounded(after, rng), rewards, survival

    def _bounded(self, states: Array, rng: Generator) -> Array:
        if self.dynamics == "counts":
            states[:, :2] = np.floor(states[:, :2] + rng.random((len(states), 2)))
        return states.clip(-EDGE, EDGE)

    def _on_grid(self, tasks: Array, states: Array) -> Array:
        return np.vstack([tasks, (states[:, :2].T + EDGE) / (2 * EDGE) * (GRID - 1)])

    @cached_property
    def _q(self) -> Array:
        """Actions × tasks × grid × grid, by value iteration on sampled steps."""
        axis = np.linspace(-EDGE, EDGE, GRID)
        cells = np.array(list(product(range(self.n_tasks), axis, axis))).repeat(SAMPLES, axis=0)
        tasks, moves = cells[:, 0].astype(int), []
        for action in self.actions:
            rng = np.random.default_rng(0)
            after, *rest = self._step(tasks, cells[:, 1:], np.full(len(tasks), action), rng)
            moves.append((self._on_grid(tasks, after), *rest))
        q = np.zeros((len(self.actions), self.n_tasks, GRID, GRID))
        for _ in range(self.time_limit):
            values = self.discount * q.max(axis=0)
            backups = [r + go * map_coordinates(values, at, order=1) for at, r, go in moves]
            q = np.reshape(backups, (*q.shape, SAMPLES)).mean(axis=-1)
        return q


def random_problem(seed: int) -> tuple[LogKind, int]:
    """A random multi-task problem, and its number of tasks. Develop on seeds from 1,000.

    `problem.log(seed, n_tasks)` draws a data frame, and `problem.family.discount` is γ.
    `problem.score(problem.family.policy_of(model), n_tasks)` is 0 for random actions, and 1 for a
    controller that knows the dynamics.
    """
    problem, rng = RandomProblem(seed), np.random.default_rng([seed, 29])
    name = str(rng.choice(["random", "habit", "controller"], p=[0.4, 0.4, 0.2]))
    randomness = 1.0 if name == "random" else float(rng.choice([0.2, 0.5]))
    size = max(int(rng.choice([800, 2000, 4000])) // problem.n_tasks, 40)
    label = (
        f"{problem.dynamics}; {problem.n_tasks} tasks of {size} rows, {problem.relation}; "
        f"{problem.n_noise} noise columns; effect {problem.effect:g}, noise {problem.noise:g}; "
        f"γ = {problem.discount:g}; logs: {name}"
    )
    return LogKind(label, problem, getattr(problem, name), randomness, size), problem.n_tasks
