"""The transitions in one table, joined from consecutive steps where it has no next state."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sfqi.logs import suspicions
from sfqi.logs.errors import LogError, counted, listing, option
from sfqi.logs.labels import MISSING
from sfqi.logs.layout import Layout, mask_columns
from sfqi.logs.propensities import read_propensities
from sfqi.logs.table import Table
from sfqi.logs.timeline import Timeline, find_timeline
from sfqi.logs.variables import Variable, find_variables, is_missing


@dataclass(frozen=True)
class Rows:
    """One table's transitions, of any number of tasks, as the user wrote them.

    `places` sort them by episode and time. `actions` has the labels of each part of the action.
    States are keyed by variable, and masks by action.
    `steps` are the table's own, and `ranks` the places of rows in their episodes.
    `held` are the columns with no next value where no episodes could show that they keep theirs.
    """

    places: np.ndarray
    tasks: np.ndarray
    actions: list[np.ndarray]
    rewards: np.ndarray
    terminal: np.ndarray
    variables: list[Variable]
    states: dict[str, np.ndarray]
    next_states: dict[str, np.ndarray]
    allowed: dict[str, np.ndarray]
    next_allowed: dict[str, np.ndarray]
    episodes: np.ndarray | None
    steps: np.ndarray | None
    ranks: np.ndarray | None
    propensities: np.ndarray | None
    roles: dict[str, str]
    held: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Links:
    """For each transition, where it is on the timeline, and the table's rows that make it up."""

    places: np.ndarray
    state: np.ndarray
    action: np.ndarray
    next_state: np.ndarray
    rewards: np.ndarray
    terminal: np.ndarray
    notes: list[str]


def read_rows(
    table: Table, layout: Layout, variables: Sequence[Variable] | None, myopic: bool
) -> Rows:
    """Without `variables` they are found. myopic: the discount is 0, so next states are moot."""
    tasks = table.tasks()
    acted = _acted(table, layout)
    alone = _stands_alone(table, layout, acted, myopic)
    joined = not (alone or layout.has_next)
    timeline = find_timeline(table, layout, tasks, acted if joined else None)
    if joined:
        links = _joined_steps(table, layout, timeline, acted, myopic)
    else:
        links = _whole_rows(table, layout, timeline, alone, myopic)
    roles, notes = dict(layout.roles), [*links.notes]
    if variables is None:
        variables, left_out, remarks = find_variables(table, layout, timeline, alone)
        flags, remarks_on_flags = suspicions.end_flags(table, layout, timeline, alone)
        variables = [each for each in variables if each.name not in flags] or variables
        roles |= left_out | dict.fromkeys(flags, "end flag")
        notes += remarks_on_flags + remarks
    states, next_states = _states(table, layout, timeline, links, variables)
    allowed, next_allowed = _masks(table, links, joined, notes)
    actions = [table.labels(name, _among(table, links.action)) for name in layout.actions]
    propensities = read_propensities(table, layout, links.action, actions[0][links.action], notes)
    episodes, ranks = timeline.episodes[links.places], timeline.ranks[links.places]
    if alone and not layout.episodes:
        episodes, ranks = links.places, np.zeros_like(ranks)
    told = timeline.marked or joined or alone
    held = [name for name, twin in layout.twins.items() if not twin]
    return Rows(
        links.places,
        tasks[links.state],
        [part[links.action] for part in actions],
        links.rewards,
        links.terminal,
        list(variables),
        states,
        next_states,
        allowed,
        next_allowed,
        episodes if told else None,
        None if timeline.steps is None else timeline.steps[links.places],
        ranks if told else None,
        propensities,
        roles,
        held if layout.has_next and not (told or myopic) else [],
        notes,
    )


def _acted(table: Table, layout: Layout) -> np.ndarray:
    """Which rows hold an action. R writes NA for none, but beside a reward NA may be a label."""
    labels = table.labels(layout.actions[0], needed=False)
    blanks = [name for name in pd.unique(labels) if name and name.lower() in MISSING]
    acted = labels != ""
    if blanks:
        acted &= ~(np.isin(labels, blanks) & np.isnan(table.numbers("reward", needed=False)))
    if table.columns.arrival or table.columns.last_is_terminal:
        acted &= ~np.isin(labels, [name for name in blanks if name.lower() in ("na", "nan")])
    return acted


