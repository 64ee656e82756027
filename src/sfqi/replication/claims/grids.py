"""Per-seed contrasts on a grid of results. What the grid lacks gives no value, never an error.

A grid is a Series whose index levels are the settings and `seed`. Subtracting two grids pairs
them by setting and seed.
"""

import numpy as np
import pandas as pd


def grid(table: pd.DataFrame, value: str, *settings: str) -> pd.Series:
    return table.set_index([*settings, "seed"])[value].astype(float)


def at(values: pd.Series, **settings: object) -> pd.Series:
    """The slice of a grid at these settings, whose levels it drops."""
    for name, setting in settings.items():
        values = values[values.index.get_level_values(name) == setting].droplevel(name)
    return values


def levels(values: pd.Series, setting: str) -> list:
    return sorted(values.dropna().index.get_level_values(setting).unique())


def smallest(values: pd.Series, setting: str) -> pd.Series:
    return at(values, **{setting: min(levels(values, setting), default=None)})


def largest(values: pd.Series, setting: str) -> pd.Series:
    return at(values, **{setting: max(levels(values, setting), default=None)})


def change(values: pd.Series, setting: str) -> pd.Series:
    """The value at the largest `setting` minus that at the smallest, where both were run."""
    difference = largest(values, setting) - smallest(values, setting)
    return difference.dropna() if len(levels(values, setting)) > 1 else difference[:0]


def complete(values: pd.Series) -> pd.Series:
    """The cells that have every seed."""
    values = values.dropna()
    if values.empty or values.index.nlevels == 1:
        return values
    return values.unstack("seed").dropna().stack()


def per_seed(values: pd.Series) -> pd.Series:
    """Each seed's mean over the complete cells, so that seeds are comparable."""
    return complete(values).groupby("seed").mean()


def exponent(values: pd.Series, setting: str) -> pd.Series:
    """The least-squares slope of log value against log `setting`, for the other levels."""
    curves = np.log(values).unstack(setting)
    if curves.shape[1] < 2:
        return at(values[:0], **{setting: None})
    logs = np.log(curves.columns.to_numpy(float))
    logs -= logs.mean()
    return curves @ logs / (logs @ logs)
