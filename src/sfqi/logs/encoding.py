"""From the user's columns to a matrix of finite numbers, in the same way for every later table."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from sfqi.logs.actions import JOINER
from sfqi.logs.columns import folded
from sfqi.logs.errors import LogError, counted, listing, quoted, warn
from sfqi.logs.labels import FLAGS, MISSING, in_order, label, positions, typed
from sfqi.logs.observations import Part, flattened
from sfqi.logs.table import LARGEST, Table
from sfqi.logs.timeline import step_counts
from sfqi.logs.times import EPOCH
from sfqi.logs.variables import Variable, is_missing

# A category with fewer rows is rare, once a column has more than a few.
FEWEST_ROWS = 3
FEW_LEVELS = 10
MEDIAN_OF = 50_000
# Columns are gathered this many at a time, since a row-major matrix is slow to fill one by one.
BLOCK = 4

States = Mapping[str, np.ndarray]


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

    step_origin: the logs' first step, if they numbered their steps.
    action_grids: for each part of the action, the amounts that it is rounded to, if any.
    observation: the parts of an environment's raw observation, if the logs came from one.
    roles: the role of each column of the logs.
    restricted: the actions that the logs forbade in some state.
    action_type: how the actions were logged, if not as numbers or in a file without types.
    """

    variables: list[Variable]
    step_origin: int | None = None
    action_grids: list[list[float]] = field(default_factory=lambda: [[]])
    observation: list[Part] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=dict)
    restricted: list[str] = field(default_factory=list)
    action_type: Literal["text", "flag"] | None = None

    def __post_init__(self) -> None:
        if len({variable.name for variable in self.variables}) < len(self.variables):
            raise ValueError("a variable stands twice")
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
        return [variable.name for variable in self.variables]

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

    def transform(self, table: Table) -> np.ndarray:
        """The matrix for a table of states, with a warning about what had to be filled in."""
        states = {
            each.name: each.read(table, each.name)
            if each.required or table.find(each.name)
            else each.blank(len(table))
            for each in self.variables
        }
        warn(self.surprises(states, quote=True))
        return self.features(states)

    def observe(self, state: Any, used: Collection[str] = ()) -> np.ndarray:
        """A matrix of one row, from a raw observation, values by name, or values in order."""
        given = self._named(state)
        if lacking := [name for name in used if name not in given]:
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

    def steps(self, table: Table) -> np.ndarray | None:
        """A table's `step` column on the scale of `Transitions.steps`, if it counts steps."""
        counts = step_counts(table)
        if counts is None or (self.step_origin is None and (counts % 1).any()):
            return None
        steps = counts - (self.step_origin or 0)
        if (bad := (steps < 0) | (steps % 1 != 0) | (steps >= EPOCH)).any():
            problem = f"a step is a whole number from {self.step_origin or 0}"
            raise table.error(int(bad.argmax()), "step", problem)
        return steps.astype(np.intp)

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
        names = [each.name for each in self.variables]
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


def learned(variable: Variable, values: np.ndarray, later: np.ndarray, most: int) -> Variable:
    """A variable with what its values, and those in next states, tell. most: of its categories."""
    missing = is_missing(values)
    variable = replace(variable, marked=bool(missing.any() or is_missing(later).any()))
    known = values[~missing] if variable.marked else values
    if variable.kind == "number":
        sample = known[:: 1 + len(known) // MEDIAN_OF]
        median = np.quantile(sample, 0.5, method="lower") if len(sample) else 0
        return replace(variable, fill=float(median))
    counts = pd.Series(known, dtype=object).value_counts()
    if {name.casefold() for name in counts.index} <= {"yes", "no", "true", "false", "1", "0"}:
        # Yes, yes and TRUE are one answer, which goes by its first spelling.
        answers = {name: FLAGS[name.casefold()] for name in in_order(counts.index)}
        counts = counts.groupby(
            lambda name: next(each for each in answers if answers[each] == answers[name])
        ).sum()
    counts = counts[in_order(counts.index)].sort_values(ascending=False, kind="stable")
    common = counts if len(counts) <= FEW_LEVELS else counts[counts >= FEWEST_ROWS]
    levels = in_order(common.index[:most])
    variable = replace(variable, levels=levels, others=len(levels) < len(counts))
    sizes = [*counts[levels], *[counts.sum() - counts[levels].sum()] * variable.others]
    sizes += [missing.sum()] * variable.marked
    return replace(variable, shares=[float(size / len(values)) for size in sizes])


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
        return variable.blank(1)
    try:
        if abs(number := float(value)) < LARGEST:
            return np.array([number])
    except (TypeError, ValueError):
        pass
    raise LogError(f"{quoted(variable.name)} needs a finite number, not {quoted(value)}")
