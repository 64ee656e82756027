"""GL-FQI and FL-FQI with a kernel."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from sfqi.kernels.config import KernelConfig
from sfqi.kernels.kernel import Inputs, Kernel
from sfqi.kernels.likelihood import maximise_likelihood
from sfqi.kernels.nystrom import Nystrom
from sfqi.kernels.ridge import HierarchicalRidge
from sfqi.kernels.structure import prepare, regress
from sfqi.learners.learner import Learner, Style
from sfqi.regression.arrays import Array, Matrix, is_sparse
from sfqi.rl.batch import Batch, Designs, Policy, Targets, flatten, logged_actions, stack_rows
from sfqi.rl.fitter import Fitter
from sfqi.rl.fqi import FQIResult, horizon, run_fqi
from sfqi.rl.linear_q import LinearQ
from sfqi.rl.q_function import QFunction

# How often the kernel is tuned to new Bellman targets, before the last and full tuning.
ROUNDS = 3
# The error at which a run stops, as a share of the largest value, if it only supplies targets.
DRAFT = 0.05


@dataclass(frozen=True, eq=False)
class KernelLearner(Learner):
    """Q is a Gaussian process's posterior mean, under the multi-task covariance of `Kernel`.

    All tasks see the state through one metric. A diagonal one selects variables, as the Group
    Lasso does, and a full one learns directions, as feature learning does. The marginal likelihood
    sets what λ would. Other options replace fields of `config`.
    """

    name: str = "kernel_fl"
    description: str = ""
    style: Style = field(default_factory=Style)
    config: KernelConfig = field(default_factory=KernelConfig)
    kernel: Kernel | None = field(default=None, repr=False)
    features: Nystrom | None = field(default=None, repr=False)
    takes_lam: bool = False
    couples_tasks: bool = True
    sparse: bool = True

    def with_options(self, **options: Any) -> Self:
        if unknown := options.keys() - vars(self.config).keys():
            raise ValueError(f"method {self.name!r} has no option {', '.join(sorted(unknown))}")
        return replace(self, config=replace(self.config, **options))

    def tune(self, batch: Batch, seed: int = 0) -> Self:
        if self.features:
            return self
        ridge = self.regression(batch, np.random.default_rng(seed))
        return replace(self, kernel=ridge.kernel, features=ridge.features)

    def regression(self, batch: Batch, rng: np.random.Generator) -> HierarchicalRidge:
        """Alternate the marginal likelihood with FQI, whose targets it is taken on.

        The first targets are the rewards, and whether the episode ends. Each round then finds the
        variables that move those of the round before.
        """
        config, inputs = self.config, inputs_of(batch)
        kernel, targets = initial_kernel(batch, config), batch.rewards
        if is_sequential(batch):
            ahead = np.column_stack([batch.rewards, batch.continuation])
            targets = ahead[:, varies := np.ptp(ahead, axis=0) > 0] / ahead.std(axis=0)[varies]
        q = None
        for _ in range(ROUNDS):
            kernel = maximise_likelihood(kernel, inputs, targets, config, rng)
            if is_sequential(batch):
                ridge = prepare(kernel, inputs, config.draft(), rng)
                run = kernel_fqi(batch, ridge, DRAFT, start=q)
                q = KernelQ(ridge.features, run.q)
                targets = batch.as_column(batch.bellman_targets(q))
        return regress(kernel, inputs, targets, config, rng)

    def prepare(self, designs: Designs) -> "KernelFitter":
        if not (self.kernel and self.features):
            raise ValueError(f"method {self.name!r} must be tuned before it is prepared")
        sizes = np.array([[design.shape[0] for design in action] for action in designs])
        actions, tasks = (index.ravel().repeat(sizes.ravel()) for index in np.indices(sizes.shape))
        states = _dense(stack_rows([design for action in designs for design in action]))
        ridge = HierarchicalRidge(self.kernel, self.features, Inputs(states, actions, tasks))
        return KernelFitter(ridge, logged_actions(designs))


@dataclass(frozen=True, eq=False)
class KernelQ(QFunction):
    """A linear Q on the `features` of a state."""

    features: Nystrom
    linear: LinearQ

    @property
    def support(self) -> Array:
        """The columns of a state that it depends on."""
        return self.features.columns

    @property
    def known(self) -> Array:
        return self.linear.known

    def values(self, task: int, features: Matrix, allowed: Array | None = None) -> Array:
        return self.linear.values(task, self.features.transform(_dense(features)), allowed)


class KernelFitter(Fitter):
    """If the Q is to take `transformed` states, an iteration need not compute their features.

    If the batch has several draws for each of the ridge's rows, their targets are averaged.
    """

    is_exact = True

    def __init__(
        self,
        ridge: HierarchicalRidge,
        known: Array,
        order: Array | slice = slice(None),
        transformed: bool = False,
    ) -> None:
        self.ridge, self.known, self.order, self.transformed = ridge, known, order, transformed

    def fit(self, targets: Targets, lam: float | None) -> QFunction:
        means = flatten(targets)[self.order].reshape(self.ridge.n_rows, -1).mean(axis=1)
        weights = self.ridge.fit(means).weights.transpose(1, 2, 0)
        count = weights.shape[1]
        q = LinearQ(np.arange(count), weights, np.zeros(self.known.shape), self.known, count)
        return q if self.transformed else KernelQ(self.ridge.features, q)


def kernel_fqi(
    batch: Batch,
    ridge: HierarchicalRidge,
    tol: float,
    start: QFunction | None = None,
    policy: Policy | None = None,
) -> FQIResult:
    """The one loop, with `ridge` prepared on the batch's rows. The Q takes the ridge's features."""
    order = np.argsort(flatten(batch.as_targets(np.arange(len(batch)))))
    fitter = KernelFitter(ridge, batch.known, order, transformed=True)
    if start is not None:
        start = fitter.fit(batch.bellman_targets(start, policy=policy), None)
    limit = int(min(horizon(batch), 100) * np.log(1 / tol)) + 2
    # The ridge has the states' features already, so the next states' stand in for them.
    ahead = (ridge.features.transform(_dense(task.next_features)) for task in batch.tasks)
    pairs = zip(batch.tasks, ahead, strict=True)
    transformed = batch.with_tasks([replace(t, features=x, next_features=x) for t, x in pairs])
    transformed.continuation = batch.continuation
    return run_fqi(
        transformed,
        fitter,
        None,
        max_iterations=limit,
        tol=tol,
        solver_tol=0,
        start=start,
        policy=policy,
        plain_iterations=10,
    )


def inputs_of(batch: Batch, n_draws: int = 1) -> Inputs:
    """Every `n_draws` adjacent rows have the same state, action and task, and give one input."""
    columns = _dense(batch.states), batch.actions, batch.task_index
    return Inputs(*(column[::n_draws] for column in columns))


def initial_kernel(batch: Batch, config: KernelConfig) -> Kernel:
    states = _dense(batch.states)
    return Kernel.initial(
        states, batch.n_actions, len(batch.tasks), *batch.schema, config.nonlinear
    )


def is_sequential(batch: Batch) -> bool:
    return bool(batch.discounts.any() and batch.continuation.any())


def _dense(matrix: Matrix) -> Array:
    return matrix.toarray() if is_sparse(matrix) else np.asarray(matrix)
