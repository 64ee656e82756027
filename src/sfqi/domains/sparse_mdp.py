"""Tasks that meet the assumptions of the theorems exactly, and whose Q* is known.

A state is one of s latent states, coded one-hot, beside noise that is drawn afresh at every visit.
Rewards and dynamics depend on the latent state alone, so the Bellman image of any linear Q is
linear in the s useful features. The noise is uniform on a sphere, which bounds the features, and
every feature has mean square 1. There are two actions.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
from pydantic.dataclasses import dataclass as checked_dataclass
from scipy.special import betainc

from sfqi.domains.domain import CHECKED, Count, Optimum, Problem
from sfqi.regression.arrays import Array
from sfqi.rl.linear_q import LinearQ
from sfqi.rl.q_function import QFunction
from sfqi.rl.tabular import FiniteMDP, q_iteration
from sfqi.rl.transitions import Transitions

NOISE_DRAWS = 500  # visits to each state, over which a policy's actions are averaged


@dataclass(frozen=True, eq=False)
class SparseMDP:
    """`latent` holds each task's dynamics and mean rewards. A reward is 0 or 1.

    The features are multiplied by the orthogonal matrix `rotation`, from the right.
    """

    latent: list[FiniteMDP]
    rotation: Array

    @classmethod
    def draw(
        cls, n_features: int, n_tasks: int, sparsity: int, discount: float, seed: int, rotated: bool
    ) -> "SparseMDP":
        """Task t is the same for every `n_features` and `n_tasks`."""
        _check_sizes(n_features, sparsity)
        streams = [np.random.default_rng([seed, 0, task]) for task in range(n_tasks)]
        shape = (sparsity, 2)
        latent = [
            FiniteMDP(rng.dirichlet(np.ones(sparsity), shape), rng.random(shape), discount)
            for rng in streams
        ]
        normal = np.random.default_rng([seed, 1]).standard_normal((n_features, n_features))
        return cls(latent, np.linalg.qr(normal)[0] if rotated else np.eye(n_features))

    @property
    def sparsity(self) -> int:
        return len(self.latent[0].rewards)

    @property
    def n_noise(self) -> int:
        return len(self.rotation) - self.sparsity

    @property
    def q_max(self) -> float:
        return 1 / (1 - self.latent[0].discount)

    @cached_property
    def optimal_q(self) -> Array:
        """Q*[task, latent state, action]."""
        return np.array([q_iteration(task) for task in self.latent])

    def features(self, states: Array, rng: np.random.Generator) -> Array:
        """One visit to each of these latent states."""
        noise = rng.standard_normal((len(states), self.n_noise))
        noise *= np.sqrt(self.n_noise) / np.linalg.norm(noise, axis=1, keepdims=True)
        one_hot = np.sqrt(self.sparsity) * np.eye(self.sparsity)[states]
        return np.hstack([one_hot, noise]) @ self.rotation

    def step(
        self, task: int, states: Array, action: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """A reward and a next latent state from each of `states`."""
        mdp = self.latent[task]
        for_reward, for_state = rng.random((2, len(states)))
        thresholds = mdp.transitions[:, action, :-1].cumsum(axis=1).T
        arrivals = sum((for_state > row.take(states) for row in thresholds), np.zeros_like(states))
        return (for_reward < mdp.rewards[:, action].take(states)).astype(float), arrivals

    def fresh_targets(
        self, q: LinearQ, states: Array, rng: np.random.Generator
    ) -> list[list[Array]]:
        """Bellman targets by action and task, from new transitions, with Q truncated to ±Q_max."""
        targets: list[list[Array]] = [[], []]
        for task, (means, noise_weights) in enumerate(zip(*self._split(q), strict=True)):
            for action in (0, 1):
                rewards, arrivals = self.step(task, states, action, rng)
                values = means.T.take(arrivals, axis=1)
                if noise_weights.any():
                    values += self._noise_terms(noise_weights, len(states), rng)
                best = np.maximum(*values).clip(-self.q_max, self.q_max)
                targets[action].append(rewards + self.latent[task].discount * best)
        return targets

    def _noise_terms(self, weights: Array, count: int, rng: np.random.Generator) -> Array:
        """What the noise adds to both actions' values. Only two of its coordinates matter."""
        plane = rng.standard_normal((2, count))
        squared_length = (plane**2).sum(axis=0) + rng.chisquare(self.n_noise - 2, count)
        return np.linalg.qr(weights).R.T @ plane * np.sqrt(self.n_noise / squared_length)

    def _split(self, q: LinearQ) -> tuple[Array, Array]:
        """Q's mean at [task, latent state, action], and its weights at [task, noise, action]."""
        useful, noise = np.split((self.rotation @ q.weights).T, [self.sparsity], axis=1)
        return np.sqrt(self.sparsity) * useful + q.biases.T[:, None], noise

    def q_error(self, q: LinearQ) -> float:
        """‖Q* − Q‖², averaged over tasks, states and actions."""
        means, noise = self._split(q)
        return float(((means - self.optimal_q) ** 2).mean() + (noise**2).sum(axis=1).mean())

    def policy_loss(self, q: LinearQ) -> float:
        """‖Q* − Q^π‖² for the greedy policy π, averaged in the same way."""
        means, noise = self._split(q)
        margins = means[:, :, 1] - means[:, :, 0]
        reach = np.sqrt(self.n_noise) * np.linalg.norm(noise[:, :, 1] - noise[:, :, 0], axis=1)
        places = (margins / np.maximum(reach, 1e-300)[:, None]).clip(-1, 1)
        # One coordinate of a point on a sphere follows a symmetric beta law.
        second = betainc((self.n_noise - 1) / 2, (self.n_noise - 1) / 2, (1 + places) / 2)
        chances = np.stack([1 - second, second], axis=2)
        values = [_policy_q(*pair) for pair in zip(self.latent, chances, strict=True)]
        return float(((self.optimal_q - values) ** 2).mean())


