import numpy as np
import pytest

from sfqi import fitted_q_iteration
from sfqi.domains.blackjack.exact import START, hit_stay_mdp, optimal_q, optimal_return
from sfqi.domains.blackjack.game import EVALUATION, Blackjack
from sfqi.domains.blackjack.judge import BlackjackJudge
from sfqi.domains.blackjack.online import TABULAR, BlackjackLanes
from sfqi.domains.blackjack.rules import DOUBLE, FULL_SHARES, HIT, N_STATES, STAY, Rules, task_rules
from sfqi.rl.baselines.online import OnlineLearner
from sfqi.rl.linear_q import LinearQ

HUGE_SHOE = Rules(decks=100)


def table_as_q(table, n_features):
    weights = np.zeros((table.shape[1], n_features, 1))
    weights[:, :N_STATES, 0] = table.T
    return LinearQ.from_weights(weights, np.zeros((table.shape[1], 1)))


def exact_edge(q):
    return -100 * START @ hit_stay_mdp(HUGE_SHOE).policy_values(q.argmax(axis=1))


def test_there_are_32_tasks():
    assert len(set(task_rules())) == 32


def test_a_batch_is_whole_episodes_of_uniform_allowed_actions():
    (task,) = Blackjack("double", [Rules(decks=2)]).sample(6000, seed=0)
    first = np.diff(task.episodes, prepend=-1) == 1
    assert first.sum() == task.terminal.sum() == 6000
    np.testing.assert_array_equal(task.allowed[:, DOUBLE], first)
    assert np.bincount(task.actions[first]) == pytest.approx([2000] * 3, abs=130)
    assert set(task.actions[~first]) == {STAY, HIT}
    going_on = np.flatnonzero(~task.terminal)
    assert (task.actions[going_on] == HIT).all() and not task.rewards[going_on].any()
    assert not task.next_allowed[going_on, DOUBLE].any()
    assert (task.next_features[going_on] != task.features[going_on + 1]).nnz == 0
    assert set(task.rewards[task.actions == DOUBLE]) == {-2, 0, 2}


def test_share_indicators():
    shares = np.array([[0.0, 0.07, 0.085, 0.2] + [1 / 13] * 5 + [4 / 13]])
    row = Blackjack("double").features(np.array([7]), shares)
    assert row.shape == (1, 300)
    assert list(row.indices) == [7, 280, 293]


def test_evaluation_hands_are_not_training_hands():
    game = Blackjack(tasks=[Rules()])
    (training,), (evaluation,) = game.hands(500, 0), game.hands(500, 0, EVALUATION)
    states = [hands.decisions["state"][hands.starts] for hands in (training, evaluation)]
    assert np.mean(states[0] == states[1]) < 0.05


def test_the_edge_of_a_poor_policy_matches_dynamic_programming():
    table = np.random.default_rng(0).normal(size=(N_STATES, 2))
    edge = BlackjackJudge(Blackjack(tasks=[HUGE_SHOE]), 100_000, 0).house_edge(
        table_as_q(table, N_STATES)
    )
    assert edge.mean == pytest.approx(exact_edge(table), abs=0.5)


def test_doubling_is_scored_on_the_first_two_cards_only():
    judge = BlackjackJudge(Blackjack("double", [HUGE_SHOE]), 50_000, 0)
    edge = judge.house_edge(table_as_q(optimal_q(HUGE_SHOE, 3), 300))
    assert edge.mean == pytest.approx(-100 * optimal_return(HUGE_SHOE, 3), abs=0.1)
    assert edge.mean == judge.optimal_edge().mean


def test_the_standard_error_is_the_spread_between_seeds():
    game = Blackjack(tasks=[Rules(decks=2), Rules(decks=4)])
    edges = [BlackjackJudge(game, 1000, seed).optimal_edge() for seed in range(60)]
    stated = np.mean([edge.standard_error for edge in edges])
    assert np.std([edge.mean for edge in edges]) == pytest.approx(stated, rel=0.3)


def test_fitted_q_iteration_and_q_learning_approach_the_optimum():
    game = Blackjack(tasks=[HUGE_SHOE])
    optimum = -100 * optimal_return(HUGE_SHOE, 2)
    q = fitted_q_iteration(game.sample(150_000, 0), "ols", discount=1.0, bias="none").q
    assert exact_edge(q.weights[:, :, 0].T) < optimum + 0.5

    # Averaging 60 learners stands in for one that plays 60 times as long.
    lanes = BlackjackLanes(Blackjack(tasks=[HUGE_SHOE] * 60).hands(2000, 0))
    settings = {"discount": 1.0, "on_policy": False, "step_power": 1.0, "exploration": np.inf}
    tables = OnlineLearner(lanes, TABULAR, np.random.default_rng(0), **settings).learn(2000)
    assert exact_edge(tables.mean(axis=0)) < optimum + 1


def test_history_features_mark_the_hand_the_card_and_a_bin_for_each_rank():
    ratios = np.array([0.2, 0.51, 1.49, 1.6, 1, 1, 1, 1, 1, 1])
    features = Blackjack("history").features(np.array([123]), ratios * FULL_SHARES).toarray()
    bins = 38 + 17 * np.arange(10) + [0, 1, 15, 16, 8, 8, 8, 8, 8, 8]
    assert features.shape == (1, 208)
    assert list(np.flatnonzero(features)) == [12, 28 + 3, *bins]
