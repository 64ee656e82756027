"""The estimators against dynamic programming, closed forms and DoubleML."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sfqi.ope.assessment import assess
from sfqi.ope.estimate import Estimate
from sfqi.ope.ratios import calibrated, density_ratios
from sfqi.rl.batch import Batch
from sfqi.rl.transitions import Transitions

N_STATES, DISCOUNT = 4, 0.8
POLICY = np.array([1, 1, 0, 1])
PUSHES = np.array([0.3, 0.5, 0.7, 0.4])


def tables(seed):
    rng = np.random.default_rng(seed)
    return rng.dirichlet(np.full(N_STATES, 0.5), (N_STATES, 2)), rng.normal(size=(N_STATES, 2))


def exact(seed, pushes):
    """The value from state 0, and the discounted occupancy."""
    (moves, rewards), policy = tables(seed), np.column_stack([1 - pushes, pushes])
    occupancy = np.linalg.inv(np.eye(N_STATES) - DISCOUNT * np.einsum("sa,sat->st", policy, moves))[
        0
    ]
    return occupancy @ (policy * rewards).sum(axis=1), occupancy


def walk(seed, n_episodes=200, n_steps=8):
    """The episodes are cut off, so that a fifth of the return is never seen."""
    (moves, rewards), rng = tables(seed), np.random.default_rng([seed, 1])
    states, rows = np.zeros(n_episodes, dtype=int), []
    for step in range(n_steps):
        actions = 1 * (rng.random(n_episodes) < PUSHES[states])
        after = (moves[states, actions].cumsum(axis=1) < rng.random((n_episodes, 1))).sum(axis=1)
        rows.append([states, actions, after, np.arange(n_episodes), np.full(n_episodes, step)])
        states = after
    states, actions, after, episodes, steps = np.hstack(rows)
    noisy, codes = rng.normal(rewards[states, actions], 0.5), np.eye(N_STATES)
    return Transitions(codes[states], actions, noisy, codes[after], episodes=episodes, steps=steps)


def holds(interval, truth):
    """To three standard errors, since a test makes many such checks."""
    return abs(interval.value - truth) < 1.5 * (interval.high - interval.value)


@pytest.mark.parametrize("name", ["doubly_robust", "fqe"])
def test_sequences_against_dynamic_programming(name):
    data = Batch([walk(0), walk(1)], DISCOUNT)
    by_task, overall = assess(
        data, lambda x, *_: POLICY[x.argmax(1)], np.random.default_rng(0), name
    )
    own, logging = (np.array([exact(t, p)[0] for t in (0, 1)]) for p in (POLICY, PUSHES))
    for found, value, logged in zip(
        [*by_task.values(), overall], [*own, own.mean()], [*logging, logging.mean()], strict=True
    ):
        assert holds(found.policy, value) and holds(found.logging, logged)
        assert holds(found.gain, value - logged) and found.gain.high - found.gain.low < 1.5
        assert (found.estimator, found.doubts) == (name, ())
    singles = [np.mean([exact(t, np.full(N_STATES, a))[0] for t in (0, 1)]) for a in (0, 1)]
    assert overall.single_action == np.argmax(singles)
    assert holds(overall.tailoring, own.mean() - max(singles))


def test_the_model_based_estimate_against_dynamic_programming():
    data, rng = Batch([walk(0)], DISCOUNT), np.random.default_rng(0)
    found = assess(data, lambda x, *_: POLICY[x.argmax(1)], rng, "model_based")[1]
    assert holds(found.policy, exact(0, POLICY)[0]) and found.policy.high - found.policy.low < 1.5


def test_density_ratios_are_those_of_the_occupancy():
    rows = walk(0, 5000)
    states = rows.features.argmax(axis=1)
    rows, counts = rows.take(rows.actions == POLICY[states]), np.bincount(states)
    chances = np.where(POLICY, PUSHES, 1 - PUSHES)[rows.features.argmax(axis=1)]
    known = (
        1 / chances / len(states),
        rows.features,
        DISCOUNT * rows.next_features,
        0 * rows.actions,
    )
    [found] = density_ratios(*known, np.eye(N_STATES)[:1], 1e-6)
    np.testing.assert_allclose(found, exact(0, POLICY)[1] * len(states) / counts, rtol=0.06)


def confounded(n_rows=2000):
    """Those with a high x do well, and are treated more often. Treatment adds 0.5 z."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n_rows, 3))
    actions = 1 * (rng.logistic(size=n_rows) < x[:, 0])
    rewards = 2 * x[:, 0] + 0.5 * actions * x[:, 1] + rng.normal(size=n_rows)
    return x, actions, rewards


@pytest.mark.parametrize("name", ["aipw", "fqe", "model_based"])
def test_one_decision_against_the_closed_form(name):
    x, actions, rewards = confounded()
    data = Batch([Transitions(x, actions, rewards, x)], 0)
    found = assess(data, lambda x, *_: 1 * (x[:, 1] > 0), np.random.default_rng(0), name)[1]
    truth = 0.5 * stats.norm.pdf(0)
    assert holds(found.gain, truth) and holds(found.tailoring, truth) and found.verdict == "better"


def test_aipw_against_doubleml():
    doubleml = pytest.importorskip("doubleml")
    from sklearn.linear_model import LinearRegression, LogisticRegression

    x, actions, rewards = confounded()
    rows, policy = doubleml.DoubleMLData.from_arrays(x, rewards, actions), 1 * (x[:, 1] > 0)
    scores = []
    for action in (0, 1):
        peer = doubleml.DoubleMLAPO(
            rows, LinearRegression(), LogisticRegression(), action, draw_sample_splitting=False
        )
        folds = [
            (np.flatnonzero(~test), np.flatnonzero(test))
            for test in np.arange(2000) % 4 == np.arange(4)[:, None]
        ]
        scores.append(peer.set_sample_splitting(folds).fit().psi_elements["psi_b"].ravel())
    gains = pd.Series(np.choose(policy, scores) - rewards)
    data = Batch([Transitions(x, actions, rewards, x)], 0)
    found = assess(data, lambda x, *_: 1 * (x[:, 1] > 0), np.random.default_rng(0))[1]
    assert found.estimator == "aipw"
    assert found.gain.value == pytest.approx(gains.mean(), abs=gains.sem() / 2)
    assert found.gain.high - found.gain.value == pytest.approx(1.96 * gains.sem(), rel=0.15)


def test_an_interval_is_the_t_interval_of_the_clusters_means():
    means = np.array([1.0, -1.0] * 4) + 3
    clusters = np.arange(8).repeat(5)
    estimate = Estimate(np.array([3.0]), (means[clusters] - 3) / 40, np.zeros(1))
    found = estimate.interval(np.arange(40), 0 * clusters, clusters, 0.95)
    assert found[1:] == pytest.approx(stats.ttest_1samp(means, 0).confidence_interval())


def test_tasks_of_one_unit_each_are_compared_with_each_other():
    means, each = np.array([2.0, 4.0] * 3), np.arange(6)
    estimate = Estimate(means, np.zeros(6), np.zeros(6))
    found = estimate.interval(each, each, each, 0.95)
    assert found[1:] == pytest.approx(stats.ttest_1samp(means, 0).confidence_interval())
    assert np.isnan(estimate.interval(each[:1], each, each, 0.95).low)


def test_calibrated_propensities_give_weights_of_mean_one():
    rng = np.random.default_rng(0)
    scores = rng.random(500)
    outcomes = rng.random(500) < scores**3
    chances = calibrated(scores, outcomes)
    assert (1 / chances[outcomes]).sum() == pytest.approx((chances > 0).sum())
