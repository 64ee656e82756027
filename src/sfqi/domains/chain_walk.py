"""The chain walk of §6.1: its dynamics, batches and features, and the regret of a policy.

Action 0 steps left and action 1 steps right.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy.special import ndtr

from sfqi.domains.domain import Problem
from sfqi.regression.arrays import Array
from sfqi.rl.linear_q import LinearQ
from sfqi.rl.q_function import QFunction
from sfqi.rl.tabular import FiniteMDP
from sfqi.rl.transitions import Transitions

LENGTH = 8.0
GOAL_RANGE = (2.0, 6.0)
GOAL_RADIUS = 0.5
STEP_DEVIATION = 0.1
CENTRES = np.linspace(0, LENGTH, 17)
NOISE_AMPLITUDE = 0.25
BAND = 50  # grid points in one block of the judge's transition matrix
NOISE_DRAWS = 32  # visits to each grid point, for a Q that is not linear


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
    step: float = 1.0
    discount: float = 0.9
    terminal_goal: bool = False
    horizon: int = 50

    def move(self, states: Array, actions: Array, rng: np.random.Generator) -> Array:
        noise = rng.normal(0, STEP_DEVIATION, np.shape(states))
        return np.clip(states + self.step * (2 * actions - 1) + noise, 0, LENGTH)

    def sample(self, n_tasks: int, n_rows: int = 30, seed: int = 0) -> ChainSample:
        """Draw the tasks and their batches. Task t is the same for every `n_tasks`."""
        tasks = [self._task(n_rows, np.random.default_rng([seed, 0, t])) for t in range(n_tasks)]
        goals, states, actions, next_states = map(np.array, zip(*tasks, strict=True))
        reached = np.abs(next_states - goals[:, None]) <= GOAL_RADIUS
        rewards, terminal = reached.astype(float), reached & self.terminal_goal
        return ChainSample(goals, states, actions, rewards, next_states, terminal)

    def _task(self, n_rows: int, rng: np.random.Generator) -> tuple[float, Array, Array, Array]:
        goal = rng.uniform(*GOAL_RANGE)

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


def radial_features(states: Array) -> Array:
    return np.exp(-((states[:, None] - CENTRES) ** 2) / 0.1)


@dataclass(frozen=True)
class ChainFeatures:
    """17 radial features, then round(eᵏ) noise features that are drawn afresh at every visit.

    If `rotated`, the whole vector is multiplied by one random orthogonal matrix U (§6.4).
    """

    log_noise: float
    seed: int = 0
    rotated: bool = False

    @property
    def n_features(self) -> int:
        return len(CENTRES) + round(np.exp(self.log_noise))

    def draw(self, states: Array, rng: np.random.Generator) -> Array:
        """The features of one visit to each state, before any rotation."""
        features = rng.uniform(-NOISE_AMPLITUDE, NOISE_AMPLITUDE, (len(states), self.n_features))
        features[:, : len(CENTRES)] = radial_features(states)
        return features

    def transitions(self, sample: ChainSample) -> list[Transitions]:
        n_tasks, n_rows = sample.states.shape
        visits = np.hstack([sample.states, sample.next_states])
        features = [
            self.draw(states, np.random.default_rng([self.seed, 1, task, self.n_features]))
            for task, states in enumerate(visits)
        ]
        if self.rotated:
            features = np.split(self.rotate(np.vstack(features)), n_tasks)
        logs = zip(features, sample.actions, sample.rewards, sample.terminal, strict=True)
        return [Transitions(x[:n_rows], a, r, x[n_rows:], done) for x, a, r, done in logs]

    @cached_property
    def _reflectors(self) -> tuple[Array, Array, Array]:
        """A uniformly random U as Householder reflections (Stewart 1980), which needs no QR."""
        rng = np.random.default_rng([self.seed, 2, self.n_features])
        vectors = np.zeros((self.n_features, self.n_features), order="F")
        scales, signs = np.empty(self.n_features), np.empty(self.n_features)
        for j in range(self.n_features):
            vector = rng.standard_normal(self.n_features - j)
            signs[j] = -np.sign(vector[0])
            vector[0] -= signs[j] * np.linalg.norm(vector)
            vector /= vector[0]
            vectors[j:, j], scales[j] = vector, 2 / (vector @ vector)
        return vectors, scales, signs

    def rotate(self, rows: Array, inverse: bool = False) -> Array:
        """Multiply each row by U, or by Uᵀ."""
        if not self.rotated:
            return rows
        from scipy.linalg.lapack import dormqr

        vectors, scales, signs = self._reflectors
        work = 64 * len(rows) + 8192
        if inverse:
            return dormqr("L", "T", vectors, scales, rows.T, work)[0].T * signs
        return dormqr("L", "N", vectors, scales, (rows * signs).T, work)[0].T


def noise_distribution(weights: Array, thresholds: Array) -> Array:
    """P(wᵀu < z) for the noise features u, from the Fourier series of wᵀu's density."""
    widths = NOISE_AMPLITUDE * np.abs(weights[weights != 0])
    if not len(widths):
        return (thresholds > 0).astype(float)
    reach = min(widths.sum(), 7 * np.sqrt((widths**2).sum() / 3))
    orders = np.arange(1, 33)
    terms = np.sinc(np.outer(orders, widths / reach)).prod(axis=1) / (np.pi * orders)
    places = np.clip(thresholds / reach, -1, 1)
    return np.clip((1 + places) / 2 + np.sin(np.pi * np.outer(places, orders)) @ terms, 0, 1)


