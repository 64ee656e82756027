"""A log as the data set that policies are learned from and judged on."""

from dataclasses import replace

import numpy as np

from sfqi.logs.log import Log
from sfqi.rl.batch import Batch, Clip, Schema

# Fewer numbers than this are as likely to be the actions' names as their amounts.
FEWEST_AMOUNTS = 5


def dataset_of(log: Log, discount: float, clip: Clip = True, staged: bool = False) -> Batch:
    """A state is the log's features and then the step, which is 0 unless `staged` or `has_stages`.

    Values are clipped to the tight `value_bounds`. An amount that a task never logged is known
    there, from its neighbours.
    """
    staged = (staged or has_stages(log)) and all(task.steps is not None for task in log.transitions)
    tasks = []
    for task in log.transitions:
        steps = task.steps if staged and task.steps is not None else np.zeros(len(task))
        now = np.column_stack([task.features, steps])
        ahead = np.column_stack([task.next_features, steps + staged])
        tasks.append(replace(task, features=now, next_features=ahead))
    names = [(each.source, each.kind == "missing") for each in log.encoder.columns]
    numbers = {name: number for number, name in enumerate(names)}
    amounts = log.amounts if len(log.actions) >= FEWEST_AMOUNTS else None
    schema = Schema(np.array([*map(numbers.get, names), len(names)]), amounts)
    data = Batch(tasks, discount, len(log.actions), clip, schema)
    if clip is True:
        bounds = data.value_bounds(np.bincount(data.episodes).max())
        data = Batch(tasks, discount, len(log.actions), bounds, schema)
    data.known |= amounts is not None
    return data


def has_stages(log: Log) -> bool:
    """Whether many episodes end at one last step, so that what is left depends on the step."""
    if any(task.steps is None for task in log.transitions):
        return False
    steps, terminal = (
        np.concatenate([getattr(task, name) for task in log.transitions])
        for name in ("steps", "terminal")
    )
    last = terminal[steps == steps.max()]
    return bool(last.all() and len(last) > max(1, terminal.sum() / 10))
