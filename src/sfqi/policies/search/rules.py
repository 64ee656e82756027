"""A linear rule for all tasks, tuned by the cross-entropy method in the learned model.

Where many policies are about as good within the discount's horizon, Q cannot tell them apart, and
its greedy policy follows the errors of the fit. A rule with few numbers can be tuned on whole
rollouts, and extrapolates plainly.
"""

import numpy as np

from sfqi.nonlinear.bumps import Bumps
from sfqi.nonlinear.points import Surface
from sfqi.policies.search.judge import Judge
from sfqi.regression.arrays import Array
from sfqi.rl.value.experience import Policy
from sfqi.rl.value.rollouts import race

MOST_NUMBERS = 30
GENERATIONS, RIVALS, ELITE, STARTS = 5, 32, 6, 10
MOST_STEPS = 160
FIRST_SPREAD = 0.35
# A rule is tuned only if it starts with this share of the way from the worst candidate to the best.
PROMISING = 0.5


class RuleSearch:
    """A rule takes the allowed action with the highest score, which is linear in the state."""

    def __init__(self, judge: Judge, variables: list[int]) -> None:
        self.judge, self.points = judge, judge.world.experience.points
        self.features = Bumps.cover(self.points, variables, 0)

    @property
    def is_small(self) -> bool:
        return self.features.n_features * (self.points.n_actions - 1) <= MOST_NUMBERS

    def imitate(self, policy: Policy) -> Array:
        """Features × actions, by least squares on the policy's actions in the logged states."""
        points = self.points
        actions = policy(points.states, points.tasks, self.judge.world.experience.allowed)
        taken = np.eye(points.n_actions)[actions] - 1 / points.n_actions
        weights = np.linalg.lstsq(self.features.features(points.states), taken, rcond=1e-3)[0]
        return weights / (np.linalg.norm(weights) or 1)

    def improve(self, weights: Array) -> Array:
        judge, rng = self.judge, np.random.default_rng(0)
        spread = np.full(weights.shape, FIRST_SPREAD / np.sqrt(self.points.n_actions))
        for generation in range(GENERATIONS):
            rivals = weights + spread * rng.standard_normal((RIVALS, *weights.shape))
            rivals[0] = weights
            starts = np.sort(rng.choice(judge.starts, STARTS))
            elite = rivals[np.argsort(-self._values(rivals, starts, generation))[:ELITE]]
            weights, spread = elite.mean(axis=0), 0.7 * elite.std(axis=0) + 0.3 * spread
        return weights

    def surface(self, weights: Array) -> Surface:
        shape = self.points.n_tasks, len(weights), 1, self.points.n_actions
        return Surface(self.features, np.broadcast_to(weights[:, None], shape), np.zeros(shape[3]))

    def _values(self, rivals: Array, starts: Array, seed: int) -> Array:
        def act(states: Array, tasks: Array, allowed: Array, owners: Array) -> Array:
            scores = np.einsum("ij,ija->ia", self.features.features(states), rivals[owners])
            return np.where(allowed, scores, -np.inf).argmax(axis=1)

        judge = self.judge
        limit = min(judge.limit, MOST_STEPS)
        returns = race(judge.world, act, len(rivals), starts, judge.discounts, limit, seed + 1)
        shares = returns.completed(judge.worst) / np.where(judge.spans > 0, judge.spans, 1)[:, None]
        return shares.sum(axis=0).reshape(len(starts), -1).mean(axis=0)
