"""From a table's ordered rows to its decisions: what each led to, and which are transitions."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from sfqi.logs.columns import words
from sfqi.logs.errors import LogError, Readings, counted, listing, option, quoted
from sfqi.logs.labels import MISSING, label, positions
from sfqi.logs.order import Order, find_order, hashes
from sfqi.logs.resets import crosses_a_reset, reset_rows
from sfqi.logs.schema import ENDING, FEATURES, Schema
from sfqi.logs.statistics import UNLIKELY
from sfqi.logs.table import Table

EARLIER = re.compile(r"(prior|prev|previous|last)_\w+")
ENDED: Readings = {"nothing follows an episode's last row": {"last_is_terminal": True}}
LAST_ROWS = ENDED | {"the episodes were only cut off": {"last_is_terminal": False}}
ALONE: Readings = {"each row is one decision": {"one_step": True}}
ARRIVAL: Readings = {"each row holds the action and reward that led to it": {"arrival": True}}


@dataclass(frozen=True)
class Episodes:
    """One entry for each decision, in the order of `order`.

    state, action, following: the table's rows that hold it. Without a later row, `following` is
    `state`. open: it is its episode's last, and no flag says why. usable: it is a transition.
    ids: its episode. alone: no decision has a next state, or needs one.
    """

    order: Order
    alone: bool
    state: np.ndarray
    action: np.ndarray
    following: np.ndarray
    rewards: np.ndarray
    terminal: np.ndarray
    open: np.ndarray
    usable: np.ndarray
    ids: np.ndarray

    def take(self, which: np.ndarray) -> "Episodes":
        arrays = list(self.__dataclass_fields__)[2:]
        return replace(self, **{name: getattr(self, name)[which] for name in arrays})

    @cached_property
    def last(self) -> np.ndarray:
        return np.append(np.diff(self.ids) != 0, True)

    @cached_property
    def ranks(self) -> np.ndarray:
        """Each decision's place in its episode."""
        places = np.arange(len(self.ids))
        return places - np.maximum.accumulate(places * np.roll(self.last, 1))


def find_episodes(table: Table, schema: Schema, myopic: bool) -> Episodes:
    """myopic: the discount is 0, so next states are moot."""
    columns, rewards = table.columns, table.numbers("reward", needed=True, may_be_missing=True)
    acted, terminal = _acted(table, schema, rewards), _ends(table, "terminal")
    alone = _stands_alone(table, schema, acted, terminal, myopic)
    joined = not (alone or schema.has_next)
    others = {name: _end_flag(table, name) for name in schema.having("end flag") if not alone}
    flagged = np.any([terminal, _ends(table, "truncated"), *others.values()], axis=0)
    order = find_order(table, schema, flagged, acted if joined else None)
    for name, flags in () if myopic else others.items():
        terminal = terminal | _named_ends(table, schema, order, name, flags, terminal)

    # From here on, arrays follow the order. Each row is a decision, until it proves not to be.
    rows, continues, here = order.rows, order.continues, np.arange(len(table))
    acted, rewards, terminal, flagged = acted[rows], rewards[rows], terminal[rows], flagged[rows]
    after = here + (continues & ~order.gaps & order.is_known & (not alone))
    has_next, chosen, paid = after > here, here, here
    decides = acted | (np.nan_to_num(rewards) != 0)
    if joined and columns.arrival:
        chosen = after if acted[~continues & ~order.starts].any() else here
        decides, paid = continues, after
    elif joined:
        # An episode may close with a row that holds only the final state, its flag and its outcome.
        closes = acted & ~acted[after] & ~continues[after]
        _check_arrival(table, schema, order, acted, rewards, np.nan_to_num(rewards[after]) * closes)
        decides = acted | continues | (decides & order.starts)
        terminal, flagged = terminal | terminal[after] & closes, flagged | flagged[after] & closes
        owed = closes & ~np.isnan(rewards[after]) & bool(columns.last_is_terminal)
        rewards = np.where(owed, np.nan_to_num(rewards) + rewards[after], rewards)
    elif not alone:
        has_next = ~_lacks_next_state(table, schema, order)
    rewards, terminal, flagged = rewards[paid], terminal[paid], flagged[paid]
    if not (joined or decides.all()):
        table.found.notes.append(f"left out {counted((~decides).sum(), 'row')} with no action")
    if (
        not (alone or columns.arrival)
        and (resets := reset_rows(table, schema, order, flagged)).any()
    ):
        table.found.notes.append(f"left out {counted(resets.sum(), 'row')} that only reset")
        decides, order = decides & ~resets, order.without(resets)

    last = ~continues | ~np.roll(decides | continues, -1) if order.marked or joined else ~has_next
    if columns.last_is_terminal and not (order.marked or alone or (last.any() and not joined)):
        raise LogError(
            f"{table.source}: {option('Columns.last_is_terminal', True)} needs episodes; name "
            f"their column with {option('Columns.rename', {'OLD': 'episode'})}"
        )
    terminal |= alone | (last & ~flagged & bool(columns.last_is_terminal)) | (myopic & ~has_next)
    cut = decides & last & ~terminal
    may_cross = columns.drop_cut_off is None and not (joined or alone or myopic)
    if columns.drop_cut_off or (may_cross and crosses_a_reset(table, order, cut & has_next)):
        has_next &= ~cut
    usable = decides & (terminal | has_next)
    if joined:
        table.found.notes.append(_joining_note(schema, order, decides & ~usable))
    if (inner := decides & ~last & ~terminal).any() and np.isnan(rewards[inner]).all():
        # Episodes with one outcome, at the end, may leave the other rewards blank.
        if not (terminal.any() or table.found.offers("arrival", "terminal", "last_is_terminal")):
            table.found.ask("only the last rows of episodes have a reward", ENDED)
        rewards = np.where(terminal, rewards, np.nan_to_num(rewards))
    blanks = {"reward": usable & np.isnan(rewards), schema.actions[0]: usable & ~acted[chosen]}
    usable &= ~_blank_rows(table, blanks, rows)
    if not usable.any():
        table.found.refuse(table.source)
        cause = "no next-state columns, and no episode has a second step"
        advice = f"if each row is one decision, use {option('Columns.one_step', True)}"
        raise LogError(f"{table.source}: {cause if joined else 'no row is a transition'}; {advice}")
    ids = here if alone and not schema.owners else np.cumsum(order.starts)
    if not joined and table.find("episode") and (alone or terminal.all()):
        ids = order.groups
    arrays = rows, rows[chosen], rows[after], rewards, terminal, cut & ~flagged, usable, ids
    return Episodes(order, alone, *arrays).take(decides)


