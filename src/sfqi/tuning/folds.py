"""Split a task's rows into folds that keep episodes whole."""

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.rl.transitions import Transitions

NEVER_HELD_OUT = -1


def sampling_units(task: Transitions, at_least: int) -> Array:
    """Each row's episode, numbered from 0; with too few episodes, each row is its own unit."""
    if task.episodes is not None:
        labels, units = np.unique(task.episodes, return_inverse=True)
        if len(labels) >= at_least:
            return units
    return np.arange(len(task))


def assign_folds(task: Transitions, n_folds: int, rng: np.random.Generator) -> Array:
    """Each row's fold: by episode where there are enough, else by row within each action."""
    units = sampling_units(task, n_folds)
    n_units = units.max() + 1
    order = rng.permutation(n_units)
    if n_units == len(task):
        units, order = np.arange(n_units), order[np.argsort(task.actions[order], kind="stable")]
    dealt = np.empty(n_units, dtype=np.intp)
    dealt[order] = (np.arange(n_units) + rng.integers(n_folds)) % n_folds
    folds = dealt[units]
    for action in np.unique(task.actions):
        rows = task.actions == action
        # Holding out all of an action's rows would leave nothing to predict them from.
        if np.ptp(folds[rows]) == 0:
            folds[rows] = NEVER_HELD_OUT
    return folds
