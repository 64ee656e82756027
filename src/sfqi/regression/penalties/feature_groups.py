"""Groups of features as users give them: a label for each feature, or lists of indices."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any


def as_groups(groups: Any) -> tuple[Any, ...] | None:
    """A hashable copy: a tuple with a label for each feature, or a tuple of tuples of indices."""
    if groups is None:
        return None
    if isinstance(groups, str | dict) or not isinstance(groups, Iterable):
        raise ValueError(
            f"groups must be a label for each feature, or lists of indices, not {groups!r}"
        )
    entries = list(groups)
    is_list = [isinstance(entry, Iterable) and not isinstance(entry, str) for entry in entries]
    if not any(is_list):
        if any(label is None or label != label for label in entries):
            raise ValueError("groups has a missing label")
        return tuple(entries)
    if not all(is_list):
        raise ValueError("groups mixes labels with lists of indices")
    lists = [list(entry) for entry in entries]
    for indices in lists:
        if not indices or not all(_is_index(index) for index in indices):
            raise ValueError(f"groups: each must list whole numbers >= 0, not {indices!r}")
    return tuple(tuple(sorted({int(index) for index in indices})) for indices in lists)


def _is_index(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 0


def members(groups: tuple[Any, ...], n_features: int) -> list[tuple[int, ...]]:
    """The features of each group from `as_groups`. One that is in none is a group by itself."""
    if not groups or isinstance(groups[0], tuple):
        listed = {index for indices in groups for index in indices}
        if (largest := max(listed, default=0)) >= n_features:
            raise ValueError(f"groups names feature {largest}, but designs has only {n_features}")
        return [*groups, *((index,) for index in range(n_features) if index not in listed)]
    if len(groups) != n_features:
        raise ValueError(f"groups has {len(groups)} labels, but designs has {n_features} features")
    found: dict[Any, list[int]] = {}
    for index, label in enumerate(groups):
        found.setdefault(label, []).append(index)
    return [tuple(indices) for indices in found.values()]
