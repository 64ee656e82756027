"""The one loop (Algorithm 4.1): regress on the Bellman targets, back the result up, repeat.

A backup by the maximum is fitted Q iteration, and one by a fixed policy is fitted Q evaluation.
The k-th iterate from zero is the Q of a horizon of k steps.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.rl.batch import Batch, Policy, Targets, flatten
from sfqi.rl.q_function import QFunction


class Step(NamedTuple):
    """An iterate, the targets that it gives, their largest change, and the largest of them."""

    q: Any
    targets: Targets
    change: float
    size: float


def iterate(
    batch: Batch,
    fit: Callable[[Targets], QFunction],
    start: QFunction | None = None,
    *,
    policy: Policy | None = None,
    clip: bool = True,
    extrapolate: Callable[[Array, Array], Array | None] = lambda old, new: None,
) -> Iterator[Step]:
    """Iterate for ever, from `start` or from zero. The caller decides when to stop.

    `extrapolate` sees the flattened targets before and after each step, and may replace the latter.
    """
    targets = batch.bellman_targets(start or batch.zero_q(), clip, policy)
    old = flatten(targets)
    while True:
        q = fit(targets)
        targets = batch.bellman_targets(q, clip, policy)
        new = flatten(targets)
        yield Step(q, targets, float(np.abs(new - old).max()), float(np.abs(new).max()))
        ahead = extrapolate(old, new)
        old, targets = (new, targets) if ahead is None else (ahead, batch.unflatten(ahead))