def _policy_q(mdp: FiniteMDP, chances: Array) -> Array:
    """Q of the policy that takes action a in state s with `chances[s, a]`."""
    moves = np.einsum("sa,saz->sz", chances, mdp.transitions)[:, None]
    rewards = (chances * mdp.rewards).sum(axis=1, keepdims=True)
    only_action = np.zeros(len(chances), dtype=int)
    return mdp.backup(FiniteMDP(moves, rewards, mdp.discount).policy_values(only_action))


@checked_dataclass(frozen=True, config=CHECKED)
class SparseDomain:
    """A `SparseMDP` as a `Domain`. Each row starts in a random state and takes a random action."""

    relative: ClassVar[bool] = True

    n_features: Count = 50
    sparsity: Count = 4
    rotated: bool = False
    discount: Annotated[float, Field(ge=0, lt=1)] = 0.9

    def __post_init__(self) -> None:
        _check_sizes(self.n_features, self.sparsity)

    def draw(self, n_tasks: int, n_rows: int, seed: int) -> Problem:
        sizes = self.n_features, n_tasks, self.sparsity
        mdp, tasks = SparseMDP.draw(*sizes, self.discount, seed, self.rotated), []
        for task in range(n_tasks):
            rng = np.random.default_rng([seed, 2, task])
            states, actions = rng.integers(self.sparsity, size=n_rows), rng.integers(2, size=n_rows)
            both = np.array([mdp.step(task, states, action, rng) for action in (0, 1)])
            rewards, arrivals = both[actions, :, np.arange(n_rows)].T
            now, then = mdp.features(states, rng), mdp.features(arrivals.astype(int), rng)
            tasks.append(Transitions(now, actions, rewards, then))
        states = np.arange(self.sparsity)
        visits = mdp.features(states.repeat(NOISE_DRAWS), np.random.default_rng([seed, 3]))

        def loss(second: Array) -> float:
            """V* − V^π over tasks and states, if π takes action 1 with these chances."""
            chances = np.stack([1 - second, second], axis=2)
            q = np.array([_policy_q(*pair) for pair in zip(mdp.latent, chances, strict=True)])
            return float(np.mean(mdp.optimal_q.max(axis=2) - (chances * q).sum(axis=2)))

        def regret(q: QFunction) -> float:
            acts = np.array([q.act(task, visits) for task in range(n_tasks)])
            second = acts.reshape(n_tasks, -1, NOISE_DRAWS).mean(axis=2)
            return loss(second) / loss(np.full(second.shape, 0.5))

        best = Optimum(states, visits, mdp.optimal_q)
        return Problem(tasks, self.discount, regret, optimum=lambda: best, simulator=mdp)


def _check_sizes(n_features: int, sparsity: int) -> None:
    if n_features < sparsity + 3:
        raise ValueError(f"n_features must be at least sparsity + 3, not {n_features}")
