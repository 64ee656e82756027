import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from sfqi import FittedQ, fitted_q_iteration
from sfqi.domains.chain_walk import ChainFeatures, ChainJudge, ChainWalk
from sfqi.learners.registry import resolve
from sfqi.replication.experiments.negative_transfer import mixed_tasks
from sfqi.rl.batch import Batch
from sfqi.rl.transitions import Transitions
from sfqi.tuning.learn import METHODS, learn
from sfqi.tuning.search import Choice, Search
from sfqi.tuning.stability import keep_rates


def sparse_tasks(n_tasks=4, n_rows=40, n_features=12):
    """Two actions whose rewards depend on features 0 and 1 alone."""
    rng, tasks = np.random.default_rng(0), []
    for _ in range(n_tasks):
        x, following = rng.normal(size=(2, n_rows, n_features))
        actions, weights = np.arange(n_rows) % 2, rng.choice([-1.0, 1.0], (2, 2))
        rewards = (x[:, :2] * weights[actions]).sum(axis=1) + 0.1 * rng.normal(size=n_rows)
        tasks.append(Transitions(x, actions, rewards, following))
    return tasks


def test_a_lambda_alone_means_one_run_of_gl():
    tasks = sparse_tasks()
    fit = learn(tasks, lam=5, discount=0.5)
    assert (fit.method, fit.lam, fit.curve, fit.transfer) == ("gl", 5, [], None)
    expected = fitted_q_iteration(tasks, "gl", 5, discount=0.5).q.weights
    assert fit.q.weights == pytest.approx(expected, abs=5e-3)


def test_auto_gives_the_model_of_the_method_that_it_names():
    tasks = sparse_tasks()
    fit = learn(tasks, discount=0.3)
    assert fit.method in ("gl", "gl_then_fl", "sgl")
    assert fit.candidates[0]["method"] == fit.method
    json.dumps([fit.settings, fit.curve, fit.candidates, fit.transfer], allow_nan=False)
    assert np.array_equal(learn(tasks, fit.method, discount=0.3).q.weights, fit.q.weights)


def test_select_then_learn_halves_the_regret_of_gl_at_its_best_lambda():
    walk, features = ChainWalk(), ChainFeatures(5, seed=1000)
    sample = walk.sample(10, seed=1000)
    tasks, judge = features.transitions(sample), ChainJudge(walk, sample, features)
    ours = learn(tasks, "gl_then_fl", discount=0.9, check_transfer=False).q
    theirs = [learn(tasks, "gl", lam, discount=0.9).q for lam in (0.1, 0.3, 1)]
    assert judge.regrets(ours).mean() < 0.5 * min(judge.regrets(q).mean() for q in theirs)


def test_select_then_learn_is_reproduced_by_its_lambda():
    tasks = sparse_tasks()
    fit = learn(tasks, "gl_then_fl", discount=0.3)
    assert fit.q.support.tolist() == [0, 1]
    assert np.array_equal(
        learn(tasks, "gl_then_fl", fit.lam, discount=0.3).q.weights, fit.q.weights
    )


def test_a_coin_flip_does_not_make_a_flat_q_win():
    # State 0 ends the episode or starts ten rewards of 1. TD error would prefer Q = 0.
    rows = []
    for episode in range(200):
        rows.append((0, 0, 1, episode % 2, episode))
        if episode % 2 == 0:
            rows += [(s, 1, (s + 1) % 11, s == 10, episode) for s in range(1, 11)]
    states, rewards, following, terminal, episodes = np.array(rows).T
    one_hot, actions = np.eye(11), np.zeros(len(rows))
    task = Transitions(
        one_hot[states], actions, rewards, one_hot[following], terminal, episodes=episodes
    )
    values = learn([task], discount=1.0).q.values(0, one_hot)[:, 0]
    assert values == pytest.approx([5, *range(10, 0, -1)], abs=0.3)


def test_an_unrelated_task_is_caught_and_gets_its_own_fit():
    tasks, weights = mixed_tasks(n_tasks=12, n_rows=100, n_features=20, spread=0.2, seed=1000)
    fit = learn(tasks, "pooled", discount=0)
    assert [row["verdict"] == "hurt" for row in fit.transfer] == [False] * 11 + [True]
    assert [row["fell_back"] for row in fit.transfer] == [False] * 11 + [True]
    assert fit.transfer[-1]["interval"][1] < 0 < np.median([r["effect"] for r in fit.transfer])
    shared = learn(tasks, "pooled", discount=0, check_transfer=False).q.weights[0]
    own = learn(tasks[-1:], discount=0).q.weights[0]
    assert np.array_equal(fit.q.weights[0], np.hstack([shared[:, :-1], own]))
    errors = np.linalg.norm(np.hstack([own, shared[:, -1:]]).T - weights[-1], axis=1)
    assert errors[0] < 0.5 * errors[1]


