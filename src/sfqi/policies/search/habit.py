"""The logging policy's usual action, which a policy leaves only if two estimators agree to."""

import numpy as np

from sfqi.nonlinear.bumps import Bumps
from sfqi.nonlinear.points import Surface
from sfqi.regression.arrays import Array
from sfqi.rl.value.experience import Policy
from sfqi.rl.value.fitted import FittedEvaluation
from sfqi.rl.value.world import World

N_FOLDS = 3
FEWEST_ROWS, MOST_ROWS = 50, 10_000
# A linear rule may miss this share of the rows more than the flexible fit does.
SLACK = 0.005


def usual_action(world: World) -> Surface:
    """Scores whose largest is that action. They are linear if that predicts it as well.

    Bumps blur a sharp rule and fade beyond the logs, and a controller may survive neither.
    """
    points, variables = world.experience.points, world.relevance.of_behaviour
    if not variables or len(points) < FEWEST_ROWS or points.repeats(variables):
        return world.behaviour.surface
    linear, rows = (
        Bumps.cover(points, variables, 0),
        slice(None, None, 1 + len(points) // MOST_ROWS),
    )
    features, actions = linear.features(points.states[rows]), points.actions[rows]
    allowed, folds = world.experience.allowed[rows], np.arange(len(actions)) % N_FOLDS
    scores = np.empty(allowed.shape)
    for held in (folds == fold for fold in range(N_FOLDS)):
        scores[held] = features[held] @ _logits(features[~held], actions[~held], points.n_actions)
    hits = np.where(allowed, scores, -np.inf).argmax(axis=1) == actions
    flexible_hits = world.behaviour.held_out[rows].argmax(axis=1) == actions
    if hits.mean() + SLACK < flexible_hits.mean():
        return world.behaviour.surface
    weights = _logits(features, actions, points.n_actions)
    # On the scale of chances, so that a new task's own habit can be fitted around it.
    weights /= 2 * (features @ weights).std() or 1
    shape = points.n_tasks, len(weights), 1, points.n_actions
    offset = np.full(points.n_actions, 1 / points.n_actions)
    return Surface(linear, np.broadcast_to(weights[:, None], shape), offset)


def _logits(features: Array, actions: Array, n_actions: int) -> Array:
    """Features × actions. One more row of each action, at the mean state, keeps them all in."""
    from sklearn.linear_model import LogisticRegression

    features = np.vstack([features, np.tile(features.mean(axis=0), (n_actions, 1))])
    counts = np.append(np.ones(len(actions)), np.full(n_actions, 0.01))
    classifier = LogisticRegression(C=100, fit_intercept=False, solver="newton-cholesky")
    classifier.fit(features, np.append(actions, np.arange(n_actions)), counts)
    weights = classifier.coef_.T
    return np.hstack([-weights, weights]) if n_actions == 2 else weights


def fitted_value(world: World, policy: Policy) -> float:
    """By fitted Q evaluation on the logged steps, which shares no error with the learned model."""
    experience, points = world.experience, world.experience.points
    actions = policy(points.states, points.tasks, experience.allowed)
    next_actions = policy(experience.next_states, points.tasks, experience.next_allowed)
    evaluation = FittedEvaluation(experience, world.relevance.for_judging, actions, next_actions)
    return float(evaluation.in_sample()[0][experience.firsts].mean())
