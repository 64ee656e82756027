"""What the tasks share beyond their variables: directions, and groups."""

from dataclasses import replace

import numpy as np

from sfqi.kernels.config import KernelConfig
from sfqi.kernels.kernel import ANY, GROUP, TASK, Inputs, Kernel
from sfqi.kernels.likelihood import maximise_likelihood
from sfqi.kernels.ridge import HierarchicalRidge, KernelFit
from sfqi.regression.arrays import Array

# The rows at which a fit's gradients, or the tasks' differences, are taken.
PROBES = 1000
# The share of the trace that an update leaves to every direction, so that none is lost for good.
FLOOR = 1e-4
UPDATES = 2


def prepare(
    kernel: Kernel, inputs: Inputs, config: KernelConfig, rng: np.random.Generator
) -> HierarchicalRidge:
    return HierarchicalRidge(kernel, kernel.features(inputs.states, config, rng), inputs)


def regress(
    kernel: Kernel, inputs: Inputs, targets: Array, config: KernelConfig, rng: np.random.Generator
) -> HierarchicalRidge:
    """Tune the kernel to the targets: select variables, rotate them, and group the tasks.

    The result's `fit(targets)` predicts. A variable, a rotation or a grouping is kept only if it
    raises the evidence on all rows by more than it costs.
    """
    if not np.ptp(targets):
        return prepare(kernel.selected(0), inputs, config, rng)
    kernel = maximise_likelihood(kernel, inputs, targets, config, rng).selected(config.n_weights)
    draft = config.draft()
    ridge = prepare(kernel, inputs, draft, rng)
    if config.select:
        ridge = _pruned(ridge, inputs, targets, draft, rng)
    if config.rotate and 1 < len(ridge.kernel.columns) <= config.most_rotated:
        ridge = _rotated(ridge, inputs, targets, draft, rng)
    if config.group:
        ridge = _grouped(ridge, inputs, targets, draft, rng)
    return prepare(ridge.kernel, inputs, config, rng)


def mtfl_update(kernel: Kernel, fit: KernelFit, inputs: Inputs) -> Kernel:
    """D ∝ (GᵀG)^½, where G holds the fit's gradient at each row.

    For a linear kernel the gradients are the tasks' weights, and this is the update of multi-task
    feature learning (Argyriou et al. 2008; thesis §5.3). For others it is that of recursive
    feature machines (Radhakrishnan et al. 2024). The trace of D stays.
    """
    gradients = _gradients(kernel, fit, inputs)
    squares, axes = np.linalg.eigh(gradients.T @ gradients)
    sizes = np.sqrt(squares.clip(0))
    shares = sizes / (sizes.sum() or 1) + FLOOR / len(sizes)
    return replace(kernel, axes=axes, relevance=np.outer(kernel.relevance.sum(axis=1), shares))


def _pruned(
    ridge: HierarchicalRidge,
    inputs: Inputs,
    targets: Array,
    config: KernelConfig,
    rng: np.random.Generator,
) -> HierarchicalRidge:
    """Keep the best number of the variables along which the fit is steepest."""
    kernel, probes = ridge.kernel, inputs.take(rng.permutation(len(targets))[:PROBES])
    numbers, variables = np.unique(kernel.variables, return_inverse=True)
    fits = map(ridge.fit, targets.reshape(len(targets), -1).T)
    slopes = np.bincount(variables, sum((_gradients(kernel, f, probes) ** 2).sum(0) for f in fits))
    ranks = np.argsort(np.argsort(-slopes))[variables]
    price = kernel.price + config.least_gain * targets.size / 2
    best, most = ridge, ridge.log_evidence(targets) - price * len(numbers)
    count, failures = len(numbers), 0
    while count and failures < 2:
        count = min(count - 1, int(0.7 * count))
        # New centres would move the evidence more than a faint variable does.
        fewer = kernel.restricted(ranks < count)
        trial = HierarchicalRidge(fewer, ridge.features.restricted(fewer.columns), inputs)
        evidence = trial.log_evidence(targets) - price * count
        failures += 1 + (evidence < most - 10 * price) if evidence < most else -failures
        if evidence >= most:
            best, most = trial, evidence
    return best


def _gradients(kernel: Kernel, fit: KernelFit, inputs: Inputs) -> Array:
    """Rows × the kernel's columns."""
    gradients = np.zeros((len(inputs.tasks), len(kernel.columns)))
    weights = fit.weights[inputs.tasks, inputs.actions]
    seen = kernel.columns.searchsorted(fit.features.columns)
    gradients[:, seen] = fit.features.gradients(inputs.states, weights)
    return gradients


def _rotated(
    ridge: HierarchicalRidge,
    inputs: Inputs,
    targets: Array,
    config: KernelConfig,
    rng: np.random.Generator,
) -> HierarchicalRidge:
    probes, rotated = inputs.take(rng.permutation(len(targets))[:PROBES]), ridge
    for update in range(1, 2 * UPDATES + 1):
        kernel = mtfl_update(rotated.kernel, rotated.fit(targets), probes)
        if update % UPDATES == 0:
            half = replace(config, n_steps=config.n_steps // 2)
            kernel = maximise_likelihood(kernel, inputs, targets, half, rng)
        rotated = prepare(kernel, inputs, config, rng)
    # Akaike's criterion charges one unit for each angle that places the directions in use.
    k, rank = len(kernel.columns), kernel.rank
    angles = rank * k - rank * (rank + 1) / 2
    return (
        rotated if rotated.log_evidence(targets) - angles > ridge.log_evidence(targets) else ridge
    )


def _grouped(
    ridge: HierarchicalRidge,
    inputs: Inputs,
    targets: Array,
    config: KernelConfig,
    rng: np.random.Generator,
) -> HierarchicalRidge:
    """Ward's clusters of the tasks' advantages. Each task pays the log of the number of groups."""
    from scipy.cluster.hierarchy import fcluster, linkage

    kernel, weights = ridge.kernel, ridge.fit(targets).weights
    n_tasks, n_actions = weights.shape[:2]
    if n_tasks < 6 or n_actions < 2:
        return ridge
    probes = ridge.features.transform(rng.permutation(inputs.states)[:PROBES])
    advantages = (weights - weights.mean(axis=1, keepdims=True)) @ np.linalg.qr(probes).R.T
    advantages = advantages.reshape(n_tasks, -1)
    tree, variances = linkage(advantages, "ward"), kernel.variances.copy()
    variances[GROUP] = variances[TASK] / 2
    variances[GROUP, ANY + 1 :] *= 2
    variances[TASK, ANY + 1 :] /= 4
    best, most = ridge, -np.inf
    for count in range(2, min(config.most_groups, n_tasks // 3) + 1):
        groups = fcluster(tree, count, "maxclust") - 1
        trial = replace(kernel, groups=groups, variances=variances)
        grouped = HierarchicalRidge(trial, ridge.features, inputs)
        cost = (n_tasks - count) * np.log(count)
        if (evidence := grouped.log_evidence(targets) - cost) <= most:
            break
        best, most = grouped, evidence
    if most <= ridge.log_evidence(targets):
        return ridge
    return prepare(
        maximise_likelihood(best.kernel, inputs, targets, config, rng), inputs, config, rng
    )
