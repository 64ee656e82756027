"""Which columns become features, and how their values are encoded."""

import numpy as np
import pandas as pd
import pytest

import sfqi
from sfqi import Columns, LogError, LogWarning, read_logs

ONE_STEP = {"discount": 0, "lam": 0.01, "stability": False}


@pytest.fixture
def trial():
    """One decision a person; treatment helps women and harms men."""
    rng = np.random.default_rng(0)
    sex, action = rng.choice(["female", "male"], 200), rng.integers(2, size=200)
    reward = action * np.where(sex == "female", 1.0, -1.0)
    age = rng.normal(size=200).round(2)
    return pd.DataFrame({"sex": sex, "age": age, "action": action, "reward": reward})


@pytest.fixture
def visits():
    """Thirty episodes of four steps, with next values."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(30, 5)).round(3)
    return pd.DataFrame(
        {
            "episode": np.repeat(np.arange(30), 4),
            "action": rng.integers(2, size=120),
            "reward": rng.normal(size=120).round(3),
            "x": x[:, :4].ravel(),
            "next_x": x[:, 1:].ravel(),
        }
    )


def roles(frame, **options):
    return dict(sfqi.check(frame, **options).roles[["column", "role"]].to_numpy())


@pytest.mark.parametrize("method", ["gl", "ridge", "fl", "pooled"])
@pytest.mark.parametrize("words", [("female", "male"), ("yes", "no"), (True, False), ("F", "M")])
def test_a_category_alone_decides(trial, words, method, tmp_path):
    trial["sex"] = trial.sex.map(dict(zip(["female", "male"], words, strict=True)))
    sfqi.fit(trial, method=method, **ONE_STEP).save(tmp_path / "model.json")
    model = sfqi.Model.load(tmp_path / "model.json")
    assert model.predict({"sex": list(words), "age": [0, 0]}).action.tolist() == [1, 0]
    assert [model.act(0, {"sex": word, "age": 0}) for word in words] == [1, 0]
    assert [model.act(0, [0, word]) for word in words] == [1, 0]


def test_each_encoded_column_knows_its_source(trial):
    trial.loc[0, "age"] = np.nan
    log = read_logs(trial, discount=0)
    assert [(each.name, each.source, each.kind) for each in log.encoder.columns] == [
        ("age", "age", "number"),
        ("age (missing)", "age", "missing"),
        ("sex=female", "sex", "category"),
        ("sex=male", "sex", "category"),
    ]
    median = np.sort(trial.age.dropna())[97:102].mean()
    assert log.transitions[0].features[0].tolist() == [median, 1, 0, 1]
    assert log.notes == ["filled in 1 missing value of 'age'"]


def test_the_spellings_of_yes_are_one_answer(trial):
    trial["sex"] = np.resize(["Yes", "no", "yes", "No"], 200)
    assert read_logs(trial, discount=0).transitions[0].features[:4, 2].tolist() == [1, 0, 1, 0]


def test_an_unseen_category_counts_as_the_average(trial):
    model = sfqi.fit(trial, **ONE_STEP)
    average = np.where(trial.sex == "female", 1, -1).mean()
    with pytest.warns(LogWarning, match="never saw 'sex=other'"):
        unseen = model.predict({"sex": ["other"], "age": [0]})
    assert unseen.q_1[0] == pytest.approx(average, abs=0.01)
    with pytest.raises(LogError, match="no column 'age'"):
        model.predict({"sex": ["male"]})


def test_rare_and_unseen_values_share_a_column(trial):
    trial["town"] = [*np.resize(list("abcdefghij"), 197), "x", "y", "z"]
    encoder = read_logs(trial, discount=0).encoder
    assert encoder.names()[-2:] == ["town=j", "town=(other)"]
    for town in ("x", "never seen"):
        assert encoder.observe({"age": 0, "sex": "male", "town": town})[0, -2:].tolist() == [0, 1]


def test_codes_can_be_named_as_categories(trial, write):
    trial["sex"] = trial.sex.map({"female": "01", "male": "1"})
    path = write(trial.to_csv(index=False))
    model = sfqi.fit(path, columns=Columns(categorical="sex"), **ONE_STEP)
    assert model.predict(path).action.tolist() == (trial.sex == "01").astype(int).tolist()


@pytest.mark.parametrize("blank", ["", "NA", "NaN", "null", ".", "?", "#N/A"])
def test_being_missing_can_decide(trial, blank, write):
    trial["age"] = trial.age.where(trial.pop("sex") == "male")
    with pytest.warns(LogWarning, match="missing values of 'age'"):
        model = sfqi.fit(write(trial.to_csv(index=False, na_rep=blank)), **ONE_STEP)
        assert model.predict({"age": [np.nan, 0]}).action.tolist() == [1, 0]
    assert [model.act("log", [age]) for age in (None, 0)] == [1, 0]


def test_a_value_that_was_never_missing_is_filled_in_aloud(trial):
    model = sfqi.fit(trial.assign(reward=trial.age + 1), **ONE_STEP)
    with pytest.warns(LogWarning, match="filled in 1 missing value of 'age'"):
        values = model.predict({"age": [np.nan, 1], "sex": ["male"] * 2}).q_0
    assert values[0] == pytest.approx(trial.age.median() + 1, abs=0.02)


@pytest.mark.parametrize("written", ["{:.1f}%", "${:.2f}", "1,{:03.0f}.5", "{:.2f}kg"])
def test_numbers_in_dress_are_not_taken_for_categories(trial, written):
    with pytest.raises(LogError, match="row 0, column 'age'"):
        read_logs(trial.assign(age=trial.age.abs().map(written.format)), discount=0)


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("Unnamed: 0", np.arange(200), "identifier"),
        ("X", np.arange(1, 201), "identifier"),
        ("item_id", np.arange(200) % 7, "identifier"),
        ("PatientID", np.arange(200)[::-1], "episode"),
        ("Anon Student Id", [f"s{k % 40}" for k in range(200)], "episode"),
        ("token", [f"{k * 7919:x}z" for k in range(200)], "identifier"),
        ("comment", [f"seen on ward {k}" for k in range(200)], "free text"),
        ("when", pd.date_range("2024-01-01", periods=200).astype(str), "time"),
        ("created_at", 1.7e9 + np.arange(200), "time"),
        ("pscore", 0.5, "propensity"),
        ("Action Prob", 0.5, "propensity"),
        ("answer", [f"{k} / 7" if k % 3 == 0 else str(k) for k in range(200)], "free text"),
        ("grade", pd.Categorical(np.arange(200) % 3), "category"),
        ("host", np.resize(["10.0.0.1", "10.0.0.2"], 200), "category"),
        ("item_id", [{"a": 1}] * 200, "free text"),
        ("raw", [b"a", b"\xff"] * 100, "category"),
        ("nothing", np.nan, "empty"),
        ("study", "phase 3", "the same throughout a task"),
        ("response_time", np.arange(200) % 9 / 2, "number"),
        ("churn_propensity", np.arange(200) % 9 / 10, "number"),
        ("student", np.resize(["yes", "no"], 200), "category"),
        ("band", np.resize(["18-24", "25-34", "65+"], 200), "category"),
    ],
)
def test_the_role_of_a_column(trial, name, values, role):
    assert roles(trial.assign(**{name: values}), discount=0)[name] == role


def test_features_overrule_the_roles(trial):
    log = read_logs(trial.assign(user_id=np.arange(200)), Columns(features="user_id"), discount=0)
    assert log.features == ["user_id"]


def test_what_repeats_the_action_or_the_reward_is_no_feature(trial):
    trial["arm"], trial["outcome"] = trial.action.map({0: "placebo", 1: "drug"}), trial.reward
    found = roles(trial, discount=0)
    assert (found["arm"], found["outcome"]) == ("copy of the action", "copy of the reward")


@pytest.mark.parametrize("name", ["row", "index", "room_id", "customer_number", "time"])
def test_a_column_with_a_next_value_is_a_state(visits, name):
    assert name in read_logs(visits.assign(**{name: visits.x, f"next_{name}": 0})).features


def test_propensities_are_read(trial):
    chance = np.where(trial.action == 1, 0.45, 0.55)
    for frame, columns in [
        (trial.assign(propensity=chance), None),
        (trial.assign(w=chance), Columns(propensity="w")),
        (trial.assign(log_prob=np.log(chance)), None),
        (trial.assign(prob_0=0.55, prob_1=0.45), None),
    ]:
        log = read_logs(frame, columns, discount=0)
        assert log.transitions[0].propensities == pytest.approx(chance)
        assert log.features == ["age", "sex=female", "sex=male"] and not log.notes


def test_the_chance_of_treatment_is_turned_into_that_of_the_logged_action(trial):
    rng = np.random.default_rng(1)
    score = rng.uniform(0.1, 0.3, 200)
    trial["action"] = (rng.random(200) < score).astype(int)
    log = read_logs(trial.assign(pscore=score), discount=0)
    assert log.transitions[0].propensities == pytest.approx(
        np.where(trial.action, score, 1 - score)
    )
    assert "probability of action '1'" in log.notes[0]


def test_impossible_propensities_are_not_used(trial):
    log = read_logs(trial.assign(propensity=50), discount=0)
    assert log.transitions[0].propensities is None and "at most 1" in log.notes[0]
    with pytest.raises(LogError, match="row 0, column 'w'"):
        read_logs(trial.assign(w=0), Columns(propensity="w"), discount=0)


@pytest.mark.parametrize("first_row_only", [False, True])
def test_a_covariate_keeps_its_value(visits, first_row_only):
    age = 20.0 + visits.episode
    written = age.where(visits.index % 4 == 0) if first_row_only else age
    [task] = read_logs(visits.assign(age=written)).transitions
    assert task.features[:, 0].tolist() == task.next_features[:, 0].tolist() == age.tolist()


def test_a_column_that_changes_without_a_next_value_is_used_only_if_chosen(visits):
    visits["to_go"] = np.resize([4, 3, 2, 1], 120)
    log = read_logs(visits)
    assert log.features == ["x"] and "left out 'to_go' (it changes" in log.notes[0]
    [task] = read_logs(visits, Columns(features=["x", "to_go"])).transitions
    assert task.next_features[:3, 0].tolist() == [3, 2, 1]


def test_what_tells_how_an_episode_will_go_is_no_feature(visits):
    visits["reward"] = (visits.reward > 0) * (visits.index % 4 == 3)
    total = visits.groupby("episode").reward.transform("sum")
    visits = visits.assign(fate=total.map({0: "died", 1: "lived"}), episode_length=4)
    assert {"fate": "outcome", "episode_length": "outcome"}.items() <= roles(
        visits, columns=Columns(last_is_terminal=True)
    ).items()
    steps = visits.drop(columns="next_x").assign(reward=visits.x.round(1))
    steps["rtg"] = steps[::-1].groupby("episode").reward.cumsum()
    assert roles(steps)["rtg"] == "outcome"


def test_a_covariate_that_cannot_be_used_does_not_stop_the_fit(visits):
    log = read_logs(visits.assign(fee="1,200.50"))
    assert log.features == ["x"] and "left out 'fee'" in log.notes[0]
    twice = pd.concat([visits, visits.x.rename("n"), visits.x.rename("n")], axis=1)
    with pytest.raises(LogError, match="more than one column is named 'n'"):
        read_logs(twice)
    assert read_logs(twice, Columns(ignore="n")).features == ["x"]


def test_categories_are_gathered_from_all_tables(trial):
    parts = [trial[:50].assign(sex=np.nan), *(rows for _, rows in trial[50:].groupby("sex"))]
    log = read_logs([part.assign(task="a") for part in parts], discount=0)
    assert log.features == ["age", "sex=female", "sex=male", "sex (missing)"]
    assert log.transitions[0].features[:, 3].sum() == 50
