"""One iteration of Douglas–Rachford splitting.

Each norm has its own copy z_k of the weights. An iteration takes the loss's prox x at their mean,
then each norm's prox u_k at 2x − z_k. Adding a multiple of u_k − x to z_k converges.
"""

from collections.abc import Sequence

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.penalties.base import Terms
from sfqi.regression.solvers.loss_prox import LossProx


class Iterate:
    """`smooth` is x, `shrunk` is u_1, `pulls` holds each x − z_k and `moves` each u_k − x."""

    def __init__(self, smooth: Array, shrunk: Sequence[Array], pulls: Array) -> None:
        self.smooth, self.shrunk, self.pulls = smooth, shrunk[0], pulls
        self.moves = np.empty((len(shrunk), *smooth.shape), smooth.dtype)
        for index, point in enumerate(shrunk):
            np.subtract(point, smooth, out=self.moves[index])
        # The gap is about proportional to this.
        self.unrest = length(self.moves) / (length(smooth) or 1)


def splitting_step(
    loss_prox: LossProx, terms: Terms, targets: Array, mu: float, size: float, copies: Array
) -> Iterate:
    """`size` is τμ, the threshold of the norms' prox."""
    centre = copies[0] if len(copies) == 1 else copies.sum(axis=0) / len(copies)
    move = loss_prox.move(targets, centre, size / mu / len(copies))
    smooth = centre + move
    pulls = move[None] if len(copies) == 1 else smooth - copies
    shrunk = [norm.prox(smooth + pulls[k], share * size) for k, (share, norm) in enumerate(terms)]
    return Iterate(smooth, shrunk, pulls)


def length(array: Array) -> float:
    return float(np.vdot(array, array)) ** 0.5
