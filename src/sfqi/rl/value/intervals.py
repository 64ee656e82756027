"""From one value for each episode to a mean with its 95% interval."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import stdtrit

from sfqi.regression.arrays import Array

REPLICATES = 16
# With fewer episodes in a task, their spread says too little, and replicates carry the noise.
FEW_EPISODES = 5


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    def reaching(self, below: float, above: float) -> "Interval":
        """At least this wide on each side."""
        value, low, high = self
        return Interval(value, float(min(low, value - below)), float(max(high, value + above)))


@dataclass(frozen=True, eq=False)
class Estimate:
    """`noise` (episodes × replicates) is how the values move when the fit's noise is redrawn."""

    values: Array
    noise: Array

    def __sub__(self, other: Self) -> "Estimate":
        return Estimate(self.values - other.values, self.noise - other.noise)

    def interval(self, groups: list[Array]) -> Interval:
        """For the mean over some tasks, each given by its episodes."""
        mean = np.mean([self.values[rows].mean() for rows in groups])
        noise = np.mean([self.noise[rows].mean(axis=0) for rows in groups], axis=0)
        variances, freedoms = [np.mean(noise**2)], [REPLICATES]
        for rows in (rows for rows in groups if len(rows) > 1):
            variances.append(self.values[rows].var(ddof=1) / len(rows) / len(groups) ** 2)
            freedoms.append(max(len(rows), FEW_EPISODES) - 1)
        if not (variance := sum(variances)):
            return Interval(float(mean), float(mean), float(mean))
        # Welch and Satterthwaite's degrees of freedom.
        freedom = 1 / np.sum((np.array(variances) / variance) ** 2 / freedoms)
        margin = stdtrit(freedom, 0.975) * np.sqrt(variance)
        return Interval(float(mean), float(mean - margin), float(mean + margin))


def unseen_chance(n_trials: float) -> float:
    """The exact upper bound on the chance of what never happened in this many trials."""
    return 1 - 0.025 ** (1 / n_trials) if n_trials > 0 else 1.0


def signs(n_rows: int) -> Array:
    """Rows × replicates of ±1, for the wild bootstrap."""
    return np.random.default_rng(1).choice([-1.0, 1.0], (n_rows, REPLICATES))
