"""The same episodes, laid out as different people keep them."""

import numpy as np
import pandas as pd
import pytest

import sfqi
from sfqi import Columns, LogError, read_logs

pytestmark = pytest.mark.filterwarnings("ignore::sfqi.LogWarning")
QUICK = {"lam": 0.01, "stability": False}


@pytest.fixture
def whole():
    """Twenty episodes of three transitions, each of which starts near 0 and moves right."""
    rng = np.random.default_rng(0)
    x = (np.arange(4) + rng.uniform(0, 0.2, size=(20, 4))).round(3)
    return pd.DataFrame(
        {
            "episode": np.repeat(np.arange(20), 3),
            "step": np.tile([1, 2, 3], 20),
            "action": rng.choice(["a", "b"], 60),
            "reward": rng.integers(1, 9, 60).astype(float),
            "terminal": np.tile([False, False, True], 20),
            "x": x[:, :3].ravel(),
            "next_x": x[:, 1:].ravel(),
        }
    )


def assert_same(log, whole):
    """The same episodes, in any order."""
    [task] = log.transitions
    read = pd.DataFrame(
        {
            "x": task.features[:, 0],
            "next_x": np.where(task.terminal, 0, task.next_features[:, 0]),
            "action": np.array(log.actions)[task.actions],
            "reward": task.rewards,
            "terminal": task.terminal,
            "step": task.steps + 1,
        }
    )
    expected = whole.assign(next_x=whole.next_x * ~whole.terminal)[list(read)]
    assert log.features == ["x"]
    assert sorted(rows.to_numpy().tolist() for _, rows in read.groupby(task.episodes)) == sorted(
        rows.to_numpy().tolist() for _, rows in expected.groupby(whole.episode)
    )


TIMES = pd.Timestamp("2024-01-25") + pd.to_timedelta(np.arange(60) ** 2 * 7, "h")
TIMED = {
    "datetimes": lambda f: f.assign(when=TIMES),
    "ISO text": lambda f: f.assign(timestamp=TIMES.strftime("%Y-%m-%dT%H:%M:%S+02:00")),
    "day first": lambda f: f.assign(date=TIMES.strftime("%d/%m/%Y %H:%M")),
    "month first": lambda f: f.assign(date=TIMES.strftime("%m/%d/%Y %I:%M %p")),
    "year first": lambda f: f.assign(date=TIMES.strftime("%Y/%m/%d %H:%M")),
    "epoch": lambda f: f.assign(ts=1.7e9 + np.arange(60) ** 2),
    "as step": lambda f: f.assign(step=TIMES.astype(str)),
    "epoch as step": lambda f: f.assign(step=1.7e9 + np.arange(60) ** 2),
    "in UTC": lambda f: f.assign(at=TIMES.strftime("%Y-%m-%d %H:%M:%S UTC")),
    "elapsed as step": lambda f: f.assign(step=TIMES - TIMES[0]),
    "periods": lambda f: f.set_axis(TIMES.to_period("h")),
    "index": lambda f: f.set_axis(TIMES),
    "beside a birth date": lambda f: f.assign(born="1970-05-01", when=TIMES),
}


@pytest.mark.parametrize("form", TIMED)
@pytest.mark.parametrize("without", [["next_x"], ["next_x", "episode"], ["episode"]])
def test_times_order_the_rows(whole, form, without):
    frame = TIMED[form](whole.drop(columns=["step", *without]))
    assert_same(read_logs(frame.sample(frac=1, random_state=0)), whole)


def test_dates_in_doubt_are_not_guessed_at(whole):
    frame = whole.drop(columns=["step", "next_x"])
    frame["date"] = np.resize(["01/02/2024", "02/01/2024", "03/01/2024"], 60)
    assert_same(read_logs(frame), whole)  # one reading agrees with the order of the rows
    frame["date"] = np.resize(["03/01/2024", "02/01/2024", "01/02/2024"], 60)
    with pytest.raises(LogError, match=r"day and the month.*\n.*sort=False"):
        read_logs(frame)
    assert_same(read_logs(frame, Columns(ignore="date")), whole)


def test_a_clock_that_starts_again_keeps_the_order(whole):
    frame = whole.drop(columns=["episode", "next_x"]).rename(columns={"step": "timestep"})
    assert_same(read_logs(frame), whole)