class ChainJudge:
    """Regret (6.0.1) from the batch's start states, by dynamic programming on a fine grid."""

    def __init__(
        self, walk: ChainWalk, sample: ChainSample, features: ChainFeatures, n_points: int = 401
    ) -> None:
        self.walk, self.sample, self.features = walk, sample, features
        self.grid = np.linspace(0, LENGTH, n_points)
        spacing = self.grid[1]
        means = (self.grid + walk.step * np.array([[-1], [1]]))[:, None, :]
        edges = np.concatenate([[-np.inf], self.grid[:-1] + spacing / 2, [np.inf]])
        # arrivals[a, j, i] is P(x′ nearest to point j | point i, a); rewards[a, t, i] is E[r].
        self._arrivals = np.diff(ndtr((edges[:, None] - means) / STEP_DEVIATION), axis=1)
        self._arrivals[self._arrivals < 1e-17] = 0
        distances = sample.goals[:, None] - means
        self._rewards = ndtr((distances + GOAL_RADIUS) / STEP_DEVIATION)
        self._rewards -= ndtr((distances - GOAL_RADIUS) / STEP_DEVIATION)
        outside = (np.abs(self.grid - sample.goals[:, None]) - GOAL_RADIUS) / spacing + 0.5
        self._survival = np.clip(outside, 0, 1) if walk.terminal_goal else 1.0

    def mdp(self, task: int) -> FiniteMDP:
        """One task on the grid."""
        survival = np.broadcast_to(self._survival, self._rewards.shape[1:])[task]
        transitions = self._arrivals.transpose(2, 0, 1) * survival
        return FiniteMDP(transitions, self._rewards[:, task].T, self.walk.discount)

    @cached_property
    def _bands(self) -> list[tuple[int, slice, slice, Array]]:
        """The arrivals in blocks without their zeros, as a step reaches few of the points."""
        bands = []
        for action, first in product((0, 1), range(0, len(self.grid), BAND)):
            starts = slice(first, first + BAND)
            reached = np.flatnonzero(self._arrivals[action, :, starts].any(axis=1))
            ends = slice(reached[0], reached[-1] + 1)
            bands.append((action, starts, ends, self._arrivals[action, ends, starts].copy()))
        return bands

    def returns(self, right: Array | None) -> Array:
        """Each task's expected return, when it steps right with these chances, or optimally."""
        values = np.zeros((len(self.sample.goals), len(self.grid)))
        for _ in range(self.walk.horizon):
            ahead, q = self.walk.discount * values * self._survival, self._rewards.copy()
            for action, starts, ends, chances in self._bands:
                q[action, :, starts] += ahead[:, ends] @ chances
            values = q.max(axis=0) if right is None else q[0] + right * (q[1] - q[0])
        pairs = zip(self.sample.states, values, strict=True)
        return np.array([np.interp(starts, self.grid, value).mean() for starts, value in pairs])

    @cached_property
    def optimal_returns(self) -> Array:
        return self.returns(None)

    @cached_property
    def random_regrets(self) -> Array:
        return self.policy_regrets(np.array(0.5))

    def policy_regrets(self, right: Array) -> Array:
        """Each task's regret, for right[t, i] = P(step right | grid[i])."""
        return self.optimal_returns - self.returns(right)

    def regrets(self, q: QFunction) -> Array:
        """Each task's regret under the greedy policy, averaged over the noise features.

        For a linear Q that average is exact, and for any other it is over sampled noise.
        """
        if not isinstance(q, LinearQ):
            right = [q.act(task, self.visits) for task in range(len(self.sample.goals))]
            return self.policy_regrets(
                np.reshape(right, (len(right), -1, NOISE_DRAWS)).mean(axis=2)
            )
        preferences = self.features.rotate((q.weights[1] - q.weights[0]).T, inverse=True)
        signal, noise = np.hsplit(preferences, [len(CENTRES)])
        margins = signal @ radial_features(self.grid).T + (q.biases[1] - q.biases[0])[:, None]
        right = [noise_distribution(w, z) for w, z in zip(noise, margins, strict=True)]
        return self.policy_regrets(np.array(right))

    def relative_regret(self, q: QFunction) -> float:
        """The mean regret, as a share of the random policy's."""
        return float(self.regrets(q).mean() / self.random_regrets.mean())

    @cached_property
    def visits(self) -> Array:
        """The features of `NOISE_DRAWS` visits to each grid point in turn."""
        rng = np.random.default_rng([self.features.seed, 3])
        return self.features.rotate(self.features.draw(self.grid.repeat(NOISE_DRAWS), rng))


@dataclass(frozen=True)
class ChainDomain:
    """The chain walk as a `Domain`. The regret is relative to the random policy's."""

    log_noise: float = 3
    rotated: bool = False
    walk: ChainWalk = ChainWalk()

    def draw(self, n_tasks: int, n_rows: int, seed: int) -> Problem:
        sample = self.walk.sample(n_tasks, n_rows, seed)
        features = ChainFeatures(self.log_noise, seed, self.rotated)
        judge = ChainJudge(self.walk, sample, features)
        return Problem(features.transitions(sample), self.walk.discount, judge.relative_regret)
