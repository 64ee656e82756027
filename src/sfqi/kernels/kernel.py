"""The covariance of a function of a task, an action and a state."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from sfqi.kernels.config import KernelConfig
from sfqi.kernels.nystrom import REACH, Nystrom, cover
from sfqi.regression.arrays import Array

# The axes of `Kernel.variances`.
ALL, GROUP, TASK = range(3)
ANY, NEAR, SAME = range(3)
CONSTANT, LINEAR, MATERN = range(3)
# A direction with less than this share of the metric's trace is left out of the features.
NEGLIGIBLE = 1e-3


class Inputs(NamedTuple):
    """The rows of a regression: n × d states, n actions and n tasks."""

    states: Array
    actions: Array
    tasks: Array

    def take(self, rows: Array) -> "Inputs":
        return Inputs(*(column[rows] for column in self))


@dataclass(frozen=True, eq=False)
class Kernel:
    """k = Σ v[l, p, q] · [t and t′ are one at level l] · A_p(a, a′) · k_q(s, s′).

    This is a linear model of coregionalisation (Álvarez et al. 2012). The levels are all tasks, a
    group and a task. A part holds for any action, for near amounts, or for the same action. The
    state kernels are a constant, a linear and a Matérn one. The last two see the standardised
    state through one metric, D = axes · diag(relevance) · axesᵀ, which all tasks share.

    Attributes:
        columns: The k columns of a state that the kernel sees.
        means: k.
        spreads: k.
        variables: k. Columns with the same number keep the same relevance.
        relevance: k, the eigenvalues of D.
        axes: k × k, its eigenvectors; None while it is diagonal.
        action_parts: 3 × actions × actions, the A_p.
        groups: Each task's group.
        variances: 3 × 3 × 3, the v. Like `noise`, they are shares of the targets' variance.
        noise: The variance of the noise.
    """

    columns: Array
    means: Array
    spreads: Array
    variables: Array
    relevance: Array
    axes: Array | None
    action_parts: Array
    groups: Array
    variances: Array
    noise: float

    @classmethod
    def initial(
        cls,
        states: Array,
        n_actions: int,
        n_tasks: int,
        variables: Array | None = None,
        amounts: Array | None = None,
        nonlinear: bool = True,
    ) -> Self:
        """All variables that vary count alike, and so do all parts."""
        columns = np.flatnonzero(np.ptp(states, axis=0) > 0)
        chosen = states[:, columns]
        # A rare flag is no further from the rest than a common one.
        spreads = np.where(((chosen == 0) | (chosen == 1)).all(axis=0), 0.5, chosen.std(axis=0))
        numbers = np.unique(
            columns if variables is None else variables[columns], return_inverse=True
        )
        near = np.zeros((n_actions, n_actions))
        if amounts is not None:
            near = np.exp(-0.5 * (np.subtract.outer(amounts, amounts) / amounts.std()) ** 2)
        # The parts that tell actions apart sum to zero over them, so that they are identifiable.
        centring = np.eye(n_actions) - 1 / n_actions
        parts = np.array([np.ones_like(near), centring @ near @ centring, centring])
        variances = np.full((3, 3, 3), 0.05) * parts.reshape(3, -1).any(axis=1, keepdims=True)
        variances[GROUP], variances[TASK] = 0, variances[TASK] * (n_tasks > 1) / 2
        variances[..., LINEAR:] *= bool(len(columns))
        variances[..., MATERN] *= nonlinear
        relevance = np.full(len(columns), 1 / max(len(numbers[0]), 1))
        metric = columns, chosen.mean(axis=0), spreads, numbers[1], relevance, None
        return cls(*metric, parts, np.zeros(n_tasks, dtype=int), variances, 0.3)

    def coordinates(self, states: Array) -> Array:
        """n × k: the standardised states along the metric's axes."""
        x = np.clip((states[:, self.columns] - self.means) / self.spreads, -REACH, REACH)
        return x if self.axes is None else x @ self.axes

    def action_covariances(self) -> Array:
        """Levels × state kernels × actions × actions."""
        return np.einsum("lpq,pab->lqab", self.variances, self.action_parts)

    def strongest(self, most: int) -> Array:
        """Up to that many of the directions that are not negligible."""
        order = np.argsort(-self.relevance, kind="stable")[:most]
        least = NEGLIGIBLE * min(self.relevance.max(initial=0), 1)
        return np.sort(order[self.relevance[order] > least])

    def selected(self, most: int) -> Self:
        """Without the columns that a diagonal metric has all but dropped."""
        if self.axes is not None:
            return self
        kept, names = (
            self.strongest(most),
            ("columns", "means", "spreads", "variables", "relevance"),
        )
        return replace(self, **{name: getattr(self, name)[kept] for name in names})

    def features(self, states: Array, config: KernelConfig, rng: np.random.Generator) -> Nystrom:
        """A feature map whose centres cover these states, within the budget of weights."""
        room = max(config.n_weights // self.action_parts.shape[1], 8)
        kernel = self.selected(room)
        axes = np.eye(len(kernel.columns)) if kernel.axes is None else kernel.axes
        metric = (axes * np.sqrt(kernel.relevance))[:, kernel.strongest(room)]
        bare = Nystrom(kernel.columns, kernel.means, kernel.spreads, metric, metric[:0])
        count = max(config.n_centres, int(config.centres_per_root * len(states) ** 0.5))
        count = min(count, max(room - metric.shape[1], room // 2))
        count *= bool(metric.size and self.variances[..., MATERN].any())
        places = bare.standardise(states) @ metric
        return replace(bare, centres=cover(places, count, config.centre_rows, rng))
