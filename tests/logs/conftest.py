import numpy as np
import pandas as pd
import pytest

from sfqi import Columns, read_logs
from sfqi.logs.errors import AmbiguityError


@pytest.fixture
def readings():
    """The logs must be refused, with one question. Gives the log under each of its answers."""

    def read(logs, match=None, columns=None, **options):
        with pytest.raises(AmbiguityError, match=match) as caught:
            read_logs(logs, Columns(**columns or {}), **options)
        [answers] = caught.value.ambiguities.values()
        return [
            read_logs(logs, Columns(**(columns or {}) | fields), **options)
            for fields in answers.values()
        ]

    return read


@pytest.fixture
def walks():
    """Episodes of a noisy walk, which `ends` stops early. x names its row."""

    def make(n_episodes=60, length=6, ends=lambda x, action: False, seed=0):
        rng, rows = np.random.default_rng(seed), []
        for episode in range(n_episodes):
            x = rng.normal(0, 0.3)
            for step in range(length):
                action = int(rng.integers(2))
                after = x + 0.4 * action - 0.2 + rng.normal(0, 0.2)
                terminal = bool(ends(after, action))
                truncated = step == length - 1 and not terminal
                reward = 1 - abs(x) + rng.normal(0, 0.2)
                rows.append((episode, step, action, reward, terminal, truncated, x, after))
                x = after
                if terminal:
                    break
        names = ["episode", "step", "action", "reward", "terminal", "truncated", "x", "next_x"]
        return pd.DataFrame(rows, columns=names).round(6)

    return make


@pytest.fixture
def content():
    """A log's episodes, whatever their order. Nothing follows a terminal row."""

    def of(log):
        episodes = []
        for name, task in zip(log.tasks, log.transitions, strict=True):
            after = task.next_features * ~task.terminal[:, None]
            own = task.actions, task.rewards, task.terminal, task.steps, task.features, after
            rows = pd.DataFrame(np.column_stack(own).round(6))
            episodes += [(name, r.to_numpy().tolist()) for _, r in rows.groupby(task.episodes)]
        return log.actions, [name.lower() for name in log.features], sorted(episodes)

    return of
