import numpy as np
import pytest

from sfqi.rl.baselines.online import OnlineLearner

TABLE = np.arange(3)[:, None]


class Corridor:
    """Three states. Action 0 leaves with 0.5; action 1 goes on, and leaves the last with 1."""

    n_lanes, n_actions = 40, 2

    def reset(self):
        self.states = np.zeros(self.n_lanes, dtype=int)
        return self.states.copy()

    def step(self, lanes, actions):
        at_end = self.states[lanes] == 2
        ended = (actions == 0) | at_end
        self.states[lanes] += ~ended
        return self.states[lanes], np.where(actions == 0, 0.5, 1.0 * at_end), ended


def learn(episodes, active=TABLE, **settings):
    rng = np.random.default_rng(0)
    settings = {"discount": 0.9, "step_power": 0.7} | settings
    return OnlineLearner(Corridor(), active, rng, **settings).learn(episodes)


@pytest.mark.parametrize("active", [TABLE, np.array([[0, 3], [1, 3], [2, 3]])])
def test_q_learning_finds_the_optimal_values_under_random_play(active):
    q = learn(1500, active, on_policy=False, exploration=np.inf, step_power=0.5)
    np.testing.assert_allclose(q.mean(axis=0), [[0.5, 0.81], [0.5, 0.9], [0.5, 1.0]], atol=0.01)


@pytest.mark.parametrize("trace_decay", [0.0, 0.8])
def test_sarsa_finds_the_values_of_its_own_random_play(trace_decay):
    q = learn(800, on_policy=True, exploration=np.inf, trace_decay=trace_decay)
    middle = 0.9 * (0.5 + 1) / 2
    np.testing.assert_allclose(
        q.mean(axis=0)[:, 1], [0.9 * (0.5 + middle) / 2, middle, 1], atol=0.01
    )


def test_sarsa_nears_the_optimal_values_as_exploration_fades():
    q = learn(1500, on_policy=True, exploration=50)
    np.testing.assert_allclose(q.mean(axis=0)[:, 1], [0.81, 0.9, 1.0], atol=0.03)


def test_traces_carry_a_reward_back_within_one_episode():
    q = learn(1, on_policy=True, exploration=np.inf, trace_decay=0.5)
    reached_the_end = q[q[:, 2, 1] > 0, :, 1]
    assert len(reached_the_end)
    np.testing.assert_allclose(reached_the_end - [0.45**2, 0.45, 1], 0, atol=1e-12)


def test_q_learning_refuses_traces():
    with pytest.raises(ValueError, match="on_policy"):
        learn(1, on_policy=False, exploration=1, trace_decay=0.5)
