"""Selecting and learning features at once."""

from dataclasses import dataclass

from sfqi.regression.arrays import as_number
from sfqi.regression.penalties.base import Penalty, Terms
from sfqi.regression.penalties.group import Group
from sfqi.regression.penalties.trace import Trace


@dataclass(frozen=True)
class GroupTrace(Penalty):
    """(1 − α)‖W‖₂,₁ + α times the trace norm, with α = `mix`."""

    name, method = "group_trace", "gl_fl"
    summary = "the tasks share a few combinations of a few features"

    mix: float = 0.5

    def __post_init__(self) -> None:
        as_number(self.mix, "mix", 1)

    def terms(self) -> Terms:
        terms: Terms = [(1 - self.mix, Group()), (self.mix, Trace())]
        return [(share, norm) for share, norm in terms if share]
