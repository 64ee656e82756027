"""Transitions from Gymnasium environments and Minari datasets (both are optional extras)."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from sfqi.logs.columns import ALLOWED, Columns
from sfqi.logs.errors import LogError, quoted
from sfqi.logs.frames import frame_of_arrays
from sfqi.logs.observations import ATTRIBUTE, parts_of

MASK = "action_mask"


def collect(
    environments: Any,
    steps: int = 1000,
    *,
    policy: Callable[[Any, Any], Any] | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Log Gymnasium environments, one task each. Observations become state_0, state_1 and so on.

    Args:
        environments: An environment or its name, a list of those, or a dict from task to one.
        steps: The transitions to log in each.
        policy: `policy(task, observation)` gives the action. By default it is uniformly random
            among those that `info["action_mask"]` allows.
        seed: For the environments and the random actions.
    """
    try:
        import gymnasium
    except ImportError:
        raise LogError("to collect from environments, pip install 'sfqi[gymnasium]'") from None
    if steps < 1:
        raise LogError(f"steps must be at least 1, not {steps}")
    if isinstance(environments, str) or hasattr(environments, "action_space"):
        environments = [environments]
    named = environments.items() if isinstance(environments, Mapping) else enumerate(environments)
    frames = []
    for index, (task, given) in enumerate(named):
        source = f"environment {quoted(task)}"
        try:
            environment = gymnasium.make(given) if isinstance(given, str) else given
        except gymnasium.error.Error as error:
            raise LogError(f"{source}: {' '.join(str(error).split())}") from None
        if not hasattr(environment, "action_space") or hasattr(environment, "num_envs"):
            raise LogError(f"{source}: a {type(given).__name__} is not one Gymnasium environment")
        _check_actions(environment.action_space, source)
        arrays = _run(environment, task, steps, policy, np.random.default_rng([seed, index]))
        frames.append(_frame({"task": str(task)} | arrays, environment, source, Columns()))
    if not frames:
        raise LogError("there are no environments to collect from")
    return pd.concat(frames, ignore_index=True)


def frame_of_minari(dataset: Any, source: str, columns: Columns) -> pd.DataFrame:
    from gymnasium.spaces import flatten
    from gymnasium.vector.utils import batch_space, iterate

    _check_actions(dataset.action_space, source)
    space = dataset.observation_space
    episodes = []
    for episode in dataset.iterate_episodes():
        observations = iterate(batch_space(space, len(episode) + 1), episode.observations)
        states = np.array([flatten(space, observation) for observation in observations])
        arrays = {
            "episode": np.full(len(episode), episode.id),
            "action": episode.actions,
            "reward": episode.rewards,
            "terminal": episode.terminations,
            "truncated": episode.truncations,
            "state": states[:-1],
            "next_state": states[1:],
        }
        if (masks := _mask(episode.observations, episode.infos or {})) is not None:
            masks = _for_each_state(masks, episode.actions - dataset.action_space.start, source)
            arrays |= {"allowed": masks[:-1], "next_allowed": masks[1:]}
        episodes.append(arrays)
    if not episodes:
        raise LogError(f"{source}: the dataset has no episodes")
    fullest = max(episodes, key=len)
    for arrays in episodes:
        for name in fullest.keys() - arrays.keys():
            arrays[name] = np.ones((len(arrays["action"]), dataset.action_space.n), dtype=bool)
    whole = {name: np.concatenate([each[name] for each in episodes]) for name in fullest}
    return _frame(whole, dataset, source, columns)


def _for_each_state(masks: np.ndarray, actions: np.ndarray, source: str) -> np.ndarray:
    """One mask for each step is that of the state before it, if it allows the action; else after.

    The state that is left over takes its neighbour's mask.
    """
    if len(masks) == len(actions) + 1:
        return masks
    if len(masks) != len(actions):
        raise LogError(f"{source}: an episode has {len(actions)} steps, but {len(masks)} masks")
    if masks[np.arange(len(actions)), actions].all():
        return np.vstack([masks, masks[-1]])
    return np.vstack([masks[0] | (np.arange(masks.shape[1]) == actions[0]), masks])


def _run(
    environment: Any, task: Any, steps: int, policy: Callable | None, rng: np.random.Generator
) -> dict[str, Sequence]:
    from gymnasium.spaces import Discrete, flatten

    def seen(observation: Any, info: Mapping) -> tuple[np.ndarray, np.ndarray | None]:
        return np.array(flatten(environment.observation_space, observation)), _mask(
            observation, info
        )

    def random_action(mask: np.ndarray | None) -> Any:
        if not isinstance(space, Discrete):
            return space.sample()
        actions = space.start + np.arange(space.n)
        return rng.choice(actions[mask] if mask is not None and mask.any() else actions)

    first_seed = int(rng.integers(2**31))
    space = copy.deepcopy(environment.action_space)
    space.seed(first_seed)
    observation, info = environment.reset(seed=first_seed)
    rows, episode = [], 0
    for _ in range(steps):
        state, mask = seen(observation, info)
        action = policy(task, observation) if policy else random_action(mask)
        observation, reward, terminal, truncated, info = environment.step(action)
        next_state, next_mask = seen(observation, info)
        rows.append(
            (episode, action, reward, terminal, truncated, state, next_state, mask, next_mask)
        )
        if terminal or truncated:
            episode += 1
            observation, info = environment.reset()
    names = ["episode", "action", "reward", "terminal", "truncated", "state", "next_state"]
    arrays: dict[str, Sequence] = dict(
        zip([*names, "allowed", "next_allowed"], zip(*rows, strict=True), strict=True)
    )
    for name in ("allowed", "next_allowed"):
        masks = arrays.pop(name)
        if any(mask is not None for mask in masks):
            arrays[name] = [np.ones(space.n, bool) if mask is None else mask for mask in masks]
    return arrays


def _mask(observation: Any, info: Mapping) -> np.ndarray | None:
    """Gymnasium keeps the mask in `info`, and PettingZoo in the observation."""
    holder = observation if isinstance(observation, Mapping) and MASK in observation else info
    return np.array(holder[MASK], dtype=bool) if MASK in holder else None


def _frame(arrays: dict[str, Any], spaces: Any, source: str, columns: Columns) -> pd.DataFrame:
    for prefix in ("", "next_"):
        for j, flags in enumerate(np.transpose(arrays.pop(f"{prefix}allowed", []))):
            name = f"{ALLOWED}{spaces.action_space.start + j}"
            arrays[columns.next_of(name) if prefix else name] = flags
    frame = frame_of_arrays(arrays, source, columns)
    frame.attrs[ATTRIBUTE] = [asdict(part) for part in parts_of(spaces.observation_space)]
    return frame


def _check_actions(space: Any, source: str) -> None:
    from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete

    if not isinstance(space, Discrete | MultiDiscrete | MultiBinary | Box):
        raise LogError(
            f"{source}: the actions must be Discrete, MultiDiscrete, MultiBinary or Box, "
            f"not {type(space).__name__}"
        )
