"""A user's logs, read and checked: one `Transitions` for each task, and the names of things."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from sfqi.logs.actions import action_labels, action_mask, beyond_grids
from sfqi.logs.assembly import by_task, concatenated, learn_encoder
from sfqi.logs.columns import ALLOWED, Columns, folded, matches, rename_advice
from sfqi.logs.encoding import TableEncoder
from sfqi.logs.errors import LogError, listing, merged, option, quoted
from sfqi.logs.labels import amounts, positions
from sfqi.logs.layout import Layout, find_layout, mask_columns
from sfqi.logs.limits import check_limit
from sfqi.logs.observations import ATTRIBUTE, Part, one_hot_parts
from sfqi.logs.rows import Rows, read_rows
from sfqi.logs.sources import read_tables
from sfqi.logs.table import Table
from sfqi.logs.variables import Variable, check_width, is_missing, kind_of, no_features
from sfqi.rl.transitions import Transitions


@dataclass(frozen=True)
class Log:
    """`transitions[t]` belongs to `tasks[t]`; its action a is `actions[a]`.

    `features` names the columns of its matrices, which `encoder` made from the user's columns.
    """

    tasks: list[str]
    actions: list[str]
    features: list[str]
    transitions: list[Transitions]
    columns: Columns
    notes: list[str]
    encoder: TableEncoder
    source: Any = field(default=None, repr=False, compare=False)

    @property
    def amounts(self) -> np.ndarray | None:
        """The actions as numbers, if all of their labels are."""
        return amounts(self.actions)

    def counts(self) -> pd.DataFrame:
        """The number of transitions for each task (row) and action (column)."""
        counts = [np.bincount(t.actions, minlength=len(self.actions)) for t in self.transitions]
        return pd.DataFrame(counts, index=self.tasks, columns=self.actions)


@dataclass(frozen=True)
class Terms:
    """A model's terms, to read later tables in. With `tasks`, every row must belong to one.

    `used` holds the variables that the policy depends on.
    """

    encoder: TableEncoder
    actions: list[str]
    tasks: Sequence[str] = ()
    used: Collection[str] = ()
    uses_step: bool = False

    def check_columns(self, table: Table) -> None:
        """Without a column that the policy or its constraints use, its actions would be wrong."""
        names = [name for name in self.encoder.inputs if name in self.used]
        lacking = [name for name in names if not table.find(name)]
        masks = {
            action: np.zeros(1, bool)
            for action, name in mask_columns(table).items()
            if table.find(name) or table.find("reward")
        }
        given = ~action_mask(masks, self.actions, 1)[0]
        restricted = [
            each for each in self.encoder.restricted if not given[self.actions.index(each)]
        ]
        if lacking := lacking + [ALLOWED + action for action in restricted]:
            raise LogError(
                f"{table.source}: no column {listing(lacking)}, which the policy depends on; "
                f"add it, or if it has another name, use {rename_advice(new=lacking[0])}"
            )


def read_logs(logs: Any, columns: Columns | None = None, *, discount: float | None = None) -> Log:
    """Read a path, data frame, Arrow table, dict of arrays, Minari dataset or environment.

    A list of those, or a dict from task to one of those, gives several. A source without a task
    column is one task, named by its key, its file name or its place in the list.
    With a `discount` of 0, rows need no next state.
    """
    return logs if isinstance(logs, Log) else read_in_terms(logs, columns or Columns(), discount)


def read_in_terms(
    logs: Any, columns: Columns, discount: float | None, terms: Terms | None = None
) -> Log:
    """Read logs in a model's terms and order, or without `terms` in their own."""
    parts: list[Rows] = []
    notes: list[tuple[str, str]] = []
    headers, action_names, observation = set(), [], []
    variables = terms.encoder.variables if terms else None
    known_tasks = terms.tasks if terms else ()
    for table in read_tables(logs, columns, ("task", "action", "reward"), known_tasks):
        layout = find_layout(table, [each.name for each in variables] if variables else None)
        if terms:
            terms.check_columns(table)
        if not (layout.twins or variables):
            raise no_features(table, layout, {})
        if columns.arrival and layout.has_next and not terms:
            raise LogError(
                f"{table.source}: {option('Columns.arrival', True)} is for tables with no "
                "next-state columns"
            )
        n_rows = len(table) + sum(len(part.tasks) for part in parts)
        check_limit(table.source, "rows", n_rows)
        if variables:
            check_limit(table.source, "feature values", n_rows * sum(v.required for v in variables))
        else:
            check_width(table, layout, n_rows)
        if parts and not terms:
            variables = _carried_over(table, layout, parts, notes)
        parts.append(read_rows(table, layout, variables, myopic=discount == 0))
        variables = parts[-1].variables
        if len(layout.actions) != len(terms.encoder.action_grids if terms else parts[0].actions):
            raise LogError(f"{table.source}: its actions have another number of parts than before")
        if terms:
            _check_actions(table, layout, parts[-1], terms)
        notes += [(table.source, note) for note in parts[-1].notes]
        headers.update(table.original_names)
        action_names = [table.original(name) for name in layout.actions]
        observation = [Part(**part) for part in table.frame.attrs.get(ATTRIBUTE, ())]
        del table
    if not terms:
        _check_options(columns, headers)
    remarks = merged(notes)
    rows = concatenated(parts, remarks)
    del parts
    if terms:
        encoder = terms.encoder
        remarks += beyond_grids(rows.actions, encoder.action_grids)
    else:
        encoder = learn_encoder(rows, columns, action_names, remarks)
        encoder = replace(encoder, observation=observation or one_hot_parts(rows.states))
    remarks += encoder.surprises(rows.states)
    tasks, actions, transitions = by_task(rows, encoder, terms.actions if terms else None, remarks)
    if columns.minimize:
        transitions = [replace(task, rewards=0 - task.rewards) for task in transitions]
    if not terms:
        encoder = replace(encoder, restricted=restricted_actions(actions, transitions))
    return Log(tasks, actions, encoder.names(), transitions, columns, remarks, encoder, logs)


