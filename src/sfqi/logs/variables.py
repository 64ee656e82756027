"""Which columns describe the state, and whether as numbers or as categories."""

import re
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from sfqi.logs.columns import matches, words
from sfqi.logs.errors import LogError, listing, option, quoted
from sfqi.logs.labels import MISSING, NUMBER, in_order, label
from sfqi.logs.layout import CLOCK, IDENTIFIER, Layout
from sfqi.logs.limits import check_limit
from sfqi.logs.table import Table
from sfqi.logs.timeline import Timeline

# Text that is meant as a number, though it may need mending: 1,5 or $1,200.50 or 12%.
MEANT_AS_NUMBER = re.compile(
    r"[-+−(]?[$€£¥]? ?[-+−]?(\d{1,3}([.,'’\s]\d{3})+([.,]\d+)?|\d*[.,]?\d+)(e[-+]?\d+)? ?[)%$€£-]?"
)
WITH_UNIT = re.compile(r"[-+]?\d[\d.,]* ?([^\d\s.,+-]{1,6})")
SAMPLE = 5000
# With fewer rows, a column can count them or mirror another by chance.
ENOUGH_ROWS = 30
ENOUGH_EPISODES = 10
MANY_VALUES = 20


@dataclass(frozen=True)
class Variable:
    """One of the user's columns that describes the state.

    required: later tables must have the column; without it, any other counts as missing.
    changes: the logs had its next value, so later ones cannot take it for a covariate.
    fill: what stands for a missing number. With None, a missing number is an error.
    levels: the categories that have a column each. others: the rare ones have one together.
    marked: a column marks missing values. shares: each category column's mean in the logs.
    """

    name: str
    kind: Literal["number", "category"] = "number"
    required: bool = True
    changes: bool = True
    fill: float | None = None
    levels: list[str] = field(default_factory=list)
    others: bool = False
    marked: bool = False
    shares: list[float] = field(default_factory=list)

    def read(self, table: Table, name: str, needed: np.ndarray | bool = True) -> np.ndarray:
        """A column's labels or numbers, with '' or NaN for the missing ones."""
        if self.kind == "category":
            return table.labels(name, needed=False)
        return table.numbers(name, needed, may_be_missing=self.fill is not None)

    def blank(self, n_rows: int) -> np.ndarray:
        return np.full(n_rows, "", object) if self.kind == "category" else np.full(n_rows, np.nan)


def is_missing(values: np.ndarray) -> np.ndarray:
    return values == "" if values.dtype == object else np.isnan(values)


def find_variables(
    table: Table, layout: Layout, timeline: Timeline, alone: bool
) -> tuple[list[Variable], dict[str, str], list[str]]:
    """The state's variables, the roles of the columns that are left out, and notes on those.

    alone: each row is an episode of its own.
    """
    columns = table.columns
    variables, roles, notes = [], {}, []
    for name in in_order(layout.twins):
        if columns.features and not matches(name, [*columns.features, *columns.categorical]):
            roles[name] = "not chosen"
            continue
        twin, chosen = layout.twins[name], matches(name, [*columns.features, *columns.categorical])
        kind = kind_of(table, name)
        required = bool(twin) or chosen or (kind == "number" and not layout.has_next)
        variable = Variable(
            name, kind, required, bool(twin), fill=0.0 if kind == "number" else None
        )
        try:
            role = None if chosen else _other_role(table, layout, timeline, variable, alone)
        except LogError:
            if required:
                raise
            role = "unreadable"
            notes.append(f"left out {quoted(name)} (some of its cells are not numbers)")
        if role:
            roles[name] = role
        else:
            variables.append(variable)
    if not variables:
        raise no_features(table, layout, roles)
    return variables, roles, notes + _notes(table, layout, roles)


