"""The fit with no option but the discount, on logs whose best policy is known."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import sfqi
from sfqi.domains.families.logbook import LOGS

pytestmark = pytest.mark.filterwarnings("ignore::sfqi.LogWarning")


@pytest.mark.parametrize("copies", [1, 40])
def test_a_small_reward_for_ever_beats_a_large_one_now(copies):
    rows = [
        ("sell", 98.5, 1, 0, 0),
        ("keep", 0, 0, 0, 1),
        ("keep", 1, 0, 1, 1),
        ("sell", 0, 1, 1, 1),
    ]
    log = pd.DataFrame(rows * copies, columns=["action", "reward", "terminal", "x", "next_x"])
    [row] = sfqi.fit(log, discount=0.99, verdict=False).predict({"x": [0]}).itertuples()
    assert row.action == "keep" and (row.q_keep, row.q_sell) == pytest.approx((99, 98.5), abs=0.1)


@pytest.mark.parametrize("copies", [1, 40])
def test_rooms_are_codes_and_not_amounts(copies):
    rows = [("stay", room == 2, room, room) for room in (1, 2, 3)]
    rows += [("move", 0, room, room % 3 + 1) for room in (1, 2, 3)]
    log = pd.DataFrame(rows * copies, columns=["action", "reward", "room", "next_room"])
    model = sfqi.fit(log.astype({"reward": float}), discount=0.9, verdict=False)
    assert model.predict({"room": [1, 2, 3]}).action.tolist() == ["move", "stay", "move"]


@pytest.mark.parametrize("options", [{}, {"horizon": 2}, {"horizon": 2, "method": "gl"}])
def test_each_stage_gets_its_own_rule(options):
    kind = LOGS["two_stages"]
    log = kind.log(1000)
    rows = log.assign(terminal=0) if options else log
    model = sfqi.fit(rows, discount=1, verdict="method" in options, **options)
    assert model.uses_step and kind.score(kind.family.policy_of(model)) > 0.9
    assert "method" not in options or model.training.overall["verdict"] == "better"
    assert model.act(0, [2, 0, 0, 0, 0], step=0) == 1 != model.act(0, [2, 0, 0, 0, 0], step=1)
    with pytest.raises(sfqi.LogError, match="depends on the step"):
        model.predict(log.drop(columns="step"))


def test_neighbouring_doses_share_what_they_learn():
    rng = np.random.default_rng(0)
    x, dose = rng.uniform(-1.5, 1.5, 300), rng.uniform(0, 10, 300)
    log = {"x": x, "action": dose, "reward": -((dose - 5 - 2 * x) ** 2) + 2 * rng.normal(size=300)}
    model, states = sfqi.fit(log, discount=0, verdict=False), np.linspace(-1, 1, 9)
    np.testing.assert_allclose(model.predict({"x": states}).action, 5 + 2 * states, atol=0.7)


def test_a_pole_is_balanced_from_random_steps_among_noise():
    kind = LOGS["cartpole_noise"]
    model = sfqi.fit(kind.log(1000), discount=0.95, verdict=False)
    assert kind.score(kind.family.policy_of(model)) > 0.9 and len(model.kept_features) <= 5


@pytest.mark.parametrize(("rule", "least"), [("controller", 0.9), ("overstock", 0.8)])
def test_an_empty_shop_is_not_taken_to_sell_as_a_full_one_does(rule, least):
    """The logs seldom or never show an empty shop that orders nothing."""
    kind = LOGS["inventory"]
    kind = replace(kind, rule=getattr(kind.family, rule), randomness=0.1)
    model = sfqi.fit(kind.log(1004), discount=0.9, verdict=False)
    assert kind.score(kind.family.policy_of(model)) > least


def untried_log(seed, task="a"):
    """`risky` pays 1 where it was tried, on the left, and the logs say nothing of the right."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, 400)
    risky = (x < -0.3) & (rng.random(400) < 0.5)
    reward = risky + 0.1 * rng.normal(size=400)
    return pd.DataFrame(
        {"task": task, "x": x, "action": np.where(risky, "risky", "safe"), "reward": reward}
    )


@pytest.fixture(scope="module")
def cautious():
    return sfqi.fit(untried_log(0), discount=0)


def test_it_keeps_to_the_logged_behaviour_where_the_logs_cannot_tell(cautious):
    assert [cautious.act("a", [x]) for x in (-0.7, 0.7)] == ["risky", "safe"]
    assert "keeps to actions" in cautious.training.description
    assert cautious.training.overall["verdict"] == "better"


def test_a_saved_model_acts_the_same_and_holds_no_state(cautious, tmp_path):
    log = untried_log(0)
    cautious.save(path := tmp_path / "model.json")
    pd.testing.assert_frame_equal(sfqi.Model.load(path).predict(log), cautious.predict(log))
    numbers = []
    json.loads(path.read_text(), parse_float=lambda text: numbers.append(float(text)))
    assert not np.isin(log.x, numbers).any()


@pytest.mark.parametrize("n_rows", [30, 400])
def test_a_new_task_starts_from_the_old_ones(cautious, n_rows, tmp_path):
    sfqi.extend(cautious, untried_log(1, "b")[:n_rows]).save(tmp_path / "more.json")
    more, old = sfqi.Model.load(tmp_path / "more.json"), untried_log(0)
    assert [more.act("b", [x]) for x in (-0.7, 0.7)] == ["risky", "safe"]
    pd.testing.assert_frame_equal(more.predict(old), cautious.predict(old))


