"""The fixed point of a Bellman backup followed by a smoother, reached by Anderson acceleration."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from sfqi.nonlinear.averages import LeafAverages
from sfqi.nonlinear.points import Expanded, Smoother, Surface
from sfqi.regression.arrays import Array
from sfqi.regression.solvers.anderson import Anderson
from sfqi.rl.value.experience import Experience

# From the next states' Q (rows × actions × outputs) to their values (rows × outputs).
Backup = Callable[[Array], Array]
MEMORY = 6
PATIENCE = 12
FINAL_ITERATIONS = 250
# The iterations between one choice of the shrinkage and the next.
WARM_UP = (8, 25)
# Ever more shrinkage, for as long as an iteration does not settle.
CAUTIONS = (1e2, 1e4, 1e6)


@dataclass(frozen=True, eq=False)
class FixedPoint:
    """Q, the targets that it was fitted to, and each iteration's change of the targets."""

    surface: Surface
    targets: Array
    changes: list[float]
    settled: bool
    caution: float = CAUTIONS[0]

    @property
    def is_close(self) -> bool:
        """Whether it has settled or is well on its way."""
        return self.settled or self.changes[-1] < 0.05 * max(self.changes)


def best_of(allowed: Array) -> Backup:
    barred = np.where(allowed | ~allowed.any(axis=1, keepdims=True), 0, -np.inf).T[:, :, None]
    return lambda q: (q.transpose(1, 0, 2) + barred).max(axis=0)


def following(actions: Array) -> Backup:
    rows = np.arange(len(actions))
    return lambda q: q[rows, actions]


class Bellman:
    """An iteration has settled when γ/(1 − γ) times its change is within `tol` of Q's spread.

    For a contraction that bounds the error. A `draft` goes by the typical change, not the largest.
    """

    def __init__(
        self, experience: Experience, smoother: Smoother, tol: float = 0.01, draft: bool = True
    ) -> None:
        self.experience, self.smoother, self.tol, self.draft = experience, smoother, tol, draft
        self.ahead = Expanded(smoother.feature_map, experience.next_states, experience.points.tasks)
        self.discounts = (experience.discount * experience.survival)[:, None]

    def strictly(self) -> "Bellman":
        """The same problem, for a final fit. Averages are exact enough for a tighter bound."""
        strict = copy(self)
        strict.draft, strict.tol = False, 1e-5 if isinstance(self.smoother, LeafAverages) else 5e-3
        return strict

    def solve(self, backup: Backup, start: Surface | None = None, limit: int = 80) -> FixedPoint:
        """Choose the shrinkage along the way, and raise it if the iteration does not settle."""
        experience = self.experience
        targets, warm_up = experience.rewards[:, None], WARM_UP * experience.is_sequential
        if start:
            ahead = start.values(experience.next_states, experience.points.tasks)
            targets, warm_up = targets + self._future(backup, ahead), warm_up[1:]
        if not self.draft:
            warm_up, limit = (), FINAL_ITERATIONS
        changes: list[float] = []
        for iterations in warm_up:
            if np.ptp(targets):
                self.smoother.tune(targets, CAUTIONS[0])
            point = self.iterate(backup, targets, iterations)
            targets, changes = point.targets, changes + point.changes
        for caution in CAUTIONS:
            self.smoother.tune(targets, caution)
            point = self.iterate(backup, targets, limit)
            # A draft that is nearly there is good enough to judge.
            if point.settled or (self.draft and point.changes[-1] < 0.3 * point.changes[0]):
                break
        return replace(point, changes=changes + point.changes, caution=caution)

    def iterate(
        self, backup: Backup, targets: Array, limit: int, rewards: Array | None = None
    ) -> FixedPoint:
        """With the shrinkage as it is. `rewards` may have several columns, each solved for."""
        rewards = self.experience.rewards[:, None] if rewards is None else rewards
        anderson, changes, resting = Anderson(targets.size, MEMORY), [], 0
        for _ in range(limit):
            surface = self.smoother.fit(targets)
            change = rewards + self._future(backup, surface.at(self.ahead)) - targets
            changes.append(float(np.sqrt(np.mean(change**2)) if self.draft else abs(change).max()))
            spread = max(np.ptp(targets), 0.1 * np.abs(targets).max())
            if settled := changes[-1] * self.experience.lookahead <= self.tol * spread:
                break
            # Extrapolation can circle a kink of the maximum, from which plain steps lead out.
            stalled = len(changes) - 1 - int(np.argmin(changes))
            if not resting and stalled % PATIENCE < PATIENCE - 1:
                targets = anderson.advance(targets, change)
            else:
                anderson.restart()
                resting = resting - 1 if resting else 2 * PATIENCE
                targets = targets + 0.8 * change
        return FixedPoint(surface, targets, changes, bool(settled))

    def _future(self, backup: Backup, q: Array) -> Array:
        return self.discounts * backup(q).clip(*self.experience.bounds)
