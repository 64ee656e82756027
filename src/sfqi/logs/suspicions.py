"""A log checked against itself: signs that it is laid out otherwise than it is being read."""

import numpy as np

from sfqi.logs.columns import rename_advice
from sfqi.logs.errors import counted, listing, option
from sfqi.logs.layout import Layout, as_flags
from sfqi.logs.table import Table
from sfqi.logs.timeline import SAMPLE, Timeline, same_state

# A pattern is reported if chance would give it less often than this.
UNLIKELY = 0.01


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


def resets(table: Table, layout: Layout, timeline: Timeline, terminal: np.ndarray) -> list[str]:
    """Vector environments log the first state of the next episode as a last row's next state."""
    order = timeline.order
    cut = np.flatnonzero((~timeline.continues & ~terminal)[:-1])
    tasks = table.tasks()
    cut = cut[tasks[order[cut]] == tasks[order[cut + 1]]]
    if not timeline.marked or not len(cut):
        return []
    crossing = same_state(table, layout, order[cut], order[cut + 1])
    if crossing.mean() < 0.8:
        return []
    inner = order[timeline.continues][:SAMPLE]
    chance = same_state(table, layout, inner, np.resize(order[cut + 1], len(inner))).sum()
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
    """The columns that behave like an end flag, and a note on them and on those named like one."""
    found = []
    ends_are_known = table.find("terminal") or table.columns.last_is_terminal
    for name, twin in layout.twins.items():
        if twin or alone or (ends_are_known and not layout.has_next):
            continue
        flags = as_flags(table, name)
        if flags is not None and _ends_episodes(table, layout, timeline, flags[timeline.order]):
            found.append(name)
    names = [name for name, role in layout.roles.items() if role == "end flag"] + found
    if not names or alone:
        return [], []
    note = (
        f"{listing(names)} looks like an end flag, and is left out; if it ends episodes, rename "
        f"it to terminal or truncated, as in {rename_advice(names[0], 'terminal')}; if that is "
        f"marked already, name it in {option('Columns.ignore')}"
    )
    return [name for name in found if not table.columns.features], [note]


def _ends_episodes(table: Table, layout: Layout, timeline: Timeline, flags: np.ndarray) -> bool:
    continues = timeline.continues
    if not 0 < flags.mean() <= 0.5:
        return False
    if not flags[continues].any():
        return (1 - continues.mean()) ** flags.sum() < UNLIKELY
    if layout.has_next or (flags & continues).sum() < 3:
        return False
    # Where nothing marks episodes, an end shows as a jump of the state, back to where it starts.
    rows, later = timeline.order[:-1], timeline.order[1:]
    after_flag, after_others = (continues & flags)[:-1], (continues & ~flags)[:-1]
    for name in list(layout.twins)[:50]:
        column = table.column(name)
        if column.dtype.kind in "fiu" and as_flags(table, name) is None and after_others.any():
            values = column.to_numpy(float, na_value=np.nan)
            jumps = np.abs(values[later] - values[rows])
            usual = np.quantile(jumps[after_others], 0.9)
            if not timeline.marked and np.median(jumps[after_flag]) > 2 * usual > 0:
                return True
    return False
