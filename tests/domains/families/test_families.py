import gymnasium
import numpy as np
import pandas as pd
import pytest

from sfqi.domains.families import peers
from sfqi.domains.families.family import Family, Situation
from sfqi.domains.families.logbook import LOGS

OWN = [name for name in LOGS if name != "sepsis"]


@pytest.mark.parametrize(
    ("name", "environment", "settings"),
    [
        (
            "cartpole_good",
            "CartPole-v1",
            {"length": 0.65, "polemass_length": 0.065, "force_mag": 9},
        ),
        ("mountain_car", "MountainCar-v0", {"force": 0.001375}),
        ("pendulum", "Pendulum-v1", {"m": 0.925}),
    ],
)
def test_logged_steps_are_gymnasiums(name, environment, settings):
    rows, variables = LOGS[name].log(0, size=300).query("task == 3"), LOGS[name].family.variables
    env = gymnasium.make(environment).unwrapped
    vars(env).update(settings)
    for row in rows.to_dict("records"):
        env.reset(seed=0)
        env.state = np.array([row[variable] for variable in variables])
        action = np.array([1.0 * row["action"]]) if name == "pendulum" else row["action"]
        _, reward, terminal, _, _ = env.step(action)
        missed = np.array(env.state) - [row[f"next_{variable}"] for variable in variables]
        np.testing.assert_allclose(np.sin(missed / 2), 0, atol=1e-6)  # angles wrap
        assert (reward, terminal) == (pytest.approx(row["reward"]), row["terminal"])


def test_the_lake_is_gymnasiums():
    family = LOGS["lake_random"].family
    expected = np.zeros((16, 4, 16))
    for state, moves in gymnasium.make("FrozenLake-v1", success_rate=0.76).unwrapped.P.items():
        for action, outcomes in moves.items():
            for chance, after, _, _ in outcomes:
                expected[state, action, after] += chance
    np.testing.assert_allclose(family.tables(1).transitions[~family.ends], expected[~family.ends])


@pytest.mark.parametrize("name", ["lake_good", "cliff", "inventory"])
def test_exact_worth_agrees_with_rollouts_for_a_policy_that_heeds_the_step(name):
    kind = LOGS[name]

    def policy(now):
        return kind.family.random(now) if now.step == 1 else kind.logging_policy(now)

    weights = kind.family.discount ** np.arange(kind.family.horizon)
    exact, sampled = (
        kind.family.values(policy, 2),
        Family.mean_totals(kind.family, policy, 2, weights, 25),
    )
    np.testing.assert_allclose(sampled, exact, rtol=0.07)


def test_two_stages_are_worth_their_closed_form():
    family = LOGS["two_stages"].family
    effects = 0.7 + 0.2 * np.arange(5)
    values = family.values(family.controller, 5)
    np.testing.assert_allclose(values, 2 * effects * np.sqrt(2 / np.pi), atol=0.09)


def test_sepsis_has_its_published_values():
    kind = LOGS["sepsis"]
    policies = (kind.family.random, kind.logging_policy, kind.family.controller)
    values = [kind.family.values(policy, 1).item() for policy in policies]
    assert values == pytest.approx([0.78, 0.78, 0.88], abs=0.006)
    assert kind.log(0, 2, 7).groupby("task")["terminal"].sum().tolist() == [7, 7]


@pytest.mark.parametrize("name", OWN)
def test_a_log_has_its_size_and_its_episodes_join_up(name):
    kind = LOGS[name]
    log = kind.log(0, n_tasks=3, size=61)
    assert log["task"].value_counts().tolist() == [61] * 3
    ends = log["terminal"] | log["truncated"]
    assert ends.tolist() == (log["step"].shift(-1, fill_value=0) == 0).tolist()
    for variable in kind.family.variables:
        assert (log[f"next_{variable}"] == log[variable].shift(-1))[~ends].all()
    pd.testing.assert_frame_equal(log, kind.log(0, n_tasks=3, size=61))
    assert not log.equals(kind.log(1, n_tasks=3, size=61))


def test_a_model_is_scored_by_its_predictions():
    class Steady:
        def predict(self, frame):
            return frame.assign(action=1 * (frame["angle"] + 0.3 * frame["angular_velocity"] > 0))

    kind = LOGS["cartpole_poor"]
    assert kind.score(kind.family.policy_of(Steady())) == 1
    assert 0.1 < kind.score(kind.logging_policy) < 0.2


def test_the_peers_copy_a_good_log_and_improve_on_a_random_one():
    kind = LOGS["cliff"]
    assert kind.score(peers.copy_log(kind.family, kind.log(0), 0)) > 0.8
    kind = LOGS["two_stages"]
    policy = peers.forest_fqi(kind.family, kind.log(0), 0, pooled=True)
    states = np.array([[2.0, 0, 0, 0, 0]])
    chosen = [policy(Situation(np.array([4]), np.array([4.0]), h, states)).argmax() for h in (0, 1)]
    assert chosen == [1, 0]
