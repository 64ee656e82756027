"""The trace norm, which learns features."""

from dataclasses import dataclass

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.penalties.base import Penalty, feature_norms


@dataclass(frozen=True)
class Trace(Penalty):
    """The sum of the singular values: min ‖UᵀW‖₂,₁ over orthogonal U, as in (5.2.3)."""

    name, method = "trace", "fl"
    summary = "the tasks share a few learned combinations of features"
    ignores_rotation = True

    def value(self, weights: Array) -> float:
        # Row norms in the Gram matrix's eigenbasis never sum to less than the trace norm, and,
        # unlike the roots of its eigenvalues, are accurate for the small singular values too.
        short = short_side_first(weights)
        rotated = np.linalg.eigh(short @ short.T)[1].T @ short
        return float(feature_norms(rotated.T).sum())

    def dual_norm(self, correlations: Array) -> float:
        short = short_side_first(correlations)
        return float(np.sqrt(max(np.linalg.eigvalsh(short @ short.T)[-1], 0)))

    def prox(self, weights: Array, step: float) -> Array:
        short = short_side_first(weights)
        squares, vectors = np.linalg.eigh(short @ short.T)
        first = squares.searchsorted(step**2, side="right")
        return shrunk(weights, vectors[:, first:].T, np.sqrt(squares[first:]), step)[0]


def shrunk(weights: Array, vectors: Array, singular: Array, step: float) -> tuple[Array, Array]:
    """Take `step` off some singular values, given their vectors of the short side as rows.

    Returns the result, which lies in the span of those vectors, and its coordinates there.
    """
    short, vectors = short_side_first(weights), vectors.astype(weights.dtype)
    coordinates = (vectors * (1 - step / singular).astype(weights.dtype)[:, None]) @ short
    return vectors.T @ coordinates if short is weights else coordinates.T @ vectors, coordinates


def short_side_first(matrix: Array) -> Array:
    return matrix if matrix.shape[0] <= matrix.shape[1] else matrix.T
