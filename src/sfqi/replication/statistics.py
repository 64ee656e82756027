"""Intervals over seeds."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


def mean_interval(values: ArrayLike) -> Interval:
    """The mean with Student's 95% interval, whose ends are NaN for fewer than two values."""
    sample = np.asarray(values, dtype=float)
    if len(sample) < 2:
        return Interval(float(sample[0]) if len(sample) else np.nan, np.nan, np.nan)
    mean = float(sample.mean())
    half = float(stdtrit(len(sample) - 1, 0.975) * sample.std(ddof=1) / np.sqrt(len(sample)))
    return Interval(mean, mean - half, mean + half)


def with_intervals(
    scores: pd.DataFrame, keys: list[str], value: str, extras: dict[str, str]
) -> pd.DataFrame:
    """One row for each `keys`: the mean of `value`, its interval, and `extras` aggregated."""
    groups = scores.groupby(keys, sort=False)
    others = groups.agg(extras)
    intervals = [mean_interval(values) for _, values in groups[value]]
    means = pd.DataFrame(intervals, others.index, [value, "ci_low", "ci_high"])
    return means.join(others).reset_index()


def ratio(ours: pd.Series, theirs: pd.Series, name: str = "ratio") -> dict[str, float]:
    """The ratio of two means over the same seeds, with a 95% interval by the delta method."""
    value = ours.mean() / theirs.mean()
    _, low, high = mean_interval(value + (ours - value * theirs) / theirs.mean())
    return {name: value, f"{name}_low": low, f"{name}_high": high}


def read_all(inputs: list[Path]) -> pd.DataFrame:
    """The rows of many jobs as one table."""
    return pd.concat(map(pd.read_csv, inputs), ignore_index=True)
