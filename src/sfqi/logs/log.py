"""A user's logs as a data set: one `Transitions` for each task, and the names of things.

A log passes through once: its sources become a `Table`, whose columns get a `Schema`, whose rows
become `Episodes`. `Diagnostics` checks those against each other, and the rest is encoding.
"""

from collections.abc import Collection, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from sfqi.logs.actions import (
    action_labels,
    action_mask,
    beyond_grids,
    check_masks,
    find_grids,
    masked_actions,
)
from sfqi.logs.columns import ALLOWED, Columns, folded, matches, rename_advice
from sfqi.logs.diagnostics import Diagnostics
from sfqi.logs.encoding import (
    CONSTANT,
    TableEncoder,
    Variable,
    is_missing,
    learn_variables,
)
from sfqi.logs.episodes import Episodes, find_episodes
from sfqi.logs.errors import LogError, counted, listing, option, quoted
from sfqi.logs.labels import amounts, in_order, positions, unified
from sfqi.logs.limits import check_limit
from sfqi.logs.observations import ATTRIBUTE, Part, one_hot_parts
from sfqi.logs.order import without_copies
from sfqi.logs.schema import FEATURES, Schema, find_schema, mask_columns, refined
from sfqi.logs.sources import read_tables
from sfqi.logs.steps import StepScale
from sfqi.logs.table import Table
from sfqi.rl.transitions import Transitions

# Each variable's values in the states, and in the next states.
States = tuple[dict[str, np.ndarray], dict[str, np.ndarray]]
# Why a column that might have been a feature is none.
REASONS = {
    "free text": "free text",
    "named twice": "two columns have this name",
    "unreadable": "some of its cells are not numbers, and it has no bearing on the action",
    "outcome": "it tells how the episode will go",
    "changing": "it changes within episodes, and has no next value and no bearing on the action",
    "copy of the action": "it repeats the action",
    "copy of the reward": "it repeats the reward",
}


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

    def check_columns(self, table: Table, is_log: bool) -> None:
        """Without a column that the policy or its constraints use, its actions would be wrong."""
        masks = [a for a, name in mask_columns(table).items() if is_log or table.find(name)]
        masked = [self.actions[index] for index in masked_actions(masks, self.actions)]
        lacking = [
            name for name in self.encoder.inputs if name in self.used and not table.find(name)
        ]
        if lacking := lacking + [ALLOWED + a for a in self.encoder.restricted if a not in masked]:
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
    expected, myopic = ("task", "action", "reward"), discount == 0
    table = Table.concat(list(read_tables(logs, columns, expected, terms.tasks if terms else ())))
    if terms:
        terms.check_columns(table, is_log=True)
    else:
        _check_options(table)
        table.tasks = unified(table.tasks, table.found.notes)
    schema = find_schema(table, myopic, terms.encoder.inputs if terms else None)
    _check_size(table, schema)
    table = without_copies(table, schema)
    episodes = find_episodes(table, schema, myopic)
    clusters, propensities = Diagnostics(table, schema, episodes, myopic).run(is_first=not terms)
    table.found.refuse(table.source)

    used, notes = episodes.take(episodes.usable), table.found.notes
    parts = [table.labels(name)[used.action] for name in schema.actions]
    parts = parts if terms or parts[1:] else [unified(parts[0], notes)]
    states = _states(table, schema, used, terms.encoder.variables if terms else _variables(schema))
    encoder = terms.encoder if terms else _encoder(table, schema, used, states, parts)
    if len(parts) != len(encoder.action_grids):
        raise LogError(f"{table.source}: its actions have another number of parts than before")
    notes += encoder.surprises(states[0]) + beyond_grids(parts, encoder.action_grids) * bool(terms)
    labels, owners = action_labels(parts, encoder.action_grids), table.tasks[used.state]
    advice = f"; if they are amounts, use {option('Columns.action_grid', 15)}"
    check_limit("the logs", "tasks", len(pd.unique(owners)))
    check_limit("the logs", "actions", len(pd.unique(labels)), advice)
    check_limit("the logs", "feature values", len(labels) * encoder.n_features)
    tasks = in_order(pd.unique(owners))
    actions = terms.actions if terms else in_order(pd.unique(labels))
    if (chosen := positions(labels, actions)).min() < 0:
        place = table.place(used.action[chosen < 0].min(), schema.actions[0])
        raise LogError(f"{place}: the model knows only the actions {listing(actions)}")
    if propensities is not None and any(encoder.action_grids):
        notes.append("the propensities are not used, since the actions were rounded")
        propensities = None

    is_told, scale = used.order.marked or not schema.has_next, used.order.scale
    steps = scale.steps(table) if scale and scale.is_counted else None
    if terms and scale and encoder.step_scale.is_counted:
        # Steps that do not fit the model's scale matter only to a policy that heeds them.
        with nullcontext() if terms.uses_step else suppress(LogError):
            steps = encoder.step_scale.steps(table)
    by_row = {"steps": steps, "times": used.order.times, "clusters": clusters}
    arrays = {
        "actions": chosen,
        "rewards": 0 - used.rewards if columns.minimize else used.rewards,
        "terminal": used.terminal,
        **({"episodes": used.ids, "steps": episodes.ranks[episodes.usable]} if is_told else {}),
        **({} if propensities is None else {"propensities": propensities[used.action]}),
        **{name: values[used.state] for name, values in by_row.items() if values is not None},
        **_masks(table, used, actions),
    }
    del table  # so that the cells are freed as they are encoded
    codes = positions(owners, tasks)
    # Single decisions stay in the file's order.
    order = np.lexsort((used.state * (used.alone and used.last.all()), codes))
    arrays = {name: values[order] for name, values in arrays.items()}
    for name, by_variable in zip(("features", "next_features"), states, strict=True):
        arrays[name] = encoder.features(by_variable, order)
        by_variable.clear()
    bounds, transitions = np.append(0, np.cumsum(np.bincount(codes))), []
    for rows in map(slice, bounds[:-1], bounds[1:]):
        own = {name: values[rows] for name, values in arrays.items()}
        own |= {"episodes": pd.factorize(own["episodes"])[0]} if is_told else {}
        transitions.append(Transitions(**own))
    if not terms:
        encoder = replace(encoder, restricted=restricted_actions(actions, transitions))
    return Log(tasks, actions, encoder.names(), transitions, columns, notes, encoder, logs)