def kind_of(table: Table, name: str) -> Literal["number", "category"]:
    column = table.column(name)
    if matches(name, table.columns.categorical):
        return "category"
    if isinstance(column.dtype, pd.CategoricalDtype) and column.nunique() <= MANY_VALUES:
        return "category"
    if column.dtype.kind in "fiubm":
        is_code = IDENTIFIER.fullmatch(words(name)) and not matches(name, table.columns.features)
        return "category" if is_code and column.nunique() <= 100 else "number"
    filled = column.dropna()
    cells = (
        filled.iloc[:: 1 + len(filled) // SAMPLE].astype(object).map(label).astype(str).str.lower()
    )
    counts = cells[~cells.isin(MISSING)].value_counts()
    numeric = [
        text in ("true", "false") or bool(NUMBER.fullmatch(text) or MEANT_AS_NUMBER.fullmatch(text))
        for text in counts.index
    ]
    units = {found and found[1] for found in map(WITH_UNIT.fullmatch, counts.index)}
    if len(counts) > MANY_VALUES and len(units) == 1 and None not in units:
        return "number"
    if numeric.count(False) > MANY_VALUES and sum(numeric) < 0.9 * len(numeric):
        return "category"  # such as typed answers, of which many are numbers
    if counts.empty:
        return "number" if cells.nunique() < 2 else "category"
    return "number" if counts[numeric].sum() >= counts.sum() / 2 else "category"


def _other_role(
    table: Table, layout: Layout, timeline: Timeline, variable: Variable, alone: bool
) -> str | None:
    """The role of a column that only looks like a feature."""
    name, is_text = variable.name, variable.kind == "category"
    if layout.twins[name] and not is_text:
        return None
    values = variable.read(table, name)[timeline.order]
    if is_text and (role := _text_role(values, timeline, bool(layout.twins[name]))):
        return role
    if layout.twins[name]:
        return None
    continues = timeline.continues[:-1]
    if not is_text and len(layout.twins) > 1:
        if len(values) >= ENOUGH_ROWS and _counts_rows(table, name):
            return "identifier"
        ticks = CLOCK.fullmatch(words(name)) and continues.sum() > 2 and not alone
        # A clock that starts anew in each episode tells the stage, which is part of the state.
        if ticks and (np.diff(values)[continues] > 0).all() and len(set(values)) > len(values) / 2:
            return "time"
    if len(layout.twins) > 1 and not alone and _foretells(table, values, timeline):
        return "outcome"
    if layout.has_next and timeline.marked and _changes(values, timeline):
        return "changing"
    for role in ("action", "reward") if alone or layout.has_next else ("action",):
        if len(layout.twins) > 1 and table.find(role) and _mirrors(table, name, role, is_text):
            return f"copy of the {role}"
    return None


def _text_role(values: np.ndarray, timeline: Timeline, has_twin: bool) -> str | None:
    """Text is no category if most of it is never seen twice, or names one episode each."""
    counts = pd.Series(values[~is_missing(values)]).value_counts()
    texts = counts.index[:SAMPLE].astype(str)
    length = np.mean([len(text.split()) for text in texts]) if len(texts) else 0
    role = "free text" if length > 1.5 else "identifier"
    rare, fewest = (counts == 1).sum(), 2 if role == "free text" else 5
    never_repeats = rare == len(counts) >= fewest and not has_twin
    if never_repeats or rare > max(MANY_VALUES, counts.sum() / 2):
        return role
    if len(counts) > MANY_VALUES and length > 5:
        return "free text"
    if len(counts) > MANY_VALUES and timeline.marked and not _changes(values, timeline):
        return role if len(counts) > 0.8 * (timeline.episodes[-1] + 1) else None
    return None


def _counts_rows(table: Table, name: str) -> bool:
    column = table.column(name)
    if column.dtype.kind not in "iu" or (column.iloc[:ENOUGH_ROWS].diff().dropna() != 1).any():
        return False
    return bool((column.diff().dropna() == 1).all())


def _changes(values: np.ndarray, timeline: Timeline) -> bool:
    """Whether a column has two values in some episode. An empty cell is no value."""
    filled = ~is_missing(values)
    values, episodes = values[filled], timeline.episodes[filled]
    return bool(((values[1:] != values[:-1]) & (episodes[1:] == episodes[:-1])).any())


def _foretells(table: Table, values: np.ndarray, timeline: Timeline) -> bool:
    """Whether a column holds what an episode will have paid in all, or from this row on."""
    ends = np.flatnonzero(~timeline.continues)
    ends = ends[: max(ENOUGH_EPISODES, np.searchsorted(ends, SAMPLE))]
    if len(ends) < ENOUGH_EPISODES or ends[-1] < len(ends):
        return False
    first = slice(ends[-1] + 1)
    rewards = np.nan_to_num(table.numbers("reward", needed=False)[timeline.order[first]])
    values, episodes = values[first], timeline.episodes[first]
    totals = np.bincount(episodes, rewards)[episodes]
    (codes, outcomes), own = pd.factorize(totals), pd.factorize(values)[0]
    if 1 < len(outcomes) <= len(ends) / 5 and (codes == own).all():
        return True
    to_go = np.cumsum(rewards)[ends][episodes] - np.cumsum(rewards) + rewards
    return (
        values.dtype != object
        and len(outcomes) > 1
        and any(np.allclose(values, each, atol=1e-3 * np.ptp(each)) for each in (totals, to_go))
    )


def _mirrors(table: Table, name: str, role: str, is_text: bool) -> bool:
    """Whether a column says what the action or the reward was, in the same or in other words."""
    if len(table) < ENOUGH_ROWS:
        return False
    rows = slice(None, None, 1 + len(table) // SAMPLE)
    column, other = table.column(name).iloc[rows], table.column(role).iloc[rows]
    (ours, values), (theirs, others) = pd.factorize(column), pd.factorize(other)
    if len(values) != len(others) or len(values) < 2:
        return False
    if len(values) > len(ours) / 5:
        return not is_text and role == "reward" and column.equals(other)
    return bool((ours == theirs).all())


def check_width(table: Table, layout: Layout, n_rows: int) -> None:
    """Refuse too many features before each of them is looked at."""
    chosen = table.columns.features
    if chosen:
        width = sum(matches(name, chosen) for name in layout.twins)
    elif layout.has_next:
        width = sum(map(bool, layout.twins.values()))
    else:
        width = sum(table.column(name).dtype.kind in "fiub" for name in layout.twins)
    check_limit(table.source, "features", width)
    check_limit(table.source, "feature values", n_rows * width)


def no_features(table: Table, layout: Layout, roles: dict[str, str]) -> LogError:
    left_out = [*roles, *(name for name, role in layout.roles.items() if role == "identifier")]
    advice = (
        f"; to use {listing(left_out)}, name it in {option('Columns.features')} or "
        f"{option('Columns.categorical')}"
    )
    return LogError(f"{table.source}: there are no feature columns{advice if left_out else ''}")


def _notes(table: Table, layout: Layout, roles: dict[str, str]) -> list[str]:
    features = option("Columns.features")
    reasons = {
        "free text": "free text",
        "named twice": "two columns have this name",
        "outcome": f"it tells how the episode will go; {features} can choose it",
        "changing": f"it changes within episodes and has no next value; {features} can choose it",
        "copy of the action": f"it repeats the action; {features} can choose it",
        "copy of the reward": f"it repeats the reward; {features} can choose it",
    }
    notes = [
        f"left out {listing(names)} ({reason})"
        for kind, reason in reasons.items()
        if (names := [name for name, role in (layout.roles | roles).items() if role == kind])
    ]
    codes = [
        name
        for name, role in layout.roles.items()
        if role == "identifier" and 1 < table.column(name).nunique() <= len(table) / 10
    ]
    if codes and not table.columns.features:
        notes.append(
            f"left out {listing(codes)} (an identifier; if it describes the state, "
            f"name it in {option('Columns.categorical')})"
        )
    return notes
