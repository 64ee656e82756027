"""Rollouts in the learned model, against dynamic programming."""

from dataclasses import replace

import numpy as np
import pytest

from sfqi import read_logs
from sfqi.domains.families.logbook import LOGS
from sfqi.kernels.config import KernelConfig
from sfqi.learners.kernel import inputs_of
from sfqi.nuisance.behaviour import behaviour_policy
from sfqi.nuisance.config import ModelConfig
from sfqi.nuisance.coverage import Coverage
from sfqi.nuisance.simulator import Simulator
from sfqi.policies.data import dataset_of
from sfqi.rl.batch import Batch
from sfqi.rl.transitions import Transitions

N_STATES, DISCOUNT = 4, 0.8


def finite_task(seed, chances=(0.5, 0.5)):
    """A random MDP with one-hot states: its rows, P[s, a, s′] and r[s, a]."""
    rng = np.random.default_rng(seed)
    moves, rewards = rng.dirichlet([0.4] * N_STATES, (N_STATES, 2)), rng.normal(size=(N_STATES, 2))
    states, actions = rng.integers(N_STATES, size=1500), rng.choice(2, 1500, p=chances)
    following = (rng.random((1500, 1)) > moves[states, actions].cumsum(axis=1)).sum(axis=1)
    flags = np.eye(N_STATES)
    return (
        Transitions(flags[states], actions, rewards[states, actions], flags[following]),
        moves,
        rewards,
    )


def simulator_of(data, **options):
    return Simulator(data, KernelConfig(), ModelConfig(**options), np.random.default_rng(0))


def value(simulator, task, action):
    starts = np.flatnonzero(simulator.data.task_index == task)
    draws = np.random.default_rng(0).random((30, len(starts)))
    returns = simulator.returns(lambda x, *_: np.full(len(x), action), starts, draws, DISCOUNT)
    return returns.mean()


@pytest.mark.parametrize("task", [0, 1])
def test_each_task_keeps_its_own_dynamics(task):
    tasks = [finite_task(0), finite_task(1)]
    _, moves, rewards = tasks[task]
    exact = np.linalg.solve(np.eye(N_STATES) - DISCOUNT * moves[:, 1], rewards[:, 1]).mean()
    simulator = simulator_of(data := Batch([each[0] for each in tasks], DISCOUNT))
    assert value(simulator, task, 1) == pytest.approx(exact, abs=0.2)
    assert not simulator.coverage.unknown(data.states, 1 - data.actions).any()


def test_an_action_that_a_state_never_saw_is_unknown_and_pays_less():
    rows, *_ = finite_task(0)
    data = Batch([rows.take((rows.features[:, 0] == 0) | (rows.actions == 0))], DISCOUNT)
    cautious, bold = (simulator_of(data, pessimism=flag) for flag in (True, False))
    unknown = cautious.coverage.unknown(data.states, np.ones(len(data), dtype=int))
    np.testing.assert_array_equal(unknown, data.states[:, 0])
    assert value(cautious, 0, 1) < value(bold, 0, 1)


def test_the_behaviour_policy_is_each_tasks_share_of_the_actions():
    data = Batch([finite_task(0, (0.2, 0.8))[0], finite_task(1, (0.7, 0.3))[0]], DISCOUNT)
    fit = behaviour_policy(data, KernelConfig(), np.random.default_rng(0))
    found = fit.values(np.eye(N_STATES)[:2], np.arange(2))
    np.testing.assert_allclose(found, [[0.2, 0.8], [0.7, 0.3]], atol=0.04)


def test_a_rare_action_is_known_near_its_rows_and_less_so_far_from_them():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 1))
    actions = 1 * ((rng.random(2000) < 0.02) & (x[:, 0] < 1.5))
    data = Batch([Transitions(x, actions, x[:, 0], x)], DISCOUNT)
    coverage = Coverage(data, [0], np.array([0.25]), ModelConfig())
    among, beyond, far = coverage.unknown(np.array([[0.0], [3], [9]]), np.ones(3, dtype=int))
    assert among == 0 < beyond < far == 1


