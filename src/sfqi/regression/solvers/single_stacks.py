"""A dense design in single precision, stacked so that the loss's prox reads it only once."""

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.design import Design

# A stack of this many numbers is still in the cache for its second product.
STACK_SIZE = 100_000


class SingleStacks:
    """Each stack holds tasks of like length, their rows' places, and their rows padded with 0."""

    def __init__(self, design: Design) -> None:
        self.stacks: list[tuple[Array, Array, Array]] = []
        waiting = np.argsort(design.lengths)[::-1]
        while len(waiting):
            length = design.lengths[waiting[0]]
            count = max(STACK_SIZE // max(length * design.n_features, 1), 1)
            tasks, waiting = waiting[:count], waiting[count:]
            rows = np.zeros((len(tasks), length, design.n_features), np.float32)
            for padded, task in zip(rows, tasks, strict=True):
                padded[: design.lengths[task]] = design.blocks[task].columns(slice(None))
            places = np.minimum(design.offsets[tasks, None] + np.arange(length), design.n_rows - 1)
            self.stacks.append((tasks, places, rows))

    def move(self, targets: Array, point: Array, diagonal: Array) -> Array:
        """Xᵀ (y − Xw) / `diagonal`."""
        move = np.empty_like(point)
        targets, diagonal = targets.astype(np.float32), diagonal.astype(np.float32)
        for tasks, places, rows in self.stacks:
            residual = targets[places] - (rows @ point[tasks, :, None])[:, :, 0]
            residual /= diagonal[places]
            move[tasks] = (residual[:, None, :] @ rows)[:, 0]
        return move
