"""Transitions from Gymnasium environments and Minari datasets (both are optional extras)."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sfqi.logs.columns import Columns
from sfqi.logs.errors import LogError, quoted
from sfqi.logs.files import frame_of_arrays


def collect(
    environments: Sequence[Any] | Mapping[Any, Any],
    steps: int = 1000,
    *,
    policy: Callable[[Any, Any], int] | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Log `steps` transitions in each Gymnasium environment: one task each.

    Actions are uniformly random, or `policy(task, observation)`. The flattened observation
    gives the features state_0, state_1 and so on.
    """
    from gymnasium.spaces import flatten

    if steps < 1:
        raise LogError(f"steps must be at least 1, not {steps}")
    named = environments.items() if isinstance(environments, Mapping) else enumerate(environments)
    frames = []
    for index, (task, environment) in enumerate(named):
        source = f"environment {quoted(task)}"
        actions, space = _discrete(environment.action_space, source), environment.observation_space
        rng = np.random.default_rng([seed, index])
        observation, _ = environment.reset(seed=int(rng.integers(2**31)))
        rows, episode = [], 0
        for _ in range(steps):
            action = policy(task, observation) if policy else rng.choice(actions)
            state = np.array(flatten(space, observation))
            observation, reward, terminal, truncated, _ = environment.step(action)
            next_state = np.array(flatten(space, observation))
            rows.append((episode, action, reward, terminal, truncated, state, next_state))
            if terminal or truncated:
                episode += 1
                observation, _ = environment.reset()
        names = ("episode", "action", "reward", "terminal", "truncated", "state", "next_state")
        arrays = dict(zip(names, zip(*rows, strict=True), strict=True))
        frames.append(frame_of_arrays({"task": str(task)} | arrays, source, Columns()))
    if not frames:
        raise LogError("there are no environments to collect from")
    return pd.concat(frames, ignore_index=True)


def arrays_of_minari(dataset: Any, source: str) -> dict[str, np.ndarray]:
    from gymnasium.spaces import flatten
    from gymnasium.vector.utils import batch_space, iterate

    _discrete(dataset.action_space, source)
    space = dataset.observation_space
    episodes = []
    for episode in dataset.iterate_episodes():
        observations = iterate(batch_space(space, len(episode) + 1), episode.observations)
        states = np.array([flatten(space, observation) for observation in observations])
        episodes.append(
            {
                "episode": np.full(len(episode), episode.id),
                "action": episode.actions,
                "reward": episode.rewards,
                "terminal": episode.terminations,
                "truncated": episode.truncations,
                "state": states[:-1],
                "next_state": states[1:],
            }
        )
    if not episodes:
        raise LogError(f"{source}: the dataset has no episodes")
    return {name: np.concatenate([each[name] for each in episodes]) for name in episodes[0]}


def _discrete(space: Any, source: str) -> np.ndarray:
    from gymnasium.spaces import Discrete

    if not isinstance(space, Discrete):
        raise LogError(f"{source}: the actions must be Discrete, not {type(space).__name__}")
    return space.start + np.arange(space.n)
