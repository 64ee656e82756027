from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal

import sfqi
from sfqi.kernels.config import KernelConfig
from sfqi.kernels.kernel import LINEAR, SAME, TASK, Inputs, Kernel
from sfqi.kernels.likelihood import log_likelihood
from sfqi.kernels.nystrom import cover
from sfqi.kernels.ridge import HierarchicalRidge
from sfqi.kernels.structure import mtfl_update, prepare, regress

CONFIG = KernelConfig(n_steps=40)


def rows(n, d, n_actions, n_tasks, seed=0):
    rng = np.random.default_rng(seed)
    inputs = Inputs(
        rng.normal(size=(n, d)), rng.integers(n_actions, size=n), np.arange(n) % n_tasks
    )
    return inputs, rng


def some_kernel(inputs, rng):
    kernel = Kernel.initial(inputs.states, 3, 4, amounts=np.array([0.0, 1, 3]))
    return replace(
        kernel,
        variances=rng.uniform(0.1, 1, (3, 3, 4)),
        relevance=rng.uniform(0.5, 2, (2, 2)),
        axes=np.linalg.qr(rng.normal(size=(2, 2)))[0],
        groups=np.array([0, 1, 1, 0]),
    )


def covariance(kernel, inputs):
    """The definition, written out with scikit-learn's Matérn kernel."""
    from sklearn.gaussian_process.kernels import Matern

    x, (metric, modifiers) = kernel.coordinates(inputs.states), kernel.relevance
    linear = [x @ np.diag(each / each.sum()) @ x.T for each in (metric, modifiers)]
    on_states = [1, *linear, Matern(metric**-0.5, nu=1.5)(x)]
    labels = [0 * inputs.tasks, kernel.groups[inputs.tasks], inputs.tasks]
    return sum(
        variance
        * np.equal.outer(labels[level], labels[level])
        * kernel.action_parts[part][np.ix_(inputs.actions, inputs.actions)]
        * on_states[kind]
        for (level, part, kind), variance in np.ndenumerate(kernel.variances)
    )


def test_the_likelihood_is_the_normal_density_and_its_gradient_is_the_numerical_one():
    inputs, rng = rows(40, 2, 3, 4)
    kernel, y = some_kernel(inputs, rng), rng.normal(size=(40, 2))
    found = log_likelihood(kernel, inputs, y)
    normal = multivariate_normal(cov=covariance(kernel, inputs) + kernel.noise * np.eye(40))
    assert found.value - 40 * np.log(2 * np.pi) == pytest.approx(normal.logpdf(y.T).sum())
    for name in ("variances", "noise", "relevance"):
        direction = rng.normal(size=np.shape(getattr(kernel, name)))
        moved = replace(kernel, **{name: getattr(kernel, name) * np.exp(1e-6 * direction)})
        slope = (log_likelihood(moved, inputs, y).value - found.value) / 1e-6
        assert np.vdot(getattr(found, name), direction) == pytest.approx(slope, rel=1e-3)


def test_with_a_centre_at_every_state_the_ridge_is_the_exact_gaussian_process():
    inputs, rng = rows(300, 2, 3, 4)
    inputs = inputs._replace(states=inputs.states[rng.integers(8, size=300)])
    kernel, y = some_kernel(inputs, rng), rng.normal(size=300) + 5
    ridge = prepare(kernel, inputs, CONFIG, rng)
    prior = covariance(kernel, inputs)
    total = prior + kernel.noise * np.eye(300)
    alpha = np.linalg.solve(total, y - y.mean())
    assert ridge.fit(y).predict(*inputs) == pytest.approx(y.mean() + prior @ alpha, abs=1e-6)
    evidence = -(300 * np.log(alpha @ (y - y.mean())) + np.linalg.slogdet(total)[1]) / 2
    assert ridge.log_evidence(y) == pytest.approx(evidence)


