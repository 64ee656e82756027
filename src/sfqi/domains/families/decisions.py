"""Short decisions about people: two stages of treatment, a course of doses, and one offer."""

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from sfqi.domains.families.family import Family, Outcome, Situation
from sfqi.regression.arrays import Array


class TwoStages(Family):
    """Stage h pays (−1)ʰ (2a − 1) e x₁ plus a standard normal, with e = 0.7 + 0.2 t."""

    variables, actions = ("x1", "x2", "x3", "x4", "x5"), (0, 1)
    discount, time_limit, staged = 1.0, 2, True

    def start(self, count: int, rng: Generator) -> Array:
        return rng.standard_normal((count, 5))

    def move(self, now: Situation, actions: Array, rng: Generator) -> Outcome:
        effect = (-1) ** now.step * (2 * actions - 1) * (0.7 + 0.2 * now.levels) * now.states[:, 0]
        after = 0.5 * now.states + 0.75**0.5 * self.start(len(actions), rng)
        return Outcome(after, rng.normal(effect), np.full(len(actions), now.step == 1))

    def controller(self, now: Situation) -> Array:
        return self.surely((-1) ** now.step * now.states[:, 0] > 0)


class Dosing(Family):
    """Hold a drug's level at 1, with doses from 0 to 10. A heavy patient needs more.

    A share of 0.5 + 0.06 t of the level is left a step later. Age plays no part.
    """

    variables, actions = ("level", "weight", "age"), tuple(range(11))
    discount, time_limit = 0.8, 10

    def start(self, count: int, rng: Generator) -> Array:
        return rng.uniform([0, 50, 20], [1.5, 110, 80], (count, 3))

    def move(self, now: Situation, actions: Array, rng: Generator) -> Outcome:
        after = now.states.copy()
        after[:, 0] = self._levels(now)[np.arange(len(actions)), actions]
        after[:, 0] *= rng.lognormal(0, 0.1, len(actions))
        return Outcome(after, -((after[:, 0] - 1) ** 2), np.zeros(len(actions), dtype=bool))

    def controller(self, now: Situation) -> Array:
        return self.surely(np.abs(self._levels(now) - 1).argmin(axis=1))

    def _levels(self, now: Situation) -> Array:
        """After each dose, without the noise."""
        left = (0.5 + 0.06 * now.levels) * now.states[:, 0]
        return left[:, None] + np.outer(8 / now.states[:, 1], self.actions)


class Offers(Family):
    """One offer to each customer, who takes it or not. Two categories and age decide."""

    variables, actions = ("segment", "channel", "age"), ("discount", "gift", "upgrade")
    discount, time_limit = 0.0, 1
    categories = {"segment": ("student", "family", "firm", "retired"), "channel": ("shop", "web")}
    # The log-odds that a segment takes an offer.
    appeal = np.array([[0.5, -0.5, -1.5], [-1, 0.5, -1], [-1, -1.5, 0.5], [-0.5, 0, -1]])

    def start(self, count: int, rng: Generator) -> Array:
        return rng.integers([0, 0, 18], [4, 2, 80], (count, 3))

    def move(self, now: Situation, actions: Array, rng: Generator) -> Outcome:
        taken = rng.random(len(actions)) < self._chances(now)[np.arange(len(actions)), actions]
        return Outcome(now.states, 1.0 * taken, np.ones(len(actions), dtype=bool))

    def controller(self, now: Situation) -> Array:
        return self.surely(self._chances(now).argmax(axis=1))

    def always_discount(self, now: Situation) -> Array:
        return self.surely(np.zeros(len(now.tasks)))

    def _chances(self, now: Situation) -> Array:
        segment, on_web, age = now.states.T
        shifts = np.column_stack([0.3 * (now.levels - 2), -1.5 * on_web, (50 - age) / 30])
        return expit(self.appeal[segment] + shifts)
