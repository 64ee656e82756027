import numpy as np
import pytest

from sfqi import fitted_q_iteration
from sfqi.domains.chain_walk import ChainFeatures, ChainJudge, ChainWalk
from sfqi.domains.chain_walk.judge import noise_distribution


def test_a_batch_starts_outside_the_goal_with_one_reward_for_each_action():
    sample = ChainWalk().sample(50, seed=1)
    assert (np.abs(sample.states - sample.goals[:, None]) >= 0.5).all()
    assert (sample.actions[:, :2] == [0, 1]).all()
    assert (sample.rewards[:, :2] == 1).all()
    inside = (sample.states > 1.5) & (sample.states < 6.5)
    slips = (sample.next_states - sample.states - (2 * sample.actions - 1))[inside]
    assert slips.var() == pytest.approx(0.01, rel=0.15)


def test_a_task_is_the_same_among_few_or_many():
    features = ChainFeatures(3, seed=2, rotated=True)
    few, many = (features.transitions(ChainWalk().sample(count, seed=2)) for count in (2, 5))
    np.testing.assert_allclose(few[1].next_features, many[1].next_features, atol=1e-12)


def test_the_rotation_is_orthogonal_and_unbiased():
    rotations = [ChainFeatures(1, seed, rotated=True).rotate(np.eye(20)) for seed in range(300)]
    np.testing.assert_allclose(rotations[0] @ rotations[0].T, np.eye(20), atol=1e-12)
    undone = ChainFeatures(1, 0, rotated=True).rotate(rotations[0], inverse=True)
    np.testing.assert_allclose(undone, np.eye(20), atol=1e-12)
    assert np.abs(np.mean(rotations, axis=0)).max() < 0.06


@pytest.mark.parametrize("weights", [[2.0], [1.0, -1.0], [3.0, 0.01], np.linspace(-1, 1, 60)])
def test_the_noise_distribution_matches_sampling(weights):
    sums = np.random.default_rng(0).uniform(-0.25, 0.25, (100_000, len(weights))) @ weights
    thresholds = np.linspace(-1, 1, 41)
    sampled = (sums[:, None] < thresholds).mean(axis=0)
    np.testing.assert_allclose(
        noise_distribution(np.array(weights), thresholds), sampled, atol=6e-3
    )


def rollout(walk, sample, task, policy, rng):
    states, alive, total = np.repeat(sample.states[task], 200), 1.0, 0.0
    for step in range(walk.horizon):
        states = walk.move(states, policy(states), rng)
        rewards = np.abs(states - sample.goals[task]) <= 0.5
        total += walk.discount**step * alive * rewards
        alive = alive * ~(rewards & walk.terminal_goal)
    return total.mean()


@pytest.mark.parametrize(("rotated", "terminal"), [(False, False), (True, False), (False, True)])
def test_returns_on_the_grid_match_rollouts(rotated, terminal):
    walk, features = ChainWalk(terminal_goal=terminal), ChainFeatures(3, 0, rotated)
    sample, rng = walk.sample(2), np.random.default_rng(0)
    q = fitted_q_iteration(features.transitions(sample), "gl", 1.0, discount=0.9).q
    judge = ChainJudge(walk, sample, features)

    def learned(states):
        return q.act(1, features.rotate(features.draw(states, rng)))

    def random(states):
        return rng.integers(2, size=len(states))

    for policy, regrets in ((learned, judge.regrets(q)), (random, judge.random_regrets)):
        expected = judge.optimal_returns[1] - regrets[1]
        assert rollout(walk, sample, 1, policy, rng) == pytest.approx(expected, abs=0.05)


def test_walking_towards_the_goal_is_nearly_optimal_and_never_better():
    sample = ChainWalk().sample(5)
    judge = ChainJudge(ChainWalk(), sample, ChainFeatures(1))
    regrets = judge.policy_regrets((judge.grid < sample.goals[:, None]).astype(float))
    assert (regrets >= 0).all()
    assert (regrets < 0.01 * judge.random_regrets).all()
