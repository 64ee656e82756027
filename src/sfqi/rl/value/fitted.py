"""Fitted Q evaluation on flexible features of its own, and the estimates that build on it."""

from dataclasses import replace

import numpy as np

from sfqi.nonlinear.averages import LeafAverages, grow_regions
from sfqi.nonlinear.bumps import Bumps
from sfqi.nonlinear.choice import best_smoother, n_centres
from sfqi.nonlinear.points import Surface
from sfqi.nonlinear.ridge import LevelledRidge
from sfqi.regression.arrays import Array
from sfqi.rl.value.bellman import Bellman, following
from sfqi.rl.value.experience import Experience
from sfqi.rl.value.intervals import FEW_EPISODES, Estimate, signs

N_FOLDS = 3
TOLERANCE = 0.003
NOISE_ITERATIONS = 40
# Importance weights tell something of a step while they leave this many effective episodes.
FEWEST_EFFECTIVE = 8


class FittedEvaluation:
    """Q of the policy that takes `actions` in the logged states, and `next_actions` after them."""

    def __init__(
        self, experience: Experience, variables: list[int], actions: Array, next_actions: Array
    ) -> None:
        self.experience, self.actions, self.next_actions = experience, actions, next_actions
        points, backup = experience.points, following(next_actions)
        bumps = Bumps.cover(points, variables, n_centres(len(points)) // 2)
        first = Bellman(experience, LevelledRidge(points, bumps)).solve(backup, limit=30)
        smoother, _ = best_smoother(points, variables, first.targets, rounds=1)
        self.bellman = Bellman(experience, smoother, TOLERANCE)
        self.point = self.bellman.solve(backup, first.surface)
        if not self.point.is_close and variables:
            averages = LeafAverages(points, grow_regions(points, variables, first.targets))
            self.bellman = Bellman(experience, averages, TOLERANCE)
            self.point = self.bellman.solve(backup, first.surface)

    def perturbed(self) -> tuple[Array, Array]:
        """How the states' and next states' values move when the Bellman errors change sign."""
        experience, points, targets = self.experience, self.experience.points, self.point.targets
        shocks = self.bellman.smoother.tune(targets, self.point.caution) * signs(len(points))
        # The first column has no shocks, so that what is left to converge cancels.
        shocks = np.column_stack([np.zeros(len(points)), shocks])
        surface = self.bellman.iterate(
            following(self.next_actions),
            targets + shocks,
            NOISE_ITERATIONS,
            experience.rewards[:, None] + shocks,
        ).surface
        now = surface.predict(points.states, self.actions, points.tasks)
        then = surface.predict(experience.next_states, self.next_actions, points.tasks)
        return now[:, 1:] - now[:, :1], then[:, 1:] - then[:, :1]

    def cross_fitted(self) -> tuple[Array, Array]:
        """Each row's value and Bellman error, by a fit that did not see its episode."""
        experience = self.experience
        folds = experience.folds(N_FOLDS, np.random.default_rng(0))
        values, errors = self._read(self.point.surface, np.ones(len(folds), dtype=bool))
        for held in (folds == fold for fold in range(N_FOLDS) if np.ptp(folds)):
            rest = experience.take(~held)
            bellman = Bellman(rest, self.bellman.smoother.on(rest.points), TOLERANCE)
            point = bellman.solve(following(self.next_actions[~held]), self.point.surface, 40)
            if held.any():
                values[held], errors[held] = self._read(point.surface, held)
        return values, errors

    def in_sample(self) -> tuple[Array, Array]:
        return self._read(self.point.surface, np.ones(len(self.experience), dtype=bool))

    def _read(self, surface: Surface, rows: Array) -> tuple[Array, Array]:
        part = self.experience.take(rows)
        points, index = part.points, np.arange(len(part))
        q = surface.values(points.states, points.tasks)[:, :, 0].clip(*part.bounds)
        ahead = surface.predict(part.next_states, self.next_actions[rows], points.tasks)[:, 0]
        targets = part.rewards + part.discount * part.survival * ahead.clip(*part.bounds)
        return q[index, self.actions[rows]], targets - q[index, points.actions]


def logging_value(experience: Experience, variables: list[int]) -> Estimate:
    """The observed returns. Where an episode was cut off, a fitted value stands for the rest."""
    weights, firsts = experience.discount**experience.ages, experience.firsts
    lasts, tasks = firsts + experience.lengths - 1, experience.points.tasks
    same = np.zeros(len(experience), dtype=int)
    blind = replace(experience, points=experience.points.without_actions())
    fitted = FittedEvaluation(blind, variables, same, same)
    values, errors = fitted.in_sample()
    # The sum telescopes to the observed return plus the discounted value of the last next state.
    returns = values[firsts] + experience.in_episodes(weights * errors)
    tails = (weights * experience.discount * experience.survival)[lasts, None]
    noise = tails * fitted.perturbed()[1][lasts] if tails.any() else 0 * signs(len(firsts))
    few = np.bincount(tasks[firsts])[tasks] < FEW_EPISODES
    noise += experience.in_episodes((few * weights * errors)[:, None] * signs(len(experience)))
    return Estimate(returns, noise)


def importance_weights(experience: Experience, agrees: Array, chances: Array) -> Array:
    """For each row, how much likelier the policy makes its episode so far than the logs did.

    They are scaled to a mean of 1 at each step, counting the episodes that have ended
    (Thomas and Brunskill 2016).
    """
    weights, products = np.zeros(len(experience)), np.ones(len(experience.firsts))
    for age in range(experience.lengths.max()):
        going = experience.lengths > age
        rows = experience.firsts[going] + age
        products[going] *= agrees[rows] / chances[rows]
        if not products[going].any():
            break
        products /= products.mean()
        weights[rows] = products[going]
    return weights


def is_followed(experience: Experience, weights: Array, rows: Array) -> bool:
    """Whether enough of these rows' episodes follow the policy for most of their return."""
    ages, own = experience.ages[rows], weights[rows]
    effective = np.bincount(ages, own) ** 2 / np.maximum(np.bincount(ages, own**2), 1e-300)
    mass = np.bincount(ages, experience.discount**ages)
    return bool(mass[effective >= FEWEST_EFFECTIVE].sum() >= 0.7 * mass.sum())
