import numpy as np
import pytest
from scipy.stats import multivariate_normal

from sfqi.rl.linear_q import LinearQ
from sfqi.rl.transitions import Transitions
from sfqi.tuning.new_task import _Posterior, fit_new_task


def test_the_posterior_and_the_evidence_are_those_of_the_gaussian_model():
    rng = np.random.default_rng(0)
    x, directions, y = rng.normal(size=(9, 4)), rng.normal(size=(4, 2)), rng.normal(size=9)
    spreads = rng.random(4)
    posterior, prior = _Posterior(x, directions, spreads), directions @ directions.T
    prior += np.diag(spreads**2)
    likelihoods = []
    for noise in posterior.noises:
        covariance = x @ prior @ x.T + noise * np.eye(9)
        solved = np.linalg.solve(covariance, y)
        assert posterior.mean(y, noise) == pytest.approx(prior @ x.T @ solved)
        likelihoods.append(multivariate_normal(cov=covariance * (y @ solved) / 9).logpdf(y))
    assert np.ptp(posterior.surprises(y) + 2 * np.array(likelihoods)) < 1e-8


def test_fewer_samples_than_features_suffice_along_a_learned_direction():
    rng = np.random.default_rng(0)
    common, direction = rng.normal(size=(2, 2, 30, 1))
    model = LinearQ.from_weights(common + direction * np.linspace(-1, 1, 6), np.zeros((2, 6)))
    truth = (common + 0.7 * direction)[:, :, 0]
    x, actions = rng.normal(size=(8, 30)), np.arange(8) % 2
    task = Transitions(x, actions, (x * truth[actions]).sum(axis=1), x, np.ones(8))
    assert fit_new_task(model, task, discount=0.9).weights[:, :, 0] == pytest.approx(truth, abs=0.1)


def test_a_looping_state_reaches_its_value_and_an_unlogged_action_stays_unknown():
    model = LinearQ.from_weights(np.zeros((2, 1, 3)), [[1, 2, 3], [50, 60, 70]])
    task = Transitions(np.ones((20, 1)), np.zeros(20), np.ones(20), np.ones((20, 1)))
    values = fit_new_task(model, task, discount=0.9).values(0, np.ones((1, 1)))
    assert values[0] == pytest.approx([10, -np.inf], abs=0.01)


def test_other_features_are_refused():
    model = LinearQ.from_weights(np.ones((1, 3, 2)), np.zeros((1, 2)))
    with pytest.raises(ValueError, match="2 features, but the model has 3"):
        fit_new_task(model, Transitions([[1, 2]], [0], [1], [[1, 2]]), discount=0.9)


def test_an_offset_in_the_features_changes_no_value():
    rng = np.random.default_rng(0)
    weights, (x, following) = rng.normal(size=(2, 3, 4)), rng.normal(size=(2, 12, 3))

    def values(offset):
        model = LinearQ.from_weights(weights, -offset * weights.sum(axis=1))
        task = Transitions(x + offset, np.arange(12) % 2, x[:, 0], following + offset)
        return fit_new_task(model, task, discount=0.5).values(0, x + offset)

    assert values(1000) == pytest.approx(values(0), abs=1e-6)
