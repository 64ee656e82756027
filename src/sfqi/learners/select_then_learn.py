"""Select features with the Group Lasso, then learn a linear Q on those alone."""

from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from sfqi.learners.linear import Linear, LinearFitter
from sfqi.regression.arrays import Array
from sfqi.rl.batch import Designs, Targets, logged_actions
from sfqi.rl.linear_q import LinearQ


@dataclass(frozen=True, eq=False)
class SelectThenLearn(Linear):
    """`columns` are the features that the Group Lasso at `selection_lam` keeps above `threshold`.

    The search fills in all three. Until then, every feature is used.
    """

    selection_lam: float = 0.0
    threshold: float = 0.0
    columns: Array | None = field(default=None, repr=False)

    def prepare(self, designs: Designs) -> LinearFitter:
        if self.columns is None:
            return LinearFitter(self, designs)
        return ColumnFitter(self, designs, self.columns)


class ColumnFitter(LinearFitter):
    """Regresses on some of the features, and gives a Q that takes them all."""

    def __init__(self, learner: Linear, designs: Designs, columns: Array) -> None:
        super().__init__(learner, [[design[:, columns] for design in action] for action in designs])
        self.columns, self.n_features = columns, designs[0][0].shape[1]

    def fit(self, targets: Targets, lam: float | None) -> LinearQ:
        q = super().fit(targets, lam)
        return replace(q, support=self.columns[q.support], n_features=self.n_features)


class JointGroupFitter(LinearFitter):
    """Group Lasso with one group per feature across all tasks and all actions.

    A useful feature tends to matter for every action, and a useless one fits one action's noise,
    so this separates them better than a Group Lasso for each action.
    """

    def __init__(self, designs: Designs) -> None:
        super().__init__(Linear(penalty="group"), [list(chain(*designs))])
        self.logged = logged_actions(designs)

    def largest_lam(self, targets: Targets) -> float:
        return super().largest_lam([list(chain(*targets))])

    def fit(self, targets: Targets, lam: float | None) -> LinearQ:
        q, shape = super().fit([list(chain(*targets))], lam), self.logged.shape
        coefficients = q.coefficients.reshape(len(q.support), *shape).swapaxes(0, 1)
        return LinearQ(q.support, coefficients, q.biases.reshape(shape), self.logged, q.n_features)


def strong_features(q: LinearQ, threshold: float) -> Array:
    """Those whose weight norm is at least this share of the largest.

    If Group Lasso kept none, there is no evidence: all.
    """
    norms = np.zeros(q.n_features)
    norms[q.support] = np.linalg.norm(q.coefficients, axis=(0, 2))
    return np.flatnonzero(norms >= threshold * norms.max())
