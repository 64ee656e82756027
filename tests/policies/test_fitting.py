"""Small logs whose right answer is known, taken from a file to a policy."""

import numpy as np
import pandas as pd
import pytest

from sfqi.features.basis import Rbf
from sfqi.logs.errors import LogError, LogWarning
from sfqi.policies.checks import check
from sfqi.policies.evaluation import evaluate
from sfqi.policies.extending import extend
from sfqi.policies.fitting import fit

pytestmark = pytest.mark.filterwarnings("ignore::sfqi.logs.errors.LogWarning")
EXACT = {"discount": 0.9, "method": "ols", "stability": False}
GROUP = {"discount": 0.5, "lam": 4, "stability": False}


@pytest.fixture
def log(write):
    return lambda text: write(text.replace(" ", "\n"))


def test_a_time_limit_is_not_a_terminal_state(log):
    model = fit(
        log("action,reward,truncated,x,next_x " + ("a,1,0,0,0 " * 4 + "a,1,1,0,0 ") * 3), **EXACT
    )
    assert model.predict({"x": [0]}).q_a[0] == pytest.approx(10, abs=0.01)


def test_terminal_wins_over_cut_off(log):
    model = fit(log("action,reward,terminal,truncated,x,next_x a,2,1,1,0,0"), **EXACT)
    assert model.predict({"x": [0]}).q_a[0] == pytest.approx(2)


def test_only_logged_actions_are_chosen(log):
    path = log("task,action,reward,x,next_x p,1,-1,0,1 p,5,-1,1,0 q,5,-1,0,1 q,5,-1,1,0")
    with pytest.warns(LogWarning, match="action '1' was never logged in task 'q'"):
        model = fit(path, **EXACT)
    chosen = model.predict({"task": ["p", "q"], "x": [0.5, 0.5]})
    assert list(chosen) == ["task", "action", "q_1", "q_5"]
    assert chosen.action[0] in (1, 5) and chosen.action[1] == 5 and np.isnan(chosen.q_1[1])
    assert chosen.q_5[1] == pytest.approx(-10, abs=0.01)


def test_forbidden_actions_are_neither_targets_nor_choices(log):
    header = "action,reward,terminal,x,next_x,allowed_big,next_allowed_big"
    model = fit(log(f"{header} big,100,1,1,,1,1 small,1,1,1,,1,1 small,0,0,0,1,0,0"), **EXACT)
    chosen = model.predict({"x": [0, 1, 1], "allowed_big": [False, False, True]})
    assert chosen.q_small.tolist() == pytest.approx([0.9, 1, 1])
    assert chosen.action.tolist() == ["small", "small", "big"]
    assert model.act("log", [1], allowed=[False, True]) == "small"


def test_a_step_table_is_fitted(log):
    model = fit(log("action,reward,terminal,x a,5,0,0 a,7,0,1 ,,1,2"), **EXACT)
    assert model.predict({"x": [0, 1]}).q_a.tolist() == pytest.approx([5 + 0.9 * 7, 7], abs=1e-3)


def test_the_value_of_left_then_right(log):
    episodes = [
        f"{3 * k},left,0,0,0,1 {3 * k},right,1,1,1, "
        f"{3 * k + 1},left,0,0,0,1 {3 * k + 1},left,0,1,1, "
        f"{3 * k + 2},right,0,1,0,"
        for k in range(40)
    ]
    header = "episode,action,reward,terminal,s1,next_s1"
    model = fit(log(" ".join([header, *episodes[:10]])), **EXACT)
    [row] = evaluate(model, log(" ".join([header, *episodes]))).itertuples()
    assert (row.value, row.logging_value) == pytest.approx((0.9, 0.3), abs=0.01)
    assert row.doubts == ""


def test_divergence_is_reported_though_clipping_hides_it(log):
    # The 1 -> 2, 2 -> 2 example and its mirror image, which leaves the intercept nothing to do.
    path = log("action,reward,x,next_x a,1,1,2 a,1,2,2 a,-1,-1,-2 a,-1,-2,-2")
    with pytest.raises(LogError, match="diverges"):
        fit(path, **EXACT)


def test_choosing_from_logs_is_not_fooled_by_random_transitions():
    # A coin flip ends the episode or starts ten rewards of 1. Held-out TD error prefers Q = 0.
    states = np.eye(12)
    steps = [(0, 0, True), (0, 0, False), *((s, 1, s == 10) for s in range(1, 11))] * 20
    at, reward, terminal = map(np.array, zip(*steps, strict=True))
    arrays = {
        "action": 0,
        "reward": reward,
        "terminal": terminal,
        "s": states[at],
        "next_s": states[at + 1],
    }
    model = fit(arrays, discount=1, method="gl", stability=False)
    assert model.predict({"s": states[:2]}).q_0.tolist() == pytest.approx([5, 10], rel=0.1)


