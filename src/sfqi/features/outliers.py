"""Rows with a wild value, such as a code of 999 for a missing measurement."""

from dataclasses import replace

import numpy as np

from sfqi.logs.errors import counted, listing
from sfqi.logs.log import Log
from sfqi.regression.arrays import Array

# Wild values are at most this share of a column, and this many times its other values' range away.
RARE, FAR = 0.005, 10.0
FEWEST_ROWS = 30


def without_wild_values(log: Log) -> Log:
    """The log without those rows, and with a note that names their columns.

    One such value would set its column's scale, and flatten all other differences in it. A reward
    that ends an episode is never wild, since a rare prize or crash may be the point of the task.
    """
    tasks = log.transitions
    states, rewards, terminal = (
        np.concatenate([getattr(task, name) for task in tasks])
        for name in ("features", "rewards", "terminal")
    )
    if len(rewards) < FEWEST_ROWS:
        return log
    low, high = _fences(states)
    following = np.concatenate([task.next_features for task in tasks])
    wild = (states < low) | (states > high)
    wild |= ((following < low) | (following > high)) & ~terminal[:, None]
    low, high = _fences(rewards[:, None])
    paid = ((rewards < low) | (rewards > high)) & (~terminal | terminal.all())
    actions = np.concatenate([task.actions for task in tasks])
    if (
        np.isin(actions, actions[paid]).mean() ** (paid.sum() - len(set(actions[paid]))) < 0.2
        and paid.sum() > 2
    ):
        paid[:] = False  # a risk or a prize of certain actions, since slips would hit all alike
    rows = wild.any(axis=1) | paid
    masks = np.split(~rows, np.cumsum([len(task) for task in tasks])[:-1])
    if not rows.any() or not all(mask.any() for mask in masks):
        return log
    names = np.compress(wild.any(axis=0), log.features).tolist()
    note = (
        f"left out {counted(int(rows.sum()), 'row')} with a wild value of "
        f"{listing(names + ['reward'] * bool(paid.any()))}: over {FAR:g} times the range of the "
        "other values away from them"
    )
    kept = [task.take(mask) for task, mask in zip(tasks, masks, strict=True)]
    return replace(log, transitions=kept, notes=[*log.notes, note])


def _fences(columns: Array) -> tuple[Array, Array]:
    """A long tail has values all along it, and a column that is mostly one value has no scale."""
    count = max(int(RARE * len(columns)), 2)
    ends = np.partition(columns, [count, len(columns) - 1 - count], axis=0)
    low, high = ends[count], ends[-1 - count]
    reach = np.where(high > low, FAR * (high - low), np.inf)
    # Values between a third of that reach and the whole of it are a tail, and show no gap.
    gaps = np.maximum(low - columns, columns - high)
    reach[((gaps > reach / 3) & (gaps <= reach)).any(axis=0)] = np.inf
    return low - reach, high + reach
