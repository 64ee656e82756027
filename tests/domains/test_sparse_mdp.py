"""The shortcuts of the sparse MDP, against plain simulation of its features."""

import numpy as np
import pytest

from sfqi.domains.sparse_mdp import SparseMDP
from sfqi.rl.linear_q import LinearQ

MDP = SparseMDP.draw(n_features=7, n_tasks=2, sparsity=3, discount=0.8, seed=0, rotated=True)
VISITS = 40_000
STATES = np.arange(3).repeat(VISITS)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def q(rng):
    return LinearQ.from_weights(rng.normal(size=(2, 7, 2)), rng.normal(size=(2, 2)))


def by_state(values):
    return values.reshape(3, VISITS, *values.shape[1:]).mean(axis=1)


def test_features_are_bounded_and_white(rng):
    features = MDP.features(STATES, rng)
    np.testing.assert_allclose((features**2).sum(axis=1), 7)
    np.testing.assert_allclose(features.T @ features / len(features), np.eye(7), atol=0.02)


def test_fresh_targets_average_to_the_bellman_image(q, rng):
    targets = MDP.fresh_targets(q, STATES, rng)
    for task, latent in enumerate(MDP.latent):
        values = q.values(task, MDP.features(STATES, rng)).max(axis=1).clip(-5, 5)
        means = np.column_stack([by_state(action[task]) for action in targets])
        np.testing.assert_allclose(means, latent.backup(by_state(values)), atol=0.04)


def test_error_and_loss_match_simulation(q, rng):
    errors, losses = [], []
    for task, latent in enumerate(MDP.latent):
        values = q.values(task, MDP.features(STATES, rng))
        errors.append((values - MDP.optimal_q[task, STATES]) ** 2)
        chances, policy_q = by_state(np.eye(2)[values.argmax(axis=1)]), np.zeros((3, 2))
        for _ in range(100):
            policy_q = latent.backup((chances * policy_q).sum(axis=1))
        losses.append((MDP.optimal_q[task] - policy_q) ** 2)
    assert MDP.q_error(q) == pytest.approx(np.mean(errors), rel=0.01)
    assert MDP.policy_loss(q) == pytest.approx(np.mean(losses), rel=0.02)


def test_the_optimal_q_is_linear_in_the_useful_features():
    weights = MDP.rotation[:3].T @ MDP.optimal_q.T / np.sqrt(3)
    q = LinearQ.from_weights(weights, np.zeros((2, 2)))
    assert (MDP.q_error(q), MDP.policy_loss(q)) == pytest.approx((0, 0), abs=1e-18)
