"""A model gives the right action or refuses, and an output replaces only its own kind."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import sfqi
from sfqi import Columns, LogError, Model

pytestmark = pytest.mark.filterwarnings("ignore::sfqi.LogWarning")
LINEAR = {"discount": 0, "method": "lasso", "lam": 1, "stability": False, "verdict": False}


@pytest.fixture
def trial():
    """The drug helps women and harms men, and children may not have it."""
    rng = np.random.default_rng(0)
    age, sex = rng.integers(5, 80, 300), rng.choice(["f", "m"], 300)
    action = np.where((age >= 18) & (rng.random(300) < 0.5), "drug", "wait")
    reward = (action == "drug") * np.where(sex == "f", 1.0, -1.0)
    columns = {"action": action, "reward": reward, "allowed_drug": age >= 18}
    return pd.DataFrame(columns | {"age": age, "sex": sex, "ward": rng.choice(["a", "b"], 300)})


@pytest.mark.parametrize("name", ["allowed_drug", "sex"])
def test_what_the_policy_depends_on_must_be_given(trial, name):
    model, lacking = sfqi.fit(trial, **LINEAR), trial.drop(columns=name)
    for use in (model.predict, model.read):
        with pytest.raises(LogError, match=f"no column '{name}'"):
            use(lacking)
    with pytest.raises(LogError, match=r"allowed=|'sex'"):
        model.act(0, lacking.iloc[0])


def test_what_it_does_not_depend_on_may_be_left_out(trial):
    model = sfqi.fit(trial.assign(allowed_wait=True), **LINEAR)
    best = np.where(trial.allowed_drug & (trial.sex == "f"), "drug", "wait").tolist()
    assert model.predict(trial.drop(columns="ward")).action.tolist() == best
    assert [model.act(0, row) for _, row in trial[:30].iterrows()] == best[:30]


def test_a_constraint_of_an_added_task_is_remembered(trial):
    model = sfqi.fit({"old": trial.drop(columns="allowed_drug")}, **LINEAR)
    with pytest.raises(LogError, match="allowed_drug"):
        sfqi.extend(model, {"new": trial}).predict({"new": trial.drop(columns="allowed_drug")})


def test_a_policy_with_stages_needs_the_step(trial):
    trial = trial.assign(episode=np.arange(300) // 2, step=np.arange(300) % 2)
    model = sfqi.fit(trial.assign(terminal=trial.step), **LINEAR | {"discount": 1}, horizon=2)
    for states in (trial.drop(columns="step"), trial.assign(step="2024-01-01")):
        with pytest.raises(LogError, match="depends on the step"):
            model.predict(states)
    with pytest.raises(LogError, match="depends on the step"):
        model.act(0, trial.iloc[0])


@pytest.mark.parametrize("logged", [(0, 1), (0.5, 2.0), ("007", "7"), ("1", "2"), (True, False)])
def test_actions_come_back_as_they_were_logged(trial, logged):
    trial = trial.drop(columns="allowed_drug")
    trial["action"] = trial.action.map(dict(zip(["drug", "wait"], logged, strict=True)))
    model = sfqi.fit(trial, **LINEAR)
    assert model.predict(trial).action.dtype == trial.action.dtype
    chosen = model.act(0, {"age": 30, "sex": "f", "ward": "a"})
    assert chosen == logged[0] and type(chosen) is type(logged[0])


def test_a_cost_is_minimised_in_later_logs_too(trial, tmp_path):
    costs = trial.assign(reward=-trial.reward)
    sfqi.fit(costs, columns=Columns(minimize=True), **LINEAR).save(tmp_path / "model.json")
    model = Model.load(tmp_path / "model.json")
    assert model.predict(trial).equals(sfqi.fit(trial, **LINEAR).predict(trial))
    assert model.read(costs).transitions[0].rewards.tolist() == trial.reward.tolist()


def test_a_model_with_wild_numbers_or_a_diverged_fit_predicts_nothing(trial, tmp_path):
    model, path = sfqi.fit(trial, **LINEAR), tmp_path / "model.json"
    with pytest.raises(LogError, match="diverged"):
        replace(model, training=replace(model.training, status="diverged")).predict(trial)
    model.save(path)
    content = json.loads(path.read_text())
    content["q"]["biases"][0][0] = 1e308
    path.write_text(json.dumps(content))
    with pytest.raises(LogError, match="damaged model: 'q'"):
        Model.load(path)


def test_an_output_replaces_only_its_own_kind(trial, tmp_path):
    model = sfqi.fit(trial, **LINEAR)
    writers = {"model": model.save, "report": lambda path: sfqi.write_report(model, path)}
    trial.to_csv(tmp_path / "north.txt")
    trial.to_json(tmp_path / "north.json")
    trial.to_html(tmp_path / "north.html")
    for kind, write in writers.items():
        (tmp_path / kind).touch()
        write(tmp_path / kind)
        write(tmp_path / kind)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for kind, write in writers.items():
        for path in set(before) - {tmp_path / kind}:
            with pytest.raises(LogError, match=f"not an sfqi {kind}"):
                write(path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_fit_that_never_settles_gives_no_policy():
    rng, rows = np.random.default_rng(0), []
    for episode in range(5):
        x = rng.normal(size=3)
        for _ in range(10):
            action, after = rng.integers(2), rng.normal(size=3)
            after[0] = x[0] + action - 0.5 + 0.2 * rng.normal()
            rows.append((episode, action, 1 - abs(x[0]) + 0.1 * rng.normal(), x, after))
            x = after
    logs = pd.DataFrame(rows, columns=["episode", "action", "reward", "x", "next_x"])
    options = {"discount": 0.99, "method": "ridge", "verdict": False}
    with pytest.raises(LogError, match="does not settle"):
        sfqi.fit(logs, lam=0.1, **options)
    assert sfqi.fit(logs, **options).training.status == "converged"


@pytest.mark.parametrize("allowed", [["no", "yes"], [np.nan, 1], [2, 1], {"drug": False}])
def test_only_flags_say_what_is_allowed(trial, allowed):
    model, state = sfqi.fit(trial, **LINEAR), {"age": 9, "sex": "f", "ward": "a"}
    assert model.act(0, state, allowed=[False, True]) == "wait"
    with pytest.raises(LogError, match="one flag for each"):
        model.act(0, state, allowed=allowed)


def test_the_rare_disasters_of_one_action_count():
    action = np.arange(2000) % 2
    reward = action + np.random.default_rng(0).normal(size=2000)
    for rows, best in (([1, 3, 5, 7, 9], 0), ([1, 2, 3, 4, 5], 1)):
        logs = {"action": action, "reward": np.where(np.isin(range(2000), rows), -999, reward)}
        assert sfqi.fit(logs, **LINEAR).act(0, []) == best
