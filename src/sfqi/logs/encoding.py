"""From the user's columns to a matrix of finite numbers, in the same way for every later table."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from sfqi.logs.actions import JOINER
from sfqi.logs.columns import folded, matches
from sfqi.logs.errors import FEWEST_ROWS, LogError, counted, listing, quoted, warn
from sfqi.logs.labels import FLAGS, MISSING, in_order, label, positions, typed
from sfqi.logs.limits import LIMITS, check_limit
from sfqi.logs.observations import Part, flattened
from sfqi.logs.steps import StepScale
from sfqi.logs.table import LARGEST, Table

# The most categories of one column; fewer are kept if the logs would otherwise be too large.
MOST_LEVELS, MOST_LEVELS_IF_NAMED = (100, 20, 5, 1), 1000
MEDIAN_OF = 50_000
# Columns are gathered this many at a time, since a row-major matrix is slow to fill one by one.
BLOCK = 4

States = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Variable:
    """One of the user's columns that describes the state.

    required: later tables must have the column, even if the policy does not use it.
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
        if not (self.required or table.find(name)):
            return np.full(len(table), self.blank, object if self.kind == "category" else float)
        if self.kind == "category":
            return table.labels(name)
        return table.numbers(name, needed, may_be_missing=self.fill is not None)

    @property
    def blank(self) -> Any:
        return "" if self.kind == "category" else 0.0 if self == CONSTANT else np.nan


# The one feature of a log that has only actions and rewards.
CONSTANT = Variable("(constant)", required=False, changes=False, fill=0.0)


@dataclass(frozen=True)
class Encoded:
    """One column of the matrix, and the user's column that it came from."""

    name: str
    source: str
    kind: Literal["number", "category", "missing"]


