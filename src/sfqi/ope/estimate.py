"""Estimates with their influence functions, and cluster-robust intervals from those."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from sfqi.regression.arrays import Array


class Interval(NamedTuple):
    """The ends are NaN where one unit cannot show its own noise."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    """One value for each task. A difference of two is paired, so their common noise cancels.

    Attributes:
        values: T.
        influence: n, what each row adds to the error of its task's value. A task's sum to 0.
        unseen: T, the variance that one more rare outcome would add.
    """

    values: Array
    influence: Array
    unseen: Array

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(
            self.values - other.values, self.influence - other.influence, self.unseen + other.unseen
        )

    def interval(self, rows: Array, tasks: Array, units: Array, level: float) -> Interval:
        """For the plain mean over the tasks of some `rows`. `tasks` and `units` label all rows.

        Tasks are strata. One with a single unit is compared with the others' mean instead.
        """
        present, tasks = np.unique(tasks[rows], return_inverse=True)
        units, values = np.unique(units[rows], return_inverse=True)[1], self.values[present]
        sizes = np.bincount(np.unique(units * len(present) + tasks) % len(present))
        alone = (values - values.mean()) / np.bincount(tasks)
        influence = np.where(sizes[tasks] > 1, self.influence[rows], alone[tasks])
        counts = np.where(sizes > 1, sizes, max(len(present), 2))
        sums = np.bincount(units, influence * np.sqrt(counts / (counts - 1))[tasks])
        margin = half_width(sums, level, self.unseen[present].mean()) / len(present)
        value = float(values.mean())
        return Interval(value, value - margin, value + margin)


def half_width(sums: Array, level: float, unseen: float = 0.0) -> float:
    """Of a t interval with the sandwich variance Σ `sums`², one term for each unit.

    The degrees of freedom are Satterthwaite's (1946), from the spread of those terms (Pan and Wall
    2002). They are few where a few units, rare outcomes or large weights decide the estimate.
    """
    if len(sums) < 2:
        return np.nan
    variance = sums @ sums
    spread = len(sums) * (sums**2 / (variance + unseen or 1)).var()
    freedom = min(len(sums) - 1, 2 / spread if spread else np.inf)
    return float(stdtrit(freedom, (1 + level) / 2) * np.sqrt(variance + unseen))
