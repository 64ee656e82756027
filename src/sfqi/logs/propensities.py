"""The probability with which the logging policy took each logged action."""

import re

import numpy as np
import pandas as pd

from sfqi.logs.columns import folded, words
from sfqi.logs.errors import LogError, option, quoted
from sfqi.logs.layout import PROPENSITY, Layout
from sfqi.logs.table import Table


def read_propensities(
    table: Table, layout: Layout, rows: np.ndarray, actions: np.ndarray, notes: list[str]
) -> np.ndarray | None:
    """Those of some rows. A column that the user did not name is dropped if it cannot be one."""
    if not layout.propensities:
        return None
    name = layout.propensities[0]
    try:
        values = _read(table, layout.propensities, rows, actions)
    except LogError:
        if table.columns.propensity:
            raise
        notes.append(f"no propensities are used: {quoted(name)} is not above 0 and at most 1")
        return None
    labels = pd.unique(actions)
    if len(labels) == 2 and len(layout.actions) == 1 and _misfit(values, actions) > 4:
        # In trials, a propensity score is the chance of treatment, whichever arm a person was in.
        for treated in labels:
            converted = np.where(actions == treated, values, 1 - values)
            if (converted > 0).all() and _misfit(converted, actions) < 3:
                notes.append(
                    f"{quoted(name)} fits the probability of action {quoted(treated)}, "
                    "not that of the logged action, and is read so"
                )
                return converted
    return values


def _read(table: Table, names: list[str], rows: np.ndarray, actions: np.ndarray) -> np.ndarray:
    name = names[0]
    if len(names) > 1 and PROPENSITY.fullmatch(words(name)):
        raise LogError(
            f"{table.source}: {quoted(name)} or {quoted(names[1])} could hold them; "
            f"choose with {option('Columns.propensity')}"
        )
    values = table.numbers(name, needed=False)[rows]
    if len(names) > 1:
        for action in pd.unique(actions):
            own = min(
                (each for each in names if folded(each).endswith(f"_{folded(action)}")), key=len
            )
            values = np.where(actions == action, table.numbers(own, needed=False)[rows], values)
    elif re.search(r"(^|_)log_?p", words(name)) and (values <= 0).all():
        values = np.exp(values)
    if (bad := ~((values > 0) & (values <= 1))).any():
        raise table.error(rows[bad.argmax()], name, "a propensity is above 0 and at most 1")
    return values


def _misfit(propensities: np.ndarray, actions: np.ndarray) -> float:
    """Weighted by 1 / propensity, each action has mean 1. The worst miss, in standard errors."""
    weights = np.array([(actions == action) / propensities for action in pd.unique(actions)])
    errors = weights.std(axis=1) / np.sqrt(len(actions))
    return float((np.abs(weights.mean(axis=1) - 1) / errors).max())
