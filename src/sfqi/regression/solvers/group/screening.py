"""Keep watch on the features outside the working set, through their scores ‖Xⁱᵀr‖."""

from functools import cached_property

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.design import Design
from sfqi.regression.penalties.base import feature_norms
from sfqi.regression.solvers.group.sketch import Sketch
from sfqi.regression.solvers.kernels.compiling import kernel


@kernel
def _largest_outside(
    working_set: Array, scores: Array, reach: Array, move: float, most: float
) -> float:
    """The largest `scores` + `move` · `reach` outside the set, or the first above `most`."""
    is_inside = np.zeros(len(scores), np.bool_)
    for feature in working_set:
        is_inside[feature] = True
    largest = 0.0
    for j in range(len(scores)):
        bound = scores[j] + move * reach[j]
        if not bound <= largest and not is_inside[j]:
            largest = bound
            if not bound <= most:
                break
    return largest


class Screen:
    """`scores` holds upper bounds for the residual `checked`. Without a sketch they are exact."""

    def __init__(self, design: Design, sketch: Sketch | None) -> None:
        self.design, self.sketch = design, sketch
        self.checked: Array | None = None
        self.scores = np.zeros(0)
        # For each feature, the first one with the same columns. Found only if ties suggest any.
        self.originals: Array | None = None

    def scan(self, residual: Array, *, exact: bool = False) -> None:
        self.checked = residual
        if self.sketch and not exact:
            self.scores = self.sketch.bound(self.design.offsets, residual)
        else:
            self.scores = feature_norms(self.design.correlate(residual))

    def record(self, scores: Array) -> None:
        """Take scores that were computed elsewhere."""
        self.checked, self.scores = None, scores

    def count_above(self, threshold: float) -> int:
        return int(np.count_nonzero(self.scores > threshold))

    def largest_outside(self, working_set: Array) -> float:
        return _largest_outside(working_set, self.scores, self.scores, 0.0, np.inf)

    def bound_after_move(self, working_set: Array, residual: Array, most: float) -> float:
        """As `largest_outside` for a new residual, since scores move no faster than it does.

        A result above `most` is no bound.
        """
        if self.checked is None:
            return np.inf
        move = residual - self.checked
        return _largest_outside(
            working_set, self.scores, self._reach, np.sqrt(move.dot(move)), most
        )

    def look_for_copies(self, working_set: Array) -> None:
        """Copies of a column share its weight, and would swell the working set without end."""
        if self.originals is None and len(np.unique(self.scores[working_set])) < len(working_set):
            probe = np.random.default_rng(0).normal(size=self.design.n_rows)
            marks = feature_norms(self.design.correlate(probe))
            _, first, kinds = np.unique(marks, return_index=True, return_inverse=True)
            self.originals = first[kinds]

    def priorities(self) -> Array:
        """The scores, with copies put last."""
        if self.originals is None:
            return self.scores
        is_copy = self.originals != np.arange(len(self.scores))
        is_copy &= self.scores <= self.scores[self.originals] * (1 + 1e-12)
        return np.where(is_copy, 0.0, self.scores)

    @cached_property
    def _reach(self) -> Array:
        """Each feature's largest column norm over the tasks."""
        if self.sketch:
            return self.sketch.reach.astype(float)
        return np.sqrt(np.max([block.squared_norms for block in self.design.blocks], axis=0))
