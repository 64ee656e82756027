"""What a solve returns."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sfqi.regression.arrays import Array


class ConvergenceWarning(UserWarning):
    """A solver or fitted Q iteration stopped short of its tolerance."""


@dataclass(frozen=True)
class Solution:
    """The weights W (d × T), with the certificate of how close to optimal they are.

    Attributes:
        support: The s features that have any weight.
        coefficients: s × T, those rows of `weights`.
        intercepts: T, which are zero unless they were fitted.
        objective: The loss plus λ Ω(W).
        gap: (primal − dual) / primal, so the optimum is at least `objective` · (1 − `gap`).
        converged: Whether the gap is within the tolerance.
        mean: d, the shared mean if there is one. `weights` includes it.
        relations: T × T, the tasks' relation matrix under the penalty "relations".
    """

    support: Array = field(repr=False)
    coefficients: Array = field(repr=False)
    intercepts: Array = field(repr=False)
    n_features: int
    lam: float
    objective: float
    gap: float
    converged: bool
    iterations: int
    mean: Array | None = field(default=None, repr=False)
    relations: Array | None = field(default=None, repr=False)

    @cached_property
    def weights(self) -> Array:
        """W, d × T."""
        weights = np.zeros((self.n_features, self.coefficients.shape[1]))
        weights[self.support] = self.coefficients
        return weights

    def factors(self) -> tuple[Array, Array]:
        """The learned features U (d × rank, orthonormal) and their weights A, with W = UA."""
        left, singular, right = np.linalg.svd(self.weights, full_matrices=False)
        kept = singular > 1e-9 * singular[0]
        return left[:, kept], singular[kept, None] * right[kept]
