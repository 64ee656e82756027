"""Logs of single decisions: costs, blanks, and columns that came after the action."""

import numpy as np
import pandas as pd
import pytest

import sfqi
from sfqi import Columns, LogError, read_logs


@pytest.fixture
def trial():
    rng = np.random.default_rng(0)
    action = rng.integers(2, size=600)
    reward = 1.0 * (rng.random(600) < 0.35 + 0.35 * action)
    return pd.DataFrame({"action": action, "reward": reward, "age": rng.integers(18, 80, 600)})


@pytest.mark.parametrize("name", ["cost", "Total Cost", "loss", "waitTime", "died", "spend"])
def test_a_cost_must_be_declared(trial, readings, name):
    frame, columns = trial.rename(columns={"reward": name}), {"rename": {name: "reward"}}
    less, more = readings(frame, "sounds like a cost", columns, discount=0)
    assert (-less.transitions[0].rewards).tolist() == more.transitions[0].rewards.tolist()
    assert more.transitions[0].rewards.tolist() == trial.reward.tolist()


VOUCHERS = {
    "amount": lambda a, rng: a * rng.uniform(1, 3, 600),
    "blank if none": lambda a, rng: np.where(a, rng.uniform(1, 3, 600), np.nan),
    "one slip": lambda a, rng: (a | (a.index == a.idxmin())) * rng.uniform(1, 3, 600),
    "ranges": lambda a, rng: 10 * a + rng.uniform(0, 5, 600),
    "text": lambda a, rng: np.where(a, rng.choice(["card", "cash"], 600), "nothing"),
    "two values": lambda a, rng: 5 * a,
}


@pytest.mark.parametrize("form", VOUCHERS)
def test_a_column_that_settles_the_action_is_named(trial, readings, form):
    frame = trial.assign(voucher=VOUCHERS[form](trial.action, np.random.default_rng(1)))
    without, kept = readings(frame, "'voucher' settles the action", discount=0)
    assert without.encoder.inputs == ["age"] and kept.encoder.inputs == ["age", "voucher"]


@pytest.mark.parametrize("n_actions", [2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_what_predicts_the_action_beyond_its_propensity(readings, n_actions, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=1000)
    chances = np.where((x[:, None] > 0) == np.arange(n_actions), 3, 1)
    chances = chances / chances.sum(axis=1, keepdims=True)
    action = (rng.random((1000, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    frame = pd.DataFrame({"action": action, "reward": rng.random(1000), "x": x})
    frame["propensity"] = chances[np.arange(1000), action]
    assert not read_logs(frame, discount=0).notes
    frame["visits"] = rng.poisson(2 + 2 * (action == 1))
    assert readings(frame, "'visits' predicts the action", discount=0)[0].features == ["x"]


@pytest.mark.filterwarnings("ignore::sfqi.LogWarning")
@pytest.mark.parametrize("options", [{"discount": 0}, {"discount": 0.9, "method": "ridge"}])
def test_only_actions_and_rewards(trial, options, tmp_path, write):
    sfqi.fit(trial[["action", "reward"]], **options).save(tmp_path / "model.json")
    model = sfqi.Model.load(tmp_path / "model.json")
    assert model.variables == [] and model.act(0, {}) == model.act(0, []) == 1
    assert model.predict(trial).action.tolist() == [1] * 600
    assert model.predict(write("name\nAda\nBo\n")).action.tolist() == [1, 1]
    sfqi.write_report(model, tmp_path / "report.html", trial)


@pytest.mark.parametrize("blank", ["", "NA"])
def test_blank_outcomes_are_counted_and_can_be_skipped(trial, readings, write, blank):
    path = write(trial.assign(reward=trial.reward.where(trial.index % 10 > 0)).to_csv(na_rep=blank))
    [log] = readings(path, r"row 2, column 'reward'.* 60 of 600 rows", discount=0)
    assert len(log.transitions[0]) == 540 and "skipped 60 rows" in log.notes[0]


def test_a_skipped_row_is_still_a_next_state(walks):
    frame = walks().drop(columns="next_x")
    frame.loc[1, "reward"] = frame.loc[3, "action"] = np.nan
    [task] = read_logs(frame, Columns(skip_blank=True)).transitions
    assert task.next_features[:3, 0].tolist() == frame.x[[1, 3, 5]].tolist()
    assert task.steps[:3].tolist() == [0, 2, 4]


@pytest.mark.parametrize("more", [{}, {"patient_id": range(600)}, {"terminal": True}])
def test_a_person_who_was_never_assigned_is_no_sign_of_another_layout(trial, readings, more):
    frame = trial.assign(**more, action=trial.action.where(trial.index > 0))
    for reward in (0, 1, np.nan):
        frame.loc[0, "reward"] = reward
        try:
            log = read_logs(frame, discount=0)
        except LogError as error:
            assert "arrival" not in str(error)
            [log] = readings(frame, discount=0)
        assert len(log.transitions[0]) == 599 and "1 row" in log.notes[0]


@pytest.mark.parametrize("name", ["x_next", "new_x", "x_prime"])
def test_a_next_value_under_another_name_is_no_feature(walks, readings, content, name):
    frame = walks()
    log = readings(frame.rename(columns={"next_x": name}), "named like a next value")[0]
    assert content(log) == content(read_logs(frame))


def test_a_confounder_is_not_left_out_unasked(walks, readings):
    frame = walks()
    frame["risk"] = frame.action + np.random.default_rng(0).normal(size=360)
    assert [log.features for log in readings(frame, "'risk'")] == [["x"], ["risk", "x"]]


def test_a_next_state_allows_what_its_own_row_does(walks):
    frame = walks().assign(allowed_1=lambda f: (f.x > 0) | (f.action == 1))
    [task] = read_logs(frame).transitions
    inner = ~frame.truncated.to_numpy()
    assert task.next_allowed[inner, 1].tolist() == frame.allowed_1[frame.step > 0].tolist()


def test_a_next_state_with_no_row_allows_what_states_like_it_do():
    x, after = np.random.default_rng(0).normal(size=(2, 500)).round(1)
    frame = pd.DataFrame({"action": (x > 0) * np.arange(500) % 2, "reward": x, "x": x + 1e-3})
    frame = frame.assign(next_x=after, allowed_1=x > 0)
    assert read_logs(frame).transitions[0].next_allowed[:, 1].tolist() == (after > 0).tolist()
    with pytest.raises(LogError, match="'1' was taken only where it is marked as not allowed"):
        read_logs(frame.assign(allowed_1=x <= 0))


def test_an_amount_that_only_some_arms_have_settles_the_action(trial, readings):
    rng = np.random.default_rng(1)
    arm = rng.integers(4, size=600)
    readings(trial.assign(action=arm, gift=(arm > 1) * rng.random(600)), "'gift'", discount=0)


def test_a_score_that_is_no_probability_is_not_dropped_unasked(trial, readings):
    frame = trial.assign(propensity=trial.age + 0.5)
    without, kept = readings(frame, "row 0, column 'propensity' is not always", discount=0)
    assert without.features == ["age"] and kept.features == ["age", "propensity"]


def test_a_first_row_with_no_action_needs_no_discount_to_be_checked(trial):
    frame = trial.astype(float)
    frame.loc[0, ["action", "reward"]] = np.nan
    assert sfqi.check(frame).counts.sum().sum() == 599
