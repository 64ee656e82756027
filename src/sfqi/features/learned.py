"""The features of a kernel method, in the plain values that a model file holds."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from sfqi.features.trees import TreeEmbedding
from sfqi.kernels.nystrom import Nystrom
from sfqi.regression.arrays import Array

NYSTROM_SHAPES = {"columns": "k", "means": "k", "spreads": "k", "metric": "kr", "centres": "mr"}


@dataclass(frozen=True)
class LearnedBasis:
    """Nyström features, or a tree embedding, of the `variables` and the step.

    Attributes:
        variables: The encoded columns.
        nystrom: The fields of a `Nystrom`.
        trees: In its place, in some models that were first saved in format 2.
        widths: Those models read each run of this many one-hot columns as one category's number.
        indicators: They add a 0/1 column, after the step, for each of these (column, value).
    """

    variables: list[str]
    nystrom: dict[str, list[int] | list[float] | list[list[float]]] | None = None
    trees: TreeEmbedding | None = None
    widths: list[int] = field(default_factory=list)
    indicators: list[tuple[int, float]] = field(default_factory=list)
    kind: Literal["learned"] = "learned"

    def __post_init__(self) -> None:
        if sum(self._widths) != len(self.variables) or min(self._widths, default=0) < 1:
            raise ValueError("the widths must add up to the variables")
        n_columns, indicated = len(self._widths) + 1, {column for column, _ in self.indicators}
        columns = set(self.feature_map.columns.tolist())
        if columns - {*range(n_columns + len(self.indicators))} or indicated - {*range(n_columns)}:
            raise ValueError("the features name a variable that does not exist")

    @classmethod
    def of(cls, variables: list[str], features: Nystrom) -> Self:
        arrays = {name: getattr(features, name).astype(float) for name in NYSTROM_SHAPES}
        return cls(variables, {name: values.tolist() for name, values in arrays.items()})

    @cached_property
    def feature_map(self) -> Nystrom | TreeEmbedding:
        if self.trees and not self.nystrom:
            return self.trees
        if self.trees or not self.nystrom or self.nystrom.keys() != NYSTROM_SHAPES.keys():
            raise ValueError(f"a learned basis has either trees or {', '.join(NYSTROM_SHAPES)}")
        arrays = {name: np.array(values, dtype=float) for name, values in self.nystrom.items()}
        k, m = len(arrays["columns"]), len(arrays["centres"])
        sizes = {"k": k, "m": m, "r": arrays["metric"].size // max(k, 1)}
        for name, shape in NYSTROM_SHAPES.items():
            arrays[name] = arrays[name].reshape([sizes[axis] for axis in shape])
        if (arrays["spreads"] <= 0).any() or (np.abs(arrays["columns"]) > 2**31).any():
            raise ValueError("the features need positive spreads, and columns that exist")
        return Nystrom(arrays.pop("columns").astype(int), **arrays)

    @property
    def n_features(self) -> int:
        return self.feature_map.n_features

    @property
    def used(self) -> list[str]:
        """The encoded columns that the features depend on, and "step" if they do on that."""
        owners = np.repeat(np.arange(len(self._widths) + 1), [*self._widths, 1])
        is_used = np.isin(owners, self.feature_map.columns)
        return [name for name, used in zip([*self.variables, "step"], is_used, strict=True) if used]

    @property
    def uses_step(self) -> bool:
        return len(self._widths) in self.feature_map.columns

    def features(self, states: Array, steps: Array | None = None) -> Any:
        if self.widths:
            blocks = np.hsplit(states, np.cumsum(self.widths)[:-1])
            states = np.column_stack([x.argmax(axis=1) if x.shape[1] > 1 else x for x in blocks])
        states = np.column_stack([states, np.zeros(len(states)) if steps is None else steps])
        flags = [states[:, column] == value for column, value in self.indicators]
        return self.feature_map.transform(np.column_stack([states, *flags]))

    @property
    def _widths(self) -> list[int]:
        return self.widths or [1] * len(self.variables)