def test_a_given_lambda_means_gl_and_drops_the_noise(frame):
    model = fit(frame, discount=0, lam=4, stability=True)
    assert (model.training.method, model.kept_features) == ("gl", ["temp"])
    assert model.training.keep_rates == pytest.approx([0, 1], abs=0.2)
    assert [model.act("NA", [0, temp]) for temp in (-1, 1)] == ["heat", "cool"]


def test_offsets_and_column_order_change_nothing(frame):
    moved = frame.assign(temp=frame.temp + 1e6, next_temp=frame.next_temp + 1e6).iloc[:, ::-1]
    expected = fit(frame, **GROUP).predict(frame)
    pd.testing.assert_frame_equal(fit(moved, **GROUP).predict(moved), expected, atol=1e-4)


def test_standardizing_removes_units_and_is_suggested(frame):
    scaled = frame.assign(noise=frame.noise * 1000, next_noise=frame.next_noise * 1000)
    assert check(frame).warnings == check(scaled, standardize=True).warnings == []
    assert "standardize=True" in check(scaled).warnings[0]
    with pytest.warns(LogWarning, match="standardize=True"):
        fit(scaled, **GROUP)
    first, second = (fit(f, standardize=True, **GROUP).predict(f) for f in (frame, scaled))
    pd.testing.assert_frame_equal(first, second, atol=1e-6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.assign(reward=f.reward * (f.task != "NA")), "every reward is 0 in task 'NA'"),
        (
            lambda f: f.assign(reward=f.reward * np.where(f.task == "NA", 99, 1)),
            "larger in task 'NA'",
        ),
        (lambda f: f.assign(noise=3), "'noise' never varies"),
        (lambda f: f.assign(next_temp=f.temp, next_noise=f.noise), "equals its state"),
        (lambda f: f.assign(action=["Heat", *f.action[1:]]), "'Heat', 'heat' look like one label"),
        (lambda f: f.assign(allowed_heat=0, next_allowed_heat=1), "marked as not allowed"),
    ],
)
def test_check_finds(change, message, frame):
    assert any(message in warning for warning in check(change(frame)).warnings)


@pytest.mark.parametrize(
    "basis", ["rbf", Rbf((6, 80), normalize=True, over="temp"), Rbf(12, 1.0, over="t*")]
)
def test_rbfs_fit_what_a_line_cannot(basis):
    temp, noise = np.random.default_rng(0).uniform(10, 20, (2, 1500))
    arrays = {"action": 0, "reward": np.sin(temp), "terminal": True, "temp": temp, "noise": noise}
    arrays |= {"next_temp": temp, "next_noise": noise}
    model = fit(arrays, discount=0.9, method="ridge", lam=0.01, basis=basis, stability=False)
    states = {"temp": np.linspace(11, 19, 9), "noise": np.full(9, 15)}
    np.testing.assert_allclose(model.predict(states).q_0, np.sin(states["temp"]), atol=0.15)


def test_standardizing_beside_rbfs_matches_the_bumps(frame):
    options = {"basis": Rbf(4, over="temp")}
    assert "more widely than the RBFs" in check(frame, **options).warnings[0]
    model = fit(frame, standardize=True, **options, **GROUP)
    noise, *bumps = model.basis.features(frame[model.variables].to_numpy()).var(axis=0)
    assert noise == pytest.approx(np.mean(bumps)) and model.training.warnings == []


def test_a_new_task_is_fitted_and_the_old_ones_are_untouched(frame):
    old, new = frame[frame.task != "007"], frame[frame.task == "007"][:12]
    model = fit(old, **GROUP | {"lam": 10})
    extended = extend(model, new.assign(reward=-new.reward))
    pd.testing.assert_frame_equal(extended.predict(old), model.predict(old))
    assert extended.kept_features == ["temp"]
    assert extended.act("007", [0, 2]) == "heat" != extended.act("NA", [0, 2])
    with pytest.raises(LogError, match="already has the task '007'"):
        extend(extended, new)
    with pytest.raises(LogError, match="row 2, column 'action': the model knows only"):
        extend(model, new.assign(action="fan"))


def test_the_task_that_pooling_hurts_is_named_and_falls_back():
    rng = np.random.default_rng(0)
    task, x = np.repeat(np.arange(12), 40), rng.normal(size=(480, 4))
    reward = np.where(task == 3, -1, 1) * x.sum(axis=1) + rng.normal(size=480)
    arrays = {"task": task, "action": 0, "reward": reward, "terminal": True, "x": x, "next_x": x}
    model = fit(arrays, discount=0.9, method="pooled", stability=False)
    assert [t for t, row in enumerate(model.training.transfer) if row["verdict"] == "hurt"] == [3]
    values = model.predict({"task": [3, 4], "x": np.ones((2, 4))}).q_0
    assert values.tolist() == pytest.approx([-4, 4], abs=1.2)
