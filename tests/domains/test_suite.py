"""Every named domain, through the one interface."""

import numpy as np
import pytest

import sfqi
from sfqi.domains.families.logbook import LOGS
from sfqi.domains.suite import FAMILIES


class Table(sfqi.QFunction):
    """Q* at the listed state whose features are nearest."""

    def __init__(self, optimum, sign=1):
        self.q, self.features = sign * optimum.q, optimum.features

    def values(self, task, features, allowed=None):
        closeness = features @ self.features.T - (self.features**2).sum(axis=1) / 2
        values = self.q[task][
            np.asarray(closeness).argmax(axis=1) * self.q.shape[1] // self.features.shape[0]
        ]
        return values if allowed is None else np.where(allowed, values, -np.inf)


def test_the_suite_names_every_family():
    assert list(FAMILIES) == list(LOGS)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("blackjack", {"evaluation_hands": 1000}),
        ("sparse_mdp", {"n_features": 7}),
        ("gridworld", {"size": 4}),
        ("cliff", {}),
        ("inventory", {}),
    ],
)
def test_the_greedy_policy_of_q_star_has_no_regret_and_its_opposite_much(name, settings):
    problem = sfqi.make_domain(name, **settings).draw(n_tasks=2, n_rows=50, seed=0)
    assert problem.regret(Table(problem.optimum())) == pytest.approx(0, abs=1e-6)
    assert problem.regret(Table(problem.optimum(), sign=-1)) > 0.75


@pytest.mark.parametrize(
    ("name", "settings", "n_rows"),
    [
        ("sparse_mdp", {"n_features": 10, "rotated": True}, 4000),
        ("gridworld", {"size": 3}, 1500),
        ("gymnasium", {"environment": "FrozenLake-v1", "arguments": {"is_slippery": False}}, 4000),
    ],
)
def test_least_squares_learns_from_enough_rows_and_a_seed_repeats(name, settings, n_rows):
    domain = sfqi.make_domain(name, **settings)
    problem = domain.draw(2, n_rows, seed=0)
    q = sfqi.fitted_q_iteration(problem.tasks, "ridge", 1e-3, discount=problem.discount).q
    assert problem.regret(q) < 0.1
    np.testing.assert_array_equal(
        domain.draw(2, n_rows, 0).tasks[1].actions, problem.tasks[1].actions
    )


def test_a_gymnasium_environment_varies_by_task_and_keeps_its_masks():
    poles = sfqi.make_domain("gymnasium", varied={"force_mag": (5, 20)}).draw(2, 20, 0).tasks
    pushes = [np.abs(task.next_features - task.features)[:, 1].mean() for task in poles]
    assert pushes[1] / pushes[0] == pytest.approx(4, rel=0.05)
    import gymnasium

    taxi = next(name for name in gymnasium.registry if name.startswith("Taxi"))
    (task,) = sfqi.make_domain("gymnasium", environment=taxi).draw(1, 50, 0).tasks
    assert task.allowed[np.arange(50), task.actions].all() and not task.allowed.all()


def test_the_chain_walks_noise_has_the_spread_scale_and_persistence_that_are_set():
    settings = {"log_noise": 4, "step_noise": 0.3, "noise_scale": 2, "noise_persistence": 0.7}
    problem = sfqi.make_domain("chain_walk", **settings).draw(1, 2000, 0)
    (task,), sample = problem.tasks, problem.simulator.sample
    now, then = task.features[:, 17:].ravel(), task.next_features[:, 17:].ravel()
    assert (now.var(), then.var()) == pytest.approx((4 / 3, 4 / 3), rel=0.02)
    assert np.corrcoef(now, then)[0, 1] == pytest.approx(0.7, abs=0.01)
    slips = (sample.next_states - sample.states - (2 * sample.actions - 1))[
        np.abs(sample.states - 4) < 2
    ]
    assert slips.std() == pytest.approx(0.3, rel=0.1)


@pytest.mark.parametrize(
    "settings",
    [
        {"noise_scale": 1, "step_noise": 0.3},
        {"normalised": True, "rotated": True, "terminal_goal": True},
        {"noise_persistence": 0.95, "noise_scale": 1},
    ],
)
def test_the_chain_walks_regret_is_that_of_plain_rollouts(settings):
    domain = sfqi.make_domain("chain_walk", log_noise=1, **settings)
    problem, rng = domain.draw(1, 30, 0), np.random.default_rng(1)
    q = sfqi.FittedQ(problem.tasks, "ridge", discount=0.9).run(0.3, max_iterations=10).q
    judge, features = problem.simulator, domain.features(0)
    states = np.tile(judge.sample.states[0], 200)
    visits, weights, total = features.draw(states, rng), np.ones(len(states)), 0
    for _ in range(domain.horizon):
        states, before = domain.walk.move(states, q.act(0, features.rotate(visits)), rng), visits
        features.persist(before, visits := features.draw(states, rng), rng)
        reached = np.abs(states - judge.sample.goals[0]) <= 0.5
        total += np.mean(weights * reached)
        weights *= 0.9 * ~(reached & domain.terminal_goal)
    expected = (judge.optimal_returns[0] - total) / judge.random_regrets[0]
    assert problem.regret(q) == pytest.approx(expected, abs=0.04)
