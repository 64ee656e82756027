"""The parts of the data set that the transitions' rows give: states, an encoder, and masks."""

from typing import Any

import numpy as np
import pandas as pd

from sfqi.logs.actions import action_mask, check_masks, find_grids
from sfqi.logs.encoding import CONSTANT, TableEncoder, Variable, is_missing, learn_variables
from sfqi.logs.episodes import Episodes
from sfqi.logs.errors import counted, listing, option, quoted
from sfqi.logs.labels import in_order
from sfqi.logs.observations import ATTRIBUTE, Part, one_hot_parts
from sfqi.logs.schema import FEATURES, Schema, mask_columns, refined
from sfqi.logs.steps import StepScale
from sfqi.logs.table import Table

# Each variable's values in the states, and in the next states.
States = tuple[dict[str, np.ndarray], dict[str, np.ndarray]]
MOST_ROWS = 50_000
# Why a column that might have been a feature is none.
REASONS = {
    "free text": "free text",
    "unreadable": "some of its cells are not numbers, and it has no bearing on the action",
    "outcome": "it tells how the episode will go",
    "changing": "it changes within episodes, and has no next value and no bearing on the action",
    "copy of the action": "it repeats the action",
    "copy of the reward": "it repeats the reward",
}


def variables_of(schema: Schema) -> list[Variable]:
    variables = []
    for name in in_order(schema.having(*FEATURES)):
        is_number, changes = schema.roles[name] == "number", name in schema.twins
        required = changes or name in schema.chosen or (is_number and not schema.has_next)
        kind: Any = schema.roles[name]
        variables.append(Variable(name, kind, required, changes, 0.0 if is_number else None))
    return variables


def states_of(table: Table, schema: Schema, used: Episodes, variables: list[Variable]) -> States:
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


def learn_encoder(
    table: Table, schema: Schema, used: Episodes, states: States, parts: list[np.ndarray]
) -> TableEncoder:
    roles, notes, tasks = schema.roles, table.found.notes, pd.factorize(table.tasks[used.state])[0]
    for each in variables_of(schema):
        values = states[0][each.name]
        if is_missing(values[:1])[0] and is_missing(values).all():
            roles[each.name] = "empty"
        elif not each.required and refined(tasks, pd.factorize(values)[0]).max() == tasks.max():
            roles[each.name] = "the same throughout a task"
    variables = learn_variables(variables_of(schema), *states, table.columns.categorical)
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


def masks_of(
    table: Table, used: Episodes, actions: list[str], encoder: TableEncoder, states: States
) -> dict[str, np.ndarray]:
    """A next state with no column or row of its own allows what states like it do."""
    now, later, going = {}, {}, ~used.terminal
    for action, name in mask_columns(table).items():
        flags, twin = table.allows(name, _among(table, used.state)), table.columns.next_of(name)
        source, rows = (twin, used.state) if table.find(twin) else (name, used.following)
        later[action] = table.allows(source, _among(table, rows[going]))[rows]
        now[action], unlinked = flags[used.state], going & (rows == used.state)
        if source == name and unlinked.any() and not flags.all():
            from sklearn.tree import DecisionTreeClassifier

            tasks, some = (
                pd.factorize(table.tasks[used.state])[0],
                slice(0, None, 1 + len(rows) // MOST_ROWS),
            )
            seen, reached = (
                np.column_stack([tasks[at], encoder.features(each, at)]).clip(-1e38, 1e38)
                for each, at in zip(states, (some, unlinked), strict=True)
            )
            tree = DecisionTreeClassifier(random_state=0).fit(seen, now[action][some])
            later[action][unlinked] = tree.predict(reached)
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
