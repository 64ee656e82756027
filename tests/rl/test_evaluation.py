import numpy as np
import pytest

from sfqi.rl.evaluation import evaluate_logging_policy, evaluate_policy
from sfqi.rl.transitions import Transitions

DISCOUNT = 0.8


def test_the_next_state_uses_the_policys_action_there():
    # Left in s0 pays 0 and leads to s1, where right pays 1 and left pays 0.
    task = Transitions(
        [[0], [1], [0], [1]],
        [0, 1, 0, 0],
        [0, 1, 0, 0],
        [[1]] * 4,
        [0, 1, 0, 1],
        episodes=[0, 0, 1, 1],
    )
    estimate = evaluate_policy(task, np.array([0, 1, 0, 1]), np.ones(4, dtype=int), 0.9)
    assert estimate.value == pytest.approx(0.9, abs=1e-3)
    assert "rests on about" in estimate.doubts[0]
    assert evaluate_logging_policy(task, 0.9).value == pytest.approx(0.45, abs=1e-3)


def tabular_log(moves, rewards, n_episodes, rng):
    """Episodes of ten random steps from a random state, cut off by time."""
    states = np.empty((11, n_episodes), dtype=int)
    states[0], actions = rng.integers(4, size=n_episodes), rng.integers(2, size=(10, n_episodes))
    for step in range(10):
        chances = moves[states[step], actions[step]].cumsum(axis=1)
        states[step + 1] = (rng.random((n_episodes, 1)) > chances).sum(axis=1)
    now, following, actions = states[:-1].T.ravel(), states[1:].T.ravel(), actions.T.ravel()
    paid = rewards[now, actions] + rng.normal(size=len(now))
    episodes = np.arange(len(now)) // 10
    return Transitions(np.eye(4)[now], actions, paid, np.eye(4)[following], episodes=episodes)


def test_intervals_cover_the_values_from_dynamic_programming():
    rng = np.random.default_rng(0)
    moves, rewards = rng.dirichlet(np.ones(4), size=(4, 2)), rng.normal(size=(4, 2))
    policy = np.array([0, 1, 1, 0])
    truths = [
        np.linalg.solve(np.eye(4) - DISCOUNT * p, r).mean()
        for p, r in [
            (moves[range(4), policy], rewards[range(4), policy]),
            (moves.mean(1), rewards.mean(1)),
        ]
    ]
    covered = []
    for _ in range(200):
        task = tabular_log(moves, rewards, 30, rng)
        chosen = policy[task.features.argmax(1)], policy[task.next_features.argmax(1)]
        estimates = (
            evaluate_policy(task, *chosen, DISCOUNT),
            evaluate_logging_policy(task, DISCOUNT),
        )
        covered.append([e.low < truth < e.high for e, truth in zip(estimates, truths, strict=True)])
        assert not estimates[0].doubts
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.04)


def test_thin_coverage_is_named():
    # Action 1 was logged only far to the left, and the policy takes it everywhere.
    x = np.linspace(-1, 1, 200)[:, None]
    task = Transitions(x, x[:, 0] < -0.8, x[:, 0], x, np.ones(200))
    ones = np.ones(200, dtype=int)
    assert any(
        "far from any logged" in doubt for doubt in evaluate_policy(task, ones, ones, 0.9).doubts
    )
    unlogged = evaluate_policy(task, 2 * ones, ones, 0.9)
    assert np.isnan(unlogged.value) and "lack" in unlogged.doubts[0]


def test_divergence_gives_no_number():
    x = np.linspace(-1, 1, 50)[:, None]
    estimate = evaluate_logging_policy(Transitions(x, np.zeros(50), x[:, 0], 2 * x), 0.9)
    assert np.isnan(estimate.value) and "diverges" in estimate.doubts[0]
