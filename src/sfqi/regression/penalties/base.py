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
        selects_features: Whether it is a sum over features, or groups of them, and zeroes most.
            It is then solved on a working set.
    """

    name: ClassVar[str] = "custom"
    method: ClassVar[str] = ""
    summary: ClassVar[str] = ""
    ignores_rotation: ClassVar[bool] = False
    selects_features: ClassVar[bool] = False

    def value(self, weights: Array) -> float:
        """Ω(W)."""
        raise NotImplementedError(f"{type(self).__name__} defines no value")

    def dual_norm(self, correlations: Array) -> float:
        """The largest ⟨C, W⟩ with Ω(W) ≤ 1."""
        raise NotImplementedError(f"{type(self).__name__} defines no dual_norm")

    def prox(self, weights: Array, step: float) -> Array:
        """argmin_Z ½‖Z − W‖² + step · Ω(Z)."""
        raise NotImplementedError(f"{type(self).__name__} defines no prox")

    def bind(self, n_features: int) -> "Penalty":
        """What the solvers use for a design of that width. Refuse here what does not fit it."""
        return self

    def restricted(self, features: Array) -> "Penalty":
        """Ω on some features, with the others' weights at zero."""
        return self

    def terms(self) -> Terms:
        """Ω as a sum of norms with positive shares. It is empty if Ω has no λ_max."""
        return [(1.0, self)]


class Shaped(Penalty):
    """A penalty whose arithmetic is in what `bind` returns, because it depends on the width."""

    def __init_subclass__(cls) -> None:
        if vars(cls).keys() & {"value", "dual_norm", "prox"} and "bind" not in vars(cls):
            raise TypeError(f"the solvers would ignore {cls.__name__}'s methods: subclass Penalty")

    def value(self, weights: Array) -> float:
        terms = self.bind(weights.shape[1]).terms()
        return sum(share * norm.value(weights) for share, norm in terms)

    def dual_norm(self, correlations: Array) -> float:
        return self.bind(correlations.shape[1]).dual_norm(correlations)

    def prox(self, weights: Array, step: float) -> Array:
        return self.bind(weights.shape[1]).prox(weights, step)


@dataclass(frozen=True)
class NormSum(Penalty):
    parts: tuple[tuple[float, Penalty], ...]

    def terms(self) -> Terms:
        return list(self.parts)


@dataclass(frozen=True)
class WithMean(Penalty):
    """A norm of the deviations plus the same norm of their mean, kept in the last row."""

    norm: Penalty

    def value(self, weights: Array) -> float:
        return self.norm.value(weights[:-1]) + self.norm.value(weights[-1:])

    def dual_norm(self, correlations: Array) -> float:
        return max(self.norm.dual_norm(correlations[:-1]), self.norm.dual_norm(correlations[-1:]))

    def prox(self, weights: Array, step: float) -> Array:
        return np.concatenate(
            [self.norm.prox(weights[:-1], step), self.norm.prox(weights[-1:], step)]
        )


def with_mean(terms: Terms) -> Terms:
    return [(share, WithMean(norm)) for share, norm in terms]


def feature_norms(weights: Array) -> Array:
    """‖wⁱ‖₂: each feature's 2-norm across the tasks."""
    if len(weights) == 1:
        return np.abs(weights[0])
    return np.sqrt(np.einsum("tj,tj->j", weights, weights))


def soft_threshold(weights: Array, step: float) -> Array:
    return weights - np.maximum(np.minimum(weights, step), -step)


def shrinkage(norms: Array, step: float) -> Array:
    """The factors that take `step` off each norm, or zero it."""
    return 1 - step / np.maximum(norms, step) if step else np.ones_like(norms)


def dual_norm_bound(terms: Terms, correlations: Array) -> float:
    """Ω*(Xᵀr) for one term. For more, the upper bound from splitting Xᵀr in proportion."""
    if not correlations.any():
        return 0.0
    return 1 / sum(share / norm.dual_norm(correlations) for share, norm in terms)