def test_a_new_task_that_differs_overrules_the_old_ones():
    rng = np.random.default_rng(0)
    x, action = rng.normal(size=900), rng.integers(2, size=900)
    log = pd.DataFrame({"task": np.arange(900) // 300, "x": x, "action": action})
    log["reward"] = np.where(log.task == 2, -1, 1) * action * np.cos(2 * x)
    more = sfqi.extend(sfqi.fit(log[:600], discount=0, verdict=False), log[600:])
    assert [more.act(task, [x]) for task in (0, 2) for x in (0, 1.5)] == [1, 0, 0, 1]


def test_it_warns_when_the_logs_are_already_the_best():
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    log = {"x": x, "action": 1 * (x > 0), "reward": abs(x) + rng.normal(size=400)}
    with pytest.warns(sfqi.LogWarning, match="no policy was found"):
        model = sfqi.fit(log, discount=0, columns=sfqi.Columns(keep=["x"]))
    assert model.predict({"x": [-1, 1]}).action.tolist() == [0, 1]


def test_the_model_is_the_same_with_more_jobs():
    log = LOGS["lake_good"].log(1000, size=300)
    one, two = (sfqi.fit(log, discount=0.95, jobs=jobs, verdict=False) for jobs in (1, 2))
    pd.testing.assert_frame_equal(one.predict(log), two.predict(log), check_exact=True)


def test_an_expert_who_never_erred_is_copied_and_never_said_to_be_beaten():
    kind = replace(LOGS["cartpole_good"], randomness=0)
    model = sfqi.fit(kind.log(1000), discount=0.95, verdict=False)
    assert kind.score(kind.family.policy_of(model)) > 0.95
    assert sfqi.evaluate(model, kind.log(1001)).attrs["overall"]["verdict"] != "better"


def arms_log(seed, means, shares=None, size=460, task="a"):
    """Covariates of small integers predict the outcome, and never which arm is best."""
    rng = np.random.default_rng(seed)
    x, arm = rng.integers(4, size=(size, 3)), rng.choice(len(means), size, p=shares)
    reward = rng.random(size) < np.take(means, arm) + 0.05 * (x[:, 0] - 1.5)
    return pd.DataFrame(x, columns=[*"uvw"]).assign(task=task, action=arm, reward=1.0 * reward)


def test_an_arm_that_is_best_for_all_goes_to_all():
    log = arms_log(0, [0.3, 0.55, 0.35])
    assert (sfqi.fit(log, discount=0, verdict=False).predict(log).action == 1).all()


def test_a_treatment_is_supported_by_its_count_and_not_its_share():
    log = arms_log(0, [0.2, 0.35], [0.96, 0.04], 6000)
    assert sfqi.fit(log, discount=0, verdict=False).predict(log).action.mean() > 0.95


def test_a_new_task_need_not_take_the_one_action_that_was_best_in_the_old():
    model = sfqi.fit(arms_log(0, [0.2, 0.7]), discount=0, verdict=False)
    new = arms_log(1, [0.7, 0.2], task="b")
    assert model.training.method == "single"
    assert sfqi.extend(model, new).predict(new).action.mean() < 0.05


def steering_log(seed):
    """The best steps lead to x = 0."""
    rng = np.random.default_rng(seed)
    pushes = rng.choice([-1, 1], (32, 20))
    x = np.cumsum(np.column_stack([rng.normal(size=32), 0.3 * pushes]), axis=1)
    episode, step = np.indices(pushes.shape)
    columns = {"episode": episode, "step": step, "x": x[:, :-1], "action": pushes}
    columns |= {"reward": -abs(x[:, 1:]) + 0.1 * rng.normal(size=pushes.shape), "next_x": x[:, 1:]}
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()})


@pytest.mark.parametrize("column", ["x", "reward"])
def test_one_wild_value_is_named_and_changes_little(column):
    log = steering_log(0).drop(columns="next_x")
    log.loc[205, column] = 999
    with pytest.warns(sfqi.LogWarning, match=column):
        model = sfqi.fit(log, discount=0.8, verdict=False)
    assert model.predict({"x": [-2, -1, -0.5, 0.5, 1, 2]}).action.tolist() == [1] * 3 + [-1] * 3


def test_the_seed_reaches_every_draw(monkeypatch):
    seeds, default_rng = [], np.random.default_rng
    log = sfqi.read_logs(steering_log(0)[:200])
    monkeypatch.setattr(np.random, "default_rng", lambda s: seeds.append(s) or default_rng(s))
    sfqi.fit(log, discount=0.8, seed=4711)
    assert len(seeds) > 10 and [s for s in seeds if 4711 not in np.ravel(s)] == []


def test_a_users_method_competes():
    log = arms_log(0, [0.3, 0.55])
    model = sfqi.fit(log, discount=0, verdict=False, candidates=["ridge"])
    assert {"single", "fqi", "ridge"} <= {trial["name"] for trial in model.training.trials}


def test_the_sources_methods_compete_where_a_state_has_many_features():
    problem = sfqi.make_domain("chain_walk", log_noise=3).draw(10, 30, 1000)
    names = [f"f{j}" for j in range(37)]
    log = pd.concat(
        pd.DataFrame(
            np.hstack([task.features, task.next_features]),
            columns=[*names, *(f"next_{name}" for name in names)],
        ).assign(task=t, action=task.actions, reward=task.rewards)
        for t, task in enumerate(problem.tasks)
    )
    model = sfqi.fit(log, discount=0.9, verdict=False, stability=False)
    assert model.training.method in ("gl_then_fl", "fl") and problem.regret(model.q) < 0.1


def test_constant_features_and_one_step_raise_no_doubt(recwarn):
    log = arms_log(0, [0.2, 0.7]).assign(u=1, v=0, w=0)
    model = sfqi.fit(log, discount=0, verdict=False)
    assert (model.predict(log).action == 1).all() and model.training.status == "converged"
    assert not [each for each in recwarn if "settled" in str(each.message)]
