"""The order of a table's rows in time, and where its episodes begin."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sfqi.logs.errors import LogError, option
from sfqi.logs.layout import Layout
from sfqi.logs.table import Table
from sfqi.logs.times import EPOCH, holds_times, read_times

# Whether rows follow on from each other is judged on this many of them.
SAMPLE = 2000
FEW_PAIRS = 10
MOST_SINGLES = 100
# Episodes of two steps with no flags have half of their rows follow on.
LEAST_SHARE = 0.4


@dataclass(frozen=True)
class Timeline:
    """`order` sorts the table's rows by task, episode and time; the arrays below follow it.

    continues: the next row is of the same episode. gaps: but steps are missing before it.
    marked: something in the table tells episodes apart. steps: the table's own, if whole numbers.
    """

    order: np.ndarray
    continues: np.ndarray
    gaps: np.ndarray
    marked: bool
    steps: np.ndarray | None

    @cached_property
    def starts(self) -> np.ndarray:
        return np.append(True, ~self.continues[:-1])

    @cached_property
    def episodes(self) -> np.ndarray:
        return np.cumsum(self.starts) - 1

    @property
    def ranks(self) -> np.ndarray:
        """Each row's place in its episode."""
        return np.arange(len(self.order)) - np.flatnonzero(self.starts)[self.episodes]


def find_timeline(
    table: Table, layout: Layout, tasks: np.ndarray, acted: np.ndarray | None = None
) -> Timeline:
    """`acted` is given where rows are to be joined, and says which of them hold an action."""
    flagged = table.flags("terminal") | table.flags("truncated")
    groups = _groups(table, layout, tasks)
    # A person, unlike an episode's name, may stand for several episodes.
    named, counts = bool(table.find("episode")), step_counts(table)
    times = counts if counts is not None else _times(table, layout, groups, acted is not None)
    restarting = not named and _restarts(times, groups, flagged, counts is not None)
    order = np.lexsort((groups,) if restarting else (times, groups))
    same, strides, ended = np.diff(groups[order]) == 0, np.diff(times[order]), flagged[order][:-1]
    if acted is not None:
        ended = _ends_of_steps(table, layout, order, ended, acted[order])
        if counts is not None:
            _check_steps(table, order, same, strides, ended, counts)
    elif named:
        ended = np.zeros_like(ended)
    same &= ~ended
    if restarting:
        same &= strides > 0 if counts is not None else strides >= 0
    gaps = np.zeros_like(same)
    if counts is not None and same.any():
        gaps = same & (strides > 1.5 * np.quantile(strides[same], 0.5, method="lower"))
    marked, has_limits = bool(layout.episodes) or counts is not None, bool(table.find("truncated"))
    if acted is not None:
        marked |= has_limits or restarting or bool(table.find("terminal")) or not acted.all()
    elif not marked and layout.has_next:
        # Flags mark episodes only if the rows are in order, which shuffled transitions are not.
        chained = _chained(table, layout, order, same)
        if chained is not None and not has_limits:
            ended, same = ended | (same & ~chained), same & chained
        marked = chained is not None and (has_limits or bool(ended.any()))
    steps = counts[order] if counts is not None and not (counts % 1).any() else None
    return Timeline(order, np.append(same, False), np.append(gaps, False), marked, steps)


def same_state(
    table: Table, twins: Mapping[str, str | None], rows: np.ndarray, later: np.ndarray
) -> np.ndarray:
    """Whether the next state in each of `rows` is the state in the matching one of `later`."""
    same = np.ones(len(rows), dtype=bool)
    for name, twin in twins.items():
        if twin and same.any():
            present, following = table.column(name), table.column(twin)
            if present.dtype.kind in "fiub" and following.dtype.kind in "fiub":
                a = following.iloc[rows].to_numpy(float, na_value=np.nan)
                b = present.iloc[later].to_numpy(float, na_value=np.nan)
                same &= np.isclose(a, b, rtol=1e-6, atol=0, equal_nan=True)
            else:
                same &= table.labels(twin, False)[rows] == table.labels(name, False)[later]
    return same


