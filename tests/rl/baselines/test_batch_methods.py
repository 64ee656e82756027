import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from sfqi.rl.baselines.greedy import greedy_next
from sfqi.rl.baselines.kernel_fqi import gaussian_kernel, kernel_fqi
from sfqi.rl.baselines.lasso_td import lasso_td
from sfqi.rl.baselines.lspi import lspe_q, lspi, lstd_q
from sfqi.rl.batch import Batch
from sfqi.rl.transitions import Transitions

STATES = np.eye(4)
# Left or right along four states. Leaving on the right pays 1, and on the left 0.2.
OPTIMAL = np.array([[0.2, 0.8**3], [0.8**4, 0.8**2], [0.8**3, 0.8], [0.8**2, 1.0]])


def corridor():
    states, actions = np.divmod(np.arange(8), 2)
    after = states + 2 * actions - 1
    rewards = 0.2 * (after < 0) + (after > 3)
    return Transitions(STATES[states], actions, rewards, STATES[after.clip(0, 3)], rewards > 0)


def noisy(n_rows, n_features, n_actions):
    rng = np.random.default_rng(0)
    now, after = rng.normal(size=(2, n_rows, n_features))
    return Transitions(now, np.arange(n_rows) % n_actions, now[:, 0] + rng.random(n_rows), after)


@pytest.mark.parametrize("evaluate", [lstd_q, lspe_q])
def test_lspi_finds_the_optimal_values(evaluate):
    q = lspi(Batch([corridor()], 0.8), 1e-8, evaluate, max_policies=10)
    np.testing.assert_allclose(q.values(0, STATES), OPTIMAL, atol=1e-6)


def test_lstd_with_more_features_than_rows_solves_the_full_system():
    task = noisy(10, 25, n_actions=1)
    now, after = (np.c_[x, np.ones(10)] for x in (task.features, task.next_features))
    expected = np.linalg.solve(now.T @ (now - 0.8 * after) + 0.3 * np.eye(26), now.T @ task.rewards)
    q = lspi(Batch([task], 0.8), 0.3, lstd_q, max_policies=1)
    np.testing.assert_allclose(np.append(q.weights, q.biases), expected, atol=1e-10)


def test_lasso_td_finds_the_optimal_values():
    q = lasso_td(Batch([corridor()], 0.8), 1e-4, max_policies=10, tol=1e-6)
    np.testing.assert_allclose(q.values(0, STATES), OPTIMAL, atol=1e-3)


def test_lasso_td_meets_the_conditions_of_its_fixed_point():
    task, lam = noisy(60, 12, n_actions=2), 6.0
    q = lasso_td(Batch([task], 0.5), lam, 20, max_iterations=200, tol=1e-9, solver_tol=1e-10)
    predictions = q.values(0, task.features)[np.arange(60), task.actions]
    errors = task.rewards + 0.5 * q.values(0, task.next_features).max(axis=1) - predictions
    for action, weights in enumerate(q.weights[:, :, 0]):
        correlations = 2 * task.features.T @ (errors * (task.actions == action))
        kept = weights != 0
        assert 0 < kept.sum() < 12
        np.testing.assert_allclose(correlations[kept], lam * np.sign(weights[kept]), atol=1e-3)
        assert np.abs(correlations[~kept]).max() <= lam


def test_kernel_fqi_finds_the_optimal_values():
    task, kernel = corridor(), gaussian_kernel(1.0)
    alpha = kernel_fqi(task, kernel, 1e-9, discount=0.8, n_actions=2)
    np.testing.assert_allclose(kernel(STATES, task.features) @ alpha, OPTIMAL, atol=1e-6)


def test_kernel_fqi_without_a_future_is_kernel_ridge_regression():
    task, kernel = noisy(30, 3, n_actions=2), gaussian_kernel(4.0)
    alpha = kernel_fqi(task, kernel, 0.2, discount=0.0, n_actions=2)
    ridge = KernelRidge(0.2, kernel="rbf", gamma=1 / 4).fit(task.features[1::2], task.rewards[1::2])
    values = kernel(task.next_features, task.features) @ alpha
    np.testing.assert_allclose(values[:, 1], ridge.predict(task.next_features), atol=1e-10)


def test_the_greedy_step_skips_forbidden_and_unlogged_actions():
    allowed = [[1, 1, 1], [1, 0, 1], [1, 1, 1], [1, 1, 1]]
    task = Transitions(STATES, [0, 1, 0, 1], np.zeros(4), STATES, [0, 0, 0, 1], None, allowed)
    next_q = np.array([[1.0, 2, 9], [1, 2, 9], [2, 2, 9], [1, 2, 9]])
    expected = [[0, 1, 0], [1, 0, 0], [0.5, 0.5, 0], [0, 0, 0]]
    np.testing.assert_array_equal(greedy_next(task, next_q), expected)