def restricted_actions(actions: list[str], transitions: list[Transitions]) -> list[str]:
    """The actions that some state does not allow."""
    masks = [task.allowed for task in transitions if task.allowed is not None]
    masks += [t.next_allowed[~t.terminal] for t in transitions if t.next_allowed is not None]
    return [name for a, name in enumerate(actions) if not all(m[:, a].all() for m in masks)]


def _check_options(table: Table) -> None:
    """A misspelt name would otherwise change the model without a word."""
    columns, present = table.columns, set(map(folded, table.headers))
    for old, new in columns.rename.items():
        # A matrix's columns have its new name already.
        if not present & {folded(old), folded(f"{new}_0")}:
            raise LogError(f"{option('Columns.rename')}: there is no column {quoted(old)}")
    for pattern in columns.ignore:
        if not any(matches(name, [pattern]) for name in table.headers):
            raise LogError(f"{option('Columns.ignore')}: no column matches {quoted(pattern)}")
    if columns.propensity and not table.find(columns.propensity):
        raise LogError(f"{option('Columns.propensity')}: no column {quoted(columns.propensity)}")


def _check_size(table: Table, schema: Schema) -> None:
    """Before each feature is looked at. And tables that lack a vital column cannot be one log."""
    vital = [each.name for each in _variables(schema) if each.required]
    check_limit(table.source, "features", len(vital))
    check_limit(table.source, "feature values", len(table) * len(vital))
    for name in [
        *schema.having("action", "reward", "episode", "step"),
        *vital,
        *schema.twins.values(),
    ]:
        if source := table.lacking.get(name):
            raise LogError(
                f"{source}: no column {quoted(name)}, which another table has; "
                f"use {rename_advice(new=name)} or {option('Columns.ignore', name)}"
            )


def _variables(schema: Schema) -> list[Variable]:
    variables = []
    for name in in_order(schema.having(*FEATURES)):
        is_number, changes = schema.roles[name] == "number", name in schema.twins
        required = changes or name in schema.chosen or (is_number and not schema.has_next)
        kind: Any = schema.roles[name]
        variables.append(Variable(name, kind, required, changes, 0.0 if is_number else None))
    return variables