def _groups(table: Table, layout: Layout, tasks: np.ndarray) -> np.ndarray:
    """A number for each task and name of an episode, in the order in which they first appear."""
    codes = pd.factorize(tasks)[0]
    for name in layout.episodes:
        codes = pd.factorize(codes * len(table) + pd.factorize(table.labels(name))[0])[0]
    return codes


def step_counts(table: Table) -> np.ndarray | None:
    """The step column, unless it holds timestamps, whose gaps mean nothing."""
    if not table.find("step"):
        return None
    if holds_times(column := table.column("step")) or column.dtype.kind == "m":
        return None
    steps = table.numbers("step")
    return steps if steps.min() < EPOCH else None


def _times(table: Table, layout: Layout, groups: np.ndarray, needed: bool) -> np.ndarray:
    name = table.find("step") or layout.time
    if name is None:
        return np.zeros(len(table))
    try:
        return read_times(table, name, groups)
    except LogError as error:
        if needed and table.column(name).groupby(groups).nunique().max() > 1:
            advice = f"or keep the table's order with {option('Columns.ignore', name)}"
            raise LogError(f"{error}, {advice}") from None
        return np.zeros(len(table))


def _restarts(times: np.ndarray, groups: np.ndarray, flagged: np.ndarray, counted: bool) -> bool:
    """Whether each episode has a clock of its own, which leaves only the table's order to go by."""
    if counted:
        return pd.MultiIndex.from_arrays([groups, times]).has_duplicates
    order = np.argsort(groups, kind="stable")
    times, within = times[order], np.diff(groups[order]) == 0
    falls = within & (np.diff(times) < 0)
    explained = flagged[order][:-1] | (times[1:] == times.min())
    return bool(falls.any() and explained[falls].all() and falls.sum() < within.sum())


def _ends_of_steps(
    table: Table, layout: Layout, order: np.ndarray, flagged: np.ndarray, acted: np.ndarray
) -> np.ndarray:
    """After which rows an episode ends. Its first or its last row may lack an action."""
    bounds = ~acted & (not table.find("episode"))
    if layout.episodes and bounds.any():
        # Among a person's rows, one with a reward has lost its action.
        bounds &= np.nan_to_num(table.numbers("reward", needed=False)[order]) == 0
    if table.columns.arrival and not acted[0]:
        return flagged | bounds[1:]
    return flagged & acted[1:] | bounds[:-1]


def _check_steps(
    table: Table,
    order: np.ndarray,
    same: np.ndarray,
    strides: np.ndarray,
    ended: np.ndarray,
    steps: np.ndarray,
) -> None:
    if table.find("episode") and (repeated := same & (strides == 0)).any():
        raise table.error(order[1:][repeated.argmax()], "step", "its episode has this step twice")
    if (back := same & (strides <= 0) & ~ended & (steps[order][1:] > steps.min())).any():
        problem = "the steps are out of order; sort the rows by time, or add an episode column"
        raise table.error(order[1:][back.argmax()], "step", problem)


def _chained(
    table: Table, layout: Layout, order: np.ndarray, same: np.ndarray
) -> np.ndarray | None:
    """Which rows lead to the state of the row after; None if no more do than in a shuffled log."""
    pairs = np.flatnonzero(same)[:SAMPLE]
    rows, later = order[pairs], order[pairs + 1]
    shuffled = np.random.default_rng(0).permutation(later)
    twins = {name: twin for name, twin in layout.twins.items() if twin}
    if len(pairs) < FEW_PAIRS:
        chained = same_state(table, twins, order[:-1], order[1:])
        return chained if chained[pairs].all() else None
    # Some next values may be noise that is drawn anew, so single variables are tried too.
    singles = [{name: twins[name]} for name in list(twins)[:: 1 + len(twins) // MOST_SINGLES]]
    for some in (twins, *singles):
        share = same_state(table, some, rows, later).mean()
        if share < LEAST_SHARE:
            continue
        chance = same_state(table, some, rows, shuffled).mean()
        follows = share - chance > LEAST_SHARE * (1 - chance)
        if some is not twins:
            follows &= chance < 0.2
        elif chance == 1:
            follows = bool(table.find("truncated"))  # a state that never changes tells nothing
        if follows:
            return same_state(table, some, order[:-1], order[1:])
    return None