def end_readings(table: Table, name: str, values: list[str]) -> Readings:
    """For a column whose `values` mark ends."""
    readings: Readings = {}
    for role, meaning in (("terminal", "nothing follows"), ("truncated", "it is a time limit")):
        is_plain = {each.casefold() for each in values} <= {"1", "true"} and not table.find(role)
        declared = {role: f"{name}={','.join(values)}"}
        readings[meaning] = {"rename": {table.original(name): role}} if is_plain else declared
    return readings


def _acted(table: Table, schema: Schema, rewards: np.ndarray) -> np.ndarray:
    """Which rows hold an action. R writes NA for none, but among words it may be a label."""
    acted = np.ones(len(table), dtype=bool)
    for name in schema.actions:
        codes, labels = table.coded(name)
        keys = pd.Series(labels).str.lower()
        is_numeric = keys[~keys.isin(MISSING)].str.fullmatch(r"-?[\d.]+").all()
        strict = is_numeric or table.columns.arrival or table.columns.last_is_terminal
        acted &= ~keys.isin(["", "na", "nan"] if strict else [""]).to_numpy()[codes]
        acted &= ~((keys.isin(MISSING) & (keys != "none")).to_numpy()[codes] & np.isnan(rewards))
    return acted


def _ends(table: Table, role: str) -> np.ndarray:
    """The role's own column, and the rows that `Columns.terminal` or `.truncated` describes."""
    name, _, values = (getattr(table.columns, role) or "").rpartition("=")
    if not (name := table.find(name) or ""):
        return table.flags(role)
    codes, labels = table.coded(name)
    described = positions(labels, [label(each) for each in values.split(",")]) >= 0
    return described[codes] | (name != table.find(role) and table.flags(role))


def _end_flag(table: Table, name: str) -> np.ndarray:
    match = ENDING.fullmatch(words(name))
    name = table.find(table.columns.next_of(name)) or name
    return table.flags(name) != bool(match and match["negated"])


def _named_ends(
    table: Table, schema: Schema, order: Order, name: str, flags: np.ndarray, terminal: np.ndarray
) -> np.ndarray | bool:
    """More terminal rows. A flag such as `done` tells one kind of end only beside the other."""
    unexplained = flags & ~terminal & ~_ends(table, "truncated")
    if not unexplained.any() or "timeout" in words(name):
        return False
    closing = order.rows[np.append(np.diff(order.groups) != 0, True)]
    if not table.find("episode") or flags[closing].sum() > flags.sum() / 2:
        if schema.having("truncated") and not schema.having("terminal"):
            return unexplained
        if table.columns.last_is_terminal or (terminal.any() and flags[terminal].all()):
            return False
    column = table.find(table.columns.next_of(name)) or name
    readings = end_readings(table, column, sorted(set(table.labels(column)[flags])))
    readings["it is part of the state"] = {"keep": [name]}
    table.found.ask(f"{quoted(name)} seems to mark ends", readings)
    return False


