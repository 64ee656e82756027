"""The record of how a model came about."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, NotRequired

import numpy as np
from typing_extensions import TypedDict  # Pydantic takes typing's own only from Python 3.12

from sfqi.logs.errors import FEWEST_ROWS
from sfqi.logs.log import Log
from sfqi.policies.portrait import Portrait
from sfqi.policies.recognition import Digests
from sfqi.regression.arrays import Matrix, is_sparse


class CurvePoint(TypedDict):
    lam: float
    error: float | None
    standard_error: float | None


class Contender(TypedDict):
    method: str
    error: float | None


class Transfer(TypedDict):
    verdict: str
    effect: float | None
    interval: list[float | None]
    fell_back: bool


class Trial(TypedDict):
    name: str
    value: float


class Verdict(TypedDict):
    """A row of `evaluate`. Files of format 2 lack what is not required."""

    task: str
    rows: int
    value: float
    low: float | None
    high: float | None
    logging_value: float
    logging_low: float | None
    logging_high: float | None
    agreement: float
    doubts: str
    gain: float
    gain_low: float | None
    gain_high: float | None
    verdict: str
    single_action: NotRequired[str | None]
    tailoring: NotRequired[float | None]
    tailoring_low: NotRequired[float | None]
    tailoring_high: NotRequired[float | None]
    estimator: NotRequired[str]
    adjusted_for: NotRequired[str]


@dataclass(frozen=True)
class Training:
    """Plain values, all shown in the model's report. None stands for a number that is not finite.

    `curve`, `candidates` and `transfer` are as in `sfqi.tuning.learn.Learned`. `keep_rates` has,
    for each feature, the share of resamples that kept it. `digests` recognise the logs, as
    `fingerprints` do in files of formats 1 and 2.
    `trials` has the default fit's candidates, with their cautious values in a model of the logs.
    `verdicts` and `overall` are those of `evaluate` for trial fits, on rows that they never saw.
    No figure stands for under five rows: such a count is None, and such a verdict is left out.
    """

    method: str
    lam: float
    settings: dict[str, Any]
    status: str
    changes: list[float | None]
    solver_converged: bool
    counts: list[list[int | None]]
    spreads: list[float]
    digests: list[Digests] = field(default_factory=list)
    fingerprints: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    curve: list[CurvePoint] = field(default_factory=list)
    candidates: list[Contender] = field(default_factory=list)
    transfer: list[Transfer] | None = None
    keep_rates: list[float] | None = None
    added_tasks: list[str] = field(default_factory=list)
    description: str = ""
    trials: list[Trial] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    overall: Verdict | None = None
    portrait: Portrait | None = None


def record(log: Log, **facts: Any) -> Training:
    facts["counts"] = shareable_counts(log)
    return Training(**as_stored(facts), digests=[Digests.of(log)])


def shareable_counts(log: Log) -> list[list[int | None]]:
    counts = log.counts().to_numpy().tolist()
    return [[None if 0 < count < FEWEST_ROWS else count for count in row] for row in counts]


def shareable(notes: list[str]) -> list[str]:
    """Notes without their small counts."""
    small = re.compile(rf"(?<= )[1-{FEWEST_ROWS - 1}] ((\S+ )?(row|value))s?\b")
    return [small.sub(rf"under {FEWEST_ROWS} \1s", note) for note in notes]


def as_stored(content: Any) -> Any:
    """As it will be read back from a model file: no NumPy types, and None for NaN and infinity."""
    text = json.dumps(content, default=lambda value: value.tolist())
    return json.loads(text, parse_constant=lambda _: None)


def spreads(features: list[Matrix]) -> np.ndarray:
    """Each feature's standard deviation within a task, which puts weights on a common scale."""
    variances = [
        x.multiply(x).mean(axis=0) - x.mean(axis=0) ** 2 if is_sparse(x) else x.var(axis=0)
        for x in features
    ]
    return np.sqrt(np.maximum(np.mean(variances, axis=0), 0)).ravel()
