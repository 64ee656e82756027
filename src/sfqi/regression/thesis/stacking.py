"""Tasks as one array, so that a formula for one task runs on all of them."""

import numpy as np


def stack(arrays: list[np.ndarray]) -> np.ndarray:
    """Stack the tasks, padding the shorter ones with zero rows, which add nothing to the loss."""
    stacked = np.zeros((len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]))
    for padded, array in zip(stacked, arrays, strict=True):
        padded[: len(array)] = array
    return stacked
