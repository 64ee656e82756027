"""A new task for a model of the default fit: the old tasks' mean, and what its own rows add."""

from dataclasses import replace

import numpy as np

from sfqi.features.guide import Guide
from sfqi.features.learned import LearnedBasis
from sfqi.logs.log import Log
from sfqi.nonlinear.averages import LeafAverages
from sfqi.nonlinear.leaves import Leaves
from sfqi.nonlinear.points import Points, Smoother, Surface
from sfqi.nonlinear.ridge import LevelledRidge
from sfqi.policies.model import Model
from sfqi.policies.sampling import sampled
from sfqi.policies.search.judge import Judge
from sfqi.policies.search.recipes import Candidate, Recipe
from sfqi.policies.search.storing import REFIT_ROWS, as_linear_q, known_actions, restricted
from sfqi.regression.arrays import Array
from sfqi.rl.linear_q import LinearQ
from sfqi.rl.value.bellman import Bellman
from sfqi.rl.value.world import World

# Fewer rows cannot judge between policies, and the task then keeps the old tasks' guide.
FEWEST_TO_JUDGE = 100


class AroundPrior:
    """A `Smoother` of what a prior surface leaves of the targets."""

    def __init__(self, prior: Surface, points: Points) -> None:
        self.prior, self.feature_map = prior, prior.feature_map
        self.expected = prior.predict(points.states, points.actions, points.tasks)
        self.inner: Smoother
        if isinstance(self.feature_map, Leaves):
            self.inner = LeafAverages(points, self.feature_map)
        else:
            self.inner = LevelledRidge(points, self.feature_map)  # type: ignore[arg-type]

    def tune(self, targets: Array, caution: float = 1.0) -> Array:
        return self.inner.tune(targets - self.expected, caution)

    def fit(self, targets: Array) -> Surface:
        own, prior = self.inner.fit(targets - self.expected), self.prior
        return Surface(own.feature_map, own.weights + prior.weights, own.offset + prior.offset)

    def on(self, points: Points) -> "AroundPrior":
        return AroundPrior(self.prior, points)


def adapt(model: Model, n_learned: int, log: Log) -> tuple[list[LinearQ], Guide | None]:
    """Each new task's Q, and the model's guide with the new tasks' scores."""
    added, guide = [], model.guide
    for name, task in zip(log.tasks, log.transitions, strict=True):
        own = sampled(replace(log, tasks=[name], transitions=[task]), REFIT_ROWS)
        known = known_actions(own)
        candidate = _best_for(model, n_learned, own, known)
        added.append(as_linear_q(candidate.point.surface, known))
        if guide and candidate.guide:
            weights = candidate.guide.weights[0, :, 0] + _as_weights(guide, candidate.guide.offset)
            guide = replace(guide, weights=[*guide.weights, weights.tolist()])
    return added, guide


def _best_for(model: Model, n_learned: int, log: Log, known: Array) -> Candidate:
    basis, guide = model.basis, model.guide
    assert isinstance(basis, LearnedBasis)
    experience = restricted(log, basis.layout, model.discount, model.clip, known)
    points, old = experience.points, model.q.take(slice(n_learned))
    mean = old.weights.mean(axis=2).T[None, :, :, None]
    prior = Surface(basis.feature_map, mean, old.biases.mean(keepdims=True)[0])
    bellman = Bellman(experience, AroundPrior(prior, points))
    recipe = Recipe("smooth", basis.feature_map, guide.share if guide else 0)

    def held_by(scores: Surface | None) -> Candidate:
        return recipe.solve(bellman, scores, prior)

    if not guide:
        return held_by(None)
    usual = replace(guide.surface, weights=guide.surface.weights[:n_learned].mean(0, keepdims=True))
    if len(points) < FEWEST_TO_JUDGE:
        return held_by(usual)
    # Equal scores leave every action open.
    guides = [usual, replace(usual, weights=0 * usual.weights, offset=0 * usual.offset)]
    if guide.imitates:
        taken, habit = (
            np.eye(points.n_actions)[points.actions],
            AroundPrior(usual, points.without_actions()),
        )
        habit.tune(taken)
        guides.append(habit.fit(taken))
    judge, candidates = Judge(World(experience)), [held_by(each) for each in guides]
    return candidates[judge.pick([judge.score(each.act) for each in candidates])]


def _as_weights(guide: Guide, offsets: Array) -> Array:
    """Weights that turn the guide's offsets into these, since all its tasks share one offset."""
    feature_map, change = guide.basis.feature_map, offsets - guide.surface.offset
    # A state's leaves add up to 1, and bumps begin with a constant.
    constant = (
        np.ones(feature_map.n_features)
        if isinstance(feature_map, Leaves)
        else np.eye(1, feature_map.n_features)[0]
    )
    return np.outer(constant, change)
