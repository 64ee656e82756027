"""An environment's raw observation as the numbers that Gymnasium's `flatten` gives for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

# The key of a data frame's `attrs` under which `collect` describes its observations.
ATTRIBUTE = "sfqi_observation"


@dataclass(frozen=True)
class Part:
    """The part of an observation that the keys in `path` lead to.

    Its entries are plain numbers, or whole numbers from `starts` that are one-hot in `sizes`.
    """

    path: list[int | str] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)


def parts_of(space: Any, path: Sequence[int | str] = ()) -> list[Part]:
    from gymnasium import spaces

    if isinstance(space, spaces.Tuple | spaces.Dict):
        inner = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        return [part for key, each in inner for part in parts_of(each, [*path, key])]
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        sizes = space.n if isinstance(space, spaces.Discrete) else space.nvec
        return [Part(list(path), np.ravel(space.start).tolist(), np.ravel(sizes).tolist())]
    return [Part(list(path))]


def one_hot_parts(states: Mapping[str, np.ndarray]) -> list[Part]:
    """A CSV file has lost the description, but that of a Discrete observation shows in its rows."""
    if len(states) < 3 or list(states) != [f"state_{j}" for j in range(len(states))]:
        return []
    rows = np.array([values[:200] for values in states.values()])
    is_one_hot = ((rows == 0) | (rows == 1)).all() and (rows.sum(axis=0) == 1).all()
    return [Part([], [0], [len(states)])] if is_one_hot else []


def flattened(observation: Any, parts: Sequence[Part]) -> np.ndarray | None:
    """None if the observation does not have these parts."""
    pieces = []
    try:
        if parts[0].path and len(observation) != len({part.path[0] for part in parts}):
            return None
        for part in parts:
            entries = observation
            for key in part.path:
                entries = entries[key]
            entries = np.ravel(entries).astype(float)
            if not part.sizes:
                pieces.append(entries)
                continue
            for entry, start, size in zip(entries, part.starts, part.sizes, strict=True):
                pieces.append(np.arange(start, start + size) == entry)
                if not pieces[-1].any():
                    return None
        return np.concatenate(pieces).astype(float)
    except (TypeError, ValueError, LookupError):
        return None
