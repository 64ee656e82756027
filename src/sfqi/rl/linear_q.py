"""Linear action-value functions, and their greedy policies."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from sfqi.regression.arrays import Array, Matrix, is_sparse
from sfqi.regression.solution import Solution
from sfqi.rl.q_function import QFunction, masked


@dataclass(frozen=True, eq=False)
class LinearQ(QFunction):
    """Q_t(x, a) = φ(x)ᵀ w_{a,t} + b_{a,t}.

    `coefficients` (actions × s × T) are the weights of the s features in `support`; the others
    are zero. `biases` and `known` are actions × T. An action that a task never logged is not
    known there: its value is −∞, so that it is never chosen.
    """

    support: Array
    coefficients: Array
    biases: Array
    known: Array
    n_features: int

    @classmethod
    def from_weights(
        cls, weights: ArrayLike, biases: ArrayLike, known: ArrayLike | None = None
    ) -> "LinearQ":
        """From weights of shape actions × d × T."""
        weights, biases = np.asarray(weights, dtype=float), np.asarray(biases, dtype=float)
        support = np.flatnonzero(weights.any(axis=(0, 2)))
        known = np.ones(biases.shape, dtype=bool) if known is None else np.asarray(known, bool)
        return cls(support, weights[:, support], biases, known, weights.shape[1])

    @classmethod
    def stack(cls, solutions: Sequence[Solution], offsets: Array, known: Array) -> "LinearQ":
        """From one regression per action, whose targets had `offsets` taken off."""
        is_used = np.zeros(solutions[0].n_features, bool)
        for solution in solutions:
            is_used[solution.support] = True
        support = is_used.nonzero()[0]
        # In memory each task's weights lie together, as the solvers and `values` have them.
        coefficients = np.zeros((known.shape[1], len(solutions), len(support))).transpose(1, 2, 0)
        for part, solution in zip(coefficients, solutions, strict=True):
            is_whole = len(solution.support) == len(support)
            part[slice(None) if is_whole else support.searchsorted(solution.support)] = (
                solution.coefficients
            )
        biases = offsets + np.array([solution.intercepts for solution in solutions])
        return cls(support, coefficients, biases, known, solutions[0].n_features)

    @classmethod
    def join(cls, parts: Sequence["LinearQ"]) -> "LinearQ":
        """The tasks of all the parts, in order."""
        names = ("weights", "biases", "known")
        return cls.from_weights(
            *(np.concatenate([getattr(part, name) for part in parts], axis=-1) for name in names)
        )

    def take(self, tasks: slice | Sequence[int]) -> "LinearQ":
        """Some of the tasks."""
        parts = (self.weights, self.biases, self.known)
        return self.from_weights(*(part[..., tasks] for part in parts))

    @cached_property
    def weights(self) -> Array:
        """Actions × d × T."""
        if len(self.support) == self.n_features and (np.diff(self.support) > 0).all():
            return self.coefficients
        weights = np.zeros((*self.biases.shape[::-1], self.n_features)).transpose(1, 2, 0)
        weights[:, self.support] = self.coefficients
        return weights

    def values(self, task: int, features: Matrix, allowed: Array | None = None) -> Array:
        """Q for each row and action; −∞ where the action is unknown or not allowed."""
        features = features if is_sparse(features) else np.asarray(features)
        if features.ndim != 2 or features.shape[1] != self.n_features:
            raise ValueError(f"features must be n × {self.n_features}, not {features.shape}")
        if is_sparse(features) or 8 * len(self.support) > self.n_features:
            values = features @ self.weights[:, :, task].T
        else:
            values = features.take(self.support, axis=1) @ self.coefficients[:, :, task].T
        values += np.where(self.known[:, task], self.biases[:, task], -np.inf)
        return masked(values, allowed)

    def stacked_values(self, features: Array) -> Array:
        """`values` of all tasks at once: from T × n × d to T × n × actions."""
        if 8 * len(self.support) > self.n_features:
            values = features @ self.weights.T
        else:
            values = features.take(self.support, axis=2) @ self.coefficients.T
        return values + np.where(self.known, self.biases, -np.inf).T[:, None]
