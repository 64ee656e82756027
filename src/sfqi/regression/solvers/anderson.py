"""Anderson acceleration of a fixed-point iteration z ← z + f(z)."""

from functools import cached_property

import numpy as np

from sfqi.regression.arrays import Array


class Anderson:
    def __init__(self, size: int, memory: int) -> None:
        self.size = size
        self.products = np.zeros((memory, memory))
        self.restart()

    @cached_property
    def changes(self) -> Array:
        """The latest changes of f and of z + f, allocated on first use.

        Single precision halves the memory traffic. It only rounds the correction, which vanishes
        with f, so the fixed point stays exact.
        """
        return np.empty((2, len(self.products), self.size), dtype=np.float32)

    def restart(self) -> None:
        self.count = 0
        self.last: tuple[Array, Array, float] | None = None

    def advance(self, point: Array, residual: Array) -> Array:
        """The next point, given z and f(z)."""
        image, norm = point + residual, float(np.linalg.norm(residual))
        if self.last is None or norm == 0:
            self.last, self.unit = (image, residual, norm), 1 / (norm or 1)
            return image
        last_image, last_residual, last_norm = self.last
        if self.count and norm > 2 * last_norm:
            # The extrapolation did harm: take the plain step that it replaced.
            self.restart()
            return last_image
        self.last = image, residual, norm
        slot = self.count % len(self.products)
        self.count += 1
        used = min(self.count, len(self.products))
        for history, new, old in (
            (self.changes[0], residual, last_residual),
            (self.changes[1], image, last_image),
        ):
            np.multiply((new - old).ravel(), self.unit, out=history[slot], casting="same_kind")
        changes = self.changes[0][:used]
        self.products[slot, :used] = self.products[:used, slot] = changes @ changes[slot]
        alignments = changes @ (residual.ravel() * self.unit).astype(np.float32)
        system = self.products[:used, :used].copy()
        system.flat[:: used + 1] += 1e-6 * system.diagonal() + 1e-10 * (norm * self.unit) ** 2
        mixture = np.linalg.solve(system, alignments).astype(np.float32)
        correction = (mixture @ self.changes[1][:used]).reshape(point.shape)
        return image - np.multiply(correction, 1 / self.unit, dtype=np.float64)
