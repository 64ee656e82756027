"""Group Lasso one feature at a time: Algorithms 3.1 and 5.3.

Tasks have disjoint rows, so XⁱᵀXⁱ is diagonal. A block's problem is then described by two vectors
with one entry per task: the correlation Xⁱᵀr₋ᵢ and the curvature diag(XⁱᵀXⁱ).
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.linalg import norm

from sfqi.regression.thesis.stacking import stack

MAX_BLOCK_STEPS = 50


def block_gradient(
    designs: list[np.ndarray], targets: list[np.ndarray], lam: float, mix: float = 0.5
) -> Iterator[np.ndarray]:
    """Algorithm 3.1, for the Sparse Group Lasso of §3.2.4. `mix` is α, the ℓ1 term's share."""
    # The loss has no ½, so the thresholds are λ/2 where the thesis prints λ.
    entry_threshold, row_threshold = mix * lam / 2, (1 - mix) * lam / 2

    def update(row: np.ndarray, correlation: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        if norm(soft_threshold(correlation, entry_threshold)) <= row_threshold:
            return np.zeros_like(row)
        step = 1 / curvature.max()
        for _ in range(MAX_BLOCK_STEPS):
            previous = row
            # Xⁱᵀr for the full residual. The thesis prints r₋ᵢ, which does not depend on the row.
            descent = correlation - curvature * row
            row = soft_threshold(row + step * descent, step * entry_threshold)
            length = norm(row)
            row = row * (max(1 - step * row_threshold / length, 0) if length else 0)
            if norm(row - previous) <= 1e-6 * length:  # The thesis prints the opposite test.
                break
        return row

    return sweep(designs, targets, update)


def block_coordinate(
    designs: list[np.ndarray], targets: list[np.ndarray], lam: float
) -> Iterator[np.ndarray]:
    """Algorithm 5.3: minimise each block exactly, through the scalar δ = ‖wⁱ‖."""
    threshold = lam / 2  # The thesis prints λ.

    def update(row: np.ndarray, correlation: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        if norm(correlation) <= threshold:
            return np.zeros_like(row)
        # wⁱ = δ · direction(δ), so δ is the root of 1/‖direction‖ − 1. That function is concave
        # and increasing, so Newton's method rises to the root from zero.
        delta = 0.0
        for _ in range(MAX_BLOCK_STEPS):
            denominator = curvature * delta + threshold
            direction = correlation / denominator
            length = norm(direction)
            if length <= 1 + 1e-14:
                break
            delta += (length - 1) * length**2 / (direction**2 @ (curvature / denominator))
        return delta * direction

    return sweep(designs, targets, update)


def sweep(
    designs: list[np.ndarray],
    targets: list[np.ndarray],
    update: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray],
) -> Iterator[np.ndarray]:
    """The outer loop of both algorithms: update each row of W in turn, until none moves."""
    blocks = np.ascontiguousarray(stack(designs).transpose(2, 0, 1))  # blocks[i] is Xⁱ
    residual = stack(targets)
    curvatures = np.vecdot(blocks, blocks)
    weights = np.zeros_like(curvatures)
    while True:
        previous, weights = weights, weights.copy()
        for i, (block, curvature) in enumerate(zip(blocks, curvatures, strict=True)):
            correlation = np.vecdot(block, residual) + curvature * previous[i]
            weights[i] = update(previous[i], correlation, curvature)
            residual -= block * (weights[i] - previous[i])[:, None]
        yield weights
        if np.array_equal(weights, previous):
            return


def soft_threshold(values: np.ndarray, threshold: float) -> np.ndarray:
    return np.sign(values) * np.maximum(np.abs(values) - threshold, 0)
