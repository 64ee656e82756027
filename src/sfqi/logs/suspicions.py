"""A log checked against itself: signs that it is laid out otherwise than it is being read."""

import re

import numpy as np

from sfqi.logs.columns import rename_advice, words
from sfqi.logs.errors import counted, listing, option, quoted
from sfqi.logs.layout import Layout, as_flags
from sfqi.logs.table import Table
from sfqi.logs.timeline import SAMPLE, Timeline, same_state

# A pattern is reported if chance would give it less often than this.
UNLIKELY = 0.01
MOST_VARIABLES = 20
EARLIER = re.compile(r"(prior|prev|previous|last)_\w+")
STAGE = re.compile(r"(stage|visit|period|round|trial|turn|wave|day|week|month|year|time|t)(_n\w*)?")
ENTRY = re.compile(r".+_\d+")


def check_arrival(
    table: Table, layout: Layout, timeline: Timeline, acted: np.ndarray | None
) -> list[str]:
    """Blank first rows are an error, and first rows that look like placeholders get a note."""
    order, firsts = timeline.order, timeline.order[timeline.starts & timeline.continues]
    advice = (
        "if each row holds the action and reward that led to its state, "
        f"use {option('Columns.arrival', True)}"
    )
    if acted is not None and not acted[order[0]]:
        raise table.error(order[0], layout.actions[0], f"the first row has no action; {advice}")
    if acted is not None and EARLIER.fullmatch(words(name := table.original(layout.actions[0]))):
        return [f"{quoted(name)} sounds like an earlier action; {advice}"]
    rewards = table.numbers("reward", needed=False)
    others = order[~timeline.starts]
    if not len(firsts):
        return []
    blank = np.isnan(rewards)
    if blank[firsts].all() and not blank[others].any():
        if (timeline.continues & ~timeline.starts).any() or acted is None or not acted.all():
            raise table.error(firsts[0], "reward", f"the first row has no reward; {advice}")
    elif not rewards[firsts].any():
        actions = table.labels(layout.actions[0], needed=False)
        chance = ((actions[others] == actions[firsts[0]]) & (rewards[others] == 0)).mean()
        if len(firsts) > 4 and len(set(actions[firsts])) == 1 and chance ** len(firsts) < 1e-4:
            return [f"every episode starts with the same action and no reward; {advice}"]
    return []


def disorder(table: Table, layout: Layout, timeline: Timeline) -> list[str]:
    """Rows joined in the table's order, against a column that looks like their number."""
    if table.find("step") or layout.time or not layout.episodes:
        return []
    for name in layout.twins:
        column = table.column(name)
        if STAGE.fullmatch(words(name)) and column.dtype.kind in "iu":
            values = column.iloc[timeline.order]
            numbers_rows = column.nunique() <= 2 * (timeline.ranks.max() + 1) and values.groupby(
                timeline.episodes
            ).nunique().sum() == len(values)
            if numbers_rows and (np.diff(values.astype(float)) < 0)[timeline.continues[:-1]].any():
                advice = f"if it gives their order, use {rename_advice(name, 'step')}"
                return [f"an episode's rows are not in order of {quoted(name)}; {advice}"]
    return []


def resets(table: Table, layout: Layout, timeline: Timeline, terminal: np.ndarray) -> list[str]:
    """Vector environments log the first state of the next episode as a last row's next state."""
    order = timeline.order
    cut = np.flatnonzero((~timeline.continues & ~terminal)[:-1])
    tasks = table.tasks()
    cut = cut[tasks[order[cut]] == tasks[order[cut + 1]]]
    if not timeline.marked or not len(cut):
        return []
    crossing = same_state(table, layout.twins, order[cut], order[cut + 1])
    if crossing.mean() < 0.8:
        return []
    inner = order[timeline.continues][:SAMPLE]
    chance = same_state(table, layout.twins, inner, np.resize(order[cut + 1], len(inner))).sum()
    if chance and (chance / len(inner)) ** crossing.sum() > UNLIKELY:
        return []
    return [
        f"in {counted(int(crossing.sum()), 'cut-off row')} the next state is the first state of "
        "the following episode; if a reset came between the two, "
        f"use {option('Columns.drop_cut_off', True)}"
    ]


def outcomes(table: Table, timeline: Timeline, terminal: np.ndarray) -> list[str]:
    """Rewards that come only when an episode stops suggest that it really ends there."""
    if terminal.any() or table.find("terminal") or table.find("truncated") or not timeline.marked:
        return []
    paid = np.nan_to_num(table.numbers("reward", needed=False))[timeline.order] != 0
    if paid.sum() < 3 or not timeline.continues.any() or paid[timeline.continues].any():
        return []
    return [
        "only the last rows of episodes hold rewards, and none is terminal; if episodes really "
        f"end there, use {option('Columns.last_is_terminal', True)}"
    ]


def end_flags(
    table: Table, layout: Layout, timeline: Timeline, alone: bool
) -> tuple[list[str], list[str]]:
    """The columns that are true only where episodes end, and a note on all likely end flags."""
    if alone:
        return [], []
    certain, likely = [], []
    # Beside known ends, such a column of a step table is rather the last stage, and a feature.
    known = not layout.has_next and (table.find("terminal") or table.columns.last_is_terminal)
    for name, twin in layout.twins.items():
        flags = None if twin or known or ENTRY.fullmatch(name) else as_flags(table, name)
        if flags is None or not 0 < flags.mean() <= 0.5:
            continue
        flags = flags[timeline.order]
        if not flags[timeline.continues].any():
            if (1 - timeline.continues.mean()) ** flags.sum() < UNLIKELY:
                certain.append(name)
        elif not (layout.has_next or timeline.marked) and _restarts(table, layout, timeline, flags):
            likely.append(name)
    names = [name for name, role in layout.roles.items() if role == "end flag"] + certain + likely
    if not names:
        return [], []
    note = (
        f"{listing(names)} looks like an end flag; if it ends episodes, rename it to terminal or "
        f"truncated, as in {rename_advice(names[0], 'terminal')}; if that is marked already, "
        f"name it in {option('Columns.ignore')}"
    )
    return [] if table.columns.features else certain, [note]


def _restarts(table: Table, layout: Layout, timeline: Timeline, flags: np.ndarray) -> bool:
    """Whether after the flagged rows some variable jumps, or always goes back to one value."""
    places = np.flatnonzero(timeline.continues)[:SAMPLE]
    rows, later, flagged = timeline.order[places], timeline.order[places + 1], flags[places]
    if not 3 <= flagged.sum() < len(flagged):
        return False
    for name in list(layout.twins)[:MOST_VARIABLES]:
        column = table.column(name)
        if column.dtype.kind in "fiu" and column.iloc[rows].nunique() > 2:
            before, after = (
                column.iloc[at].to_numpy(float, na_value=np.nan) for at in (rows, later)
            )
            jumps = np.abs(after - before)
            jumped = (jumps[flagged] > np.quantile(jumps[~flagged], 0.9)).mean() > 0.8
            usual = (after[~flagged] == after[flagged][0]).mean()
            went_back = np.ptp(after[flagged]) == 0 and usual ** flagged.sum() < UNLIKELY**2
            if jumped or went_back:
                return True
    return False
