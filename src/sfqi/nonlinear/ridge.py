"""Ridge regression on bumps in levels: what all rows share, then each task, action and pair.

Every level fits what the others leave, with a λ of its own that leaving rows out has chosen. So
tasks and actions share exactly as much as the logs bear out, and a level that only adds noise is
dropped. Ordered actions also share a quadratic in their amount.
"""

from dataclasses import dataclass

import numpy as np

from sfqi.nonlinear.bumps import Bumps, matern
from sfqi.nonlinear.points import Points, Surface, rows_by_label
from sfqi.regression.arrays import Array

# The noise's variance over the function's, as in a Gaussian process. Infinity drops the level.
LAMS = np.append(np.inf, np.geomspace(1e3, 1e-5, 13))
MIDDLE = len(LAMS) // 2
# A level is used only if it cuts the held-out error by this many rows' worth.
LEAST_GAIN = 4
# Far from the logs, a pessimistic fit falls to this quantile of the targets.
FLOOR = 0.05
# Actions are fitted apart if that leaves less than this share of the held-out error.
APART = 0.85


class Group:
    """Rows that share coefficients, with the thin SVD of their design."""

    def __init__(self, rows: Array | slice, design: Array, tasks: slice, profile: Array) -> None:
        self.rows, self.tasks, self.profile = rows, tasks, profile
        is_tall = len(design) > design.shape[1]
        squares, vectors = np.linalg.eigh(design.T @ design if is_tall else design @ design.T)
        kept = squares > 1e-11 * squares[-1]
        self.squares, vectors = squares[kept, None], vectors[:, kept]
        other = (design if is_tall else design.T) @ (vectors / np.sqrt(self.squares.T))
        left, right = (other, vectors) if is_tall else (vectors, other)
        # Iterations are bound by reading this matrix, and single precision halves that.
        self.left, self.right = left.astype(np.float32), right / np.sqrt(self.squares.T)
        self.leverages = left**2 @ (self.squares / (self.squares + LAMS))

    def held_out_errors(self, targets: Array) -> Array:
        """λ × outputs: the summed squares of the residuals that leaving each row out would give."""
        own = targets[self.rows].astype(np.float32)
        shrinkage = (self.squares / (self.squares + LAMS)).astype(np.float32)
        shrunk = shrinkage[:, :, None] * (self.left.T @ own)[:, None]
        fitted = (self.left @ shrunk.reshape(len(shrunk), len(LAMS) * own.shape[1])).reshape(
            len(own), len(LAMS), -1
        )
        residuals = own[:, None] - fitted
        return np.einsum("ij,ijk->jk", _slack(self.leverages) ** -2, residuals**2)

    def coordinates(self, targets: Array, lams: Array) -> Array:
        shrinkage = (self.squares / (self.squares + lams)).astype(np.float32)
        return shrinkage * (self.left.T @ targets[self.rows].astype(np.float32))


@dataclass
class Level:
    groups: list[Group]
    # From a group's coefficients to weights on the features.
    unwhiten: Array
    # For each output, its place in LAMS.
    choice: Array

    def tune(self, targets: Array, least: float) -> Array:
        """Choose λ for each output, and return the rows' leverages."""
        errors = np.zeros((len(LAMS), targets.shape[1]))
        for group in self.groups:
            errors += group.held_out_errors(targets)
        errors[0] *= max(1 - LEAST_GAIN / len(targets), 0.5)
        self.choice = errors[least <= LAMS].argmin(axis=0)
        leverages = np.zeros(targets.shape)
        for group in self.groups:
            leverages[group.rows] = group.leverages[:, self.choice]
        return leverages

    def fit(self, targets: Array, weights: Array | None = None) -> Array:
        """The fitted values. The level's weights are added to `weights`."""
        fitted = np.zeros(targets.shape)
        for group in self.groups if self.choice.any() else ():
            coordinates = group.coordinates(targets, LAMS[self.choice])
            fitted[group.rows] = group.left @ coordinates
            if weights is not None:
                terms = (group.right @ coordinates).reshape(
                    group.profile.shape[1], -1, targets.shape[1]
                )
                terms = (self.unwhiten @ terms).transpose(1, 0, 2)
                weights[group.tasks, : len(self.unwhiten)] += group.profile @ terms
        return fitted


