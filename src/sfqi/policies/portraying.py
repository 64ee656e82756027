"""Make a `Portrait` by asking a model for its actions, so that it holds for any kind of model."""

from dataclasses import dataclass, fields, replace
from itertools import groupby

import numpy as np
from scipy.spatial import KDTree

from sfqi.logs.encoding import Encoded
from sfqi.logs.errors import FEWEST_ROWS
from sfqi.logs.log import Log
from sfqi.policies.model import Model
from sfqi.policies.portrait import Influence, Portrait, TaskPortrait
from sfqi.regression.arrays import Array
from sfqi.rl.transitions import Transitions

BINS, MOST_CODES = 14, 24
MOST_VARIABLES = 6
# Budgets: of numbers kept from the logs, of rows and tasks that are altered, of states on the maps.
KEPT_NUMBERS, ALTERED_ROWS, ALTERED_TASKS, MAP_STATES = 4_000_000, 400, 10, 20_000
PROBES = 64
# Many variables are shuffled in this many groups, of which the better half is split again.
GROUPS = 64


@dataclass(frozen=True)
class Rows:
    """Logged rows of many tasks. `tasks` are the model's indices; `states` have `_columns`."""

    tasks: Array
    states: Array
    allowed: Array
    actions: Array

    def take(self, rows: Array) -> "Rows":
        return Rows(*(getattr(self, each.name)[rows] for each in fields(self)))

    def with_values(self, columns: Array, values: Array) -> "Rows":
        states = self.states.copy()
        states[:, columns] = values
        return replace(self, states=states)

    def choices(self, model: Model, task: int | None = None) -> Array:
        """What the policy does here: that of each row's own task, or of one task."""
        tasks = self.tasks if task is None else task
        if not model.uses_step:
            return model.choose(tasks, self.states, self.allowed)
        steps = self.states[:, -1].round().astype(int)
        return model.choose(tasks, self.states[:, :-1], self.allowed, steps)


@dataclass(frozen=True)
class Scale:
    """A variable's bins. `values` (bins × `columns`) stand for them in an encoded state."""

    name: str
    labels: list[str]
    columns: Array
    values: Array

    def bins(self, states: Array) -> Array:
        """The nearest bin of each state."""
        if len(self.columns) == 1:
            centres = self.values[:, 0]
            return np.searchsorted((centres[1:] + centres[:-1]) / 2, states[:, self.columns[0]])
        return (states[:, self.columns] @ self.values.T).argmax(axis=1)


