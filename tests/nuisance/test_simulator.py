"""Rollouts in the learned model, against dynamic programming."""

import numpy as np
import pytest

from sfqi.kernels.config import KernelConfig
from sfqi.nuisance.behaviour import behaviour_policy
from sfqi.nuisance.config import ModelConfig
from sfqi.nuisance.simulator import Simulator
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


def roll_out(data, task, action, config=ModelConfig()):  # noqa: B008
    rng = np.random.default_rng(0)
    simulator = Simulator(data, KernelConfig(), config, rng)
    starts = np.flatnonzero(data.task_index == task)
    draws = rng.random((30, len(starts)))
    return simulator.roll_out(lambda states, *_: np.full(len(states), action), starts, draws)


@pytest.mark.parametrize("task", [0, 1])
def test_each_task_keeps_its_own_dynamics(task):
    tasks = [finite_task(0), finite_task(1)]
    _, moves, rewards = tasks[task]
    exact = np.linalg.solve(np.eye(N_STATES) - DISCOUNT * moves[:, 1], rewards[:, 1]).mean()
    rollouts = roll_out(Batch([each[0] for each in tasks], DISCOUNT), task, 1)
    assert rollouts.returns(DISCOUNT).mean() == pytest.approx(exact, abs=0.2)
    assert not rollouts.unknown.any()


def test_an_action_that_a_state_never_saw_is_unknown_and_pays_less():
    rows, *_ = finite_task(0)
    data = Batch([rows.take((rows.features[:, 0] == 0) | (rows.actions == 0))], DISCOUNT)
    cautious, bold = (roll_out(data, 0, 1, ModelConfig(pessimism=flag)) for flag in (True, False))
    np.testing.assert_array_equal(cautious.unknown[0], data.states[:, 0])
    assert cautious.returns(DISCOUNT).mean() < bold.returns(DISCOUNT).mean()


def test_the_behaviour_policy_is_each_tasks_share_of_the_actions():
    data = Batch([finite_task(0, (0.2, 0.8))[0], finite_task(1, (0.7, 0.3))[0]], DISCOUNT)
    fit = behaviour_policy(data, KernelConfig(), np.random.default_rng(0))
    found = fit.values(np.eye(N_STATES)[:2], np.arange(2))
    np.testing.assert_allclose(found, [[0.2, 0.8], [0.7, 0.3]], atol=0.04)
