"""Scores that narrow a policy's choice: the logging policy's chances, or a tuned rule."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sfqi.features.learned import LearnedBasis
from sfqi.nonlinear.layout import Layout
from sfqi.nonlinear.points import Surface


@dataclass(frozen=True)
class Guide:
    """A policy takes only actions that score at least `share` of the best allowed one.

    `weights` is tasks × features × actions. `imitates` tells the logging policy from a rule.
    """

    basis: LearnedBasis
    weights: list[list[list[float]]]
    offsets: list[float]
    share: float
    imitates: bool

    def __post_init__(self) -> None:
        if np.shape(self.weights)[1:] != (self.basis.n_features, len(self.offsets)):
            raise ValueError("a guide needs a weight for each task, feature and action")
        if not 0 < self.share <= 1:
            raise ValueError("a guide's share is above 0 and at most 1")

    @classmethod
    def of(
        cls, variables: list[str], layout: Layout, surface: Surface, share: float, imitates: bool
    ) -> Self:
        basis = LearnedBasis.of(variables, layout, surface.feature_map)
        return cls(
            basis, surface.weights[:, :, 0].tolist(), surface.offset.tolist(), share, imitates
        )

    @cached_property
    def surface(self) -> Surface:
        weights = np.array(self.weights)[:, :, None]
        return Surface(self.basis.feature_map, weights, np.array(self.offsets))

    def narrow(
        self, tasks: np.ndarray, states: np.ndarray, steps: np.ndarray | None, allowed: np.ndarray
    ) -> np.ndarray:
        scores = self.surface.values(self.basis.layout.pack(states, steps), tasks)[:, 0]
        return supported(scores, allowed, self.share)


def supported(scores: np.ndarray, allowed: np.ndarray, share: float) -> np.ndarray:
    """The allowed actions that score at least `share` of the best of them."""
    best = np.where(allowed, scores, -np.inf).max(axis=1, keepdims=True)
    return allowed & (scores >= np.minimum(share * best.clip(0), best))
