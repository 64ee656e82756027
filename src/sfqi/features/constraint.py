"""Scores that narrow a policy's choice: the behaviour policy's probabilities, or a rule."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sfqi.features.learned import LearnedBasis
from sfqi.regression.arrays import Array
from sfqi.rl.linear_q import LinearQ


@dataclass(frozen=True)
class Constraint:
    """Scores that are linear in `basis`. A policy takes only the actions that they leave open.

    `weights` is tasks × features × actions. `imitates` tells the behaviour policy from a rule.
    """

    basis: LearnedBasis
    weights: list[list[list[float]]]
    offsets: list[float]
    threshold: float
    imitates: bool

    def __post_init__(self) -> None:
        if np.shape(self.weights)[1:] != (self.basis.n_features, len(self.offsets)):
            raise ValueError("a constraint needs a weight for each task, feature and action")
        if not 0 < self.threshold <= 1:
            raise ValueError("a constraint's threshold is above 0 and at most 1")

    @cached_property
    def scores(self) -> LinearQ:
        biases = np.repeat(self.offsets, len(self.weights)).reshape(len(self.offsets), -1)
        return LinearQ.from_weights(np.transpose(self.weights), biases)


def constrained(scores: Array, allowed: Array, threshold: float) -> Array:
    """Discrete BCQ's mask (Fujimoto et al. 2019): keep a where score(a) / max score ≥ threshold.

    `scores`, `allowed` and the result are rows × actions. The best allowed action always stays.
    """
    best = np.where(allowed, scores, -np.inf).max(axis=1, keepdims=True)
    return allowed & (scores >= np.minimum(threshold * best.clip(0), best))