@pytest.mark.parametrize("penalty", ["group", "trace"])
def test_with_a_linear_kernel_the_metrics_fixed_point_is_the_papers_regression(penalty):
    """Both minimise ‖y − Xw‖² + γ Σ wᵀD⁻¹w over D of trace 1: diagonal for one, full for one."""
    inputs, rng = rows(120, 5, 1, 6)
    truth = np.outer([2, -1, 1, 0, 0], rng.normal(size=6)) + 0.3 * rng.normal(size=(5, 6))
    x = (inputs.states - inputs.states.mean(axis=0)) / inputs.states.std(axis=0)
    y = (x * truth.T[inputs.tasks]).sum(axis=1) + rng.normal(size=120)
    y -= y.mean()
    variances = np.zeros((3, 3, 4))
    variances[TASK, 0, LINEAR] = 1
    kernel = replace(Kernel.initial(x, 1, 6), variances=variances, noise=1.5)
    for _ in range(200):
        fit = prepare(kernel, inputs._replace(states=x), CONFIG, rng).fit(y)
        updated = mtfl_update(kernel, fit, inputs._replace(states=x))
        if penalty == "group":
            diagonal = np.sqrt(updated.axes**2 @ updated.relevance[0] ** 2)
            updated = replace(kernel, relevance=np.tile(diagonal / diagonal.sum(), (2, 1)))
        kernel = updated
    weights = np.zeros((5, 6))
    weights[fit.features.columns] = fit.weights[:, 0, 1:].T
    sizes = np.linalg.svd(weights)[1] if penalty == "trace" else np.linalg.norm(weights, axis=1)
    tasks = [inputs.tasks == t for t in range(6)]
    lam = 2 * 1.5 * sizes.sum()
    solution = sfqi.solve([x[t] for t in tasks], [y[t] for t in tasks], penalty, lam, tol=1e-10)
    assert weights == pytest.approx(solution.weights, abs=0.02)
    assert np.abs(solution.weights - truth).max() > 0.3


def test_it_selects_a_variable_that_acts_only_through_its_square():
    inputs, rng = rows(500, 12, 2, 4)
    y = inputs.states[:, 3] ** 2 + inputs.actions * inputs.states[:, 7] + 0.5 * rng.normal(size=500)
    ridge = regress(Kernel.initial(inputs.states, 2, 4), inputs, y, CONFIG, rng)
    assert ridge.features.columns.tolist() == [3, 7]


def test_it_finds_the_direction_that_the_tasks_share():
    inputs, rng = rows(600, 6, 1, 30)
    direction = np.array([1, -1, 1, 1, -1, 1]) / 6**0.5
    y = rng.normal(size=30)[inputs.tasks] * (inputs.states @ direction) + 0.3 * rng.normal(size=600)
    kernel = regress(Kernel.initial(inputs.states, 1, 30), inputs, y, CONFIG, rng).kernel
    assert abs(kernel.axes[:, kernel.relevance[0].argmax()] @ direction) > 0.98
    assert kernel.shares[0].max() > 0.9


@pytest.mark.parametrize("n_kinds", [1, 2])
def test_it_groups_tasks_only_if_they_are_of_several_kinds(n_kinds):
    inputs, rng = rows(720, 2, 2, 12)
    sign = (-1) ** (inputs.tasks % n_kinds + inputs.actions)
    y = sign * np.sin(2 * inputs.states[:, 0]) + 0.7 * rng.normal(size=720)
    kernel = regress(Kernel.initial(inputs.states, 2, 12), inputs, y, CONFIG, rng).kernel
    assert (kernel.groups != kernel.groups[0]).tolist() == (np.arange(12) % n_kinds > 0).tolist()
    assert kernel.variances[TASK, SAME].sum() < 0.1


def test_a_centre_is_the_mean_of_at_least_five_rows():
    """Each row is a unit vector, so a centre shows which rows it was made from."""
    centres = cover(np.eye(60) * np.arange(1, 61), 20, 5, np.random.default_rng(0))
    assert len(centres) and (centres > 0).sum(axis=1).min() >= 5


def test_a_task_with_no_rows_gets_what_the_tasks_share():
    inputs, rng = rows(200, 1, 1, 2)
    kernel = replace(Kernel.initial(inputs.states, 1, 3), noise=1e-3)
    ridge = HierarchicalRidge(kernel, kernel.features(inputs.states, CONFIG, rng), inputs)
    fit = ridge.fit(2 * inputs.states[:, 0])
    assert fit.values(np.array([[1.0]]), np.array([2]))[0, 0] == pytest.approx(2, abs=0.5)
