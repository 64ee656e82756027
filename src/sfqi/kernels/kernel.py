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
CONSTANT, LINEAR, MODIFIER, MATERN = range(4)
# A direction whose prior variance is under this share of the noise is left out of the features.
NEGLIGIBLE = 1e-4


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
    state kernels are a constant, two linear ones and a Matérn one. They see the standardised state
    through a metric that all tasks share, D = axes · diag(relevance[0]) · axesᵀ. One linear kernel
    holds for any action. The other modifies the actions' effects, and has the eigenvalues
    relevance[1], since a variable may change which action is best while it does little else.

    Attributes:
        columns: The k columns of a state that the kernel sees.
        means: k.
        spreads: k.
        variables: k. Columns with the same number keep the same relevance.
        relevance: 2 × k. The linear kernels scale each row to a sum of 1.
        axes: k × k, the eigenvectors of D; None while it is diagonal.
        action_parts: 3 × actions × actions, the A_p.
        groups: Each task's group.
        variances: 3 × 3 × 4, the v. Like `noise`, they are shares of the targets' variance.
        noise: The variance of the noise.
        price: What a variable must add to the log evidence: the log of how many there were to
            choose from, as under the risk inflation criterion (Foster and George 1994).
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
    price: float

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
        variances = np.full((3, 3, 4), 0.05) * parts.reshape(3, -1).any(axis=1, keepdims=True)
        variances[GROUP], variances[TASK] = 0, variances[TASK] * (n_tasks > 1) / 2
        variances[..., LINEAR:] *= bool(len(columns))
        variances[:, ANY, MODIFIER] = variances[:, ANY + 1 :, LINEAR] = 0
        variances[..., MATERN] *= nonlinear
        relevance = np.full((2, len(columns)), 1 / max(len(numbers[0]), 1))
        price = float(np.log(len(numbers[0]) + 1))
        metric = columns, chosen.mean(axis=0), spreads, numbers[1], relevance, None
        return cls(*metric, parts, np.zeros(n_tasks, dtype=int), variances, 0.3, price)

    def coordinates(self, states: Array) -> Array:
        """n × k: the standardised states along the metric's axes."""
        x = np.clip((states[:, self.columns] - self.means) / self.spreads, -REACH, REACH)
        return x if self.axes is None else x @ self.axes

    def action_covariances(self) -> Array:
        """Levels × state kernels × actions × actions."""
        return np.einsum("lpq,pab->lqab", self.variances, self.action_parts)

    @property
    def n_actions(self) -> int:
        return self.action_parts.shape[1]

    @property
    def shares(self) -> Array:
        return self.relevance / self.relevance.sum(axis=1, keepdims=True)

    def signals(self) -> Array:
        """3 × k: roughly the prior variance along each direction, of each kernel of the state."""
        totals = self.variances.sum(axis=(0, 1))[LINEAR:, None]
        return totals * np.vstack([self.shares, np.minimum(3 * self.relevance[0], 1)])

    @property
    def rank(self) -> int:
        """How many directions hold 99% of the prior variance."""
        totals = np.sort(self.signals().sum(axis=0))[::-1].cumsum()
        return int((totals < 0.99 * totals.max(initial=0)).sum()) + 1

    def selected(self, most: int) -> Self:
        """Up to that many of the columns that a diagonal metric has not all but dropped."""
        if self.axes is not None:
            return self
        signals = self.signals().sum(axis=0)
        order = np.argsort(-signals, kind="stable")[:most]
        return self.restricted(np.sort(order[signals[order] > NEGLIGIBLE * self.noise]))

    def restricted(self, kept: Array) -> Self:
        """On some of the columns of a diagonal metric, whose linear kernels keep their scale."""
        variances = self.variances.copy()
        variances[..., [LINEAR, MODIFIER]] *= self.shares[:, kept].sum(axis=1)
        names = "columns", "means", "spreads", "variables", "relevance"
        fields = {name: getattr(self, name)[..., kept] for name in names}
        return replace(self, variances=variances, **fields)

    def roots(self, columns: Array) -> list[Array]:
        """For each kernel of the state, L with L Lᵀ its metric: those columns × its directions."""
        rows = self.columns.searchsorted(columns)
        axes = (
            np.equal.outer(rows, np.arange(len(self.columns))) if self.axes is None else self.axes
        )
        is_seen = (self.signals() > NEGLIGIBLE * self.noise) & axes.any(axis=0)
        sizes = np.sqrt([*self.shares, self.relevance[0]])
        return [axes[:, seen] * size[seen] for seen, size in zip(is_seen, sizes, strict=True)]

    def features(self, states: Array, config: KernelConfig, rng: np.random.Generator) -> Nystrom:
        """A feature map whose centres cover these states, within the budget of weights."""
        room = max(config.n_weights // self.n_actions, 8)
        kernel = self.selected(room // 2)
        metric = self.roots(kernel.columns)[-1]
        bare = Nystrom(kernel.columns, kernel.means, kernel.spreads, metric, metric[:0])
        count = max(config.n_centres, int(config.centres_per_root * len(states) ** 0.5))
        count = min(count, max(room - 2 * len(metric), room // 2))
        count *= bool(metric.size)
        places = bare.standardise(states) @ metric
        return replace(bare, centres=cover(places, count, config.centre_rows, rng))
