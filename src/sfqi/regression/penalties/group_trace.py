"""Selecting and learning features at once."""

from dataclasses import dataclass
from typing import Any

from sfqi.regression.arrays import as_number
from sfqi.regression.penalties.base import NormSum, Penalty, Shaped, Terms
from sfqi.regression.penalties.feature_groups import as_groups
from sfqi.regression.penalties.group import Group
from sfqi.regression.penalties.trace import Trace


@dataclass(frozen=True)
class GroupTrace(Shaped):
    """(1 − α)‖W‖₂,₁ + α times the trace norm, with α = `mix`, and `groups` as in `Group`."""

    name, method = "group_trace", "gl_fl"
    summary = "the tasks share a few combinations of a few features"

    mix: float = 0.5
    groups: Any = None

    def __post_init__(self) -> None:
        as_number(self.mix, "mix", 1)
        object.__setattr__(self, "groups", as_groups(self.groups))

    def bind(self, n_features: int) -> Penalty:
        terms: Terms = [(1 - self.mix, Group(self.groups).bind(n_features)), (self.mix, Trace())]
        return NormSum(tuple((share, norm) for share, norm in terms if share))