def _stands_alone(table: Table, layout: Layout, acted: np.ndarray, myopic: bool) -> bool:
    """Whether each row is a decision that nothing follows."""
    columns = table.columns
    if columns.one_step is not None:
        return columns.one_step
    if layout.has_next or columns.arrival or table.find("terminal") or table.find("truncated"):
        return False
    if layout.episodes:
        keys = [table.column(name) for name in (*layout.episodes, "task") if table.find(name)]
        if not pd.concat(keys, axis=1).duplicated().any():
            return True
    if not myopic or columns.last_is_terminal:
        return False
    # A row with no action is a final state, unless it has a reward and so has lost its action.
    paid = np.nan_to_num(table.numbers("reward", needed=False)) != 0
    return bool(acted.all() or (paid[~acted].any() and not layout.episodes))


def _whole_rows(
    table: Table, layout: Layout, timeline: Timeline, alone: bool, myopic: bool
) -> Links:
    """Each row is a transition: it has its next state, or needs none."""
    columns, order = table.columns, timeline.order
    terminal = table.flags("terminal")[order] | alone
    notes, last = [], ~timeline.continues & timeline.marked
    if columns.last_is_terminal:
        _check_marked(table, timeline.marked or alone)
        terminal |= last & ~table.flags("truncated")[order]
    places = np.flatnonzero(~(last & ~terminal & bool(columns.drop_cut_off)))
    if not len(places):
        raise LogError(f"{table.source}: every row is cut off, so none is left")
    if alone and not (myopic or columns.one_step):
        notes.append(f"no {listing(layout.episodes)} has a second row, so each row stands alone")
    if not (alone or myopic or columns.drop_cut_off):
        notes += suspicions.resets(table, layout, timeline, terminal)
        notes += suspicions.outcomes(table, timeline, terminal)
    if alone and not layout.has_next:
        suspicions.check_arrival(table, layout, timeline, None)
    # In the table's own order, the columns need no copy until they are encoded.
    places = places[np.argsort(order[places], kind="stable")]
    rows = order[places]
    following = np.where(timeline.continues, np.roll(order, -1), order)[places]
    rewards = _rewards(table, timeline, rows)
    return Links(places, rows, rows, following, rewards, terminal[places], notes)


def _joined_steps(
    table: Table, layout: Layout, timeline: Timeline, acted: np.ndarray, myopic: bool
) -> Links:
    """Each row holds a state, the action taken in it, and the reward and flags that followed.

    An episode may end with a row that has no action and holds only the final state. On arrival,
    a row holds the reward and flags that led to its state; and that action too, unless it is the
    last rows that have none.
    """
    columns, order, continues = table.columns, timeline.order, timeline.continues
    terminal, truncated = table.flags("terminal"), table.flags("truncated")
    notes = [] if columns.arrival else suspicions.check_arrival(table, layout, timeline, acted)
    notes += suspicions.disorder(table, layout, timeline)
    if columns.last_is_terminal:
        _check_marked(table, timeline.marked)
        last = order[~continues]
        cut = truncated[last] | (~acted[last] & truncated[np.roll(order, 1)[~continues]])
        terminal[last[~cut]] = True
    following = np.where(continues & ~timeline.gaps, np.roll(order, -1), order)
    if columns.arrival:
        kept, ends, paid = following != order, terminal[following], following
        chosen = following if acted[order[~continues & ~timeline.starts]].any() else order
    else:
        if (stray := continues & ~acted[order]).any():
            problem = "the cell is empty within an episode"
            raise table.error(order[stray.argmax()], layout.actions[0], problem)
        ends = terminal[order] | (terminal & ~acted)[following] | (myopic & (following == order))
        kept, chosen, paid = ((following != order) | ends) & acted[order], order, order
    if not kept.any():
        raise LogError(
            f"{table.source}: no next-state columns, and no episode has a second step; "
            f"if each row is one decision, use {option('Columns.one_step', True)}"
        )
    rewards = _rewards(table, timeline, paid[kept])
    unpaid = np.nan_to_num(table.numbers("reward", needed=False), posinf=0, neginf=0)
    unpaid[paid[kept]] = 0
    if columns.last_is_terminal and not columns.arrival:
        # The outcome on a row of the final state belongs to the last action.
        final = following[kept]
        rewards = rewards + np.where(acted[final], 0, unpaid[final])
        unpaid[final[~acted[final]]] = 0
    notes.insert(0, _joining_note(table, layout, timeline, kept, unpaid[order] != 0))
    rows = (order[kept], chosen[kept], following[kept])
    return Links(np.flatnonzero(kept), *rows, rewards, ends[kept], notes)


