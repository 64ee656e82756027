"""The thesis's solvers by name, and the penalties that each one handles.

Each is a generator `(designs, targets, lam, **options)` that yields W (d × T) after every
iteration, and ends when it can no longer move. The caller measures the gap and stops it.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from sfqi.regression.thesis.block_descent import block_coordinate, block_gradient
from sfqi.regression.thesis.feature_matrix import DiagonalD, FullD
from sfqi.regression.thesis.mtfl import mtfl, mtfl_gl

SOLVERS: dict[str, dict[str, Callable[..., Iterator[np.ndarray]]]] = {
    "mtfl_gl": {"group": partial(mtfl_gl, form=DiagonalD), "trace": partial(mtfl_gl, form=FullD)},
    "mtfl": {"group": partial(mtfl, form=DiagonalD), "trace": partial(mtfl, form=FullD)},
    "block_gradient": {"group": partial(block_gradient, mix=0.0), "sparse_group": block_gradient},
    "block_coordinate": {"group": block_coordinate},
}
