"""The matrix D of Algorithms 5.1 and 5.2. Building one from W is the D-step."""

import numpy as np


class DiagonalD:
    """Corollary 5.2.5: D = Diag(‖wⁱ‖_ε) / ‖W‖_ε,1. It selects features: the group penalty."""

    def __init__(self, weights: np.ndarray, epsilon: float) -> None:
        spectrum = np.sqrt(np.sum(weights**2, axis=1) + epsilon)
        self.norm = float(spectrum.sum())
        self.eigenvalues = spectrum / self.norm

    def times_root(self, rows: np.ndarray) -> np.ndarray:
        """Multiply on the right by D^½."""
        return rows * np.sqrt(self.eigenvalues)


class FullD:
    """Theorem 5.2.4: D = (WWᵀ + εI)^½ over its trace. It learns features: the trace penalty.

    D is kept as the thin SVD of W, since it is a multiple of the identity outside W's range.
    """

    def __init__(self, weights: np.ndarray, epsilon: float) -> None:
        self.basis, singular_values, _ = np.linalg.svd(weights, full_matrices=False)
        spectrum = np.full(len(weights), np.sqrt(epsilon))
        spectrum[: len(singular_values)] = np.sqrt(singular_values**2 + epsilon)
        self.norm = float(spectrum.sum())
        self.eigenvalues = spectrum / self.norm

    def times_root(self, rows: np.ndarray) -> np.ndarray:
        """Multiply on the right by D^½."""
        roots = np.sqrt(self.eigenvalues)
        excess = roots[: self.basis.shape[1]] - roots[-1]
        return roots[-1] * rows + (rows @ self.basis * excess) @ self.basis.T


FeatureMatrix = DiagonalD | FullD
