import numpy as np
import pytest

from sfqi.nonlinear.layout import Layout
from sfqi.rl.tabular import FiniteMDP
from sfqi.rl.transitions import Transitions
from sfqi.rl.value.assessment import assess
from sfqi.rl.value.experience import Experience

DISCOUNT = 0.8


def judged(tasks, policy, discount=DISCOUNT, n_actions=2):
    layout = Layout.find([task.features for task in tasks])
    experience = Experience.join(tasks, layout, n_actions, discount)
    return assess(experience, lambda states, *_: policy(states[:, 0]).astype(int))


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


def test_intervals_cover_the_values_from_dynamic_programming_and_are_not_needlessly_wide():
    rng = np.random.default_rng(0)
    moves, rewards = rng.dirichlet(np.ones(4), size=(4, 2)), rng.normal(size=(4, 2))
    policy = np.array([0, 1, 1, 0])
    value = FiniteMDP(moves, rewards, DISCOUNT).policy_values(policy).mean()
    logging = np.linalg.solve(np.eye(4) - DISCOUNT * moves.mean(1), rewards.mean(1)).mean()
    found = [
        judged([tabular_log(moves, rewards, 30, rng)], lambda x: policy[x.astype(int)])[1]
        for _ in range(30)
    ]
    for name, truth in (("policy", value), ("logging", logging), ("gain", value - logging)):
        estimates, lows, highs = np.transpose([getattr(each, name) for each in found])
        assert np.mean((lows < truth) & (truth < highs)) >= 0.9
        assert np.mean(highs - lows) < 2 * 3.92 * estimates.std()
    assert not any(each.doubts for each in found)


def one_step(x, actions, rewards, **more):
    return Transitions(x[:, None], actions, rewards, x[:, None], np.ones(len(x)), **more)


@pytest.mark.parametrize("has_propensities", [False, True])
def test_a_harmful_policy_is_not_flattered_by_who_got_the_action(has_propensities):
    # The action costs 0.5, but went mostly to the well off.
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    chances = 1 / (1 + np.exp(-1.5 * x))
    actions = rng.random(2000) < chances
    rewards = 2 * x - 0.5 * actions + rng.normal(size=2000)
    logged = np.where(actions, chances, 1 - chances) if has_propensities else None
    assert rewards[actions].mean() > rewards.mean() + 0.5
    _, always = judged([one_step(x, actions, rewards, propensities=logged)], np.ones_like)
    assert always.verdict == "worse" and always.gain.low < -0.25 < always.gain.high


def test_no_reward_in_twenty_matching_rows_leaves_the_exact_upper_bound():
    actions = np.arange(40) % 2
    for rewards in (np.zeros(40), 1.0 * (np.arange(40) % 8 == 0)):
        _, overall = judged([one_step(np.zeros(40), actions, rewards)], np.ones_like)
        assert (overall.policy.low, overall.policy.high) == pytest.approx((0, 0.168), abs=0.04)
        assert overall.policy.high >= 0.168 and overall.verdict != "better"


def test_choices_that_the_logs_never_tried_get_a_doubt_and_no_endorsement():
    # Action 1 pays well, but was logged only far to the left.
    x = np.random.default_rng(0).uniform(-1, 1, 600)
    task = one_step(x, x < -0.8, 5.0 * (x < -0.8) + x)
    _, everywhere = judged([task], np.ones_like)
    assert "beyond what the logs cover" in everywhere.doubts[0]
    assert everywhere.verdict == "unclear"
    _, unlogged = judged([task], lambda x: np.full(len(x), 2), n_actions=3)
    assert "lack" in unlogged.doubts[0] and unlogged.verdict == "unclear"


def test_tasks_that_cannot_tell_alone_can_tell_together():
    rng = np.random.default_rng(0)
    tasks = [
        one_step(x, actions, 0.5 * actions + rng.normal(size=30))
        for x, actions in zip(
            rng.normal(size=(30, 30)), rng.integers(2, size=(30, 30)), strict=True
        )
    ]
    _, overall = judged(tasks, np.ones_like)
    assert overall.verdict == "better" and overall.gain.low < 0.25 < overall.gain.high
    assert judged(tasks[:1], np.ones_like)[1].verdict == "unclear"


def test_the_logging_value_counts_what_follows_a_time_limit():
    x = np.zeros((60, 1))
    task = Transitions(x, np.arange(60) % 2, np.ones(60), x, episodes=np.arange(60) // 3)
    assert judged([task], np.zeros_like)[1].logging.value == pytest.approx(5, abs=0.02)
