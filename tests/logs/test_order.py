"""Rows are joined only to the same person's next one."""

import numpy as np
import pandas as pd
import pytest

import sfqi
from sfqi import Columns, LogError, read_logs


@pytest.fixture
def steps(walks):
    return walks().drop(columns=["next_x", "terminal", "truncated"])


@pytest.mark.parametrize("name", ["patient_id", "machine_id", "Subject"])
@pytest.mark.parametrize("clock", ["step", "timestamp", None])
@pytest.mark.parametrize("by", [["who", "episode"], ["episode", "who"]])
def test_an_episode_lies_within_a_person(steps, content, name, clock, by):
    frame = steps.assign(who=steps.episode // 2, episode=steps.episode % 2 + 1)
    frame["timestamp"] = 1.7e9 + 1e4 * frame.episode + 100 * frame.step + frame.who
    frame = frame.sort_values(by, kind="stable").rename(columns={"who": name})
    log = read_logs(frame.drop(columns=list({"step", "timestamp"} - {clock})))
    assert content(log) == content(read_logs(steps))
    assert np.bincount(log.transitions[0].clusters).tolist() == [10] * 30


def test_an_episode_may_serve_many_people(steps, content):
    frame = steps.drop(columns="step").assign(customer_id=np.arange(360) * 7 % 100)
    assert content(read_logs(frame)) == content(read_logs(steps))


def test_two_runs_with_the_same_episode_numbers(walks, content):
    for without in (["step", "next_x"], []):
        frame = walks().drop(columns=["terminal", "truncated", *without])
        assert content(read_logs(frame.assign(episode=frame.episode % 30))) == content(
            read_logs(frame)
        )


def test_an_identifier_that_may_own_the_rows_is_asked_about(steps, readings, content):
    frame = steps.sort_values("step", kind="stable").rename(columns={"episode": "pump_id"})
    assert content(readings(frame.drop(columns="step"))[0]) == content(read_logs(steps))
    frame = frame.assign(episode=frame.pump_id % 2, pump_id=frame.pump_id // 2)
    assert content(readings(frame.drop(columns="step"))[0]) == content(read_logs(steps))


@pytest.mark.parametrize("days", [[0, 7, 14], [10, 20, 30], [0, 7, 90], [0, 0.1, 0.2]])
def test_steps_may_count_in_any_way(walks, content, days):
    frame = (
        walks(length=3)
        .drop(columns=["next_x", "terminal"])
        .rename(columns={"truncated": "terminal"})
    )
    frame["reward"] = frame.action * (frame.step - 0.5) * (1.5 - frame.step)
    dated = frame.assign(step=np.take(days, frame.step))
    assert content(read_logs(dated)) == content(read_logs(frame))
    model = sfqi.fit(dated, discount=1, horizon=3, method="ols", verdict=False)
    assert model.predict({"step": days[::-1], "x": [0] * 3}).action.tolist() == [0, 1, 0]
    assert model.read(dated[frame.step > 0]).transitions[0].steps[:2].tolist() == [1, 2]
    with pytest.raises(LogError, match="row 0, column 'step'"):
        model.predict({"step": [3.33], "x": [0]})


@pytest.mark.parametrize("form", ["each person's own days", "one count for all"])
def test_steps_that_are_only_times_give_way_to_ranks(steps, content, form):
    waits = np.random.default_rng(0).integers(5, 30, 360) if "days" in form else np.ones(360)
    days = pd.Series(waits).groupby(steps.episode * ("days" in form)).cumsum()
    assert content(read_logs(steps.assign(step=days))) == content(read_logs(steps))


NIGHTS = {
    "clock": lambda t: {"time": t.strftime("%H:%M")},
    "am and pm": lambda t: {"time": t.strftime("%I:%M %p")},
    "as step": lambda t: {"step": t.strftime("%H:%M:%S")},
    "time objects": lambda t: {"at": t.time},
    "with a date": lambda t: {"date": t.strftime("%Y-%m-%d"), "time": t.strftime("%H:%M")},
    "with the shift's date": lambda t: {"date": "2024-05-01", "time": t.strftime("%H:%M")},
    "summer time ends": lambda t: {
        "when": np.resize([f"2024-10-27 02:{m}" for m in (10, 30, 50, 15, 35, 55)], 360)
    },
}
HOURS = pd.Timestamp("2024-05-01 22:00") + pd.to_timedelta(np.arange(360) % 6, "h")


@pytest.mark.parametrize("form", NIGHTS)
def test_episodes_over_midnight(steps, content, form):
    log = read_logs(steps.drop(columns="step").assign(**NIGHTS[form](HOURS)))
    assert content(log) == content(read_logs(steps))
    assert (np.diff(log.transitions[0].times[:5]) > 0).all()


def test_times_that_may_start_again_are_asked_about(steps, readings, content):
    expected = content(read_logs(steps))
    assert content(readings(steps.assign(step=HOURS.hour), "start again")[0]) == expected
    frame = steps.drop(columns="step")
    shuffled = frame.assign(time=steps.step.map("1{}:00".format)).sample(frac=1, random_state=0)
    assert content(readings(shuffled, "no dates")[1]) == expected
    dated = frame.assign(**NIGHTS["with a date"](HOURS)).sample(frac=1, random_state=0)
    assert content(read_logs(dated)) == expected


def test_the_rows_of_one_day_keep_their_order(steps, readings, content):
    frame = steps.assign(date=(steps.step // 2 + 1).map("2024-01-0{}".format)).drop(columns="step")
    assert content(read_logs(frame[::-1])) == content(read_logs(frame)) == content(read_logs(steps))
    readings(frame.sample(frac=1, random_state=0), "one value twice")


@pytest.mark.parametrize(
    "without", [[], ["next_x"], ["step"], ["next_x", "step"], ["episode", "step"]]
)
def test_a_log_appended_to_itself(walks, content, without):
    frame = walks().drop(columns=without)
    for again in (frame, *([frame[:100]] * ("step" not in without))):
        log = read_logs(pd.concat([frame, again]))
        assert content(log) == content(read_logs(frame))
        assert log.notes[0] == f"left out {len(again)} rows that the log has twice"


def test_the_unit_that_recurs():
    rng = np.random.default_rng(0)
    school = np.arange(360) % 12
    frame = pd.DataFrame(
        {"task": np.arange(360) // 180, "action": school % 2, "reward": rng.random(360)}
    )
    for name, columns in (("school_id", None), ("school", None), ("g", Columns(cluster="g"))):
        log = read_logs(
            frame.assign(**{name: school}, item_id=rng.integers(5, size=360)), columns, discount=0
        )
        assert [task.clusters.tolist() for task in log.transitions] == [school[:180].tolist()] * 2
        assert log.encoder.roles[name] == "cluster"
    assert sfqi.check(frame.assign(school_id=school, x=rng.random(360))).counts.sum().sum() == 360
    frame["item_id"] = rng.integers(20, size=360)
    assert read_logs(frame, discount=0).transitions[0].clusters is None


@pytest.mark.parametrize("name", [lambda who: who, lambda who: "m" + who.astype(str)])
def test_a_person_is_known_under_any_name(steps, readings, content, name):
    steps["x"] += steps.episode * 7 % 60 / 10
    frame = steps.assign(mouse=name(steps.episode // 2), episode=steps.episode % 2 + 1)
    frame["timestamp"] = 1.7e9 + 1e4 * frame.episode + 100 * frame.step + steps.episode
    log = readings(frame.sort_values("timestamp").drop(columns="step"), "'mouse' seems to say")[0]
    assert content(log) == content(read_logs(steps))


def test_a_whole_number_of_the_state_is_no_person():
    moves = np.random.default_rng(0).normal(size=(2, 2000))
    stock = moves[0].cumsum().round()
    frame = pd.DataFrame({"action": moves[0] > moves[1], "reward": moves[1], "stock": stock})
    assert read_logs(frame.assign(worth=stock + moves[1] / 10)).features == ["stock", "worth"]


def test_steps_against_the_order_of_the_file_are_asked_about(steps, readings, content):
    ended = steps.assign(terminal=steps.step == 5)
    assert content(read_logs(ended[::-1])) == content(read_logs(ended))
    log = readings(ended.assign(step=5 - ended.step), "counts down")[0]
    assert content(log) == content(read_logs(ended))
    log = readings(
        steps.assign(step=((22 + 14 * steps.step) % 24).map("{}:00".format)), "no dates"
    )[0]
    assert content(log) == content(read_logs(steps))
