import numpy as np
import pytest
from sklearn.linear_model import Ridge

from sfqi.learners.registry import resolve
from sfqi.rl.batch import Batch
from sfqi.rl.transitions import Transitions
from sfqi.tuning.folds import NEVER_HELD_OUT, assign_folds
from sfqi.tuning.search import Search
from sfqi.tuning.validation import CrossValidation, Curve


def one_step(features, rewards, actions=None, episodes=None):
    actions = np.zeros(len(rewards)) if actions is None else actions
    ends = np.ones(len(rewards))
    return Transitions(features, actions, rewards, features, ends, episodes=episodes)


def folds_of(actions, episodes=None):
    task = one_step(np.ones((len(actions), 1)), np.ones(len(actions)), actions, episodes)
    return assign_folds(task, 5, np.random.default_rng(0))


def test_folds_keep_episodes_whole():
    episodes = np.repeat(list("abcdefghij"), 3)
    folds = folds_of(np.arange(30) % 2, episodes)
    assert all(len(set(folds[episodes == name])) == 1 for name in episodes)
    assert np.bincount(folds).tolist() == [6] * 5


@pytest.mark.parametrize("episodes", [None, np.zeros(30), np.arange(30)[::-1]])
def test_without_usable_episodes_each_action_is_spread_evenly(episodes):
    actions = np.arange(30) % 3 == 0
    folds = folds_of(actions, episodes)
    assert np.bincount(folds[actions]).tolist() == [2] * 5
    assert np.bincount(folds[~actions]).tolist() == [4] * 5


def test_the_only_row_of_an_action_stays_in_training():
    folds = folds_of(np.array([0] * 9 + [1]))
    assert (folds == NEVER_HELD_OUT).tolist() == [False] * 9 + [True]


def test_held_out_errors_match_scikit_learn():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 6))
    y = x[:, 0] + rng.normal(size=40) + 3
    batch = Batch([one_step(x, y)], 0.9)
    validation = CrossValidation(batch, seed=0)
    fits = validation.fitters(resolve("ridge").prepare)
    curve = validation.curve(fits, [[y]])
    expected = []
    for fold in range(5):
        rows = validation.unit[validation.fold == fold]
        model = Ridge(curve.lam).fit(np.delete(x, rows, axis=0), np.delete(y, rows))
        expected += list((y[rows] - model.predict(x[rows])) ** 2)
    assert curve.squares[curve.best] == pytest.approx(expected)
    assert 0 < curve.squares.mean(axis=1).argmin() < len(curve.lams) - 1


def test_a_larger_lambda_wins_unless_it_is_clearly_worse():
    base, wobble = np.full(100, 2.0), np.tile([1.0, -1.0], 50)
    squares = np.array([base + 0.15 + wobble, base + 0.05 + wobble, base])
    assert Curve(np.array([4.0, 2.0, 1.0]), squares).lam == 2


def test_copies_of_a_row_within_an_episode_do_not_shrink_the_standard_error():
    values = np.random.default_rng(0).normal(size=20)
    task = one_step(np.ones((80, 1)), np.ones(80), episodes=np.repeat(np.arange(20), 4))
    validation = CrossValidation(Batch([task], 0.9), seed=0)
    error, n_units = validation.standard_error(values[validation.unit])
    assert (error, n_units) == (pytest.approx(values.std(ddof=1) / 20**0.5), 20)


def test_selection_is_repeated_inside_each_fold():
    # Selecting on all rows would seem to explain much of this pure noise.
    rng = np.random.default_rng(0)
    tasks = [one_step(rng.normal(size=(30, 500)), rng.normal(size=30)) for _ in range(3)]
    choice, _ = Search(Batch(tasks, 0.9)).choose([resolve("gl_then_fl")])
    assert choice.error > 0.9 * np.mean([task.rewards.var() for task in tasks])