def _states(table: Table, schema: Schema, used: Episodes, variables: list[Variable]) -> States:
    """Each variable's values in the states and in the next states."""
    states, next_states, going = {}, {}, _among(table, used.state[~used.terminal])
    rows = slice(None) if np.array_equal(used.state, np.arange(len(table))) else used.state
    for variable in (*variables, CONSTANT):
        name, twin = variable.name, table.columns.next_of(variable.name)
        values = variable.read(table, name)
        if schema.has_next and (variable.changes or table.find(twin)):
            following = variable.read(table, table.require(twin), going)[rows]
        else:
            if schema.has_next and used.order.marked and (blank := is_missing(values)).any():
                # A covariate may be written on an episode's first row only.
                order = used.order.rows
                filled = np.where(~blank[order] | used.order.starts, np.arange(len(order)), 0)
                values = values[order[np.maximum.accumulate(filled)]][order.argsort()]
            following = values[rows if used.alone else used.following]
        if schema.has_next and used.terminal.any():
            # Nothing follows a terminal row, so its next state may be blank.
            following = np.where(used.terminal, values[rows], following)
        states[name], next_states[name] = values[rows], following
    return states, next_states


def _encoder(
    table: Table, schema: Schema, used: Episodes, states: States, parts: list[np.ndarray]
) -> TableEncoder:
    roles, notes, tasks = schema.roles, table.found.notes, pd.factorize(table.tasks[used.state])[0]
    for each in _variables(schema):
        values = states[0][each.name]
        if is_missing(values[:1])[0] and is_missing(values).all():
            roles[each.name] = "empty"
        elif not each.required and refined(tasks, pd.factorize(values)[0]).max() == tasks.max():
            roles[each.name] = "the same throughout a task"
    variables = learn_variables(_variables(schema), *states, table.columns.categorical)
    for role, reason in REASONS.items():
        notes += [f"left out {listing(schema.having(role))} ({reason})"] * bool(schema.having(role))
    held = [each.name for each in variables if not each.changes]
    if held and schema.has_next and not (used.order.is_known or used.terminal.all()):
        notes.append(f"{listing(held)} has no next value, and is taken to keep its value")
    if rare := [each.name for each in variables if each.others]:
        notes.append(f"the rare values of {listing(rare)} are read as one category")
    names = [table.original(name) for name in schema.actions]
    grids = find_grids(parts, names, table.columns.action_grid)
    notes += [
        f"the action {quoted(name)} is an amount, and was rounded to {len(grid)} values from "
        f"{grid[0]:g} to {grid[-1]:g}; {option('Columns.action_grid')} sets how many"
        for name, grid in zip(names, grids, strict=True)
        if grid
    ]
    observation = [Part(**part) for part in table.attrs.get(ATTRIBUTE, ())]
    observation = observation or one_hot_parts({v.name: states[0][v.name] for v in variables})
    scale = used.order.scale or StepScale()
    most = int(used.ranks.max()) + 1 if used.order.scale == StepScale() else None
    # A CSV file, whose mark is among the attributes, does not say which type its actions have.
    logged = pd.api.types.infer_dtype(table.column(schema.actions[0]).dropna().iloc[:1000].tolist())
    types: Any = {} if "decimal" in table.attrs else {"string": "text", "boolean": "flag"}
    stored = variables or [CONSTANT], scale.origin, grids, observation, roles
    return TableEncoder(*stored, [], types.get(logged), scale.stride, scale.levels, most)


def _masks(table: Table, used: Episodes, actions: list[str]) -> dict[str, np.ndarray]:
    """Without a column of its own, a next state allows what a row that starts from it does."""
    now, later, going, order = {}, {}, ~used.terminal, used.order
    for action, name in mask_columns(table).items():
        flags, twin = table.allows(name, _among(table, used.state)), table.columns.next_of(name)
        source, rows = (twin, used.state) if table.find(twin) else (name, used.following)
        later[action] = table.allows(source, _among(table, rows[going]))[rows]
        now[action], unlinked = flags[used.state], going & (rows == used.state)
        if source == name and len(order.states) and not flags.all():
            by_state = pd.Series(flags).groupby(order.states).mean()
            seen = by_state.reindex(order.next_states[rows]).to_numpy()
            if by_state.isin([0, 1]).all():
                later[action] = np.where(unlinked & ~np.isnan(seen), seen == 1, later[action])
            if (unlinked & np.isnan(seen)).mean() > 0.5:
                table.found.notes.append(f"no column {quoted(twin)}, so it is taken not to change")
    if not now:
        return {}
    check_masks({a: now[a] & (later[a] | ~going) for a in now}, actions, table.source)
    allowed, next_allowed = (action_mask(each, actions, len(going)) for each in (now, later))
    if (stuck := ~next_allowed.any(axis=1) & going).any():
        count = counted(stuck.sum(), "row")
        table.found.notes.append(f"no next action is allowed in {count}, read as terminal")
    return {"allowed": allowed, "next_allowed": next_allowed, "terminal": used.terminal | stuck}


def _among(table: Table, rows: np.ndarray) -> np.ndarray:
    return np.bincount(rows, minlength=len(table)) > 0
