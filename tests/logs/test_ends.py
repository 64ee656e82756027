"""How episodes end is read rightly, or asked."""

import numpy as np
import pandas as pd
import pytest

import sfqi
from sfqi import Columns, read_logs
from sfqi.logs.errors import AmbiguityError

FLAGS = ["terminal", "truncated"]


def falls(x, action):
    return abs(x) > 0.7


def quits(x, action):
    return action == 1


@pytest.mark.filterwarnings("ignore::sfqi.LogWarning")
def test_treating_early_pays_at_the_last_visit(readings):
    treated = np.random.default_rng(0).integers(2, size=(200, 3))
    before = treated.cumsum(axis=1) - treated
    visits = {"patient_id": np.arange(600) // 3, "step": np.arange(600) % 3}
    visits |= {"action": treated.ravel(), "doses": before.ravel()}
    visits["reward"] = (5 * before * [0, 0, 1] - treated).ravel()
    ended, _ = readings(pd.DataFrame(visits), "paid unlike the others")
    model = sfqi.fit(ended, discount=1, method="ols", horizon=3, verdict=False)
    assert [model.act(0, [0], step=step) for step in range(3)] == [1, 1, 0]


OUTCOMES = {
    "a bonus": lambda f, rng: 0.3,
    "mean zero": lambda f, rng: 3 * f.x,
    "rare": lambda f, rng: 20 * (rng.random(len(f)) < 0.1),
}


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("without", [[], ["next_x"]])
@pytest.mark.parametrize("length", [2, 6])
def test_an_outcome_on_last_rows(walks, readings, outcome, without, length):
    frame = walks(150, length)
    frame["reward"] += frame.truncated * OUTCOMES[outcome](frame, np.random.default_rng(0))
    ended, cut = readings(frame.drop(columns=FLAGS + without), "paid unlike")
    assert ended.transitions[0].terminal.tolist() == frame.truncated.tolist()
    assert not cut.transitions[0].terminal.any()


@pytest.mark.parametrize("ends", [falls, quits])
@pytest.mark.parametrize("without", [[], ["next_x"], ["episode", "step"]])
def test_ends_that_nothing_marks(walks, readings, ends, without):
    readings(walks(150, 12, ends).drop(columns=FLAGS + without), "none is marked terminal")


MARKS = {
    "done": lambda t: t,
    "Game Over": lambda t: t.map({True: "yes", False: "no"}),
    "fertig": lambda t: 1 * t,
    "not_done": lambda t: 1.0 - t,
    "mask": lambda t: ~t,
    "discount": lambda t: 0.99 * ~t,
    "status": lambda t: t.map({True: "left", False: "active"}),
    "end_reason": lambda t: t.map({True: "fell", False: None}),
}


@pytest.mark.parametrize("name", MARKS)
@pytest.mark.parametrize("ends", [falls, quits])
@pytest.mark.parametrize("without", [[], ["next_x"], ["episode", "step"]])
def test_an_end_flag_by_any_name_or_sign(walks, content, name, ends, without):
    frame = walks(80, 200, ends).drop(columns=["truncated", *without])
    expected = content(read_logs(frame))
    frame[name] = MARKS[name](frame.pop("terminal"))
    with pytest.raises(sfqi.LogError, match=f"'{name}' seems to mark ends") as caught:
        read_logs(frame)
    [answers] = caught.value.ambiguities.values()
    assert content(read_logs(frame, Columns(**answers["nothing follows"]))) == expected


@pytest.mark.parametrize("name", ["done", "fertig", "mask"])
@pytest.mark.parametrize("layout", ["shuffled", "steps"])
def test_an_end_flag_is_all_that_marks_episodes(walks, name, layout):
    frame = walks(80, 200, falls)[["action", "reward", "terminal", "x", "next_x"]]
    frame[name] = MARKS[name](frame.pop("terminal"))
    frame = (
        frame.sample(frac=1, random_state=0)
        if layout == "shuffled"
        else frame.drop(columns="next_x")
    )
    with pytest.raises(sfqi.LogError, match=f"'{name}'.*\n.*nothing follows"):
        read_logs(frame)


@pytest.mark.parametrize("known", FLAGS)
@pytest.mark.parametrize("without", [[], ["next_x", "episode", "step"]])
def test_done_beside_one_kind_of_end_gives_the_other(walks, content, known, without):
    frame = walks(ends=falls).drop(columns=without)
    done = frame.drop(columns=FLAGS).assign(done=frame.terminal | frame.truncated)
    assert content(read_logs(done.join(frame[known]))) == content(read_logs(frame))


@pytest.mark.parametrize("without", [[], ["episode", "step"]])
@pytest.mark.parametrize("discrete", [False, True])
def test_a_next_state_that_is_another_episodes_start_is_not_used(walks, content, without, discrete):
    frame = walks().drop(columns=without)
    if discrete:
        frame[["x", "next_x"]] = (3 * frame[["x", "next_x"]]).round()
    expected = content(read_logs(frame, Columns(drop_cut_off=True)))
    assert len(read_logs(frame).transitions[0]) == 360
    assert content(read_logs(frame.assign(next_x=np.roll(frame.x, -1)))) == expected


def test_a_next_state_left_blank_by_a_shift_is_not_filled_in(walks, content):
    frame = walks().drop(columns=FLAGS)
    shifted = frame.assign(next_x=frame.groupby("episode").x.shift(-1))
    assert content(read_logs(shifted)) == content(read_logs(frame.drop(columns="next_x")))


def vector_loop(name, mode, steps=150):
    gymnasium = pytest.importorskip("gymnasium")
    environments = gymnasium.vector.SyncVectorEnv(
        [lambda: gymnasium.make(name, max_episode_steps=25)] * 4, autoreset_mode=mode
    )
    environments.action_space.seed(0)
    state, episode, ended, rows = environments.reset(seed=0)[0], np.zeros(4, int), [False] * 4, []
    for _ in range(steps):
        action = environments.action_space.sample()
        after, reward, terminal, truncated, _ = environments.step(action)
        rows.append((range(4), episode, state, action, reward, after, terminal, truncated, ended))
        state, ended = after, terminal | truncated
        episode = episode + ended
    names = ["env", "episode", "obs", "action", "reward", "next_obs", *FLAGS, "ended"]
    return dict(zip(names, map(np.concatenate, zip(*rows, strict=True)), strict=True))


@pytest.mark.parametrize("name", ["CartPole-v1", "FrozenLake-v1", "MountainCar-v0"])
@pytest.mark.parametrize(
    "without", [[], ["env"], ["episode"], ["env", "episode"], ["episode", "next_obs"]]
)
def test_the_resets_of_a_vector_environment_are_no_transitions(name, without, content):
    arrays = {k: v for k, v in vector_loop(name, "NextStep").items() if k not in without}
    real = ~arrays.pop("ended")
    log = read_logs(arrays)
    assert f"left out {(~real).sum()} rows that only reset" in log.notes[0]
    clean = {key: values[real] for key, values in arrays.items()} | {
        "env": np.flatnonzero(real) % 4
    }
    assert content(log) == content(read_logs(clean))


@pytest.mark.parametrize("name", ["CartPole-v1", "MountainCar-v0"])
def test_first_rows_are_kept_where_the_reset_took_no_step(name):
    arrays = vector_loop(name, "SameStep")
    del arrays["ended"]
    [task] = read_logs(arrays).transitions
    assert task.terminal.sum() == arrays["terminal"].sum()
    assert (~task.terminal).sum() == (~arrays["terminal"] & ~arrays["truncated"])[:-4].sum()


@pytest.mark.parametrize("name", ["alive", "weiter"])
def test_quitting_in_a_log_that_has_one_state_and_no_order(name):
    stays = np.random.default_rng(0).random(200) < 0.7
    frame = pd.DataFrame({"action": stays, "reward": 2 - stays, name: stays, "x": 0, "next_x": 0})
    with pytest.raises(sfqi.LogError, match=f"terminal='{name}=False'"):
        read_logs(frame)
    [task] = read_logs(frame, Columns(terminal=f"{name}=False")).transitions
    assert task.terminal.tolist() == (~stays).tolist() and task.features.shape[1] == 1


def test_resets_among_episodes_that_are_numbered_in_turn():
    arrays = vector_loop("CartPole-v1", "NextStep")
    by_env = np.argsort(arrays["env"], kind="stable")
    arrays["episode"] = 4 * arrays["episode"] + arrays.pop("env")
    n_real = (~arrays.pop("ended")).sum()
    assert len(read_logs({k: v[by_env] for k, v in arrays.items()}).transitions[0]) == n_real


def test_an_end_flag_on_a_row_of_the_final_state(walks, content):
    frame = walks(ends=lambda x, action: 1e4 * x % 1 < 0.2)
    last = frame[frame.terminal | frame.truncated]
    final = last.assign(step=last.step + 1, x=last.next_x, action=None, reward=None)
    steps = pd.concat([frame.assign(terminal=False), final]).drop(columns=["next_x", "truncated"])
    with pytest.raises(sfqi.LogError, match="'aus' seems to mark ends"):
        read_logs(steps.rename(columns={"terminal": "aus"}))
    assert content(read_logs(steps)) == content(read_logs(frame))


def test_shuffled_rows_may_leave_all_but_terminal_rewards_blank(walks):
    frame = walks(ends=falls).drop(columns=["episode", "step"]).sample(frac=1, random_state=0)
    [task] = read_logs(frame.assign(reward=frame.reward.where(frame.terminal))).transitions
    assert task.rewards.tolist() == (frame.reward * frame.terminal).tolist()


def test_each_answer_about_later_logs_can_be_given(walks):
    frame = walks(ends=lambda x, action: x > 0.5).drop(columns="truncated")
    model = sfqi.fit(frame, discount=0.5, method="ridge", lam=1, verdict=False)
    later = frame.rename(columns={"terminal": "done"})
    with pytest.raises(AmbiguityError, match="'done' seems to mark ends") as caught:
        model.read(later)
    [answers] = caught.value.ambiguities.values()
    assert list(answers.values())[-1] == {"ignore": ["done"]}