def restricted_actions(actions: list[str], transitions: list[Transitions]) -> list[str]:
    """The actions that some state does not allow."""
    masks = [task.allowed for task in transitions if task.allowed is not None]
    masks += [t.next_allowed[~t.terminal] for t in transitions if t.next_allowed is not None]
    return [name for a, name in enumerate(actions) if not all(m[:, a].all() for m in masks)]


def _carried_over(
    table: Table, layout: Layout, parts: list[Rows], notes: list[tuple[str, str]]
) -> list[Variable]:
    """The first table decides the variables, but not the kind of one that it left empty."""
    variables = []
    for variable in parts[-1].variables:
        name = variable.name
        if table.find(name) and all(is_missing(part.states[name]).all() for part in parts):
            variable = replace(variable, kind=kind_of(table, name))
            for part in parts:
                part.states[name] = part.next_states[name] = variable.blank(len(part.tasks))
        variables.append(variable)
    known = {table.find(name) for name in (*parts[0].roles, *(each.name for each in variables))}
    if extra := [name for name in layout.twins if name not in known]:
        notes.append((table.source, f"left out {listing(extra)} (not in the first table)"))
    return variables


def _check_actions(table: Table, layout: Layout, rows: Rows, terms: Terms) -> None:
    labels = action_labels(rows.actions, terms.encoder.action_grids)
    if (new := positions(labels, terms.actions) < 0).any():
        same = [
            table.labels(name, needed=False) == part[new.argmax()]
            for name, part in zip(layout.actions, rows.actions, strict=True)
        ]
        problem = f"the model knows only the actions {listing(terms.actions)}"
        raise table.error(int(np.all(same, axis=0).argmax()), layout.actions[0], problem)


def _check_options(columns: Columns, headers: set[str]) -> None:
    """A misspelt name would otherwise change the model without a word."""
    present = set(map(folded, headers))
    for old, new in columns.rename.items():
        # A matrix's columns have its new name already.
        if not present & {folded(old), folded(f"{new}_0")}:
            raise LogError(f"{option('Columns.rename')}: there is no column {quoted(old)}")
    for pattern in columns.ignore:
        if not any(matches(name, [pattern]) for name in headers):
            raise LogError(f"{option('Columns.ignore')}: no column matches {quoted(pattern)}")