def test_the_search_goes_past_the_range_where_only_the_mean_moves():
    tasks = sparse_tasks()
    fit = learn(tasks, "ridge", discount=0, shared_mean=0.001, check_transfer=False)
    assert min(row["error"] for row in fit.curve) < 0.2


@pytest.mark.parametrize("n_rows", [1, 2, 3])
@pytest.mark.parametrize("method", ["auto", "gl_then_fl", "pooled"])
def test_tiny_logs_recover_a_constant_value(method, n_rows):
    task = Transitions(np.ones((n_rows, 2)), [0] * n_rows, [1] * n_rows, np.ones((n_rows, 2)))
    fit = learn([task, task], method, discount=0.5)
    assert fit.q.values(1, np.ones((1, 2))) == pytest.approx(2, abs=1e-2)
    assert keep_rates([task, task], fit, discount=0.5).shape == (2,)


@pytest.mark.parametrize("method", METHODS)
def test_an_action_that_a_task_never_logged_is_never_chosen(method):
    tasks = sparse_tasks(n_tasks=2, n_rows=20, n_features=3)
    tasks[0] = tasks[0].take(tasks[0].actions == 1)
    q = learn(tasks, method, discount=0.1, n_actions=3).q
    assert set(q.act(0, tasks[1].features)) == {1}
    assert q.known.T.tolist() == [[False, True, False], [True, True, False]]


def test_the_unit_of_reward_and_sparse_storage_change_nothing():
    tasks = sparse_tasks()
    changed = [
        replace(task, features=sparse.csr_array(task.features), rewards=1e6 * task.rewards)
        for task in tasks
    ]
    plain, scaled = (learn(logs, "gl", discount=0.3) for logs in (tasks, changed))
    assert scaled.lam == pytest.approx(1e6 * plain.lam, rel=0.01)
    assert scaled.q.weights / 1e6 == pytest.approx(plain.q.weights, abs=0.01)


@pytest.mark.parametrize("method", ["gl", "gl_then_fl"])
def test_resamples_keep_the_true_features_more_often_than_noise(method):
    tasks = sparse_tasks(n_features=60)
    rates = keep_rates(tasks, learn(tasks, method, 10, discount=0), discount=0)
    assert rates[:2].tolist() == [1, 1]
    assert rates[2:].mean() < 0.3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"method": "forest"}, "method must be"),
        ({"lam": -1}, "lam"),
        ({"shared_mean": 0}, "shared_mean"),
        ({"method": "pooled", "shared_mean": 1}, "shared_mean"),
    ],
)
def test_bad_settings_are_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        learn(sparse_tasks(), discount=0.5, **arguments)


def test_a_run_that_is_slower_than_its_discount_still_settles():
    # The regression extrapolates, so values settle at the rate 0.9 × 1.09 and not at γ = 0.9.
    task = Transitions([[0.0], [1.0]], [0, 0], [0, 1], [[0.0], [1.09]])
    fit = learn([task], "ols", discount=0.9, clip=False)
    assert fit.result.converged
    assert len(fit.result.changes) == fit.result.iterations
    assert fit.q.weights.item() == pytest.approx(1 / (1 - 0.9 * 1.09), rel=0.01)


def test_lambda_is_raised_when_the_best_one_step_fit_diverges():
    x = np.linspace(-1, 1, 30)[:, None]
    task = Transitions(x, np.zeros(30), x[:, 0], 1.2 * x)
    search = Search(Batch([task], 0.9, clip=False))
    assert search.run(Choice(resolve("ridge"), 0.3)).status == "diverged"
    choice, result = search.run_stable(Choice(resolve("ridge"), 0.3))
    shrinkage = (x**2).sum() / ((x**2).sum() + choice.lam)
    assert result.status != "diverged"
    assert 0.9 * 1.2 * shrinkage < 1


@pytest.mark.parametrize("method", ["auto", "ridge", "fl"])
def test_noiseless_logs_do_not_drive_lambda_into_rounding(method):
    tasks = [replace(task, rewards=task.features[:, 0]) for task in sparse_tasks(n_features=3)]
    learned = learn(tasks, method, discount=0)
    assert learned.lam > 1e-6
    np.testing.assert_allclose(learned.q.values(0, np.eye(3))[:, 0], [1, 0, 0], atol=1e-3)


def test_a_penalty_given_as_an_option_has_its_own_lambda_max():
    fitted = FittedQ(sparse_tasks(), "pooled", discount=0, penalty="lasso")
    above, below = (fitted.run(share * fitted.lambda_max()).q for share in (1.01, 0.99))
    assert not above.weights.any() and below.weights.any()
