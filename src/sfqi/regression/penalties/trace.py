"""The trace norm, which learns features."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.penalties.base import Penalty, feature_norms

# Eigenvectors that are followed beyond those above the threshold.
SPARE_VECTORS = 8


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
        return _shrink(weights, step, np.linalg.eigh)

    def rough_prox(self) -> Callable[[Array, float], Array]:
        return TrackingProx()


class TrackingProx:
    """The prox from the leading eigenvectors alone, which it follows from call to call."""

    def __init__(self) -> None:
        self.basis: Array | None = None
        self.least = 0.0

    def __call__(self, weights: Array, step: float) -> Array:
        return _shrink(weights, step, partial(self._leading, threshold=step**2))

    def _leading(self, gram: Array, threshold: float) -> tuple[Array, Array]:
        squares = np.array([np.inf])
        if self.basis is not None and len(self.basis) == len(gram):
            # Two steps of subspace iteration, shifted to damp the eigenvalues that are left out.
            basis = self.basis
            for _ in range(2):
                basis = (gram @ basis - self.least / 2 * basis) / threshold
            basis = np.linalg.qr(basis).Q
            squares, turn = np.linalg.eigh(basis.T @ gram @ basis)
            vectors = basis @ turn
        if np.count_nonzero(squares <= threshold) < SPARE_VECTORS // 2:
            squares, vectors = np.linalg.eigh(gram)
        count = np.count_nonzero(squares > threshold) + SPARE_VECTORS
        self.basis = vectors[:, -count:] if 1.5 * count < len(gram) else None
        self.least = squares[-count:][0]
        return squares, vectors


def _shrink(weights: Array, step: float, eigh: Callable[[Array], tuple[Array, Array]]) -> Array:
    """Take `step` off the singular values, given a way to decompose the smaller Gram matrix."""
    short = _short_side_first(weights)
    squares, vectors = eigh((short @ short.T).astype(float, copy=False))
    first = squares.searchsorted(step**2, side="right")
    vectors = vectors[:, first:].astype(weights.dtype)
    scaled = vectors * (1 - step / np.sqrt(squares[first:])).astype(weights.dtype)
    if 2 * vectors.shape[1] < len(short):
        shrunk = scaled @ (vectors.T @ short)
    else:
        shrunk = (scaled @ vectors.T) @ short
    return shrunk if short is weights else shrunk.T


def _short_side_first(matrix: Array) -> Array:
    return matrix if matrix.shape[0] <= matrix.shape[1] else matrix.T
