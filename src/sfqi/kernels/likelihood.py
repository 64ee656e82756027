"""Set a kernel's variances and relevances by its marginal likelihood."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sfqi.kernels.config import KernelConfig
from sfqi.kernels.kernel import Inputs, Kernel
from sfqi.kernels.nystrom import distances
from sfqi.kernels.ridge import by_label
from sfqi.regression.arrays import Array

# The range of the hyperparameters' logarithms, within which the covariance can be factored.
LOWEST, HIGHEST = -14.0, 5.0
# Adam's memory of the gradient and of its square: short, as there are few steps.
DECAYS = np.array([[0.5], [0.8]])
# A minibatch holds at least this many tasks, so that it shows both what they share and what not.
FEWEST_TASKS = 6


class Likelihood(NamedTuple):
    """log p(y), and its gradient in the logarithms of three fields of the kernel."""

    value: float
    variances: Array
    noise: float
    relevance: Array


def log_likelihood(kernel: Kernel, inputs: Inputs, targets: Array) -> Likelihood:
    """Exact, for n × outputs targets (Rasmussen and Williams 2006, equations 5.8 and 5.9)."""
    from scipy.linalg.lapack import dpotrf, dpotri, dpotrs

    _, actions, tasks = inputs
    x, shares, n_actions = kernel.coordinates(inputs.states), kernel.shares, kernel.n_actions
    places = x * np.sqrt(kernel.relevance[0])
    # One block holds the n × n arrays, since fresh pages for each would cost as much as the sums.
    work = np.empty((10, len(x), len(x)))
    parts, coefficients, (covariance, decay, pull, product) = work[:3], work[3:6], work[6:]
    np.matmul(x * shares[:, None], x.T, out=parts[:2])
    scaled = distances(places, places)
    np.exp(np.negative(scaled, out=decay), out=decay)
    np.multiply(decay, np.add(scaled, 1, out=scaled), out=parts[2])
    # Two rows' coefficients depend only on how their tasks are related, and on their actions.
    groups = kernel.groups[tasks]
    kinds = np.add(groups[:, None] == groups, tasks[:, None] == tasks, dtype=np.intp)
    kinds *= n_actions**2
    kinds += (n_actions * actions)[:, None]
    kinds += actions
    tables = kernel.action_covariances().cumsum(axis=0).swapaxes(0, 1).reshape(4, -1)
    for table, out in zip(tables, (covariance, *coefficients), strict=True):
        table.take(kinds, out=out, mode="clip")
    covariance += np.einsum("qij,qij->ij", coefficients, parts, out=product)
    covariance.flat[:: len(x) + 1] += kernel.noise
    root = dpotrf(covariance.T, lower=True, overwrite_a=True)[0]
    alpha, n_outputs = dpotrs(root, targets, lower=True)[0], targets.shape[1]
    value = -np.vdot(targets, alpha) / 2 - n_outputs * np.log(root.diagonal()).sum()

    # The gradient in any θ is ⟨pull, ∂K/∂θ⟩.
    half = dpotri(root, lower=True, overwrite_c=True)[0]
    half.flat[:: len(x) + 1] /= 2
    np.add(half.T, half, out=pull)
    pull *= -n_outputs / 2
    pull += np.dot(alpha, alpha.T / 2, out=product)
    parts *= pull
    coefficients *= pull
    sums = [
        np.bincount(kinds.ravel(), each.ravel(), tables.shape[1]).reshape(3, n_actions, n_actions)
        for each in (pull, *parts)
    ]
    at_level = np.array(sums)[:, ::-1].cumsum(axis=1)[:, ::-1]
    variances = kernel.variances * np.einsum("qlab,pab->lpq", at_level, kernel.action_parts)
    *on_linears, on_matern = coefficients
    on_shares = np.array([(x * (each @ x)).sum(axis=0) for each in on_linears])
    relevance = shares * (on_shares - (shares * on_shares).sum(axis=1, keepdims=True))
    on_matern *= decay
    on_distances = (x * (on_matern @ x)).sum(axis=0) - on_matern.sum(axis=1) @ x**2
    relevance[0] += 3 * kernel.relevance[0] * on_distances
    noise = kernel.noise * pull.trace()
    return Likelihood(float(value), variances, noise, relevance)


def maximise_likelihood(
    kernel: Kernel, inputs: Inputs, targets: Array, config: KernelConfig, rng: np.random.Generator
) -> Kernel:
    """Adam on minibatches of rows (Chen et al. 2020). `targets` is n, or n × outputs.

    Each direction pays up to half the kernel's price, by the log-sum penalty (Candès et al. 2008).
    """
    targets = targets.reshape(len(targets), -1)
    if not np.ptp(targets, axis=0).any():
        return kernel
    targets = (targets - targets.mean(axis=0)) / np.sqrt(targets.var(axis=0).mean())
    if config.select and kernel.axes is None and np.unique(kernel.relevance).size == 1:
        kernel = _screened(kernel, inputs, targets)
    is_used, k = kernel.variances > 0, len(kernel.columns)
    tied = kernel.variables if kernel.axes is None else np.arange(k)
    tied, n_tied = tied * config.select, len(set(tied))
    price, hinge = kernel.price / 2 * config.select * (n_tied > 1), 0.1 / max(n_tied, 1)
    logs = np.log(np.r_[kernel.noise, kernel.variances[is_used], kernel.relevance.ravel()])
    moments = np.zeros((2, len(logs)))
    for step in range(config.n_steps):
        rows = _minibatch(inputs.tasks, config.batch_rows, rng)
        slope = log_likelihood(kernel, inputs.take(rows), targets[rows])
        # The minibatches stand for all rows, which the price is weighed against.
        charges = (
            (len(rows) / len(targets)) ** 0.5 * price * kernel.shares / (kernel.shares + hinge)
        )
        on_relevance = [np.bincount(tied, row)[tied] for row in slope.relevance - charges]
        gradient = np.r_[slope.noise, slope.variances[is_used], *on_relevance]
        moments += (1 - DECAYS) * (np.array([gradient, gradient**2]) - moments)
        mean, square = moments / (1 - DECAYS ** (step + 1))
        rate = config.learning_rate * (1 - 0.8 * step / config.n_steps)
        logs = np.clip(logs + rate * mean / np.sqrt(square + 1e-30), LOWEST, HIGHEST)
        logs[0] = max(logs[0], np.log(config.least_noise))
        logs[len(logs) - k :] -= logs[len(logs) - k :].max(initial=LOWEST)  # only shares count
        noise, used, relevance = np.split(np.exp(logs), [1, len(logs) - 2 * k])
        variances = np.zeros(is_used.shape)
        variances[is_used] = used
        kernel = replace(
            kernel, variances=variances, noise=noise[0], relevance=relevance.reshape(2, k)
        )
    return kernel


def _screened(kernel: Kernel, inputs: Inputs, targets: Array) -> Kernel:
    """Start with more relevance for the variables that predict the targets alone, on all rows.

    This is independence screening (Fan and Lv 2008) by score tests, of x and x² for any action
    and of x for each action. Among many variables a minibatch shows too little of the few.
    """
    x, taken = kernel.coordinates(inputs.states), np.eye(kernel.n_actions)[inputs.actions]
    residuals = targets.copy()
    for _, rows in by_label(inputs.tasks * kernel.n_actions + inputs.actions):
        residuals[rows] -= targets[rows].mean(axis=0) * (1 - 1 / len(rows))
    contrasts = (taken - taken.mean(axis=0)) * residuals[:, :1]

    def excess(terms: Array, y: Array) -> Array:
        terms = terms - terms.mean(axis=0)
        squares = (terms.T @ y) ** 2 / np.maximum((terms**2).T @ y**2, 1e-300)
        return np.clip(squares.max(axis=1) - 2 * kernel.price, 0, 2 * len(x.T))

    on_effects = excess(x, contrasts)
    weights = (
        1 + on_effects + np.array([excess(x, residuals) + excess(x**2, residuals), 0 * on_effects])
    )
    by_variable = np.array([np.bincount(kernel.variables, row) for row in weights])
    by_variable = by_variable / np.maximum(np.bincount(kernel.variables), 1)
    relevance = by_variable / by_variable.sum(axis=1, keepdims=True)
    return replace(kernel, relevance=relevance[:, kernel.variables])


def _minibatch(tasks: Array, size: int, rng: np.random.Generator) -> Array:
    if len(tasks) <= size:
        return np.arange(len(tasks))
    counts = np.bincount(tasks)
    order = rng.permutation(len(counts))
    enough = max(counts[order].cumsum().searchsorted(size) + 1, FEWEST_TASKS)
    return rng.permutation(np.flatnonzero(np.isin(tasks, order[:enough])))[:size]