@dataclass(frozen=True)
class TableEncoder:
    """What a model has learned about its logs' columns.

    Numbers stay as they are, categories are one-hot, and a 0/1 column marks missing values where
    the logs had some. An unseen category counts as a rare one; where the logs had none of those,
    or no missing ones, it counts as the logs' average.

    step_origin, step_stride, step_levels, most_steps: the fields of the logs' `StepScale`.
    action_grids: for each part of the action, the amounts that it is rounded to, if any.
    observation: the parts of an environment's raw observation, if the logs came from one.
    roles: the role of each column of the logs.
    restricted: the actions that the logs forbade in some state.
    action_type: how the actions were logged, if not as numbers or in a file without types.
    """

    variables: list[Variable]
    step_origin: int | float | None = None
    action_grids: list[list[float]] = field(default_factory=lambda: [[]])
    observation: list[Part] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=dict)
    restricted: list[str] = field(default_factory=list)
    action_type: Literal["text", "flag"] | None = None
    step_stride: float = 1.0
    step_levels: list[float] = field(default_factory=list)
    most_steps: int | None = None

    def __post_init__(self) -> None:
        if len({variable.name for variable in self.variables}) < len(self.variables):
            raise ValueError("a variable stands twice")
        if self.step_stride <= 0 or any(np.diff(self.step_levels) <= 0):
            raise ValueError("steps must rise")
        if not self.action_grids or any(grid != sorted(grid) for grid in self.action_grids):
            raise ValueError("action_grids needs one rising grid, or an empty one, for each part")
        for variable in self.variables:
            if variable.kind == "category" and len(variable.shares) != len(columns_of(variable)):
                raise ValueError(f"{quoted(variable.name)} needs a share for each of its columns")

    @cached_property
    def columns(self) -> list[Encoded]:
        return [column for variable in self.variables for column in columns_of(variable)]

    @property
    def n_features(self) -> int:
        return len(self.columns)

    @property
    def inputs(self) -> list[str]:
        """The user's columns that make up a state."""
        return [variable.name for variable in self.variables if variable != CONSTANT]

    @property
    def step_scale(self) -> StepScale:
        return StepScale(self.step_origin, self.step_stride, self.step_levels, self.most_steps)

    def action(self, actions: list[str], index: int) -> Any:
        """One of the model's actions as it was logged; a joint action is a tuple."""
        if len(self.action_grids) == 1:
            return typed(actions, self.action_type).tolist()[index]
        parts = (name.split(JOINER, len(self.action_grids) - 1) for name in actions)
        return tuple(typed(part).tolist()[index] for part in zip(*parts, strict=True))

    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def features(self, states: States, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Rows × `columns`, from each variable's values."""
        matrix = np.empty((len(states[self.variables[0].name][rows]), self.n_features))
        start = 0
        for first in range(0, len(self.variables), BLOCK):
            some = self.variables[first : first + BLOCK]
            block = np.vstack([_encoded(each, states[each.name][rows]) for each in some])
            matrix[:, start : start + len(block)] = block.T
            start += len(block)
        return matrix

    def transform(self, table: Table, used: Collection[str] = ()) -> np.ndarray:
        """The matrix for a table of states, with a warning about what had to be filled in."""
        states = {each.name: each.read(table, each.name) for each in self.variables}
        for each in self.variables if len(table) > 1 else ():
            if each.name in used and not each.marked and is_missing(states[each.name]).all():
                raise table.error(0, each.name, "the policy depends on this column, which is empty")
        warn(self.surprises(states, quote=True))
        return self.features(states)

    def observe(self, state: Any, used: Collection[str] = ()) -> np.ndarray:
        """A matrix of one row, from a raw observation, values by name, or values in order."""
        given = self._named(state)
        if lacking := [name for name in self.inputs if name in used and name not in given]:
            raise LogError(f"the policy uses {listing(lacking)}, which the state lacks")
        plain = [given.get(column.name) for column in self.columns]
        if all(
            isinstance(each, float | int | np.number) and abs(float(each)) < LARGEST
            for each in plain
        ):
            return np.array([plain], dtype=float)  # as in most steps of a rollout
        states = {each.name: _cell(each, given.get(each.name)) for each in self.variables}
        warn(self.surprises(states, quote=True))
        return self.features(states)

    def surprises(self, states: States, quote: bool = False) -> list[str]:
        """Notes on missing values and on unseen categories. Notes that are stored quote no cell."""
        absent, gaps, unseen, n_cells = [], [], [], 0
        for variable in self.variables:
            values = states[variable.name]
            missing = is_missing(values)
            if variable.kind == "category":
                new = pd.unique(values[(positions(values, variable.levels) < 0) & ~missing])
                unseen += [
                    variable.name + f"={each}" * quote for each in new if not variable.others
                ]
            if missing.all() and (len(values) > 1 or not variable.marked):
                absent.append(variable.name)
            elif missing.any() and (len(values) > 1 or not variable.marked):
                gaps.append(variable.name)
                n_cells += int(missing.sum())
        strange = ("" if quote else "some values of ") + listing(dict.fromkeys(unseen))
        notes = {
            f"there are no values of {listing(absent)}, so it counts as missing": absent,
            f"filled in {counted(n_cells, 'missing value')} of {listing(gaps)}": gaps,
            f"the model never saw {strange}, and takes the logs' average": unseen,
        }
        return [note for note, names in notes.items() if names]

    def _named(self, state: Any) -> dict[str, Any]:
        names = self.inputs
        if not names:
            return {CONSTANT.name: 0.0}
        required = [each.name for each in self.variables if each.required]
        if isinstance(state, Mapping | pd.Series):
            given = {folded(name): value for name, value in state.items()}
            if all(folded(name) in given for name in required):
                present = [name for name in names if folded(name) in given]
                return {name: state.get(name, given[folded(name)]) for name in present}
        if self.observation and (numbers := flattened(state, self.observation)) is not None:
            given = {f"state_{j}": number for j, number in enumerate(numbers)}
            given |= {"state": numbers[0]} if len(numbers) == 1 else {}
            if all(name in given for name in required):
                return given
        values = np.ravel(np.asarray(state, dtype=object))
        for expected in () if isinstance(state, Mapping) else (names, required):
            if len(values) == len(expected):
                return dict(zip(expected, values, strict=True))
        raise LogError(f"a state is one value for each of {listing(names)}, in order or by name")


def columns_of(variable: Variable) -> list[Encoded]:
    name = variable.name
    if variable.kind == "number":
        columns = [Encoded(name, name, "number")]
    else:
        levels = variable.levels + ["(other)"] * variable.others
        columns = [Encoded(f"{name}={level}", name, "category") for level in levels]
    return columns + [Encoded(f"{name} (missing)", name, "missing")] * variable.marked


def is_missing(values: np.ndarray) -> np.ndarray:
    return values == "" if values.dtype == object else np.isnan(values)


def learn_variables(
    variables: list[Variable], states: States, next_states: States, named: Collection[str]
) -> list[Variable]:
    """With what their values tell, and with fewer categories if there is no room for all."""
    for most in MOST_LEVELS if variables else ():
        variables = [
            _learned(
                each,
                states[each.name],
                next_states[each.name],
                MOST_LEVELS_IF_NAMED if matches(each.name, named) else most,
            )
            for each in variables
        ]
        width = sum(len(columns_of(each)) for each in variables)
        if width <= min(
            LIMITS["features"], LIMITS["feature values"] // len(states[variables[0].name])
        ):
            break
    check_limit("the logs", "features", sum(len(columns_of(each)) for each in variables))
    return variables


def _learned(variable: Variable, values: np.ndarray, later: np.ndarray, most: int) -> Variable:
    missing = is_missing(values)
    variable = replace(variable, marked=bool(missing.any() or is_missing(later).any()))
    known = values[~missing] if variable.marked else values
    if variable.kind == "number":
        # The median as the mean of the middle values, so that it is no single row's.
        sample = np.sort(known[:: 1 + len(known) // MEDIAN_OF])
        cut = (len(sample) - FEWEST_ROWS) // 2
        return replace(
            variable, fill=float(sample[cut : len(sample) - cut].mean()) if cut >= 0 else 0.0
        )
    counts = pd.Series(known, dtype=object).value_counts()
    if {name.casefold() for name in counts.index} <= {"yes", "no", "true", "false", "1", "0"}:
        # Yes, yes and TRUE are one answer, which goes by its first spelling.
        answers = {name: FLAGS[name.casefold()] for name in in_order(counts.index)}
        counts = counts.groupby(
            lambda name: next(each for each in answers if answers[each] == answers[name])
        ).sum()
    counts = counts[in_order(counts.index)].sort_values(ascending=False, kind="stable")
    # In a log of a few rows every category is rare, and still is all that there is to go by.
    is_tiny = len(values) < 4 * FEWEST_ROWS and missing.mean() < 0.5  # and no column of notes
    common = counts if is_tiny else counts[counts >= FEWEST_ROWS]
    levels = in_order(common.index[:most])
    variable = replace(variable, levels=levels, others=len(levels) < len(counts))
    sizes = [*counts[levels], *[counts.sum() - counts[levels].sum()] * variable.others]
    sizes += [missing.sum()] * variable.marked
    sizes = (
        [size * (size >= FEWEST_ROWS) for size in sizes]
        if max(sizes) >= FEWEST_ROWS
        else [1] * len(sizes)
    )
    return replace(variable, shares=[float(size / sum(sizes)) for size in sizes])


def _encoded(variable: Variable, values: np.ndarray) -> np.ndarray:
    """The variable's columns × rows."""
    missing = is_missing(values)
    if variable.kind == "number":
        filled = np.where(missing, variable.fill or 0, values) if missing.any() else values
        return np.array([filled, missing]) if variable.marked else filled[None]
    width = len(variable.shares)
    places = positions(values, variable.levels)
    places[(places < 0) & ~missing] = len(variable.levels) if variable.others else width
    if variable.marked:
        places[missing] = width - 1
    # The place after the last column holds the logs' average.
    return np.column_stack([np.eye(width), variable.shares])[:, places]


def _cell(variable: Variable, value: Any) -> np.ndarray:
    if pd.isna(value) is True:
        value = ""
    if variable.kind == "category":
        return np.array([label(value)], dtype=object)
    if isinstance(value, str) and value.strip().lower() in MISSING and variable.fill is not None:
        return np.array([variable.blank])
    try:
        if abs(number := float(value)) < LARGEST:
            return np.array([number])
    except (TypeError, ValueError):
        pass
    raise LogError(f"{quoted(variable.name)} needs a finite number, not {quoted(value)}")
