import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

import sfqi
from sfqi import FittedQ, LinearQ, Transitions, fitted_q_iteration
from sfqi.rl.batch import Batch


def tabular_task(rng, n_states=5, n_actions=3, repeats=4):
    """Every state and action, several times, with random rewards, successors and ends."""
    states = np.repeat(np.arange(n_states), n_actions * repeats)
    actions = np.tile(np.arange(n_actions), n_states * repeats)
    successors = rng.integers(n_states, size=len(states))
    allowed = rng.random((n_states, n_actions)) < 0.7
    allowed[:, 0] = True
    one_hot = np.eye(n_states)
    rewards, terminal = rng.normal(size=len(states)), rng.random(len(states)) < 0.2
    return Transitions(
        one_hot[states], actions, rewards, one_hot[successors], terminal,
        next_allowed=allowed[successors],
    )  # fmt: skip


def value_iteration(task, discount):
    """Q* of the task's empirical MDP."""
    states, successors = task.features.argmax(axis=1), task.next_features.argmax(axis=1)
    q = np.zeros((task.features.shape[1], task.next_allowed.shape[1]))
    for _ in range(300):
        best = np.where(task.next_allowed, q[successors], -np.inf).max(axis=1)
        backups = task.rewards + discount * best * ~task.terminal
        for state, action in np.ndindex(q.shape):
            q[state, action] = backups[(states == state) & (task.actions == action)].mean()
    return q


@pytest.mark.parametrize("bias", ["intercept", "mean", "none"])
@pytest.mark.parametrize("method", ["ols", "ridge", "lasso", "gl", "fl", "sgl", "gl_fl"])
def test_equals_value_iteration_on_a_table(method, bias):
    rng = np.random.default_rng(0)
    tasks, discounts = [tabular_task(rng), tabular_task(rng)], [0.9, 0.5]
    result = fitted_q_iteration(tasks, method, 1e-4, discount=discounts, bias=bias, solver_tol=1e-8)
    assert result.status == "converged"
    assert result.solver_converged
    for index, (task, discount) in enumerate(zip(tasks, discounts, strict=True)):
        expected = value_iteration(task, discount)
        np.testing.assert_allclose(result.q.values(index, np.eye(5)), expected, atol=1e-3)


def test_sparse_features_give_the_same_values():
    task = tabular_task(np.random.default_rng(1))
    sparse = Transitions(
        csr_array(task.features), task.actions, task.rewards, csr_array(task.next_features),
        task.terminal, next_allowed=task.next_allowed,
    )  # fmt: skip
    results = [fitted_q_iteration([t], "gl", 0.1, discount=0.8) for t in (task, sparse)]
    np.testing.assert_allclose(*(r.q.values(0, np.eye(5)) for r in results), atol=1e-4)


def test_a_looping_state_is_worth_its_geometric_sum():
    task = Transitions(np.ones((5, 1)), [0] * 5, [1] * 5, np.ones((5, 1)))
    result = fitted_q_iteration([task], "ols", discount=0.9)
    assert result.status == "converged"
    assert result.q.values(0, np.ones((1, 1)))[0, 0] == pytest.approx(10, abs=1e-3)


def test_a_terminal_rows_target_is_its_reward_even_if_the_bounds_exclude_zero():
    batch = Batch([Transitions([[1]], [0], [2], [[1]], terminal=[True])], 0.9, clip=(5, 50))
    assert batch.bellman_targets(LinearQ.from_weights([[[7]]], [[1]]))[0][0] == [2]


def test_a_forbidden_next_action_is_left_out_of_the_target():
    task = Transitions([[1], [1]], [0, 1], [0, 0], [[1], [1]], next_allowed=[[0, 1], [0, 1]])
    q = LinearQ.from_weights([[[100]], [[1]]], [[0], [0]])
    assert Batch([task], 0.9, clip=False).bellman_targets(q)[0][0] == pytest.approx([0.9])


@pytest.mark.parametrize("method", ["ols", "ridge", "lasso", "gl", "fl", "pooled"])
def test_an_action_that_a_task_never_logged_never_wins(method):
    x = np.random.default_rng(2).normal(size=(8, 3))
    tasks = [Transitions(x, [1, 5] * 4, [-1] * 8, x), Transitions(x, [5] * 8, [-1] * 8, x)]
    q = fitted_q_iteration(tasks, method, 0.1, discount=0.9).q
    assert set(q.act(0, x)) <= {1, 5}
    assert set(q.act(1, x)) == {5}
    np.testing.assert_allclose(q.values(1, x)[:, 5], -10, atol=1e-3)


def test_an_allowed_action_is_chosen_even_when_none_is_known():
    q = LinearQ.from_weights(np.zeros((3, 1, 1)), np.zeros((3, 1)), [[True], [False], [False]])
    assert q.act(0, np.ones((1, 1)), np.array([[False, False, True]])) == [2]


