"""Over seeded random logs: every way to write one gives one data set, and none raises an alarm."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import sfqi
from sfqi import Columns, read_logs
from sfqi.domains.families.logbook import LOGS


def episodes(rng):
    """Two tasks of episodes that end or are cut off, with a number, a category and a mask."""
    rows = []
    for episode in range(30):
        length, ends = rng.integers(1, 6), rng.random() < 0.7
        x, sky = rng.normal(size=length + 1).round(4), rng.choice(["sun", "brumé"], length + 1)
        for step in range(length):
            is_last, action = step == length - 1, rng.choice(["heat", "idle"])
            keys = "Zürich" if episode % 2 else "Oslo", episode, step
            outcome = action, round(rng.normal(), 4), is_last and ends, is_last and not ends
            rows.append((*keys, *outcome, x[step], sky[step], x[step + 1], sky[step + 1]))
    names = "task episode step action reward terminal truncated x sky next_x next_sky"
    return pd.DataFrame(rows, columns=names.split())


def step_table(frame):
    last = frame[frame.terminal | frame.truncated]
    final = last.assign(step=last.step + 1, x=last.next_x, sky=last.next_sky, action=None)
    final = final.assign(reward=np.nan, terminal=False, truncated=False)
    rows = pd.concat([frame, final]).sort_values(["episode", "step"], ignore_index=True)
    return rows.drop(columns=["next_x", "next_sky"])


def on_arrival(frame):
    rows = step_table(frame)
    late = rows.groupby("episode")[["action", "reward", "terminal", "truncated"]].shift()
    return rows.assign(**late.assign(**late[["terminal", "truncated"]].eq(True)))


LAYOUTS = [(lambda f: f, {}), (step_table, {}), (on_arrival, {"arrival": True})]
CLOCKS = [
    lambda f: f,
    lambda f: f.assign(step=7 * f.step + 1),
    lambda f: f.assign(step=(f.step + 1).map("2024-03-0{}".format)),
    lambda f: f.assign(timestamp=1.7e9 + f.step**2).drop(columns="step"),
]
OWNERS = [
    lambda f: f,
    lambda f: f.assign(episode=f.episode.map("e{}".format)),
    lambda f: f.rename(columns={"episode": "patient_id"}),
    lambda f: f.assign(user_id=f.episode // 4, episode=f.episode % 4),
]
ORDERS = [
    lambda f: f,
    lambda f: f[::-1],
    lambda f: f.sample(frac=1, random_state=0),
    lambda f: f.iloc[:, ::-1],
]
SPELLINGS = [
    lambda f: f,
    lambda f: f.rename(columns=str.upper),
    lambda f: f.rename(columns={"terminal": "terminated", "truncated": "timeouts"}),
    lambda f: f.assign(
        terminal=f.terminal.map({True: "yes", False: "no"}), truncated=1 * f.truncated
    ),
]


def saved(frame, folder, form):
    if form == "frame":
        return frame
    if form == "files":
        [task] = frame.filter(regex="(?i)^task$")
        for name, rows in frame.groupby(task):
            rows.drop(columns=task).to_csv(folder / f"{name}.csv", index=False)
        return sorted(folder.iterdir())
    path, plain = folder / f"log.{form.split()[0]}", {"index": False}
    if form == "sav":
        pytest.importorskip("pyreadstat").write_sav(
            frame.replace({True: 1, False: 0}).infer_objects(), path
        )
    else:
        {
            "csv": lambda: frame.to_csv(path),
            "csv European": lambda: frame.to_csv(path, sep=";", decimal=",", encoding="cp1252"),
            "txt": lambda: frame.to_csv(path, sep="\t", encoding="utf-16", na_rep="NA", **plain),
            "csv.gz": lambda: frame.to_csv(path, encoding="utf-8-sig", **plain),
            "parquet": lambda: frame.to_parquet(path, **plain),
            "xlsx": lambda: frame.to_excel(path, **plain),
            "dta": lambda: frame.to_stata(path, write_index=False, version=118),
        }[form]()
    return path


FORMATS = [
    "frame",
    "files",
    "csv",
    "csv European",
    "txt",
    "csv.gz",
    "parquet",
    "xlsx",
    "dta",
    "sav",
]


@pytest.mark.parametrize("seed", range(100))
def test_the_same_episodes_give_the_same_data_set(seed, content, tmp_path):
    rng = np.random.default_rng(seed)
    frame = episodes(rng)
    layout, declared = LAYOUTS[seed % 3]
    written = layout(frame)
    for choices in (CLOCKS, OWNERS, ORDERS, SPELLINGS):
        written = choices[rng.integers(len(choices))](written)
    log = read_logs(saved(written, tmp_path, FORMATS[seed % 10]), Columns(**declared))
    assert content(log) == content(read_logs(frame))
    assert [len(task) for task in log.transitions] == frame.groupby("task").size().tolist()


@pytest.mark.parametrize("seed", range(10))
def test_features_may_predict_the_action(seed):
    rng = np.random.default_rng(seed)
    x, ward = rng.normal(size=(2, 2000)), rng.choice(["a", "b", "c"], 2000)
    chance = expit((1 + seed) * x[0] + 3 * (ward == "a"))
    action = rng.random(2000) < chance
    frame = pd.DataFrame({"action": action, "reward": x[1] + action, "x": x[0], "ward": ward})
    for more in ({}, {"propensity": np.where(action, chance, 1 - chance)}):
        assert sfqi.check(frame.assign(**more), discount=0).warnings == []


@pytest.mark.parametrize("seed", range(5))
def test_rows_may_be_identical(seed):
    rng = np.random.default_rng(seed)
    x, action = rng.integers(3, size=(2, 1200))
    frame = pd.DataFrame({"action": action, "reward": 1 * (x == action), "x": x})
    moves = frame.assign(next_x=(x + action) % 3)
    for logs, discount in [
        (frame, 0),
        (frame.assign(user_id=np.arange(1200) // 30, date="2024-01-01"), 0),
        (moves, 0.9),
        (moves.sort_values(["x", "action"]), 0.9),
        (pd.concat([moves[:30]] * 40), 0.9),
        (frame.assign(episode=np.arange(1200) // 10, terminal=np.arange(1200) % 10 == 9), 0.9),
    ]:
        log = read_logs(logs, discount=discount)
        assert len(log.transitions[0]) == 1200 and log.features == ["x"]


REWARDS = [
    lambda f, rng: f.reward,
    lambda f, rng: -(f.x**2),
    lambda f, rng: f.step * (f.step.max() > 2) + f.reward,
    lambda f, rng: rng.pareto(1.5, len(f)),
    lambda f, rng: 1 * (f.next_x > 0.5),
    lambda f, rng: np.sin(4 * f.x) * f.action,
]


@pytest.mark.parametrize("reward", range(len(REWARDS)))
@pytest.mark.parametrize(("n_episodes", "length"), [(15, 4), (500, 2), (400, 3), (60, 20)])
def test_episodes_may_be_cut_by_a_time_limit(walks, reward, n_episodes, length):
    frame, rng = walks(n_episodes, length, seed=reward), np.random.default_rng(0)
    frame = frame.assign(reward=REWARDS[reward](frame, rng)).drop(columns=["terminal", "truncated"])
    ragged = frame[frame.step <= rng.integers(1, length + 1, n_episodes)[frame.episode]]
    for logs in (frame, ragged, frame.rename(columns={"step": "visit"})):
        assert len(read_logs(logs.drop(columns="next_x")).transitions[0]) == len(logs) - n_episodes
    assert sfqi.check(frame).warnings == []


@pytest.mark.parametrize("name", sorted(LOGS.keys() - {"sepsis"}))
def test_the_logs_of_the_problem_families_are_read_whole(name):
    frame = LOGS[name].log(0)
    for without in ([], ["episode", "step"]):
        log = read_logs(frame.drop(columns=without))
        assert sum(map(len, log.transitions)) == len(frame) and not log.notes
    steps = read_logs(frame.drop(columns=frame.filter(like="next_")))
    assert sum(map(len, steps.transitions)) == (~frame.truncated).sum()


def tabular_log(rng):
    """A random finite problem, with ends that are marked and rewards that may be rare."""
    n_states, limit = rng.choice([2, 3, 8, 30]), rng.choice([2, 3, 10, 30])
    moves = rng.dirichlet(np.full(n_states, rng.choice([0.1, 1])), (n_states, 2))
    pays = rng.normal(size=(n_states, 2)) * (rng.random((n_states, 2)) < rng.choice([0.3, 1]))
    chances, stops = rng.uniform(0.1, 0.9, n_states), rng.random(n_states) * rng.choice([0, 0.4])
    n_starts, is_late, rows = rng.choice([1, n_states]), rng.random() < 0.3, []
    for episode in range(rng.choice([10, 100])):
        x = rng.integers(n_starts)
        for step in range(limit):
            action = int(rng.random() < chances[x])
            ends = rng.random() < stops[x] or (is_late and step == limit - 1)
            after = x if ends else rng.choice(n_states, p=moves[x, action])
            reward = pays[x, action] * (ends or not is_late)
            rows.append((episode, step, action, reward, ends, x, after))
            x = after
            if ends:
                break
    columns = ["episode", "step", "action", "reward", "terminal", "x", "next_x"]
    frame = pd.DataFrame(rows, columns=columns)
    return frame if frame.terminal.any() else frame.drop(columns="terminal")


@pytest.mark.parametrize("seed", range(20))
def test_every_row_of_a_random_finite_problem_is_kept(seed):
    frame = tabular_log(np.random.default_rng(seed))
    for without in ([], ["episode", "step"]):
        assert len(read_logs(frame.drop(columns=without)).transitions[0]) == len(frame)


@pytest.mark.parametrize("before", [0, np.nan])
@pytest.mark.parametrize("kind", ["binomial", "normal"])
def test_a_variable_may_belong_to_the_last_stage(before, kind):
    rng, stage = np.random.default_rng(0), np.arange(400) % 2
    frame = pd.DataFrame({"patient_id": np.arange(400) // 2, "action": rng.integers(2, size=400)})
    frame["response"] = np.where(stage, getattr(rng, kind)(1, 0.5, 400), before)
    frame["reward"], frame["age"] = stage * rng.normal(size=400), rng.random(200).repeat(2)
    for log in (
        read_logs(frame.assign(terminal=stage)),
        read_logs(frame, Columns(last_is_terminal=True)),
    ):
        assert log.encoder.inputs == ["age", "response"] and len(log.transitions[0]) == 400
