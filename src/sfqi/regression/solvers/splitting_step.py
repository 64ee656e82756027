"""One iteration of Douglas–Rachford splitting.

Each norm has its own copy z_k of the weights. An iteration takes the loss's prox x at their mean,
then each norm's prox u_k at 2x − z_k. Adding a multiple of u_k − x to z_k converges.
"""

from dataclasses import dataclass, field

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.penalties.base import Terms
from sfqi.regression.solvers.loss_prox import LossProx


@dataclass
class Iterate:
    """`smooth` is x, `shrunk` is u_1, `pulls` holds each x − z_k and `moves` each u_k − x.

    `unrest` is ‖u − x‖ / ‖x‖, to which the gap is about proportional.
    """

    smooth: Array
    shrunk: Array
    pulls: Array
    moves: Array = field(default_factory=lambda: np.zeros(0))
    unrest: float = np.inf


def splitting_step(
    loss_prox: LossProx, terms: Terms, targets: Array, mu: float, size: float, copies: Array
) -> Iterate:
    """`size` is τμ, the threshold of the norms' prox."""
    centre = copies[0] if len(copies) == 1 else copies.sum(axis=0) / len(copies)
    move = loss_prox.move(targets, centre, size / mu / len(copies))
    smooth = centre + move
    pulls = move[None] if len(copies) == 1 else smooth - copies
    shrunk = [norm.prox(smooth + pulls[k], share * size) for k, (share, norm) in enumerate(terms)]
    moves = np.empty_like(pulls)
    for point, out in zip(shrunk, moves, strict=True):
        np.subtract(point, smooth, out=out)
    return Iterate(smooth, shrunk[0], pulls, moves, length(moves) / (length(smooth) or 1))


def length(array: Array) -> float:
    return float(np.vdot(array, array)) ** 0.5
