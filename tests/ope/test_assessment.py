"""What must not be called better, and what must."""

import warnings
from dataclasses import replace

import numpy as np
import pytest

from sfqi.domains.pitfalls import PITFALLS
from sfqi.logs.log import read_logs
from sfqi.ope.assessment import assess, assess_learner
from sfqi.policies.data import dataset_of
from sfqi.rl.batch import Batch
from sfqi.rl.transitions import Transitions


def always(action):
    return lambda states, *_: np.full(len(states), action)


def judged(data, actor=always(1)):  # noqa: B008
    return assess(data, actor, np.random.default_rng(0))[1]


def data_of(name, n_rows, drop=()):
    pitfall = replace(PITFALLS[name], n_rows=n_rows)
    with warnings.catch_warnings(action="ignore"):
        log = read_logs(pitfall.log(0).drop(columns=list(drop)), discount=pitfall.discount)
    return dataset_of(log, pitfall.discount), pitfall.values(always(1)) - pitfall.values(None)


def arms(actions, rewards, x=None):
    x = np.zeros((len(actions), 1)) if x is None else x
    return Batch([Transitions(x, actions, rewards, x)], 0)


def test_a_hidden_cost_a_step_later_is_found_in_the_history():
    data, truth = data_of("delay", 3000)
    found = judged(data)
    assert found.adjustments == ("history",) and found.verdict == "worse"
    assert found.gain.low < truth < found.gain.high


def test_a_hidden_cost_long_after_withholds_the_verdict():
    pitfall = replace(PITFALLS["slow"], costs=(0, 0, 0, 0, 2, 2), n_rows=3000)
    with warnings.catch_warnings(action="ignore"):
        found = judged(dataset_of(read_logs(pitfall.log(0)), pitfall.discount))
    assert found.gain.low > 0 and found.verdict == "unclear" and "delayed" in found.doubts[0]


def test_a_roll_out_is_not_credited_with_the_drift():
    data, truth = data_of("drift", 2000)
    found = judged(data)
    assert found.gain.low < truth < found.gain.high < 0
    assert judged(data_of("drift", 2000, drop=["timestamp"])[0]).verdict == "better"


def test_whole_schools_count_as_twelve_units():
    whole, apart = (judged(data_of("schools", 3600, drop)[0]).gain for drop in ([], ["school_id"]))
    assert whole.low < 0 < whole.high and whole.high - whole.low > 3 * (apart.high - apart.low)


def test_a_small_gain_in_a_rare_success_is_as_in_the_plain_analysis():
    actions = np.arange(12_000) % 2
    rewards = 1.0 * (np.random.default_rng(0).random(12_000) < 0.004 + 0.01 * actions)
    found, rates = judged(arms(actions, rewards)), np.bincount(actions, rewards) / 6000
    error = np.sqrt((rates * (1 - rates)).sum() / 6000) / 2
    assert found.verdict == "better"
    assert found.gain.value == pytest.approx(np.diff(rates)[0] / 2, rel=0.03)
    assert found.gain.high - found.gain.value == pytest.approx(1.96 * error, rel=0.1)


def test_no_accident_in_twenty_rows_does_not_show_an_action_to_be_safer():
    actions = 1 * (np.arange(400) < 20)
    found = judged(arms(actions, -1.0 * (np.arange(400) >= 380)))
    assert found.gain.low < 0 and found.verdict == "unclear"


def test_an_action_that_was_never_tried_there_withholds_the_verdict():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (400, 1))
    actions = 1 * ((x[:, 0] < -0.3) & (rng.random(400) < 0.5))
    data = arms(actions, rng.normal(actions, 0.1), x)
    found = judged(data)
    assert found.verdict == "unclear" and "an action that the logs lack" in found.doubts[0]
    assert judged(data, lambda x, *_: 1 * (x[:, 0] < -0.3)).verdict == "better"


def test_a_policy_that_follows_the_logs_does_not_beat_them():
    x = np.random.default_rng(0).normal(size=(200, 1))
    found = judged(arms(1 * (x[:, 0] > 0), x[:, 0] ** 2, x), lambda x, *_: 1 * (x[:, 0] > 0))
    assert found.verdict == "unclear" and found.gain.value == pytest.approx(0)


def test_a_learner_is_never_judged_on_rows_that_it_saw():
    """One that repeats each lucky action would gain 0.8 on those."""
    rng = np.random.default_rng(0)
    data = arms(rng.integers(2, size=900), rng.normal(size=900), rng.normal(size=(900, 1)))

    def memorise(train):
        wanted = train.actions ^ (train.rewards < 0)
        return lambda x, *_: wanted[abs(x - train.states.T).argmin(axis=1)]

    assert judged(data, memorise(data)).gain.low > 0.6
    found = assess_learner(data, memorise, rng)[1]
    assert found.rows == 600 and found.gain.low < 0 < found.gain.high


def test_a_learner_finds_the_best_of_three_arms():
    actions = np.arange(900) % 3
    rewards = 1.0 * (np.random.default_rng(0).random(900) < 0.5 + 0.15 * (actions == 2))

    def best_arm(train):
        return always(
            (np.bincount(train.actions, train.rewards) / np.bincount(train.actions)).argmax()
        )

    found = assess_learner(arms(actions, rewards), best_arm, np.random.default_rng(0))[1]
    assert (found.verdict, found.single_action) == ("better", 2)
