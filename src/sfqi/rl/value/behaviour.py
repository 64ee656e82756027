"""The logging policy, estimated from its logged actions."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sfqi.nonlinear.choice import best_smoother
from sfqi.nonlinear.points import Surface
from sfqi.regression.arrays import Array
from sfqi.rl.value.relevance import FEW, Relevance


@dataclass(frozen=True, eq=False)
class Behaviour:
    """`surface` has one output for each action. `held_out` has its chances in the logged states,
    each estimated without that row."""

    surface: Surface
    held_out: Array

    @classmethod
    def learn(cls, relevance: Relevance) -> Self:
        experience, variables = relevance.experience, relevance.of_behaviour
        points = experience.points.without_actions()
        # A code has no order, so that screening can miss it.
        if len(relevance.varying) <= FEW and points.repeats(relevance.varying):
            variables = list(dict.fromkeys([*variables, *relevance.varying]))
        taken = np.eye(experience.points.n_actions)[experience.points.actions]
        smoother, residuals = best_smoother(points, variables, taken)
        return cls(smoother.fit(taken), _normalised(taken - residuals, experience.allowed))

    def chances(self, states: Array, tasks: Array, allowed: Array) -> Array:
        return _normalised(self.surface.values(states, tasks)[:, 0], allowed)


def _normalised(scores: Array, allowed: Array) -> Array:
    scores = np.maximum(scores, 1e-9) * allowed + 1e-300
    return scores / scores.sum(axis=1, keepdims=True)