def _stands_alone(
    table: Table, schema: Schema, acted: np.ndarray, terminal: np.ndarray, myopic: bool
) -> bool:
    """Whether each row is a decision that nothing follows."""
    columns, owners = table.columns, schema.owners
    if columns.one_step is not None or schema.has_next or columns.arrival:
        return bool(columns.one_step)
    if schema.having("terminal", "truncated"):
        return bool(terminal[acted].all())
    if owners and pd.Index(hashes(table, [*owners, *schema.having("task")])).is_unique:
        if not myopic:
            table.found.notes.append(f"no {listing(owners)} has a second row, so each stands alone")
        return True
    if owners or table.find("step"):
        return myopic and not columns.last_is_terminal and bool(acted.all())
    return (myopic and not columns.last_is_terminal) or not schema.having("end flag", *FEATURES)


def _check_arrival(
    table: Table,
    schema: Schema,
    order: Order,
    acted: np.ndarray,
    rewards: np.ndarray,
    owed: np.ndarray,
) -> None:
    """Signs that rewards, and perhaps actions, stand a row after their states.

    owed: the rewards on rows that close an episode and have no action.
    """
    firsts, later, problem = order.starts & order.continues, ~order.starts, ""
    actions, name = table.coded(schema.actions[0])[0][order.rows], table.original(schema.actions[0])
    if not acted[np.append(True, np.diff(order.groups) != 0)].any():
        problem = "each episode's first row has no action"
    elif firsts.any() and np.isnan(rewards[firsts]).all() and not np.isnan(rewards[later]).any():
        is_long = (order.continues & later).any()
        problem = "each episode's first row has no reward" * bool(is_long or not acted.all())
    elif EARLIER.fullmatch(words(name)):
        problem = f"{quoted(name)} sounds like an earlier action"
    elif firsts.sum() > 4 and not rewards[firsts].any() and not np.ptp(actions[firsts]):
        # From a single start, a policy may well always begin in one way.
        varies = np.ptp(hashes(table.take(order.rows[firsts]), schema.having(*FEATURES)[:20]))
        alike = (rewards == 0) & ((actions == actions[firsts][0]) | (not varies))
        if alike[later].mean() ** firsts.sum() < UNLIKELY:
            problem = "every episode starts with the same action and no reward"
    if table.columns.last_is_terminal is None and owed.any() and not problem:
        readings = LAST_ROWS if np.nan_to_num(rewards[firsts]).any() else LAST_ROWS | ARRIVAL
        table.found.ask("the last rows of episodes hold rewards, but no action", readings)
    elif problem and table.columns.arrival is None and not np.isnan(rewards[acted]).all():
        readings = ARRIVAL | {"each holds those that followed": {"arrival": False}}
        is_named = schema.owners or schema.having("step", "terminal", "truncated")
        table.found.ask(problem, readings if is_named or (~acted).sum() > 1 else ALONE | readings)


def _lacks_next_state(table: Table, schema: Schema, order: Order) -> np.ndarray:
    """Last rows whose next values are all blank, as a shift within each episode leaves them."""

    def all_blank(names: list[str]) -> np.ndarray:
        rows = np.arange(len(table))
        for name in names:
            cells = table.column(name).iloc[rows] if len(rows) else pd.Series()
            is_text = cells.dtype.kind == "O"
            rows = rows[cells.isna() | (is_text and cells.isin(["NA", "NaN", "null", "NULL", "."]))]
        return np.isin(order.rows, rows)

    lacks = all_blank(list(schema.twins.values()))
    return lacks & (~order.continues if order.marked else not all_blank(list(schema.twins)).any())


def _blank_rows(table: Table, blanks: dict[str, np.ndarray], rows: np.ndarray) -> np.ndarray:
    blank = np.any(list(blanks.values()), axis=0)
    if blank.any() and table.columns.skip_blank:
        table.found.notes.append(f"skipped {counted(blank.sum(), 'row')} with no reward or action")
    elif blank.any() and not table.found.offers("arrival"):
        names = [name for name in blanks if blanks[name].any()]
        place = table.place(rows[blanks[names[0]]].min(), names[0])
        count = f"{blank.sum():,} of {len(table):,} rows have no {' or '.join(names)}"
        meaning = "they are unknown (a blank that means 0 or no treatment must be filled in)"
        table.found.ask(f"{place}: the cell is empty; {count}", {meaning: {"skip_blank": True}})
    return blank


def _joining_note(schema: Schema, order: Order, dropped: np.ndarray) -> str:
    within = f" within each {listing(schema.owners)}" if schema.owners else ""
    note = f"there are no next-state columns, so consecutive steps were joined{within}"
    if last := (dropped & ~order.continues).sum():
        note += f"; dropped {counted(last, 'last row')} with no next state"
    if lost := (dropped & order.continues).sum():
        note += f"; dropped {counted(lost, 'row')} before a gap in the steps"
    if not order.marked:
        note += "; nothing marks episodes, so each task is read as one run; "
        note += f"if each row is one decision, use {option('Columns.one_step', True)}"
    return note
