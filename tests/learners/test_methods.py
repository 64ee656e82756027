import sys

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor

import sfqi
from sfqi.domains.blackjack.domain import BlackjackDomain
from sfqi.domains.chain_walk import ChainDomain
from sfqi.learners.registry import learners, resolve
from sfqi.regression.penalties import PENALTIES, SparseGroup

STATES = np.arange(4.0)[:, None]


def corridor(prize=1.0, encode=lambda states: STATES[states]):
    """Left or right along four states. Leaving on the right pays the prize, on the left 0.2."""
    states, actions = np.divmod(np.arange(8), 2)
    after = states + 2 * actions - 1
    rewards = 0.2 * (after < 0) + prize * (after > 3)
    return sfqi.Transitions(encode(states), actions, rewards, encode(after.clip(0, 3)), rewards > 0)


def noisy_tasks():
    rng, tasks = np.random.default_rng(0), []
    for _ in range(3):
        now, after = rng.normal(size=(2, 40, 6))
        actions = np.arange(40) % 2
        rewards = now[:, 0] * actions + 0.3 * rng.normal(size=40)
        tasks.append(sfqi.Transitions(now, actions, rewards, after))
    return tasks


@pytest.mark.parametrize("sharing", [{}, {"pooled": True}, {"pooled": True, "joint_actions": True}])
@pytest.mark.parametrize("store", [np.array, csr_array])
def test_a_forest_finds_each_tasks_optimal_values(sharing, store):
    tasks = [corridor(prize, lambda states: store(STATES[states])) for prize in (1, 0.01)]
    forest = ExtraTreesRegressor(2)
    result = sfqi.fitted_q_iteration(tasks, forest, discount=0.8, **sharing)
    assert result.converged
    np.testing.assert_allclose(result.q.values(0, STATES)[:, 1], 0.8 ** np.arange(3, -1, -1))
    assert result.q.act(1, STATES).tolist() == [0, 0, 0, 0]
    assert not hasattr(forest, "estimators_")


def test_a_forest_that_never_settles_stops_soon_and_repeats_itself():
    first, second = (
        sfqi.fitted_q_iteration(
            noisy_tasks()[:1], ExtraTreesRegressor(1, min_samples_leaf=3), discount=0.8
        )
        for _ in range(2)
    )
    assert first.iterations < 100
    assert first.changes == second.changes


def test_a_regressor_never_takes_an_action_that_the_task_did_not_log():
    tasks = [corridor(), corridor().take(slice(0, None, 2))]
    q = sfqi.fitted_q_iteration(tasks, DecisionTreeRegressor(), discount=0.8).q
    assert q.act(1, STATES).tolist() == [0, 0, 0, 0]


def test_scikit_learns_ridge_gives_the_values_of_ours():
    tasks = noisy_tasks()
    ours = sfqi.fitted_q_iteration(tasks, "ridge", 3, discount=0.3).q
    theirs = sfqi.fitted_q_iteration(tasks, "sklearn.linear_model:Ridge", discount=0.3, alpha=3).q
    np.testing.assert_allclose(*(q.values(2, tasks[0].features) for q in (ours, theirs)), atol=1e-5)


def test_learn_chooses_a_regressors_parameter():
    fit = sfqi.learn(noisy_tasks()[:1], Ridge(), discount=0, lam_parameter="alpha")
    assert fit.method == "Ridge"
    assert 0.01 < fit.lam < 20
    assert fit.q.estimators[1, 0].alpha == fit.lam


def test_learn_passes_options_on_and_takes_a_penalty():
    tasks = noisy_tasks()
    lasso = sfqi.learn(tasks, "lasso", 4, discount=0).q.weights
    for fit in (
        sfqi.learn(tasks, "sgl", 4, discount=0, mix=1.0),
        sfqi.learn(tasks, SparseGroup(mix=1.0), 4, discount=0),
    ):
        np.testing.assert_allclose(fit.q.weights, lasso, atol=1e-3)


@pytest.mark.parametrize("method", learners())
def test_every_registered_method_runs_in_the_loop(method):
    tasks = noisy_tasks()
    q = sfqi.fitted_q_iteration(tasks, method, 2, discount=0.1).q
    assert (q.act(0, tasks[1].features) == (tasks[1].features[:, 0] > 0)).mean() > 0.8
    assert learners()[method].description


def test_every_penalty_is_a_method():
    assert {getattr(each, "penalty", "group") for each in learners().values()} == set(PENALTIES)


def test_a_method_is_found_in_the_working_directory(tmp_path, monkeypatch):
    source = "from sklearn.dummy import DummyRegressor\nFLAT = DummyRegressor()\n"
    (tmp_path / "own_flat.py").write_text(source)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert resolve("own_flat:FLAT").name == "DummyRegressor"
    with pytest.raises(ValueError, match="cannot load 'own_flat:Other'"):
        resolve("own_flat:Other")


def test_a_fixed_policy_is_evaluated():
    always_left = sfqi.LinearQ.from_weights(np.zeros((2, 1, 1)), [[1], [0]])
    fitted = sfqi.FittedQ([corridor()], DecisionTreeRegressor(), discount=0.8)
    values = fitted.run(policy=always_left).q.values(0, STATES)
    np.testing.assert_allclose(values[:, 0], 0.2 * 0.8 ** np.arange(4))
    only_right = sfqi.FittedQ([corridor().take(slice(1, None, 2))], "ols", discount=0.8)
    with pytest.raises(ValueError, match="never logged"):
        only_right.run(policy=always_left)


def test_a_finite_horizon_settles_for_the_near_prize_when_time_is_short():
    stages = sfqi.FittedQ([corridor()], DecisionTreeRegressor(), discount=1).stages(4)
    best = [q.values(0, STATES[:1]).max() for q in stages]
    assert best == pytest.approx([1, 0.2, 0.2, 0.2])


class Disguised(sfqi.QFunction):
    def __init__(self, q):
        self.q = q

    def values(self, task, features, allowed=None):
        return self.q.values(task, features, allowed)


@pytest.mark.parametrize(
    "domain",
    [ChainDomain(2), ChainDomain(2, rotated=True), BlackjackDomain("double", 2000)],
    ids=["chain", "rotated", "blackjack"],
)
def test_the_judges_score_any_q_function_as_they_do_a_linear_one(domain):
    problem = domain.draw(n_tasks=3, n_rows=60, seed=0)
    q = sfqi.learn(problem.tasks, "ridge", 1, discount=problem.discount, clip=problem.clip).q
    assert problem.regret(q) > 0.05
    assert problem.regret(Disguised(q)) == pytest.approx(problem.regret(q), abs=0.02)


@pytest.mark.parametrize("method", learners())
def test_the_sparse_trait_says_whether_a_method_drops_features(method):
    q = sfqi.fitted_q_iteration(noisy_tasks(), method, 15, discount=0).q
    assert (len(q.support) < 6) == learners()[method].sparse
