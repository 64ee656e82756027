"""What a penalty is. Its methods take weights as T × d: a row for each task."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sfqi.regression.arrays import Array

Terms = list[tuple[float, "Penalty"]]


class Penalty:
    """Ω, with its own settings. It is accepted wherever a penalty's name is.

    A norm defines `value`, `dual_norm` and `prox`, on arrays with a row for each task. A sum of
    norms defines `terms` instead. Either is then solved and certified with every option. To be
    audited, it also defines `in_cvxpy(weights)`: Ω from its definition, as a CVXPY expression.

    Attributes:
        name: What `penalty=` calls it.
        method: What `method=` calls fitted Q iteration with it, if not `name`.
        summary: What it assumes of the tasks, in a phrase.
        ignores_rotation: Whether Ω(WU) = Ω(W) for every U with orthonormal rows.
    """

    name: ClassVar[str] = "custom"
    method: ClassVar[str] = ""
    summary: ClassVar[str] = ""
    ignores_rotation: ClassVar[bool] = False

    def value(self, weights: Array) -> float:
        """Ω(W)."""
        raise NotImplementedError(f"{type(self).__name__} defines no value")

    def dual_norm(self, correlations: Array) -> float:
        """The largest ⟨C, W⟩ with Ω(W) ≤ 1."""
        raise NotImplementedError(f"{type(self).__name__} defines no dual_norm")

    def prox(self, weights: Array, step: float) -> Array:
        """argmin_Z ½‖Z − W‖² + step · Ω(Z)."""
        raise NotImplementedError(f"{type(self).__name__} defines no prox")

    def terms(self) -> Terms:
        """Ω as a sum of norms with positive shares. It is empty if Ω has no λ_max."""
        return [(1.0, self)]


@dataclass(frozen=True)
class WithMean(Penalty):
    """A norm of the tasks' deviations plus the same norm of their mean, kept in the last row."""

    norm: Penalty

    def value(self, weights: Array) -> float:
        return self.norm.value(weights[:-1]) + self.norm.value(weights[-1:])

    def dual_norm(self, correlations: Array) -> float:
        return max(self.norm.dual_norm(correlations[:-1]), self.norm.dual_norm(correlations[-1:]))

    def prox(self, weights: Array, step: float) -> Array:
        return np.vstack([self.norm.prox(weights[:-1], step), self.norm.prox(weights[-1:], step)])


def feature_norms(weights: Array) -> Array:
    """‖wⁱ‖₂: each feature's 2-norm across the tasks."""
    if len(weights) == 1:
        return np.abs(weights[0])
    return np.sqrt(np.einsum("tj,tj->j", weights, weights))


def dual_norm_bound(terms: Terms, correlations: Array) -> float:
    """Ω*(Xᵀr) for one term. For more, the upper bound from splitting Xᵀr in proportion."""
    if not correlations.any():
        return 0.0
    return 1 / sum(share / norm.dual_norm(correlations) for share, norm in terms)
