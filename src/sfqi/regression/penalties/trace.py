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
