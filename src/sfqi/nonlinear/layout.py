"""States as flexible regressions take them: a code for each one-hot block, and the step last."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sfqi.regression.arrays import Array

FEWEST_LEVELS = 3


@dataclass(frozen=True)
class Layout:
    """`widths` has the number of encoded columns that each variable stands for."""

    widths: list[int]

    @classmethod
    def find(cls, matrices: Sequence[Array]) -> Self:
        """A block is some neighbouring 0/1 columns of which exactly one is 1 in every row."""
        states = np.vstack(matrices)
        is_flag, widths = ((states == 0) | (states == 1)).all(axis=0), []
        first = 0
        while first < len(is_flag):
            last, totals = first, np.zeros(len(states))
            while last < len(is_flag) and is_flag[last] and totals.max() <= 1 and totals.min() < 1:
                last, totals = last + 1, totals + states[:, last]
            is_block = last - first >= FEWEST_LEVELS and (totals == 1).all()
            widths.append(last - first if is_block else 1)
            first += widths[-1]
        return cls(widths)

    @cached_property
    def firsts(self) -> Array:
        return np.cumsum([0, *self.widths[:-1]])

    @property
    def codes(self) -> tuple[int, ...]:
        return tuple(j for j, width in enumerate(self.widths) if width > 1)

    def pack(self, encoded: Array, steps: Array | None = None) -> Array:
        states = np.empty((len(encoded), len(self.widths) + 1))
        states[:, :-1], states[:, -1] = encoded[:, self.firsts], 0 if steps is None else steps
        for j in self.codes:
            states[:, j] = encoded[:, self._block(j)].argmax(axis=1)
        return states

    def unpack(self, states: Array) -> tuple[Array, Array]:
        """The encoded columns and the steps."""
        encoded = np.repeat(states[:, :-1], self.widths, axis=1)
        for j in self.codes:
            encoded[:, self._block(j)] = states[:, [j]] == np.arange(self.widths[j])
        return encoded, states[:, -1].astype(int)

    def names(self, encoded: Sequence[str]) -> list[str]:
        """A block of colour=red, colour=blue is called colour, and one of s_0, s_1 is called s."""
        names = [encoded[first] for first in self.firsts]
        for j in self.codes:
            stem = names[j].rpartition("=")[0] or names[j].rpartition("_")[0]
            is_shared = all(name.startswith(stem) for name in encoded[self._block(j)])
            names[j] = stem if stem and is_shared else f"{names[j]} and the like"
        return [*names, "step"]

    def _block(self, variable: int) -> slice:
        return slice(self.firsts[variable], self.firsts[variable] + self.widths[variable])
