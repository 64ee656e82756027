"""The regret of a policy on the chain walk."""

from collections import deque
from collections.abc import Iterator
from functools import cached_property
from itertools import product

import numpy as np
from scipy.special import ndtr

from sfqi.domains.chain_walk.features import CENTRES, ChainFeatures, radial_features
from sfqi.domains.chain_walk.walk import GOAL_RADIUS, LENGTH, ChainSample, ChainWalk
from sfqi.regression.arrays import Array
from sfqi.rl.linear_q import LinearQ
from sfqi.rl.q_function import QFunction
from sfqi.rl.tabular import FiniteMDP

BAND = 50  # grid points in one block of the transition matrix
NOISE_DRAWS = 32  # visits to each grid point, for a Q that is not linear
ROLLOUTS = 240  # at least, in each task, for noise that persists


def noise_distribution(weights: Array, thresholds: Array, scale: float = 0.25) -> Array:
    """P(wᵀu < z) for u uniform on ±`scale`, from the Fourier series of wᵀu's density."""
    widths = scale * np.abs(weights[weights != 0])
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
        self._arrivals = np.diff(ndtr((edges[:, None] - means) / walk.step_noise), axis=1)
        self._arrivals[self._arrivals < 1e-17] = 0
        distances = sample.goals[:, None] - means
        self._rewards = ndtr((distances + GOAL_RADIUS) / walk.step_noise)
        self._rewards -= ndtr((distances - GOAL_RADIUS) / walk.step_noise)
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

    def _backups(self, right: Array | None) -> Iterator[tuple[Array, Array]]:
        """Q[action, task, point] and the values, with one step left, then two, and so on."""
        values = np.zeros((len(self.sample.goals), len(self.grid)))
        for _ in range(self.walk.horizon):
            ahead, q = self.walk.discount * values * self._survival, self._rewards.copy()
            for action, starts, ends, chances in self._bands:
                q[action, :, starts] += ahead[:, ends] @ chances
            values = q.max(axis=0) if right is None else q[0] + right * (q[1] - q[0])
            yield q, values

    def returns(self, right: Array | None) -> Array:
        """Each task's expected return, when it steps right with these chances, or optimally."""
        ((_, values),) = deque(self._backups(right), maxlen=1)
        pairs = zip(self.sample.states, values, strict=True)
        return np.array([np.interp(starts, self.grid, value).mean() for starts, value in pairs])

    @cached_property
    def _optimal_q(self) -> list[Array]:
        return [q for q, _ in self._backups(None)]

    def optimal_q(self) -> Array:
        """Q*[task, point, action] over the whole horizon."""
        return self._optimal_q[-1].transpose(1, 2, 0)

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
        if self.features.noise_persistence:
            return self.simulated_regrets(q)
        if not isinstance(q, LinearQ):
            right = [q.act(task, self.visits) for task in range(len(self.sample.goals))]
            return self.policy_regrets(
                np.reshape(right, (len(right), -1, NOISE_DRAWS)).mean(axis=2)
            )
        preferences = self.features.rotate((q.weights[1] - q.weights[0]).T, inverse=True)
        signal, noise = np.hsplit(preferences * self.features.scales, [len(CENTRES)])
        margins = signal @ radial_features(self.grid).T + (q.biases[1] - q.biases[0])[:, None]
        if self.features.noise_correlation:
            margins += noise @ self.features.waves(self.grid).T
        scale = self.features.fresh_scale
        right = [noise_distribution(w, z, scale) for w, z in zip(noise, margins, strict=True)]
        return self.policy_regrets(np.array(right))

    def simulated_regrets(self, q: QFunction) -> Array:
        """The same by rollouts, since noise that persists makes each action depend on the last.

        A rollout sums what its actions lose in optimal value, which has the regret as its mean (the
        performance difference lemma of Kakade and Langford 2002) and varies less than a return.
        """
        walk, features, goals = self.walk, self.features, self.sample.goals[:, None]
        rng = np.random.default_rng([features.seed, 4])
        states = np.tile(self.sample.states, -(-ROLLOUTS // self.sample.states.shape[1]))
        totals, weights = np.zeros(states.shape), np.ones(states.shape)
        visits = features.draw(states[0], rng)
        for best in self._optimal_q[::-1]:
            actions = np.zeros(states.shape, dtype=int)
            # The tasks meet the same noise, which is most of the cost.
            for task, places in enumerate(states):
                visits[:, : len(CENTRES)] = (
                    radial_features(places) * features.scales[: len(CENTRES)]
                )
                actions[task] = q.act(task, features.rotate(visits))
                gains = np.interp(places, self.grid, best[1, task] - best[0, task])
                totals[task] += weights[task] * (np.maximum(gains, 0) - actions[task] * gains)
            states, before = walk.move(states, actions, rng), visits
            features.persist(before, visits := features.draw(states[0], rng), rng)
            ended = walk.terminal_goal & (np.abs(states - goals) <= GOAL_RADIUS)
            weights *= walk.discount * ~ended
        return totals.mean(axis=1)

    def relative_regret(self, q: QFunction) -> float:
        """The mean regret, as a share of the random policy's."""
        return float(self.regrets(q).mean() / self.random_regrets.mean())

    @cached_property
    def visits(self) -> Array:
        """The features of `NOISE_DRAWS` visits to each grid point in turn."""
        rng = np.random.default_rng([self.features.seed, 3])
        return self.features.rotate(self.features.draw(self.grid.repeat(NOISE_DRAWS), rng))
