"""The features that the default fit builds, in the plain values that a model file holds."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from sfqi.nonlinear.bumps import Bumps
from sfqi.nonlinear.layout import Layout
from sfqi.nonlinear.leaves import LEAF, Leaves
from sfqi.nonlinear.points import FeatureMap


@dataclass(frozen=True)
class StoredBumps:
    variables: list[int]
    means: list[float]
    spreads: list[float]
    codes: list[list[float]]
    metric: list[list[float]]
    centres: list[list[float]]

    def restore(self) -> Bumps:
        count, size = len(self.variables), len(self.variables) + len(self.codes)
        codes, metric, centres = (
            np.array(rows, dtype=float).reshape(len(rows), width)
            for rows, width in ((self.codes, 2), (self.metric, size), (self.centres, size))
        )
        if not (len(self.means) == len(self.spreads) == count and len(metric) == size):
            raise ValueError("the bumps' sizes do not fit their variables")
        if min(self.spreads, default=1) <= 0 or not np.isin(codes[:, 0], range(count)).all():
            raise ValueError("the bumps need positive spreads, and codes of their own variables")
        means, spreads = np.array(self.means), np.array(self.spreads)
        return Bumps(self.variables, means, spreads, codes, metric, centres)


@dataclass(frozen=True)
class StoredLeaves:
    roots: list[int]
    splits: list[int]
    thresholds: list[float]
    rights: list[int]

    def restore(self) -> Leaves:
        count = len(self.splits)
        nodes = [*self.roots, *self.rights]
        if not (self.roots and count == len(self.thresholds) == len(self.rights)):
            raise ValueError("the trees need a root, and three numbers for each node")
        if (
            min(nodes) < 0
            or max(nodes) >= count
            or not LEAF <= min(self.splits) <= max(self.splits) < 2**31
        ):
            raise ValueError("the trees name a node or a variable that does not exist")
        leaves = Leaves(*(np.array(getattr(self, each.name)) for each in fields(self)))
        # Children come later than their parent, so every walk ends.
        if ((leaves.splits != LEAF) & (leaves.rights <= np.arange(count) + 1)).any():
            raise ValueError("a node's children must come after it")
        return leaves


@dataclass(frozen=True)
class LearnedBasis:
    """Bumps, or the leaves of trees, over the encoded `variables` as `widths` packs them."""

    variables: list[str]
    widths: list[int]
    bumps: StoredBumps | None = None
    leaves: StoredLeaves | None = None
    kind: Literal["learned"] = "learned"

    def __post_init__(self) -> None:
        if sum(self.widths) != len(self.variables) or min(self.widths, default=0) < 1:
            raise ValueError("the widths must add up to the variables")
        if not all(0 <= j <= len(self.widths) for j in self.feature_map.variables):
            raise ValueError("the features name a variable that does not exist")

    @classmethod
    def of(cls, variables: list[str], layout: Layout, feature_map: FeatureMap) -> Self:
        assert isinstance(feature_map, Bumps | Leaves)
        plain: dict[str, Any] = {
            each.name: np.asarray(getattr(feature_map, each.name)).tolist()
            for each in fields(feature_map)
        }
        if isinstance(feature_map, Bumps):
            return cls(variables, layout.widths, bumps=StoredBumps(**plain))
        return cls(variables, layout.widths, leaves=StoredLeaves(**plain))

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.widths)

    @cached_property
    def feature_map(self) -> Bumps | Leaves:
        stored = self.bumps or self.leaves
        if not stored or (self.bumps and self.leaves):
            raise ValueError("a learned basis has either bumps or leaves")
        return stored.restore()

    @property
    def n_features(self) -> int:
        return self.feature_map.n_features

    @property
    def used(self) -> list[str]:
        """The variables that the features depend on."""
        names = self.layout.names(self.variables)
        return [names[j] for j in self.feature_map.variables]

    @property
    def uses_step(self) -> bool:
        return len(self.widths) in self.feature_map.variables

    def names(self) -> list[str]:
        return self.feature_map.names(self.layout.names(self.variables))

    def features(self, states: np.ndarray, steps: np.ndarray | None = None) -> Any:
        return self.feature_map.features(self.layout.pack(states, steps))
