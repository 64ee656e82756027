"""From an effect's value at each seed to a verdict, and from a claim's parts to the claim."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, isnan, nan

import pandas as pd
from pydantic import ImportString

from sfqi.replication.statistics import mean_interval

SUPPORTED, INCONCLUSIVE, NOT_SUPPORTED = "supported", "inconclusive", "not supported"
STRENGTH = {NOT_SUPPORTED: 0, INCONCLUSIVE: 1, SUPPORTED: 2}


@dataclass(frozen=True)
class Claim:
    """A statement to be judged. `test` takes the published `tables` and returns its parts."""

    number: int
    source: str
    statement: str
    test: ImportString
    tables: list[str]
    reading: str = ""
    """A sentence that makes several propositions is several claims with one number."""


@dataclass(frozen=True)
class Part:
    """One testable statement: its effect lies strictly between `above` and `below`.

    A part that `decides` nothing is shown for information. `spread` is the effect's standard
    deviation over the seeds, from which a pilot chooses their number.
    """

    part: str
    test: str
    effect: float = nan
    ci_low: float = nan
    ci_high: float = nan
    above: float = -inf
    below: float = inf
    seeds: int = 0
    spread: float = nan
    decides: bool = True

    @property
    def verdict(self) -> str:
        if self.seeds < 2:
            return INCONCLUSIVE
        if self.above < self.ci_low and self.ci_high < self.below:
            return SUPPORTED
        if self.ci_high <= self.above or self.below <= self.ci_low:
            return NOT_SUPPORTED
        return INCONCLUSIVE

    @property
    def room(self) -> float:
        """How far the interval stays inside the region: negative when it leaves it."""
        room = min(self.ci_low - self.above, self.below - self.ci_high)
        return -inf if isnan(room) else room


def mean_test(
    part: str,
    test: str,
    values: pd.Series,
    above: float = -inf,
    below: float = inf,
    decides: bool = True,
) -> Part:
    """Judge the mean of one value a seed by its 95% interval. Seeds with no value are left out."""
    known = values.dropna().to_numpy(float)
    spread = float(known.std(ddof=1)) if len(known) > 1 else nan
    return Part(part, test, *mean_interval(known), above, below, len(known), spread, decides)


def worst_case_test(part: str, test: str, errors: pd.Series, tolerance: float) -> Part:
    """Judge an identity, which one counterexample refutes, by its largest error over the seeds.

    That maximum is exact, so its interval is a point. An error of NaN is a failed solve.
    """
    worst = errors.fillna(inf).max()
    return Part(part, test, worst, worst, worst, below=tolerance, seeds=len(errors))


def deciding_part(parts: Sequence[Part]) -> Part:
    """The part whose verdict is the claim's: the weakest."""
    deciding = (part for part in parts if part.decides)
    untested = Part("", "the grid lacks the points that the test needs")
    return min(deciding, key=lambda part: (STRENGTH[part.verdict], part.room), default=untested)
