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

from sfqi.logs.actions import action_labels, check_grids, masked_actions
from sfqi.logs.columns import ALLOWED, Columns, folded, matches, rename_advice
from sfqi.logs.dataset import learn_encoder, masks_of, states_of, variables_of
from sfqi.logs.diagnostics import Diagnostics
from sfqi.logs.encoding import TableEncoder
from sfqi.logs.episodes import find_episodes
from sfqi.logs.errors import LogError, listing, option, quoted
from sfqi.logs.labels import amounts, in_order, positions, unified
from sfqi.logs.limits import check_limit
from sfqi.logs.order import without_copies
from sfqi.logs.schema import Schema, find_schema, mask_columns
from sfqi.logs.sources import read_tables
from sfqi.logs.statistics import FEW
from sfqi.logs.table import Table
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
    """Read logs into one `Transitions` for each task. A log with two readings raises `LogError`.

    Args:
        logs: A path, data frame, Arrow table, dict of arrays, Minari data set or environment; or a
            list of those, or a dict from task to one. A source without a task column is one task,
            named by its key, its file name or its place in the list.
        columns: How to read them.
        discount: With 0, rows need no next state.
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
    for readings in table.found.ambiguities.values() if terms else ():
        for meaning in [each for each in readings if "keep" in readings[each]]:
            # A model's features are settled, so any other column can only be left out.
            unused = {"ignore": list(map(table.original, readings.pop(meaning)["keep"]))}
            readings |= {} if unused in readings.values() else {meaning: unused}
    table.found.refuse(table.source)

    used, notes = episodes.take(episodes.usable), table.found.notes
    parts = [table.labels(name)[used.action] for name in schema.actions]
    parts = parts if terms or parts[1:] else [unified(parts[0], notes)]
    states = states_of(
        table, schema, used, terms.encoder.variables if terms else variables_of(schema)
    )
    encoder = terms.encoder if terms else learn_encoder(table, schema, used, states, parts)
    if len(parts) != len(encoder.action_grids):
        raise LogError(f"{table.source}: its actions have another number of parts than before")
    notes += encoder.surprises(states[0]) + (
        check_grids(parts, encoder.action_grids) if terms else []
    )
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
        **masks_of(table, used, actions, encoder, states),
    }
    _check_masks(table, arrays, actions)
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


def _check_masks(table: Table, arrays: dict[str, np.ndarray], actions: list[str]) -> None:
    """A column that is true where an action is forbidden would make the policy break the rule."""
    for action, flags in enumerate(np.transpose(arrays.get("allowed", []))):
        taken = arrays["actions"] == action
        if min(taken.sum(), flags.sum()) >= FEW and not flags[taken].any():
            raise LogError(
                f"{table.source}: the action {quoted(actions[action])} was taken only where it is "
                "marked as not allowed; its column must be true where it is allowed"
            )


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
    vital = [each.name for each in variables_of(schema) if each.required]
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