def portray(model: Model, log: Log) -> Portrait:
    """`log` is in the model's terms, as `Model.read` gives it."""
    rng = np.random.default_rng(model.training.settings.get("seed", 0))
    rows = _sample(model, log, rng)
    tasks = rng.permutation(np.unique(rows.tasks))[:ALTERED_TASKS]
    count = np.clip(KEPT_NUMBERS // 10 // rows.states.shape[1], 40, ALTERED_ROWS)
    few = rows.take(np.sort(rng.permutation(np.flatnonzero(np.isin(rows.tasks, tasks)))[:count]))
    ranked = _rank_variables(model, few, rng)
    scales = [_scale(model, columns, rows.states) for columns, _ in ranked]
    influences = [
        Influence(scale.name, scale.labels, round(importance, 3), _push(model, few, scale))
        for scale, (_, importance) in zip(scales, ranked, strict=True)
    ]

    axes, n_actions = scales[:2], len(model.actions)
    n_cells = int(np.prod([len(scale.labels) for scale in axes]))
    depth = int(np.clip(MAP_STATES // (n_cells * len(log.tasks)), 1, min(9, len(rows.tasks))))
    on_map = _map_states(rows, axes, depth, rng)
    probes = rows.take(rng.choice(len(rows.tasks), PROBES))
    chosen, indices = rows.choices(model), {name: t for t, name in enumerate(model.tasks)}
    portraits, logged = [], np.zeros((n_cells, n_actions))
    for name, task in zip(log.tasks, log.transitions, strict=True):
        index, cells = indices[name], _cells(axes, _states(model, task))
        np.add.at(logged, (cells, task.actions), 1)
        votes = _counts(np.arange(n_cells).repeat(depth), on_map.choices(model, index), n_actions)
        agrees = (chosen == rows.actions)[rows.tasks == index]
        portraits.append(
            TaskPortrait(
                name,
                _favourites(votes),
                _in_blocks(np.bincount(cells, minlength=n_cells)[:, None], axes)[:, 0].tolist(),
                round(float(agrees.mean()), 3) if len(agrees) >= FEWEST_ROWS else None,
                probes.choices(model, index).tolist(),
            )
        )
    switches = _suppressed(_counts(rows.actions, chosen, n_actions, n_actions)) / len(chosen)
    shares = switches.round(4).tolist()
    return Portrait(
        model.actions, influences, portraits, _favourites(_in_blocks(logged, axes)), shares
    )


def _columns(model: Model) -> list[Encoded]:
    """The step is one more variable, if the policy heeds it."""
    return model.encoder.columns + [Encoded("step", "step", "number")] * model.uses_step


def _states(model: Model, task: Transitions, rows: Array | slice = slice(None)) -> Array:
    if model.uses_step and task.steps is not None:
        return np.column_stack([task.features[rows], task.steps[rows]])
    return task.features[rows]


def _sample(model: Model, log: Log, rng: np.random.Generator) -> Rows:
    """Every task's rows, or a random part of them."""
    most = np.clip(KEPT_NUMBERS // len(log.features), 1, MAP_STATES) // len(log.tasks) + 1
    parts = []
    for name, task in zip(log.tasks, log.transitions, strict=True):
        rows = rng.permutation(len(task))[:most]
        everything = np.ones((len(rows), len(model.actions)), dtype=bool)
        allowed = everything if task.allowed is None else task.allowed[rows]
        index = np.full(len(rows), model.tasks.index(name))
        parts.append((index, _states(model, task, rows), allowed, task.actions[rows]))
    return Rows(*map(np.concatenate, zip(*parts, strict=True)))


def _rank_variables(
    model: Model, rows: Rows, rng: np.random.Generator
) -> list[tuple[Array, float]]:
    """The columns and importance of the variables that matter most; at least two, for the map."""
    sources = [column.source for column in _columns(model)]
    variables = [
        np.array(list(run)) for _, run in groupby(range(len(sources)), sources.__getitem__)
    ]
    usual = rows.choices(model)
    partners = np.arange(len(usual))
    for task in np.unique(rows.tasks):
        partners[rows.tasks == task] = rng.permutation(partners[rows.tasks == task])

    def importance(group: Array) -> float:
        columns = np.concatenate([variables[index] for index in group])
        shuffled = rows.with_values(columns, rows.states[:, columns][partners])
        return float((shuffled.choices(model) != usual).mean())

    groups = np.array_split(np.arange(len(variables)), min(GROUPS, len(variables)))
    while True:
        ranked = sorted(((each, importance(each)) for each in groups), key=lambda pair: -pair[1])
        if all(len(group) == 1 for group in groups):
            break
        halves = (np.array_split(group, 2) for group, _ in ranked[: GROUPS // 2])
        groups = [half for pair in halves for half in pair if len(half)]
    shown = ranked[:2] + [pair for pair in ranked[2:MOST_VARIABLES] if pair[1] >= 0.01]
    return [(variables[group[0]], share) for group, share in shown]


def _scale(model: Model, columns: Array, states: Array) -> Scale:
    first = _columns(model)[columns[0]]
    if first.kind == "category":
        common = np.sort(np.argsort(-states[:, columns].sum(axis=0), kind="stable")[:MOST_CODES])
        names = (model.encoder.columns[j].name for j in columns[common])
        labels = [name.removeprefix(first.source)[1:] for name in names]
        return Scale(first.source, labels, columns, np.eye(len(columns))[common])
    numbers = states[:, columns[0]]
    (centres, sizes), digits = np.unique(numbers, return_counts=True), 15
    if len(centres) <= MOST_CODES and not (centres % 1).any() and sizes.max() >= FEWEST_ROWS:
        centres = centres[sizes >= FEWEST_ROWS]
    else:
        # The ends are means of several rows, so that they show nobody's own value.
        ordered, cut = np.sort(numbers), len(numbers) // 200
        low, high = ordered[cut:][:FEWEST_ROWS].mean(), ordered[::-1][cut:][:FEWEST_ROWS].mean()
        centres = np.unique(low + (high - low) * (np.arange(BINS) + 0.5) / BINS)
        # Enough to tell the bins apart, however far they are from zero.
        digits = 3 + int(np.log10(max(abs(high) / (high - low or np.inf), 1)))
    labels = [f"{float(f'{centre:.{digits}g}'):.15g}" for centre in centres]
    return Scale(first.source, labels, columns[:1], centres[:, None])


def _push(model: Model, rows: Rows, scale: Scale) -> list[list[float]]:
    choices = [rows.with_values(scale.columns, value).choices(model) for value in scale.values]
    counts = np.array(
        [np.bincount(each[each >= 0], minlength=len(model.actions)) for each in choices]
    )
    return (counts / len(rows.tasks)).round(3).tolist()


def _cells(axes: list[Scale], states: Array) -> Array:
    places = [scale.bins(states) for scale in reversed(axes)]
    return np.ravel_multi_index(places, [len(scale.labels) for scale in reversed(axes)])


def _map_states(rows: Rows, axes: list[Scale], depth: int, rng: np.random.Generator) -> Rows:
    """For each cell, the nearest logged states, moved to its centre.

    So the other variables, and the allowed actions, are those that go with that part of the map.
    """
    places = np.column_stack([scale.bins(rows.states) for scale in axes])
    cells = np.array(list(np.ndindex(*(len(scale.labels) for scale in reversed(axes)))))[:, ::-1]
    nearest = KDTree(places + rng.uniform(-0.1, 0.1, places.shape)).query(cells, depth)[1]
    moved = rows.take(nearest.ravel())
    for scale, bins in zip(axes, cells.repeat(depth, axis=0).T, strict=True):
        moved = moved.with_values(scale.columns, scale.values[bins])
    return moved


def _counts(rows: Array, actions: Array, n_actions: int, n_rows: int = 0) -> Array:
    """How often each action goes with each row. An action of −1 stands for none."""
    table = np.zeros((n_rows or rows.max() + 1, n_actions + 1))
    np.add.at(table, (rows, actions), 1)
    return table[:, :-1]


def _suppressed(counts: Array) -> Array:
    return counts * (counts >= FEWEST_ROWS)


def _in_blocks(counts: Array, axes: list[Scale]) -> Array:
    """For each cell, the counts of its block. Blocks grow until they hide few rows as too rare."""
    up, across = np.divmod(np.arange(len(counts)), len(axes[0].labels))
    for side in (1, 2, 4, 7, MOST_CODES):
        blocks, totals = up // side * MOST_CODES + across // side, np.zeros_like(counts)
        blocks = np.unique(blocks, return_inverse=True)[1]
        np.add.at(totals, blocks, counts)
        if _suppressed(totals).sum() >= 0.5 * counts.sum():
            break
    return _suppressed(totals)[blocks]


def _favourites(counts: Array) -> list[int]:
    return np.where(counts.any(axis=1), counts.argmax(axis=1), -1).tolist()
