"""The record of how a model came about."""

from dataclasses import dataclass, field
from typing import Any

from typing_extensions import TypedDict  # Pydantic takes typing's own only from Python 3.12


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


@dataclass(frozen=True)
class Training:
    """Plain values, all shown in the model's report. None stands for a number that is not finite.

    `curve`, `candidates` and `transfer` are as in `sfqi.tuning.learn.Learned`. `keep_rates` has,
    for each feature, the share of resamples that kept it. `fingerprints` recognise the logs.
    """

    method: str
    lam: float
    settings: dict[str, Any]
    status: str
    changes: list[float | None]
    solver_converged: bool
    counts: list[list[int]]
    fingerprints: list[str]
    spreads: list[float]
    warnings: list[str] = field(default_factory=list)
    curve: list[CurvePoint] = field(default_factory=list)
    candidates: list[Contender] = field(default_factory=list)
    transfer: list[Transfer] | None = None
    keep_rates: list[float] | None = None
    added_tasks: list[str] = field(default_factory=list)