def _joining_note(
    table: Table, layout: Layout, timeline: Timeline, kept: np.ndarray, unpaid: np.ndarray
) -> str:
    last, lost = ~kept & ~timeline.continues, ~kept & timeline.continues
    within = f" within each {listing(layout.episodes)}" if layout.episodes else ""
    note = f"there are no next-state columns, so consecutive steps were joined{within}"
    if last.any() and not table.columns.arrival:
        note += f"; dropped {counted(int(last.sum()), 'last row')} with no next state"
    if lost.any():
        note += f"; dropped {counted(int(lost.sum()), 'row')} before a gap in the steps"
    if not timeline.marked:
        return (
            f"{note}; nothing marks episodes, so each task is read as one run; "
            f"if each row is one decision, use {option('Columns.one_step', True)}"
        )
    if (held := int((last & unpaid).sum())) and not table.columns.last_is_terminal:
        note += (
            f"; {counted(held, 'dropped row')} held rewards: if episodes really end there, "
            f"use {option('Columns.last_is_terminal', True)}"
        )
    return note


def _check_marked(table: Table, marked: bool) -> None:
    if not marked:
        raise LogError(
            f"{table.source}: {option('Columns.last_is_terminal', True)} needs episodes; name "
            f"their column with {option('Columns.rename', {'OLD': 'episode'})}"
        )


def _rewards(table: Table, timeline: Timeline, rows: np.ndarray) -> np.ndarray:
    """The rewards in some rows. Episodes with one outcome, at the end, may leave others empty."""
    blank = np.isnan(table.numbers("reward", needed=False))[timeline.order]
    if timeline.continues.any() and np.array_equal(blank, timeline.continues):
        if table.columns.last_is_terminal:
            return np.nan_to_num(table.numbers("reward", may_be_missing=True))[rows]
        if not table.columns.arrival:
            problem = (
                "the cell is empty; if each episode has one outcome, on its last row, "
                f"use {option('Columns.last_is_terminal', True)}"
            )
            raise table.error(timeline.order[0 if blank[0] else blank.argmax()], "reward", problem)
    return table.numbers("reward", _among(table, rows))[rows]


def _states(
    table: Table,
    layout: Layout,
    timeline: Timeline,
    links: Links,
    variables: Sequence[Variable],
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Each variable's values in the states and in the next states."""
    states, next_states = {}, {}
    going = _among(table, links.state[~links.terminal])
    in_place = np.array_equal(links.state, np.arange(len(table)))
    rows = slice(None) if in_place else links.state
    for variable in variables:
        name, twin = variable.name, table.find(table.columns.next_of(variable.name))
        if not table.find(name) and not variable.required:
            states[name] = next_states[name] = variable.blank(len(links.state))
            continue
        values = variable.read(table, name)
        if layout.has_next and variable.changes and not twin:
            table.column(table.columns.next_of(name))
        if twin:
            following = variable.read(table, twin, going)[rows]
        elif layout.has_next and timeline.marked:
            values = _carried_on(values, timeline)
            following = values[links.next_state]
        else:
            following = values[rows if layout.has_next else links.next_state]
        states[name] = values[rows]
        if (twin or layout.has_next) and links.terminal.any():
            # Nothing follows a terminal row, so its next state may be blank.
            following = np.where(links.terminal, states[name], following)
        next_states[name] = following
    return states, next_states


def _carried_on(values: np.ndarray, timeline: Timeline) -> np.ndarray:
    """A covariate may be written on an episode's first row only."""
    filled = ~is_missing(values)[timeline.order]
    latest = np.maximum.accumulate(np.where(filled | timeline.starts, np.arange(len(values)), 0))
    carried = np.empty_like(values)
    carried[timeline.order] = values[timeline.order[latest]]
    return carried


def _masks(
    table: Table, links: Links, joined: bool, notes: list[str]
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    allowed, next_allowed, lacking = {}, {}, []
    going = ~links.terminal
    for action, name in mask_columns(table).items():
        allowed[action] = table.allows(name, _among(table, links.state))[links.state]
        twin = table.columns.next_of(name)
        source, rows = (
            (name, links.next_state) if joined and not table.find(twin) else (twin, links.state)
        )
        next_allowed[action] = table.allows(source, _among(table, rows[going]))[rows]
        if source == twin and not table.find(twin) and going.any():
            lacking.append(twin)
    if lacking:
        notes.append(f"no column {listing(lacking)}, so every next state allows that action")
    return allowed, next_allowed


def _among(table: Table, rows: np.ndarray) -> np.ndarray:
    flags = np.zeros(len(table), dtype=bool)
    flags[rows] = True
    return flags
