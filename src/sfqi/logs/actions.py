"""From the action columns of a log to a few labels: joint actions, and doses on a grid."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from sfqi.logs.columns import folded, rename_advice, words
from sfqi.logs.errors import LogError, counted, listing, option
from sfqi.logs.labels import amounts, label, positions
from sfqi.logs.limits import LIMITS

JOINER = "|"
GRID_SIZE = 15
AMOUNT = re.compile(r"(\w+_)?(dose|dosage|amount|price|bid|quantity|rate|units|mg|ml)(_\w+)?")


def find_grids(parts: Sequence[np.ndarray], names: Sequence[str], size: int | None) -> list[list]:
    """For each part of the action, the amounts that it is rounded to; none if it is kept.

    Unless a `size` is given, only actions with too many labels are rounded, and whole numbers,
    which may be codes, only if the column's name says that they are amounts.
    """
    distinct = [pd.unique(part) for part in parts]
    if (
        size is None
        and len(pd.unique(action_labels(parts, [[]] * len(parts)))) <= LIMITS["actions"]
    ):
        return [[] for _ in parts]
    most = size or min(GRID_SIZE, int(LIMITS["actions"] ** (1 / len(parts))))
    grids: list[list[float]] = []
    for labels, name in zip(distinct, names, strict=True):
        values = amounts(list(labels)) if len(labels) > most else None
        if values is None or not (size or (values % 1).any() or AMOUNT.fullmatch(words(name))):
            grids.append([])
        else:
            grids.append(_grid(values, most).tolist())
    return grids


def action_labels(parts: Sequence[np.ndarray], grids: Sequence[Sequence[float]]) -> np.ndarray:
    labels, *others = map(_snapped, parts, grids)
    for part in others:
        labels = labels + JOINER + part
    return labels


def check_grids(parts: Sequence[np.ndarray], grids: Sequence[Sequence[float]]) -> list[str]:
    """A few later amounts far outside the model's get a note. More would bias its value."""
    notes = []
    for labels, grid in zip(parts, grids, strict=True):
        if len(grid) > 1:
            values = pd.to_numeric(labels, errors="coerce")
            far = (values < 2 * grid[0] - grid[1]) | (values > 2 * grid[-1] - grid[-2])
            rows, known = counted(far.sum(), "row"), f"{grid[0]:g} to {grid[-1]:g}"
            problem = f"in {rows} the action is far outside {known}"
            # The top value of a grid of quantiles stands for a tail of this share.
            if far.mean() > 1 / len(grid):
                raise LogError(f"{problem}, which the model knows; fit it to these logs too")
            notes += [f"{problem}, and was rounded to the nearer of those"] * bool(far.any())
    return notes


def action_mask(flags: Mapping[str, np.ndarray], actions: list[str], n_rows: int) -> np.ndarray:
    """Rows × actions. An action without a column is always allowed."""
    mask = np.ones((n_rows, len(actions)), dtype=bool)
    for index, name in masked_actions(flags, actions).items():
        mask[:, index] = flags[name]
    return mask


def masked_actions(names: Collection[str], actions: list[str]) -> dict[int, str]:
    """For the index of each action that has a mask, how the mask's column spells it."""
    alike = {folded(name): name for name in names}
    found = {a: alike[folded(each)] for a, each in enumerate(actions) if folded(each) in alike}
    places = positions([label(name) for name in names], actions).tolist()
    return found | {place: name for place, name in zip(places, names, strict=True) if place >= 0}


def check_masks(flags: Mapping[str, np.ndarray], actions: list[str], source: str) -> None:
    """A mask of no known action is harmless only if it cannot be a misspelt one."""
    masked = masked_actions(flags, actions)
    stray = [name for name in flags if name not in masked.values() and not flags[name].all()]
    if stray and len(masked) < len(actions):
        raise LogError(
            f"{source}: allowed-action columns name {listing(stray)}, but the actions are "
            f"{listing(actions)}; use {rename_advice()} or {option('Columns.ignore')}"
        )


def _snapped(labels: np.ndarray, grid: Sequence[float]) -> np.ndarray:
    """Each number's nearest amount on the grid, as a label. Other labels stay as they are."""
    if not grid:
        return labels
    values = pd.to_numeric(labels, errors="coerce").astype(float)
    names = np.array([label(f"{amount:.12g}") for amount in grid], dtype=object)
    return np.where(np.isfinite(values), names[_nearest(values, np.array(grid))], labels)


def _grid(values: np.ndarray, most: int) -> np.ndarray:
    """Round, evenly spaced amounts; or quantiles, where most values would share one of those."""
    low, high = values.min(), values.max()
    unit = 10 ** np.floor(np.log10((high - low) / most))
    for step in unit * np.array([1, 2, 2.5, 5, 10, 20, 25, 50]):
        grid = np.arange(np.round(low / step), np.round(high / step) + 1) * step
        if len(grid) <= most:
            break
    if len(grid) < 2 or np.bincount(_nearest(values, grid)).max() > len(values) * 5 / (most + 1):
        digits = 2 + max(0, int(np.log10(max(abs(low), abs(high)) / (high - low))))
        quantiles = np.quantile(values, np.arange(most) / (most - 0.5))
        grid = np.unique([float(f"{amount:.{digits}e}") for amount in quantiles])
    # An amount that no row is rounded to would be an action that was never logged.
    return np.array([float(f"{each:.12g}") for each in grid[np.unique(_nearest(values, grid))]])


def _nearest(values: np.ndarray, grid: np.ndarray) -> np.ndarray:
    return np.searchsorted((grid[1:] + grid[:-1]) / 2, values)