@pytest.mark.parametrize("name", ["patient_id", "Subject", "userId", "trajectory", "id"])
def test_rows_of_different_people_are_never_joined(whole, name):
    frame = whole.drop(columns="next_x").rename(columns={"episode": name})
    assert_same(read_logs(frame.sort_values("step", kind="stable")), whole)


@pytest.mark.parametrize("without", ["terminal", "step"])
def test_a_person_may_have_several_episodes(whole, without):
    frame = whole.assign(user_id=whole.episode % 3).drop(columns=["episode", "next_x", without])
    assert_same(read_logs(frame, Columns(last_is_terminal=True)), whole)


def test_rows_against_the_order_of_their_visits_are_noticed(whole, readings):
    frame = whole.drop(columns="next_x").rename(columns={"step": "visit"}).assign(terminal=False)
    assert len(read_logs(frame).notes) == 1
    assert readings(frame[::-1], "'visit': 'step'")[0].transitions[0].features[0, 0] < 1


@pytest.mark.parametrize("people", [{}, {"user_id": range(60)}, {"user_id": np.arange(60) // 3}])
@pytest.mark.parametrize("name", ["action", "reward"])
def test_an_empty_action_or_reward_stays_an_error(whole, people, name):
    frame = whole[["action", "reward", "x"]].assign(**people)
    frame.loc[7, name] = np.nan
    with pytest.raises(LogError, match=f"row 7, column '{name}': the cell is empty"):
        read_logs(frame, discount=0)


def test_episodes_are_told_from_chained_states_but_not_made_up(whole):
    frame = whole.drop(columns=["episode", "step"])
    assert_same(read_logs(frame), whole)
    noise = np.random.default_rng(0).normal(size=(2, 60))
    [task] = read_logs(frame.assign(z=noise[0], next_z=noise[1])).transitions
    assert task.episodes.tolist() == whole.episode.tolist()
    for flags in ({}, {"truncated": False}):
        log = read_logs(frame.assign(age=whole.episode, **flags).sample(frac=1, random_state=0))
        assert log.transitions[0].episodes is None and log.transitions[0].steps is None
        assert log.features == ["age", "x"] and "taken to keep its value" in log.notes[0]


def test_steps_are_on_the_scale_of_the_first_logs(whole):
    model = sfqi.fit(whole, discount=1, horizon=3, **QUICK)
    assert model.read(whole[whole.step > 1]).transitions[0].steps[:2].tolist() == [1, 2]
    with pytest.raises(LogError, match="whole number from 1"):
        model.read(whole.assign(step=whole.step - 1))


def test_one_decision_a_person(whole):
    people = whole[["action", "reward", "x"]]
    for log in (
        read_logs(people, discount=0),
        read_logs(people, Columns(one_step=True)),
        read_logs(people.assign(patient_id=range(60))),
        read_logs(people.assign(episode=range(60))),
    ):
        [task] = log.transitions
        assert task.terminal.all() and task.rewards.tolist() == whole.reward.tolist()
        assert task.episodes.tolist() == list(range(60))
    assert "one_step=True" in read_logs(people).notes[0]


def on_arrival(whole, shifted):
    """A row for each state, the final one too, with the `shifted` columns one row later."""
    final = whole[whole.terminal].assign(step=4, x=whole.next_x, action=None, reward=np.nan)
    frame = pd.concat([whole.assign(terminal=False), final]).sort_values(["episode", "step"])
    frame = frame.reset_index(drop=True).drop(columns="next_x")
    return frame.assign(**frame.groupby("episode")[shifted].shift())


@pytest.mark.parametrize("shifted", [["action", "reward"], ["reward"]])
@pytest.mark.parametrize("without", [[], ["step"], ["episode"], ["episode", "step"]])
@pytest.mark.parametrize("blank", ["", "NA"])
def test_rows_that_hold_what_led_to_them(whole, shifted, without, blank, write):
    path = write(on_arrival(whole, shifted).drop(columns=without).to_csv(index=False, na_rep=blank))
    with pytest.raises(LogError, match="arrival=True"):
        read_logs(path)
    assert_same(read_logs(path, Columns(arrival=True)), whole)


def test_placeholders_on_first_rows_are_noticed(whole, readings):
    frame = on_arrival(whole, ["action", "reward"]).fillna({"action": "a", "reward": 0})
    assert_same(readings(frame, "arrival=True")[0], whole)
    model = sfqi.fit(frame, discount=1, columns=Columns(arrival=True), **QUICK)
    assert_same(model.read(frame), whole)


def test_an_action_named_as_an_earlier_one_is_noticed(whole, readings):
    frame = whole.drop(columns="next_x").rename(columns={"action": "priorHint"})
    assert_same(readings(frame, "arrival=True", {"rename": {"priorHint": "action"}})[1], whole)


def test_an_outcome_on_the_last_row(whole, readings):
    whole["reward"] *= whole.terminal
    frame, ending = whole.drop(columns=["terminal", "next_x"]), Columns(last_is_terminal=True)
    for noticed in (frame, whole.drop(columns="terminal")):
        assert_same(readings(noticed, "last_is_terminal=True")[0], whole)
    blanks = frame.assign(reward=frame.reward.where(whole.terminal))
    with pytest.raises(LogError, match="last_is_terminal=True"):
        read_logs(blanks)
    assert_same(read_logs(blanks, ending), whole)


@pytest.mark.parametrize("before", [0, np.nan])
def test_an_outcome_on_a_row_of_its_own(whole, before):
    whole["reward"] *= whole.terminal
    frame = on_arrival(whole, ["reward"]).drop(columns="terminal")
    frame["reward"] = frame.reward.where(frame.step == 4, before)
    assert_same(read_logs(frame, Columns(last_is_terminal=True)), whole)


def test_joint_actions():
    rng = np.random.default_rng(0)
    parts, x = rng.integers(2, size=(200, 2)), rng.normal(size=200)
    arrays = {"actions": parts, "reward": (parts[:, 0] - parts[:, 1]) * x, "x": x}
    named = pd.DataFrame({"drug": parts[:, 0], "diet": parts[:, 1], "reward": arrays["reward"]})
    for logs, columns in [
        (arrays, None),
        (arrays, Columns(rename={"actions_0": "action"})),
        (named.assign(x=x), Columns(rename={"drug": "action", "diet": "action"})),
    ]:
        model = sfqi.fit(logs, discount=0, columns=columns, **QUICK)
        assert (model.actions, model.variables) == (["0|0", "0|1", "1|0", "1|1"], ["x"])
        assert [model.act(0, [x]) for x in (1, -1)] == [(1, 0), (0, 1)]


def test_a_dose_is_put_on_a_grid_that_later_logs_share(tmp_path):
    rng = np.random.default_rng(0)
    doses = pd.DataFrame({"action": rng.uniform(0, 10, 600), "x": rng.normal(size=600)})
    doses["reward"] = -((doses.action - 5) ** 2)
    log = read_logs(doses, discount=0)
    assert log.amounts.tolist() == list(range(11)) and "11 values from 0 to 10" in log.notes[0]
    assert log.transitions[0].actions.tolist() == doses.action.round().tolist()
    sfqi.fit(doses, discount=0, **QUICK).save(tmp_path / "model.json")
    model = sfqi.Model.load(tmp_path / "model.json")
    later = doses[:3].assign(action=[0.4, 6.7, 12])
    with pytest.raises(LogError, match="in 1 row the action is far outside 0 to 10"):
        model.read(later)
    later = model.read(pd.concat([later, doses]))
    assert later.transitions[0].actions[:3].tolist() == [0, 7, 10] and "outside" in later.notes[0]
    assert model.act(0, [0]) == 5
    assert len(read_logs(doses[:100], discount=0).actions) == 100
    skewed = read_logs(doses.assign(action=np.exp(doses.action)), discount=0).counts()
    assert skewed.shape[1] <= 15 and skewed.to_numpy().max() < 100


def test_many_whole_numbers_may_be_codes_or_amounts():
    frame = pd.DataFrame({"action": range(300), "reward": 1, "x": np.arange(300) % 7})
    with pytest.raises(LogError, match=r"300 actions, over the limit.*action_grid"):
        read_logs(frame, discount=0)
    assert len(read_logs(frame, Columns(action_grid=7), discount=0).actions) == 7
    named = frame.rename(columns={"action": "dose_mg"})
    assert len(read_logs(named, Columns(rename={"dose_mg": "action"}), discount=0).actions) == 13


def test_warnings_of_one_kind_are_merged(whole):
    rare = sfqi.check(whole.assign(action=np.arange(60) % 25, task=whole.episode % 2)).warnings
    assert sum("under 5 rows" in each for each in rare) == 1 and len(rare) <= 2
