import numpy as np

from sfqi.nonlinear.layout import Layout
from sfqi.rl.transitions import Transitions
from sfqi.rl.value.experience import Experience
from sfqi.rl.value.world import World


def turned(states, actions):
    angles, speeds = states.T
    speeds = 0.9 * speeds + 0.05 * (2 * actions - 1)
    return np.column_stack([(angles + speeds + np.pi) % (2 * np.pi) - np.pi, speeds])


def world_of(states, actions, rewards, following, **more):
    task = Transitions(states, actions, rewards, following, **more)
    return World(Experience.join([task], Layout.find([states]), 2, 0.9))


def test_an_angle_that_wraps_does_not_bend_the_other_steps():
    rng = np.random.default_rng(0)
    states, actions = rng.uniform([-np.pi, -0.3], [np.pi, 0.3], (2000, 2)), np.arange(2000) % 2
    world = world_of(states, actions, np.cos(states[:, 0]), turned(states, actions))
    fresh, actions = rng.uniform([-np.pi, -0.3], [np.pi, 0.3], (1000, 2)), actions[:1000]
    with_steps, tasks = np.column_stack([fresh, np.zeros(1000)]), np.zeros(1000, dtype=int)
    outcome = world.simulator.step(with_steps, actions, tasks, rng.random(1000))
    errors = abs(outcome.next_states[:, :2] - turned(fresh, actions)).max(axis=1)
    assert np.mean(errors < 0.01) > 0.98


def test_logs_that_try_no_alternative_do_not_show_the_worst_return():
    # Each step pays 1. An episode that ended at once would be worth that, and one that lasts 10.
    x = np.random.default_rng(0).uniform(-1, 1, (1201, 1))
    steps = np.arange(1200)
    lasting = {"episodes": steps // 600, "terminal": steps == 1199}
    expert, explorer = (
        world_of(x[:-1], actions, np.ones(1200), x[1:], **lasting)
        for actions in (1 * (x[:-1, 0] > 0), steps % 2)
    )
    assert expert.worst(0.9) < 2 < 7 < explorer.worst(0.9)


def test_very_wide_logs_get_fewer_rollouts():
    def count(n_variables):
        x = np.random.default_rng(0).normal(size=(41, n_variables))
        world = world_of(x[:-1], np.arange(40) % 2, x[1:, 0], x[1:])
        return len(world.starts(n_steps=100_000, limit=50))

    assert count(5) == count(400) == 2000
    assert count(4999) == 200
