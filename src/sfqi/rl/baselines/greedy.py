"""The policy improvement step that the batch baselines share."""

import numpy as np

from sfqi.rl.transitions import Transitions


def greedy_next(task: Transitions, next_q: np.ndarray) -> np.ndarray:
    """π(a | x′) for each row: equal chances for the best of the actions logged and allowed.

    Zero values therefore give the uniformly random policy. A terminal row has no next action.
    """
    usable = np.bincount(task.actions, minlength=next_q.shape[1]).astype(bool)
    usable = usable & ~task.terminal[:, None]
    if task.next_allowed is not None:
        usable &= task.next_allowed
    best = usable & (next_q == next_q.max(axis=1, keepdims=True, where=usable, initial=-np.inf))
    return best / np.maximum(best.sum(axis=1, keepdims=True), 1)
