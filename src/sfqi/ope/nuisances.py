"""The cross-fitted regressions and weights that every estimator draws on."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sfqi.kernels.kernel import Inputs, Kernel
from sfqi.kernels.likelihood import maximise_likelihood
from sfqi.kernels.nystrom import Nystrom
from sfqi.kernels.ridge import HierarchicalRidge, KernelFit, by_label
from sfqi.learners.kernel import DRAFT, initial_kernel, inputs_of, is_sequential, kernel_fqi
from sfqi.ope.config import EvaluationConfig
from sfqi.ope.history import deal, first_rows
from sfqi.ope.ratios import balancing_features, calibrated, density_ratios
from sfqi.regression.arrays import Array
from sfqi.rl.batch import Batch

# The error at which FQE stops, as a share of the largest value.
TOLERANCE = 3e-3
# From states, actions and tasks to values.
Regression = Callable[[Array, Array, Array], Array]


class Decisions(NamedTuple):
    """A policy's action in each row's state, and in its next state. −1 stands for none."""

    now: Array
    ahead: Array


class Terms(NamedTuple):
    """What is known of one policy at each row.

    Attributes:
        values: V(s).
        residuals: The Bellman errors, r + γ V(s′) − Q(s, a).
        reward_residuals: The rewards less their regression on the state and the action.
        ratios: π(a|s) / π_b(a|s).
        weights: The row's share of its task's discounted occupancy; 0 unless it is judged.
        uncovered: Whether the logging policy hardly ever acts as the policy does in such a state.
    """

    values: Array
    residuals: Array
    reward_residuals: Array
    ratios: Array
    weights: Array
    uncovered: Array


class Nuisances:
    """Q, V and π_b for each row, from kernel regressions on the other folds' rows.

    All rows serve the regressions, but only the `judged` ones enter an estimate. The kernels' few
    hyperparameters are tuned once, on all rows, and that of Q for the given `decisions`.

    Attributes:
        shares: Each judged row's weight in its task's mean.
        starts: The same, for the mean over the states that returns count from.
    """

    def __init__(
        self,
        data: Batch,
        decisions: Decisions,
        judged: Array,
        units: Array,
        config: EvaluationConfig,
        rng: np.random.Generator,
    ) -> None:
        self.data = data = data.with_tasks(data.tasks)
        data.known = np.ones_like(data.known)
        self.judged, self.config, self.rng = judged, config, rng
        self.is_sequential, self.tasks = is_sequential(data), data.task_index
        self.discounts = data.discounts[self.tasks] * data.continuation
        self.shares, firsts = self._shares(judged), first_rows(data)
        has_start = self.sums(firsts & judged)[self.tasks] > 0
        self.starts = self._shares(firsts & (judged | ~has_start))
        self.starts *= self.sums(judged)[self.tasks] > 0
        folds = deal(units, self.tasks, config.n_folds, rng)
        # A lone unit has no others to learn from.
        self.folds = [(folds != k if folds.any() else folds == k, folds == k) for k in set(folds)]
        self.kernel = self._tuned(decisions)
        self.features = self.kernel.features(data.states, config.kernels, rng)

    def sums(self, column: Array) -> Array:
        """One for each task."""
        return np.bincount(self.tasks, column, len(self.data.tasks))

    def terms(self, policies: list[Decisions], tol: float = TOLERANCE) -> list[Terms]:
        """For each policy. The regressions are prepared once for them all."""
        fitted = self._cross_fit(self.data, self.kernel, policies, tol)
        terms = []
        for decisions, (values, residuals, of_rewards) in zip(policies, fitted, strict=True):
            ratios, uncovered = self._ratios(decisions.now)
            weights = self._weights(ratios)
            terms.append(Terms(values, residuals, of_rewards, ratios, weights, uncovered))
        return terms

    @cached_property
    def logging(self) -> Terms:
        """The logging policy's: it is the only policy there is, once all actions count as one."""
        zeros, ones = np.zeros(len(self.data), dtype=int), np.ones(len(self.data))
        values, residuals, of_rewards = self.data.rewards, 0 * ones, 0 * ones
        if self.is_sequential:
            data, kernel = _one_action(self.data), _state_kernel(self.kernel)
            [(values, residuals, of_rewards)] = self._cross_fit(
                data, kernel, [Decisions(zeros, zeros)]
            )
        return Terms(values, residuals, of_rewards, ones, self._weights(ones), zeros > 0)

    @cached_property
    def propensities(self) -> Array:
        """Rows × actions: π_b, by least-squares classification (Rifkin et al. 2003)."""
        data, config = self.data, self.config.kernels
        inputs = Inputs(data.states, 0 * data.actions, self.tasks)
        taken = np.eye(data.n_actions)[data.actions]
        kernel = Kernel.initial(data.states, 1, len(data.tasks), data.schema.variables)
        longer = replace(config, n_steps=2 * config.n_steps)
        kernel = maximise_likelihood(kernel, inputs, taken, longer, self.rng)
        features, scores = kernel.features(data.states, config, self.rng), np.zeros(taken.shape)
        for train, test in self.folds:
            ridge = HierarchicalRidge(kernel, features, inputs.take(train))
            weights = np.hstack([ridge.fit(column).weights for column in taken[train].T])
            fit = KernelFit(ridge.features, weights)
            scores[test] = fit.values(data.states[test], self.tasks[test])
        scores = np.where(data.allowed, scores.clip(1e-6), 0)
        return scores / scores.sum(axis=1, keepdims=True).clip(1e-6)

    def _shares(self, rows: Array) -> Array:
        return rows / self.sums(rows).clip(1)[self.tasks]

    def _tuned(self, decisions: Decisions) -> Kernel:
        """To the rewards and the ends, and then to the Bellman targets of both policies."""
        data, config, inputs = self.data, self.config.kernels, inputs_of(self.data)
        kernel, targets = initial_kernel(data, config), [data.rewards, self.discounts]
        for turn in range(2 + self.is_sequential):
            if turn and self.is_sequential:
                features = kernel.features(data.states, config, self.rng)
                targets = [
                    self._draft(data, kernel, features, decisions.ahead),
                    self._draft(
                        _one_action(data), _state_kernel(kernel), features, 0 * data.actions
                    ),
                ]
            varying = [(y - y.mean()) / y.std() for y in targets if y.std() > 1e-9 * abs(y).max()]
            if not varying:
                break
            kernel = maximise_likelihood(kernel, inputs, np.transpose(varying), config, self.rng)
        return kernel

    def _draft(self, data: Batch, kernel: Kernel, features: Nystrom, ahead: Array) -> Array:
        q = fitted_q(data, HierarchicalRidge(kernel, features, inputs_of(data)), ahead, DRAFT)
        return data.rewards + self.discounts * q(data.next_states, ahead, self.tasks)

    def _cross_fit(
        self, data: Batch, kernel: Kernel, policies: list[Decisions], tol: float = TOLERANCE
    ) -> Array:
        """Policies × 3 × rows: V(s), the Bellman errors, and the rewards' residuals."""
        fitted = np.zeros((len(policies), 3, len(data)))
        for train, test in self.folds:
            rows, tasks, states = data.take(train), self.tasks[test], data.states[test]
            ridge = HierarchicalRidge(kernel, self.features, inputs_of(rows))
            q: Regression = ridge.fit(rows.rewards).predict
            fitted[:, 2, test] = data.rewards[test] - q(states, data.actions[test], tasks)
            for (now, ahead), (values, residuals, _) in zip(policies, fitted, strict=True):
                if self.is_sequential:
                    q = fitted_q(rows, ridge, ahead[train], tol)
                    later = q(data.next_states[test], ahead[test], tasks)
                    residuals[test] = self.discounts[test] * later
                values[test] = q(states, now[test], tasks)
                residuals[test] += data.rewards[test] - q(states, data.actions[test], tasks)
        return fitted

    def _ratios(self, actions: Array) -> tuple[Array, Array]:
        """From the logged propensities if there are any, or else from calibrated estimates."""
        data, config, matches = self.data, self.config, actions == self.data.actions
        scores = np.where(actions < 0, -1, self.propensities[np.arange(len(data)), actions])
        chances = np.ones(len(data))
        for _, rows in by_label(self.judged):
            chances[rows] = calibrated(scores[rows], matches[rows])
        uncovered = chances < config.rarest / data.n_actions
        # A few rows go unmatched by chance. They must lack three matches (the rule of three), and
        # more unless they are a fair share of all rows.
        lacking, fair = (uncovered & self.judged).sum(), config.most_uncovered * self.judged.sum()
        needed = 3 if lacking > fair else config.fewest_matches
        if matches.any() and lacking * matches.mean() < needed:
            uncovered = actions < 0
        if (logged := data.column("propensities")) is not None:
            chances = logged
        return matches / np.where(matches, chances, 1), uncovered

    def _weights(self, ratios: Array) -> Array:
        """The ratios times ω, which is cross-fitted too: a row's own next state would bias it."""
        base = self.shares * ratios
        if not self.is_sequential:
            return base
        (now, ahead, starts), weights = self._balance, np.zeros(len(base))
        ridge = self.config.least_ridge + self.config.ridge * self.kernel.noise
        for train, test in self.folds:
            if (rows := train & (base > 0)).any():
                known = base[rows] / train.mean(), now[rows], ahead[rows], self.tasks[rows]
                fitted = density_ratios(*known, starts, ridge)[self.tasks[test]]
                weights[test] = base[test] * np.einsum("ij,ij->i", now[test], fitted).clip(0)
        # In each task, what flows out of the discounted occupancy is what flows in: 1.
        return weights * self.starts.sum() / (weights @ (1 - self.discounts) or np.inf)

    @cached_property
    def _balance(self) -> tuple[Array, Array, Array]:
        """φ(s), γ φ(s′), and each task's mean φ(s₀)."""
        now = balancing_features(self.features, self.data.states)
        ahead = self.discounts[:, None] * balancing_features(self.features, self.data.next_states)
        starts = np.zeros((len(self.data.tasks), now.shape[1]))
        np.add.at(starts, self.tasks, self.starts[:, None] * now)
        return now, ahead, starts


def fitted_q(data: Batch, ridge: HierarchicalRidge, ahead: Array, tol: float) -> Regression:
    """FQE (Le et al. 2019) of the policy that takes the actions `ahead` in the next states.

    The result keeps within the data set's bounds.
    """
    if not is_sequential(data):
        return ridge.fit(data.rewards).predict
    policy = data.by_task(ahead[:, None] == np.arange(data.n_actions))
    weights = kernel_fqi(data, ridge, tol, policy=policy).q.weights.transpose(2, 0, 1)
    fit = KernelFit(ridge.features, weights)
    return lambda states, actions, tasks: fit.predict(states, actions, tasks).clip(
        *data.bounds[tasks].T
    )


def _one_action(data: Batch) -> Batch:
    tasks = [replace(t, actions=0 * t.actions, allowed=None, next_allowed=None) for t in data.tasks]
    merged = data.with_tasks(tasks)
    merged.n_actions, merged.known = 1, data.known[:1]
    return merged


def _state_kernel(kernel: Kernel) -> Kernel:
    return replace(kernel, action_parts=kernel.action_parts[:, :1, :1])