class LevelledRidge:
    """A `Smoother`.

    Args:
        linear: Also fit linear terms, which extrapolate. That suits rewards and dynamics.
        pessimistic: Fall to a low value far from the logs, and not to the mean.
        sweeps: Passes over the levels. More than one helps where noise is small.
    """

    def __init__(
        self,
        points: Points,
        bumps: Bumps,
        *,
        linear: bool = False,
        pessimistic: bool = False,
        sweeps: int = 1,
    ) -> None:
        self.points, self.feature_map = points, bumps
        self.pessimistic, self.sweeps, self.linear = pessimistic, sweeps, linear
        features = bumps.features(points.states)
        maps = [np.eye(bumps.n_linear)] if linear or not len(bumps.centres) else []
        if len(bumps.centres):
            maps.append(_whitening(bumps, linear))
        designs = [features[:, : len(unwhiten)] @ unwhiten for unwhiten in maps]
        every = [
            (
                by_action,
                Level(self._groups(design, by_task, by_action), unwhiten, np.array([MIDDLE])),
            )
            for by_task, by_action in self._groupings()
            for design, unwhiten in zip(designs, maps, strict=True)
        ]
        self.levels = self._all_levels = [level for _, level in every]
        self._own_levels = [level for by_action, level in every if by_action]

    def tune(self, targets: Array, caution: float = 1.0) -> Array:
        """Actions that differ wholly are better fitted apart than as changes to a common part."""
        if self._own_levels:
            apart = self._tune(self._own_levels, targets, caution)
            choices = [level.choice for level in self.levels]
        together = self._tune(self._all_levels, targets, caution)
        spreads = together.std(axis=0)
        spreads[spreads == 0] = 1
        if not self._own_levels or np.mean((apart / spreads) ** 2) >= APART:
            return together
        self.levels = self._own_levels
        for level, choice in zip(self.levels, choices, strict=True):
            level.choice = choice
        return apart

    def _tune(self, levels: list[Level], targets: Array, caution: float) -> Array:
        self.levels, residuals = levels, targets - self._offset(targets)
        fitted = [np.zeros(targets.shape) for _ in levels]
        for _ in range(self.sweeps):
            slack = np.ones(targets.shape)
            for index, level in enumerate(levels):
                residuals += fitted[index]
                slack *= _slack(level.tune(residuals, 0.99 * caution * LAMS[-1]))
                fitted[index] = level.fit(residuals)
                residuals -= fitted[index]
        return residuals / np.maximum(slack, 0.05)

    def fit(self, targets: Array) -> Surface:
        points, offset = self.points, self._offset(targets)
        shape = points.n_tasks, self.feature_map.n_features, points.n_actions, targets.shape[1]
        weights, residuals = np.zeros(shape), targets - offset
        fitted: list[Array | float] = [0.0] * len(self.levels)
        for sweep in range(1, self.sweeps + 1):
            for index, level in enumerate(self.levels):
                residuals += fitted[index]
                fitted[index] = level.fit(residuals, weights if sweep == self.sweeps else None)
                residuals -= fitted[index]
        return Surface(self.feature_map, weights, offset)

    def on(self, points: Points) -> "LevelledRidge":
        return LevelledRidge(
            points,
            self.feature_map,
            linear=self.linear,
            pessimistic=self.pessimistic,
            sweeps=self.sweeps,
        )

    def _offset(self, targets: Array) -> Array:
        if self.pessimistic:
            rank = int(FLOOR * len(targets))
            return np.partition(targets, rank, axis=0)[rank]
        return targets.mean(axis=0)

    def _groupings(self) -> list[tuple[bool, bool]]:
        by_action = [False, True][: min(self.points.n_actions, 2)]
        by_task = [False, True][: min(self.points.n_tasks, 2)]
        return [(task, action) for action in by_action for task in by_task]

    def _groups(self, design: Array, by_task: bool, by_action: bool) -> list[Group]:
        points = self.points
        profile = np.ones((points.n_actions, 1))
        is_affordable = not by_task or design.shape[1] == self.feature_map.n_linear
        if points.is_ordered and not by_action and is_affordable:
            assert points.amounts is not None
            standard = (points.amounts - points.amounts.mean()) / points.amounts.std()
            profile = np.column_stack([profile, standard, (standard**2 - 1) / 2])
            design = np.hstack([design * term[:, None] for term in profile[points.actions].T])
        groups = []
        labels = by_task * points.tasks * points.n_actions + by_action * points.actions
        for label, rows in rows_by_label(labels):
            task, action = divmod(label, points.n_actions)
            tasks = slice(task, task + 1) if by_task else slice(None)
            own = np.eye(points.n_actions)[:, [action]] if by_action else profile
            groups.append(Group(rows, design[rows], tasks, own))
        return groups


def _slack(leverages: Array) -> Array:
    return np.maximum(1 - leverages, 1e-12)


def _whitening(bumps: Bumps, linear: bool) -> Array:
    """Features times this have the Matérn kernel as their inner product (Nyström's method)."""
    from scipy.linalg import block_diag

    squares, vectors = np.linalg.eigh(matern(bumps.centres, bumps.centres))
    kept = squares > 1e-9 * squares[-1]
    terms = np.eye(bumps.n_linear, bumps.n_linear * linear)
    return block_diag(terms, vectors[:, kept] / np.sqrt(squares[kept]))
