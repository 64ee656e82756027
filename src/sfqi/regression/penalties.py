"""The norms Ω, on weights stored as T × d.

A norm is its value, its dual norm, and its prox: argmin_W ½‖W − Z‖² + step · Ω(W).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sfqi.regression.arrays import Array


class Norm(Protocol):
    def value(self, weights: Array) -> float: ...

    def dual_norm(self, correlations: Array) -> float: ...

    def prox(self, weights: Array, step: float) -> Array: ...


def feature_norms(weights: Array) -> Array:
    """‖wⁱ‖₂: each feature's 2-norm across the tasks."""
    if len(weights) == 1:
        return np.abs(weights[0])
    return np.sqrt(np.einsum("tj,tj->j", weights, weights))


def _shrinkage(norms: Array, step: float) -> Array:
    return np.maximum(norms - step, 0) / np.where(norms > 0, norms, 1)


class Lasso:
    """Σ |w| (§3.2.2)."""

    def value(self, weights: Array) -> float:
        return float(np.abs(weights).sum())

    def dual_norm(self, correlations: Array) -> float:
        return float(np.abs(correlations).max())

    def prox(self, weights: Array, step: float) -> Array:
        return weights - np.clip(weights, -step, step)


class Group:
    """‖W‖₂,₁ (§3.2.3)."""

    def value(self, weights: Array) -> float:
        return float(feature_norms(weights).sum())

    def dual_norm(self, correlations: Array) -> float:
        return float(feature_norms(correlations).max())

    def prox(self, weights: Array, step: float) -> Array:
        return weights * _shrinkage(feature_norms(weights), step)


@dataclass(frozen=True)
class SparseGroup:
    """(1 − α)‖W‖₂,₁ + α Σ|w| (§3.2.4), with α = `mix`."""

    mix: float

    def value(self, weights: Array) -> float:
        return (1 - self.mix) * Group().value(weights) + self.mix * Lasso().value(weights)

    def dual_norm(self, correlations: Array) -> float:
        """The largest, over features, of the root ν of ‖(|c| − αν)₊‖₂ = (1 − α)ν."""
        sizes = np.abs(correlations)
        # No root is below the largest entry or above its feature's 2-norm. From the left,
        # Newton's method climbs to the root of a convex, falling function and never passes it.
        root = float(sizes.max())
        sizes = sizes[:, feature_norms(sizes) > root]
        for _ in range(100):
            excess = np.maximum(sizes - self.mix * root, 0)
            norms = feature_norms(excess)
            above = norms > (1 - self.mix) * root * (1 + 1e-15)
            if not above.any():
                break
            sizes, excess, norms = sizes[:, above], excess[:, above], norms[above]
            slopes = self.mix * excess.sum(axis=0) / norms + 1 - self.mix
            root += float(((norms - (1 - self.mix) * root) / slopes).max())
        return root

    def prox(self, weights: Array, step: float) -> Array:
        return Group().prox(Lasso().prox(weights, self.mix * step), (1 - self.mix) * step)


class Trace:
    """The sum of the singular values: min ‖UᵀW‖₂,₁ over orthogonal U, as in (5.2.3)."""

    def value(self, weights: Array) -> float:
        # Row norms in the Gram matrix's eigenbasis never sum to less than the trace norm, and,
        # unlike the roots of its eigenvalues, are accurate for the small singular values too.
        short = _short_side_first(weights)
        rotated = np.linalg.eigh(short @ short.T)[1].T @ short
        return float(feature_norms(rotated.T).sum())

    def dual_norm(self, correlations: Array) -> float:
        short = _short_side_first(correlations)
        return float(np.sqrt(max(np.linalg.eigvalsh(short @ short.T)[-1], 0)))

    def prox(self, weights: Array, step: float) -> Array:
        short = _short_side_first(weights)
        squares, vectors = np.linalg.eigh(short @ short.T)
        kept = squares > step**2
        vectors = vectors[:, kept]
        scaled = vectors * (1 - step / np.sqrt(squares[kept]))
        if 2 * kept.sum() < len(kept):
            shrunk = scaled @ (vectors.T @ short)
        else:
            shrunk = (scaled @ vectors.T) @ short
        return shrunk if short is weights else shrunk.T


def _short_side_first(matrix: Array) -> Array:
    return matrix if matrix.shape[0] <= matrix.shape[1] else matrix.T


@dataclass(frozen=True)
class WithMean:
    """A norm of the tasks' deviations plus the same norm of their mean, kept in the last row."""

    norm: Norm

    def value(self, weights: Array) -> float:
        return self.norm.value(weights[:-1]) + self.norm.value(weights[-1:])

    def dual_norm(self, correlations: Array) -> float:
        return max(self.norm.dual_norm(correlations[:-1]), self.norm.dual_norm(correlations[-1:]))

    def prox(self, weights: Array, step: float) -> Array:
        return np.vstack([self.norm.prox(weights[:-1], step), self.norm.prox(weights[-1:], step)])


# A penalty is a weighted sum of norms. Each entry maps `mix` to its terms.
Terms = list[tuple[float, Norm]]
NORMS: dict[str, Callable[[float], Terms]] = {
    "lasso": lambda mix: [(1.0, Lasso())],
    "group": lambda mix: [(1.0, Group())],
    "trace": lambda mix: [(1.0, Trace())],
    "sparse_group": lambda mix: [(1.0, SparseGroup(mix))],
    "group_trace": lambda mix: [(1 - mix, Group()), (mix, Trace())],
}
PENALTIES = ("none", "ridge", *NORMS)


def dual_norm_bound(terms: Terms, correlations: Array) -> float:
    """Ω*(Xᵀr) for one term. For more, the upper bound from splitting Xᵀr in proportion."""
    if not correlations.any():
        return 0.0
    return 1 / sum(share / norm.dual_norm(correlations) for share, norm in terms)
