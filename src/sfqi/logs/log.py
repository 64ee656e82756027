"""A user's logs, read and checked: one `Transitions` for each task, and the names of things."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sfqi.logs.columns import Columns, folded, in_order, label, matches
from sfqi.logs.errors import LogError, counted, listing, quoted
from sfqi.logs.layout import Layout, find_layout
from sfqi.logs.limits import check_limit
from sfqi.logs.rows import Rows, read_rows
from sfqi.logs.sources import read_tables
from sfqi.logs.table import Table
from sfqi.rl.transitions import Transitions

# These may mean terminal, cut off, or either, so the user has to say.
ENDINGS = ("done", "dones", "absorbing", "end", "last")


@dataclass(frozen=True)
class Log:
    """`transitions[t]` belongs to `tasks[t]`; its action a is `actions[a]`."""

    tasks: list[str]
    actions: list[str]
    features: list[str]
    transitions: list[Transitions]
    columns: Columns
    notes: list[str]

    def counts(self) -> pd.DataFrame:
        """The number of transitions for each task (row) and action (column)."""
        counts = [np.bincount(t.actions, minlength=len(self.actions)) for t in self.transitions]
        return pd.DataFrame(counts, index=self.tasks, columns=self.actions)


def read_logs(logs: Any, columns: Columns | None = None) -> Log:
    """Read a path, data frame, dict of arrays, Minari dataset or Gymnasium environment.

    A list of those, or a dict from task to one of those, gives several. A source without a task
    column is one task, named by its key, its file name or its place in the list.
    """
    return logs if isinstance(logs, Log) else read_matching(logs, columns or Columns())


def read_matching(
    logs: Any,
    columns: Columns,
    features: Sequence[str] | None = None,
    actions: Sequence[str] | None = None,
    known_tasks: Sequence[str] = (),
) -> Log:
    """Read logs; given a model's `features` and `actions`, in the model's terms and order."""
    if isinstance(logs, Log):
        raise LogError("pass the logs themselves, so that they can be matched to the model")
    for_model = features is not None
    parts: list[Rows] = []
    notes, headers = [], set()
    for table in read_tables(logs, columns, ("task", "action", "reward"), known_tasks):
        for name in ("action", "reward"):
            table.column(name)
        layout = find_layout(table, features)
        features = layout.features
        n_rows = len(table) + sum(len(part.tasks) for part in parts)
        check_limit(table.source, "rows", n_rows)
        check_limit(table.source, "feature values", n_rows * len(features))
        parts.append(read_rows(table, layout))
        notes += [*parts[-1].notes, *_ending_notes(table)]
        if layout.unused and not for_model:
            notes.append(_unused_note(table.source, layout, len(parts) == 1))
        if actions is not None and (new := set(parts[-1].actions) - set(actions)):
            row = int(np.isin(table.labels("action", needed=False), list(new)).argmax())
            raise table.error(row, "action", f"the model knows only the actions {listing(actions)}")
        headers.update(table.original_names)
        del table
    if not for_model:
        _check_options(columns, headers)

    task_names = {task for part in parts for task in pd.unique(part.tasks)}
    action_names = {action for part in parts for action in pd.unique(part.actions)}
    check_limit("the logs", "tasks", len(task_names))
    check_limit("the logs", "actions", len(action_names), "; bin a continuous action first")
    tasks, actions = in_order(task_names), list(actions or in_order(action_names))
    groups = [pd.Series(part.tasks).groupby(part.tasks).indices for part in parts]
    transitions = [
        _task([(p, g[task]) for p, g in zip(parts, groups, strict=True) if task in g], actions)
        for task in tasks
    ]
    if ended := sum(t.terminal.sum() for t in transitions) - sum(p.terminal.sum() for p in parts):
        notes.append(f"no next action is allowed in {counted(ended, 'row')}, read as terminal")
    notes += stray_masks({name for part in parts for name in part.allowed}, actions)
    return Log(tasks, actions, list(features or ()), transitions, columns, notes)


def action_mask(flags: Mapping[str, np.ndarray], actions: list[str], n_rows: int) -> np.ndarray:
    """Rows × actions. An action without a column is always allowed."""
    mask = np.ones((n_rows, len(actions)), dtype=bool)
    for name, values in flags.items():
        if (action := _action_of(name, actions)) is not None:
            mask[:, action] = values
    return mask


def stray_masks(marked: Iterable[str], actions: list[str]) -> list[str]:
    stray = in_order(name for name in marked if _action_of(name, actions) is None)
    note = f"allowed-action columns name {listing(stray)}, but the actions are {listing(actions)}"
    return [note] if stray else []


def _action_of(name: str, actions: list[str]) -> int | None:
    if label(name) in actions:
        return actions.index(label(name))
    return next((a for a, action in enumerate(actions) if folded(action) == folded(name)), None)


def _unused_note(source: str, layout: Layout, first: bool) -> str:
    why = "no next value" if layout.has_next else "no numbers"
    why = why if first else "not a feature of the first table"
    return f"{source}: left out {listing(layout.unused)} ({why})"


def _ending_notes(table: Table) -> list[str]:
    return [
        f"{table.source}: if {quoted(name)} ends episodes, --rename it to terminal or truncated; "
        "if that is marked already, --ignore it"
        for name in table.names
        if folded(name) in ENDINGS and not table.find(table.columns.next_of(name))
    ]


def _check_options(columns: Columns, headers: set[str]) -> None:
    """A misspelt name would otherwise change the model without a word."""
    present = set(map(folded, headers))
    for old, new in columns.rename.items():
        # A matrix's columns have its new name already.
        if not present & {folded(old), folded(f"{new}_0")}:
            raise LogError(f"--rename: there is no column {quoted(old)}")
    for pattern in columns.ignore:
        if not any(matches(name, [pattern]) for name in headers):
            raise LogError(f"--ignore: no column matches {quoted(pattern)}")


def _task(pieces: list[tuple[Rows, np.ndarray]], actions: list[str]) -> Transitions:
    """One task's rows, gathered from the tables that have some."""

    def gather(name: str) -> np.ndarray:
        return np.concatenate([getattr(part, name)[rows] for part, rows in pieces])

    def mask(name: str) -> np.ndarray | None:
        if not any(getattr(part, name) for part, _ in pieces):
            return None
        flags = [({a: v[r] for a, v in getattr(p, name).items()}, len(r)) for p, r in pieces]
        return np.concatenate([action_mask(each, actions, n_rows) for each, n_rows in flags])

    episodes = None
    if any(part.episodes is not None for part, _ in pieces):
        numbers = [rows if part.episodes is None else part.episodes[rows] for part, rows in pieces]
        episodes = np.cumsum(np.concatenate([np.diff(n, prepend=-1) != 0 for n in numbers])) - 1
    terminal, next_allowed = gather("terminal"), mask("next_allowed")
    return Transitions(
        gather("features"),
        pd.Index(actions).get_indexer(gather("actions")),
        gather("rewards"),
        gather("next_features"),
        terminal=terminal if next_allowed is None else terminal | ~next_allowed.any(axis=1),
        allowed=mask("allowed"),
        next_allowed=next_allowed,
        episodes=episodes,
    )
