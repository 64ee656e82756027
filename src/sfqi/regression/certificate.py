"""The duality gap, on which every solver stops.

For a norm Ω, any vector θ with Ω*(Xᵀθ) ≤ μ = λ/2 bounds the optimum from below by
2⟨θ, y⟩ − ‖θ‖². A residual, scaled down until it qualifies, is such a vector.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.design import Loss
from sfqi.regression.penalties import Penalty


@dataclass(frozen=True)
class Certificate:
    """The optimum lies between `dual` and `primal`."""

    primal: float
    dual: float

    @property
    def gap(self) -> float:
        if self.primal == 0:
            return 0.0
        gap = (self.primal - self.dual) / self.primal
        return max(gap, 0.0) if math.isfinite(gap) else np.inf


def dual_value(squared_norm: float, alignment: float, dual_norm: float, lam: float) -> float:
    """The best bound from a multiple of r, given ‖r‖², ⟨r, y⟩ and Ω*(Xᵀr)."""
    if squared_norm <= 0:
        return 0.0
    scale = max(alignment / squared_norm, 0.0)
    if 2 * scale * dual_norm > lam:
        scale = lam / (2 * dual_norm)
    return float(scale * (2 * alignment - scale * squared_norm))


def certify(loss: Loss, penalty: Penalty, lam: float, weights: Array) -> Certificate:
    """Certify weights (T × d) by their own residual."""
    value, correlations = loss.evaluate(weights)
    alignment = value + float(np.vdot(correlations, weights))
    dual = dual_value(value, alignment, penalty.dual_norm(correlations), lam)
    return Certificate(value + lam * penalty.value(weights), dual)


def certify_zero(loss: Loss, dual_norm: float, lam: float) -> Certificate:
    """Certify zero weights, given a bound on Ω*(Xᵀy)."""
    return Certificate(loss.at_zero, dual_value(loss.at_zero, loss.at_zero, dual_norm, lam))


@dataclass(frozen=True)
class Stopping:
    tol: float
    max_iterations: int | None = None
    callback: Callable[[float], object] | None = None

    def reached(self, certificate: Certificate) -> bool:
        if self.callback:
            self.callback(certificate.gap)
        return certificate.gap <= self.tol


@dataclass(frozen=True)
class Fit:
    """What a solver returns: the weights (T × s) of the s features in `support`."""

    support: Array
    weights: Array
    certificate: Certificate
    iterations: int
    mean: Array | None = None
    relations: Array | None = None

    @classmethod
    def from_dense(
        cls, weights: Array, certificate: Certificate, iterations: int, *more: Array | None
    ) -> "Fit":
        if weights[0].all():
            return cls(np.arange(weights.shape[1]), weights.copy(), certificate, iterations, *more)
        support = (weights != 0).any(axis=0).nonzero()[0]
        return cls(support, weights.take(support, axis=1), certificate, iterations, *more)


class Solver(Protocol):
    """Bound to one design. It starts each solve where the last one ended."""

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit: ...

    def reset(self) -> None: ...
