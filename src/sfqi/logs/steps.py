"""A `step` column as stages 0, 1, 2 and so on, however it counts them."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from sfqi.logs.errors import FEWEST_ROWS, LogError, listing
from sfqi.logs.table import Table
from sfqi.logs.times import EPOCH, holds_times


@dataclass(frozen=True)
class StepScale:
    """How a `step` column counts: evenly from an `origin`, or through some `levels`.

    With neither, a step is a row's place in its episode. If the logs' own column told something
    else, such as the day, then a later value past `most` is of that kind too, and is refused.
    """

    origin: int | float | None = None
    stride: float = 1.0
    levels: list[float] = field(default_factory=list)
    most: int | None = None

    @property
    def is_counted(self) -> bool:
        return self.origin is not None or bool(self.levels)

    def steps(self, table: Table) -> np.ndarray:
        """0, 1, 2 and so on."""
        counts = table.numbers("step", needed=True)
        steps = (counts - (self.origin or 0)) / self.stride
        problem = f"a step is a whole number from {self.origin or 0}"
        if self.levels:
            steps = pd.Index(self.levels).get_indexer(counts)
            problem = f"a step is one of {listing(f'{level:g}' for level in self.levels)}"
        elif self.stride != 1:
            problem = f"steps count from {self.origin} in strides of {self.stride:g}"
        elif self.most is not None:
            problem = "for this model a step is the row's place in its episode, counted from 0"
        bad = (steps < 0) | (np.abs(steps - steps.round()) > 1e-3) | (steps > (self.most or 1e9))
        if bad.any():
            raise LogError(f"{table.place(int(bad.argmax()), 'step')}: {problem}")
        return steps.round().astype(np.intp)


def step_counts(table: Table) -> np.ndarray | None:
    """The step column, unless it holds times, whose gaps mean nothing."""
    if not table.find("step") or holds_times(column := table.column("step")):
        return None
    steps = table.numbers("step", needed=True)
    return steps if steps.min() < EPOCH and column.dtype.kind != "m" else None


def find_scale(steps: np.ndarray | None, inner: np.ndarray) -> tuple[StepScale | None, np.ndarray]:
    """From steps in order, and the rows that are not last: also the rows before missing steps."""
    if steps is None:
        return None, inner & False
    levels, places, sizes = np.unique(steps, return_inverse=True, return_counts=True)
    origin = float(levels[0]) if levels[0] % 1 else int(levels[0])
    strides = np.diff(steps, append=0)[inner] if inner.any() else np.diff([*levels, levels[-1] + 1])
    if strides.min() <= 0:
        return StepScale(), inner & False
    stride = float(f"{np.quantile(strides, 0.5, method='lower'):.9g}")
    multiples, skips = (levels - origin) / stride, inner & (np.diff(places, append=0) > 1)
    on_grid = np.abs(multiples - multiples.round()).max() < 1e-3
    is_even = on_grid and len(levels) == round(multiples[-1]) + 1
    if not is_even and sizes.min() >= FEWEST_ROWS and skips.sum() < 0.2 * inner.sum():
        return StepScale(levels=levels.tolist()), skips  # visits on days 0, 7 and 30
    is_regular = np.isclose(strides, stride).mean() >= 0.5
    gaps = inner & (np.diff(steps, append=0) > 1.5 * stride) & is_regular
    # A count that runs on through all episodes says nothing of the stage.
    firsts = steps[~np.roll(inner, 1)]
    runs_on = (firsts == origin).mean() < 0.5 and len(levels) > 4 * len(steps) / len(firsts)
    is_counted = on_grid and is_regular and not (runs_on and inner.any())
    return StepScale(origin, stride) if is_counted else StepScale(), gaps
