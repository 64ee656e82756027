"""From the rows of each table to the encoded transitions of each task."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from sfqi.logs.actions import action_labels, action_mask, find_grids, stray_masks
from sfqi.logs.columns import Columns, matches
from sfqi.logs.encoding import TableEncoder, columns_of, learned
from sfqi.logs.errors import LogError, counted, listing, option, quoted
from sfqi.logs.labels import in_order, positions
from sfqi.logs.limits import LIMITS, check_limit
from sfqi.logs.rows import Rows
from sfqi.logs.variables import Variable, is_missing
from sfqi.rl.transitions import Transitions

# The most categories of one column; fewer are kept if the logs would otherwise be too large.
MOST_LEVELS = (100, 20, 5, 1)
MOST_LEVELS_IF_NAMED = 1000


def concatenated(parts: list[Rows], notes: list[str]) -> Rows:
    if len(parts) == 1:
        return parts[0]

    def whole(name: str) -> Any:
        arrays = [getattr(part, name) for part in parts]
        return None if any(each is None for each in arrays) else np.concatenate(arrays)

    def keyed(name: str) -> dict[str, np.ndarray]:
        """Only masks can be lacking in a table, and then they allow everything."""
        tables = [(getattr(part, name), np.ones(len(part.tasks), bool)) for part in parts]
        keys = dict.fromkeys(key for arrays, _ in tables for key in arrays)
        return {key: np.concatenate([each.pop(key, ones) for each, ones in tables]) for key in keys}

    offsets = np.cumsum([0, *(part.places.max() + 1 for part in parts[:-1])])

    def numbered(arrays: list[np.ndarray]) -> np.ndarray:
        return np.concatenate([each + offset for each, offset in zip(arrays, offsets, strict=True)])

    episodes = None
    if any(part.episodes is not None for part in parts):
        episodes = numbered([p.places if p.episodes is None else p.episodes for p in parts])
    if len({part.propensities is None for part in parts}) > 1:
        notes.append("only some of the tables have propensities, so none are used")
    return replace(
        parts[0],
        actions=[np.concatenate(each) for each in zip(*(p.actions for p in parts), strict=True)],
        variables=parts[-1].variables,
        episodes=episodes,
        places=numbered([part.places for part in parts]),
        ranks=whole("ranks"),
        **{name: whole(name) for name in ("tasks", "rewards", "terminal", "steps", "propensities")},
        **{name: keyed(name) for name in ("states", "next_states", "allowed", "next_allowed")},  # type: ignore[arg-type]
    )


def learn_encoder(
    rows: Rows, columns: Columns, action_names: list[str], notes: list[str]
) -> TableEncoder:
    roles, tasks = dict(rows.roles), pd.factorize(rows.tasks)[0]
    for variable in rows.variables:
        if role := _useless(variable, rows, tasks):
            roles[variable.name] = role
    useful = [each for each in rows.variables if each.name not in roles] or rows.variables
    variables = _within_limits(useful, rows, columns, notes)
    roles |= {each.name: "too large" for each in useful} | {v.name: v.kind for v in variables}
    if held := [each.name for each in variables if each.name in rows.held]:
        notes.append(f"{listing(held)} has no next value, and is taken to keep its value")
    if rare := [each.name for each in variables if each.others]:
        notes.append(f"the rare values of {listing(rare)} are read as one category")
    grids = find_grids(rows.actions, action_names, columns.action_grid)
    notes += [
        f"the action {quoted(name)} is an amount, and was rounded to {len(grid)} values from "
        f"{grid[0]:g} to {grid[-1]:g}; {option('Columns.action_grid')} sets how many"
        for name, grid in zip(action_names, grids, strict=True)
        if grid
    ]
    origin = None if rows.steps is None else int(rows.steps.min())
    return TableEncoder(variables, origin, grids, roles=roles)


def _useless(variable: Variable, rows: Rows, tasks: np.ndarray) -> str | None:
    """An empty column says nothing, nor does a covariate that the task settles."""
    values = rows.states[variable.name]
    if is_missing(values[:1])[0] and is_missing(values).all():
        return "empty"
    if variable.required:
        return None
    codes = pd.factorize(values)[0]
    of_task = np.empty(tasks.max() + 1, dtype=codes.dtype)
    of_task[tasks] = codes
    return "the same throughout a task" if (of_task[tasks] == codes).all() else None


def _within_limits(
    variables: list[Variable], rows: Rows, columns: Columns, notes: list[str]
) -> list[Variable]:
    """The variables, learned; with fewer categories or covariates if there is no room for all."""

    def learn(variable: Variable, most: int) -> Variable:
        most = MOST_LEVELS_IF_NAMED if matches(variable.name, columns.categorical) else most
        return learned(variable, rows.states[variable.name], rows.next_states[variable.name], most)

    def width() -> int:
        return sum(len(columns_of(each)) for each in variables)

    room = min(LIMITS["features"], LIMITS["feature values"] // len(rows.tasks))
    for most in MOST_LEVELS:
        variables = [learn(each, most) for each in variables]
        if width() <= room:
            return variables
    if optional := [each.name for each in variables if not each.required]:
        notes.append(f"left out {listing(optional)} (the logs would be over the size limit)")
        variables = [each for each in variables if each.required] or variables
    check_limit("the logs", "features", width())
    check_limit("the logs", "feature values", width() * len(rows.tasks))
    return variables


def by_task(
    rows: Rows, encoder: TableEncoder, actions: list[str] | None, notes: list[str]
) -> tuple[list[str], list[str], list[Transitions]]:
    """The tasks, the actions unless a model's are given, and each task's transitions.

    The states are taken out of `rows` as they are encoded, to save memory.
    """
    labels = action_labels(rows.actions, encoder.action_grids)
    task_names, action_names = pd.unique(rows.tasks), pd.unique(labels)
    advice = f"; if they are amounts, use {option('Columns.action_grid', 15)}"
    check_limit("the logs", "tasks", len(task_names))
    check_limit("the logs", "actions", len(action_names), advice)
    check_limit("the logs", "feature values", len(labels) * encoder.n_features)
    if not encoder.n_features:
        raise LogError("the logs: every feature column is empty")
    tasks, actions = in_order(task_names), actions or in_order(action_names)
    codes = positions(rows.tasks, tasks)
    order = np.lexsort((rows.places, codes))
    columns: dict[str, Any] = {
        "actions": positions(labels, actions),
        "rewards": rows.rewards,
        "terminal": rows.terminal,
        "propensities": rows.propensities,
        "steps": rows.ranks,
    }
    if rows.allowed:
        columns["allowed"] = action_mask(rows.allowed, actions, len(order))
        columns["next_allowed"] = action_mask(rows.next_allowed, actions, len(order))
        if (stuck := ~columns["next_allowed"].any(axis=1) & ~rows.terminal).any():
            notes.append(
                f"no next action is allowed in {counted(stuck.sum(), 'row')}, read as terminal"
            )
            columns["terminal"] = rows.terminal | stuck
        notes += stray_masks(rows.allowed, actions)
    if rows.propensities is not None and any(encoder.action_grids):
        notes.append("the propensities are not used, since the actions were rounded")
        columns["propensities"] = None
    if rows.steps is not None:
        origin = rows.steps.min() if encoder.step_origin is None else encoder.step_origin
        columns["steps"] = np.maximum(rows.steps - origin, 0)
    columns = {name: column[order] for name, column in columns.items() if column is not None}
    for name, states in (("features", rows.states), ("next_features", rows.next_states)):
        columns[name] = encoder.features(states, order)
        states.clear()
        pyarrow.default_memory_pool().release_unused()
    transitions, start = [], 0
    for end in np.cumsum(np.bincount(codes)):
        own = {name: column[start:end] for name, column in columns.items()}
        if rows.episodes is not None:
            own["episodes"] = (
                np.cumsum(np.diff(rows.episodes[order[start:end]], prepend=-1) != 0) - 1
            )
        transitions.append(Transitions(**own))
        start = end
    return tasks, actions, transitions
