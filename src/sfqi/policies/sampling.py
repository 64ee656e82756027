"""Parts of a log: a sample that is small enough to simulate, and rows to hold out."""

from dataclasses import replace

import numpy as np

from sfqi.logs.log import Log
from sfqi.nonlinear.layout import Layout
from sfqi.rl.batch import Clip
from sfqi.rl.transitions import Transitions
from sfqi.rl.value.experience import Experience

# A sample keeps at least this many rows of a task that has them.
LEAST_OF_A_TASK = 40
HELD_OUT_ONE_IN = 4
# Smaller logs, and smaller tasks, need all their rows for fitting.
FEWEST_ROWS, FEWEST_OF_A_TASK = 100, 8


def n_rows(log: Log) -> int:
    return sum(map(len, log.transitions))


def sampled(log: Log, most_rows: int, seed: int = 0) -> Log:
    """The same share of each task, in whole episodes as far as they go."""
    share, rng = most_rows / n_rows(log), np.random.default_rng(seed)
    if share >= 1:
        return log
    tasks = []
    for task in log.transitions:
        order = np.argsort(_shuffled_episodes(task, rng), kind="stable")
        tasks.append(task.take(np.sort(order[: max(int(share * len(task)), LEAST_OF_A_TASK)])))
    return replace(log, transitions=tasks)


def split(log: Log, seed: int) -> tuple[Log, Log | None]:
    """Rows to fit on, and a quarter held out, in which a small task may have none."""
    if n_rows(log) < FEWEST_ROWS:
        return log, None
    rng, kept, held = np.random.default_rng(seed), [], []
    for task in log.transitions:
        ranks = _shuffled_episodes(task, rng)
        if len(task) < FEWEST_OF_A_TASK:
            is_held = np.zeros(len(task), dtype=bool)
        elif ranks.max() + 1 >= HELD_OUT_ONE_IN:
            is_held = ranks < round((ranks.max() + 1) / HELD_OUT_ONE_IN)
        else:
            # With so few episodes, the last rows are held out.
            is_held = np.arange(len(task)) >= len(task) - len(task) // HELD_OUT_ONE_IN
        kept.append(task.take(~is_held))
        held.append(task.take(is_held))
    if not any(map(len, held)):
        return log, None
    return replace(log, transitions=kept), replace(log, transitions=held)


def layout_of(log: Log) -> Layout:
    tasks = log.transitions
    return Layout.find([x for t in tasks for x in (t.features, t.next_features[~t.terminal])])


def experience_of(log: Log, layout: Layout, discount: float, clip: Clip = True) -> Experience:
    return Experience.join(log.transitions, layout, len(log.actions), discount, log.amounts, clip)


def _shuffled_episodes(task: Transitions, rng: np.random.Generator) -> np.ndarray:
    """For each row, its episode's place in a random order."""
    names = np.arange(len(task)) if task.episodes is None else task.episodes
    episodes = np.unique(names, return_inverse=True)[1]
    return rng.permutation(episodes.max() + 1)[episodes]