@pytest.mark.parametrize("clip", [False, True])
def test_divergence_is_reported_even_when_clipping_hides_it(clip):
    task = Transitions([[1], [2]], [0, 0], [1, 1], [[2], [2]])
    with pytest.warns(sfqi.ConvergenceWarning, match="diverges"):
        result = fitted_q_iteration(
            [task], "ols", discount=0.9, bias="none", clip=clip, max_iterations=50
        )
    assert result.status == "diverged"
    assert result.solver_converged
    # Unclipped, w ← 0.6 + 1.08 w. Clipped, both targets stop at 10 and w at 6.
    expected = 12 if clip else 2 * 0.6 * (1.08**50 - 1) / 0.08
    assert result.q.values(0, np.array([[2.0]]))[0, 0] == pytest.approx(expected)


def test_a_harmless_overshoot_is_not_divergence():
    task = Transitions([[1], [2]], [0, 0], [1, 1], [[2], [2]])
    result = fitted_q_iteration([task], "ols", discount=0.8, bias="none")
    assert result.q.values(0, np.array([[2.0]]))[0, 0] == pytest.approx(6, abs=1e-3)
    assert result.status == "converged"


def test_the_iteration_limit_is_recorded():
    task = tabular_task(np.random.default_rng(3))
    result = fitted_q_iteration([task], "ols", discount=0.9, max_iterations=3)
    assert (result.status, result.iterations, len(result.changes)) == ("max_iterations", 3, 3)


def noisy_tasks(offset=0.0):
    rng = np.random.default_rng(4)
    tasks = []
    for _ in range(3):
        x, following = rng.normal(size=(2, 24, 40))
        actions = rng.integers(2, size=24)
        tasks.append(Transitions(x + offset, actions, x[:, 0] * actions, following + offset))
    return tasks


def test_the_thesis_bias_is_the_mean_target_and_only_the_intercept_ignores_offsets():
    def first(bias, offset):
        return FittedQ(noisy_tasks(offset), discount=0.9, bias=bias).run(1, max_iterations=1).q

    means = [task.rewards[task.actions == 1].mean() for task in noisy_tasks()]
    np.testing.assert_allclose(first("mean", 5).biases[1], means)
    np.testing.assert_allclose(*(first("intercept", c).weights for c in (0, 5)), atol=1e-6)
    assert np.abs(first("mean", 0).weights - first("mean", 5).weights).max() > 0.05


@pytest.mark.parametrize("method", ["lasso", "gl", "fl"])
def test_a_run_does_not_depend_on_earlier_runs(method):
    fitted = FittedQ(noisy_tasks(), method, discount=0.9)
    first, _, again = (fitted.run(lam, max_iterations=5).q for lam in (1.0, 0.1, 1.0))
    np.testing.assert_array_equal(first.weights, again.weights)


@pytest.mark.parametrize("regressor", [DecisionTreeRegressor(), LinearRegression()])
def test_another_librarys_regressor_equals_value_iteration_on_a_table(regressor):
    task = tabular_task(np.random.default_rng(0))
    q = fitted_q_iteration([task], regressor, discount=0.8).q
    np.testing.assert_allclose(q.values(0, np.eye(5)), value_iteration(task, 0.8), atol=1e-3)


def test_a_function_that_prepares_a_regression_is_a_method():
    def ridge(designs, intercept):
        return sfqi.prepare(designs, "ridge", intercept=intercept, tikhonov=np.full(40, 2.0))

    custom = fitted_q_iteration(noisy_tasks(), ridge, 5, discount=0.5)
    named = fitted_q_iteration(noisy_tasks(), "ridge", 20, discount=0.5)
    np.testing.assert_allclose(custom.q.weights, named.q.weights, atol=1e-9)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rewards": [0, np.nan]}, "rewards contains NaN"),
        ({"actions": [0, 0.5]}, "actions must be whole"),
        ({"actions": [0]}, "actions has 1 rows"),
        ({"next_features": [[1, 1], [1, 1]]}, "next_features has 2 columns"),
        ({"terminal": [0, 2]}, "terminal must be true or false"),
        ({"next_allowed": [[1, 1], [0, 0]]}, "row 1 is not terminal"),
    ],
)
def test_bad_transitions_are_named(change, message):
    good = {"features": [[1], [2]], "actions": [0, 1], "rewards": [0, 1]}
    with pytest.raises(ValueError, match=message):
        Transitions(**good | {"next_features": [[1], [2]]} | change)


@pytest.mark.parametrize(
    "options",
    [{"discount": 1.5}, {"discount": [0.9]}, {"bias": "x"}, {"clip": (1, 0)}, {"method": "x"}],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        FittedQ(noisy_tasks(), **{"discount": 0.9} | options)
