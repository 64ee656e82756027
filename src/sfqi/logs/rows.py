"""The transitions in one table, joined from consecutive steps where it has no next state."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sfqi.logs.errors import LogError, counted
from sfqi.logs.layout import Layout, mask_columns
from sfqi.logs.table import Table


@dataclass(frozen=True)
class Rows:
    """Transitions of any number of tasks, with labels as text and masks keyed by action."""

    tasks: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    terminal: np.ndarray
    features: np.ndarray
    next_features: np.ndarray
    allowed: dict[str, np.ndarray]
    next_allowed: dict[str, np.ndarray]
    episodes: np.ndarray | None
    notes: list[str]


def read_rows(table: Table, layout: Layout) -> Rows:
    return _transitions(table, layout) if layout.has_next else _joined_steps(table, layout)


def _transitions(table: Table, layout: Layout) -> Rows:
    next_of, masks = table.columns.next_of, mask_columns(table)
    tasks, actions, rewards = table.tasks(), table.labels("action"), table.numbers("reward")
    terminal = table.flags("terminal")
    features = table.matrix(layout.features)
    next_features = table.matrix([next_of(name) for name in layout.features], needed=~terminal)
    # Nothing follows a terminal row, so its next state may be blank.
    np.copyto(next_features, features, where=terminal[:, None])
    notes = [
        f"{table.source} has no column {next_of(name)!r}, so every next state allows that action"
        for name in masks.values()
        if not table.find(next_of(name))
    ]
    order: np.ndarray | slice = slice(None)
    episodes = None
    if any(table.find(name) for name in ("episode", "step", "truncated")):
        order, episodes, _ = _episodes(table, tasks, terminal | table.flags("truncated"))
        order = slice(None) if (np.diff(order) > 0).all() else order
    return Rows(
        tasks[order],
        actions[order],
        rewards[order],
        terminal[order],
        features[order],
        next_features[order],
        {action: table.allows(name)[order] for action, name in masks.items()},
        {action: table.allows(next_of(name), ~terminal)[order] for action, name in masks.items()},
        episodes,
        notes,
    )


def _joined_steps(table: Table, layout: Layout) -> Rows:
    """Each row holds a state, the action taken in it, and the reward and flags that followed.

    An episode may end with a row that has no action and holds only the final state.
    """
    tasks, actions = table.tasks(), table.labels("action", needed=False)
    terminal, acted = table.flags("terminal"), actions != ""
    order, episodes, gaps = _episodes(table, tasks, terminal | table.flags("truncated"), acted)
    continues = np.append(np.diff(episodes) == 0, False)
    following = np.where(continues & ~gaps, np.roll(order, -1), order)
    ends = terminal[order] | (terminal & ~acted)[following]
    kept = ((following != order) | ends) & acted[order]
    if (stray := continues & ~acted[order]).any():
        raise table.error(order[stray.argmax()], "action", "the cell is empty within an episode")
    if not kept.any():
        raise LogError(f"{table.source}: no next-state columns, and no episode has a second step")
    rows, next_rows = order[kept], following[kept]
    used, reached = (
        np.isin(np.arange(len(table)), each) for each in (rows, following[kept & ~ends])
    )
    rewards, features = table.numbers("reward", needed=used), table.matrix(layout.features)
    allowed, next_allowed = {}, {}
    for action, name in mask_columns(table).items():
        allowed[action] = table.allows(name, used)[rows]
        if table.find(next_name := table.columns.next_of(name)):
            next_allowed[action] = table.allows(next_name, used & ~terminal)[rows]
        else:
            next_allowed[action] = table.allows(name, reached)[next_rows]

    lost = ~kept & continues
    note = (
        f"{table.source} has no next-state columns, so consecutive steps were joined; dropped "
        f"{counted(int((~kept & ~lost).sum()), 'last row')} with no next state"
    )
    if lost.any():
        note += f", and {counted(int(lost.sum()), 'row')} before a gap in the steps"
    if not any(table.find(name) for name in ("episode", "step", "terminal", "truncated")):
        note += "; nothing marks episodes, so each task is read as one run"
    return Rows(
        tasks[rows],
        actions[rows],
        rewards[rows],
        ends[kept],
        features[rows],
        features[next_rows],
        allowed,
        next_allowed,
        episodes[kept],
        [note],
    )


def _episodes(
    table: Table, tasks: np.ndarray, flagged: np.ndarray, acted: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows in order of time; then, in that order, each one's episode and if a gap follows."""
    named, stepped = table.find("episode"), table.find("step")
    task_codes = pd.factorize(tasks)[0]
    names = pd.factorize(table.labels("episode"))[0] if named else np.zeros(len(table))
    steps = table.numbers("step") if stepped else np.zeros(len(table))
    # Steps that repeat with no episode names leave only the file's order to go by.
    by_step = named or not pd.MultiIndex.from_arrays([task_codes, steps]).has_duplicates
    order = np.lexsort((steps, names, task_codes) if by_step else (task_codes,))
    same = (np.diff(task_codes[order]) == 0) & (np.diff(names[order]) == 0)
    strides = np.diff(steps[order])
    ended = flagged[order][:-1]
    if acted is not None:
        # A final state belongs to the episode that has just ended.
        ended = ended & acted[order][1:] | (~acted[order][:-1] & (not named))
        if named and stepped and (repeated := same & (strides == 0)).any():
            raise table.error(
                order[1:][repeated.argmax()], "step", "its episode has this step twice"
            )
        restarts = same & (strides <= 0) & ~ended & (steps[order][1:] > steps.min())
        if restarts.any():
            problem = "the steps are out of order; sort the rows by time, or add an episode column"
            raise table.error(order[1:][restarts.argmax()], "step", problem)
    if named and acted is None:
        ended = np.zeros_like(ended)
    same &= ~ended
    gaps = np.zeros_like(same)
    if stepped:
        same &= (strides > 0) | bool(named)
        if same.any():
            gaps = same & (strides > 1.5 * np.quantile(strides[same], 0.5, method="lower"))
    return order, np.append(0, np.cumsum(~same)), np.append(gaps, False)