def test_a_variable_that_the_logs_steer_still_persists():
    """Under the controller, today's stock says little of tomorrow's. With no order it says much."""
    kind = LOGS["inventory"]
    log = replace(kind, rule=kind.family.controller, randomness=0.1).log(1004)
    model = simulator_of(dataset_of(read_logs(log), DISCOUNT)).model
    states, zeros = np.repeat([[0.0, 0], [10, 0]], 500, axis=0), np.zeros(1000, dtype=int)
    outcome = model.step(states, zeros, zeros + 2, np.random.default_rng(0).random(1000))
    # The demand has a mean of 3. An empty shop sells nothing.
    assert outcome.next_states[:, 0].reshape(2, -1).mean(axis=1) == pytest.approx([0, 7], abs=1)
    assert outcome.rewards[:500].mean() == pytest.approx(0, abs=1)


def test_tasks_keep_differences_of_less_than_a_whole_step():
    rng, tasks, chances = np.random.default_rng(0), [], [0.1, 0.4]
    for chance in chances * 5:
        x = rng.integers(12, size=(200, 2)).astype(float)
        following = x + (rng.random(x.shape) < chance)
        tasks.append(Transitions(x, rng.integers(2, size=200), x.sum(axis=1), following))
    data = Batch(tasks, DISCOUNT)
    outcome = simulator_of(data).model.step(*inputs_of(data), rng.random(len(data)))
    rises = (outcome.next_states - data.states).reshape(5, 2, -1).mean(axis=(0, 2))
    assert rises == pytest.approx(chances, abs=0.05)


def unknown_in(states, actions, unit, probes):
    """How unknown action 1 is at the probes."""
    x = np.reshape(states, (-1, 1)).astype(float)
    data = Batch([Transitions(x, actions, x[:, 0], x)], DISCOUNT)
    coverage = Coverage(data, [0], np.array([unit]), ModelConfig())
    return coverage.unknown(np.reshape(probes, (-1, 1)), np.ones(len(probes), dtype=int))


def test_one_stray_row_does_not_show_that_an_avoided_action_is_explored():
    x = np.random.default_rng(0).normal(size=2000)
    actions = 1 * (x > 0)
    actions[abs(x + 2).argmin()] = 1
    assert unknown_in(x, actions, 0.25, [-0.5, -1, 0.5]).tolist() == [1, 1, 0]


@pytest.mark.parametrize("n_rows", [1998, 2000, 8000])
def test_states_that_alternate_are_all_counted(n_rows):
    rows = np.arange(n_rows)
    assert unknown_in(rows % 2, 1 * (rows % 4 == 0), 1, [0, 1]).tolist() == [0, 1]


def test_evenly_spaced_draws_average_the_rounding_out():
    rng = np.random.default_rng(0)
    x = rng.integers(12, size=(300, 4)).astype(float)
    data = Batch([Transitions(x, rng.integers(2, size=300), x.sum(axis=1), x)], DISCOUNT)
    model, draws = simulator_of(data).model, (rng.random((500, 1)) + np.arange(12)) / 12
    rounded = model._next_states(np.full((6000, 4), 0.5), np.zeros(6000, int), draws.ravel())
    # Twelve fair coins have a mean whose standard deviation is 0.144.
    assert rounded.reshape(500, 12, 4).mean(axis=1).std(axis=0) == pytest.approx(0.144, abs=0.02)


def test_one_busy_day_does_not_hide_that_the_reward_depends_on_the_next_stock():
    rng = np.random.default_rng(0)
    stock, demand = rng.integers(5, 15, size=(400, 1)), rng.binomial(2, 0.5, (400, 1))
    stock[0], demand[0] = 14, 9
    rows = Transitions(stock, rng.integers(2, size=400), 3.0 * demand[:, 0], stock - demand)
    data = Batch([rows], DISCOUNT)
    outcome = simulator_of(data).model.step(*inputs_of(data), rng.random(400))
    sold = (data.states - outcome.next_states)[:, 0]
    assert np.median(abs(outcome.rewards - 3 * sold)[sold != 1]) < 0.1
