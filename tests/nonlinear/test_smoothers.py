import numpy as np
import pytest
from sklearn.gaussian_process.kernels import Matern
from sklearn.tree import ExtraTreeRegressor

from sfqi.nonlinear.averages import LeafAverages, grow_regions
from sfqi.nonlinear.bumps import Bumps, matern
from sfqi.nonlinear.choice import best_ridge
from sfqi.nonlinear.layout import Layout
from sfqi.nonlinear.leaves import Leaves
from sfqi.nonlinear.points import Points
from sfqi.nonlinear.ridge import LAMS, LevelledRidge


def points_of(states, n_actions=1, n_tasks=1):
    rng = np.random.default_rng(1)
    actions, tasks = (rng.integers(count, size=len(states)) for count in (n_actions, n_tasks))
    return Points(states, actions, tasks, n_actions, n_tasks)


def test_the_kernel_is_scikit_learns_matern():
    places, centres = np.random.default_rng(0).normal(size=(2, 7, 3))
    np.testing.assert_allclose(matern(places, centres), Matern(nu=1.5)(places, centres))


def test_one_level_is_kernel_ridge_and_its_held_out_errors_are_those_of_refitting():
    rng = np.random.default_rng(0)
    points = points_of(rng.normal(size=(60, 2)))
    targets = np.sin(2 * points.states[:, :1]) + 0.3 * rng.normal(size=(60, 1))
    bumps = Bumps.cover(points, [0, 1], 15)
    ridge = LevelledRidge(points, bumps)
    held_out = ridge.tune(targets)

    cross = bumps.features(points.states)[:, bumps.n_linear :]
    kernel = cross @ np.linalg.solve(matern(bumps.centres, bumps.centres), cross.T)
    system, centred = kernel + LAMS[ridge.levels[0].choice] * np.eye(60), targets - targets.mean()
    fitted = ridge.fit(targets).predict(points.states, points.actions, points.tasks)
    expected = targets.mean() + kernel @ np.linalg.solve(system, centred)
    np.testing.assert_allclose(fitted, expected, atol=1e-4)
    without_first = kernel[0, 1:] @ np.linalg.solve(system[1:, 1:], centred[1:])
    assert held_out[0] == pytest.approx(centred[0] - without_first, abs=1e-4)


@pytest.mark.parametrize("spread", [0, 1])
def test_tasks_share_when_they_are_alike_and_only_then(spread):
    rng = np.random.default_rng(0)
    points = points_of(rng.uniform(-2, 2, (600, 1)), n_tasks=20)
    truth = np.sin(2 * points.states) + spread * rng.normal(size=(20, 1))[points.tasks]
    targets = truth + 0.5 * rng.normal(size=truth.shape)
    surface = best_ridge(points, [0], targets)[0].fit(targets)
    errors = surface.predict(points.states, points.actions, points.tasks) - truth
    # Each task alone, with its 30 rows, would err by over 0.2.
    assert errors.std() < (0.15 if spread else 0.08)


def test_the_metric_turns_towards_the_direction_that_matters():
    points = points_of(np.random.default_rng(0).normal(size=(800, 4)))
    direction = np.array([1, -1, 0, 0]) / np.sqrt(2)
    ridge, _ = best_ridge(points, [0, 1, 2, 3], np.sin(2 * points.states @ direction)[:, None], 2)
    leading = np.linalg.svd(ridge.feature_map.metric)[0][:, 0]
    assert abs(leading @ direction) > 0.99


def test_leaves_part_the_states_as_scikit_learns_tree_does():
    states = np.random.default_rng(0).integers(50, size=(200, 3)).astype(float)
    states[0] = 0
    targets, every = states[:, 0] * states[:, 2], np.ones((200, 1), dtype=bool)
    ours = Leaves.grow(states, [0, 2], targets, every, 5).locate(states)[:, 0]
    tree = ExtraTreeRegressor(min_samples_leaf=5, random_state=0).fit(states[:, [0, 2]], targets)
    theirs = tree.apply(states[:, [0, 2]])
    assert (ours == np.unique(theirs, return_inverse=True)[1]).all()


def test_a_table_recovers_exact_values_of_each_task_and_action():
    rng = np.random.default_rng(0)
    points = points_of(1e9 + rng.integers(6, size=(500, 1)), n_actions=3, n_tasks=2)
    targets = rng.normal(size=(6, 3, 2, 1))[
        (points.states[:, 0] - 1e9).astype(int), points.actions, points.tasks
    ]
    table = LeafAverages(points, grow_regions(points, [0], targets))
    table.tune(targets)
    fitted = table.fit(targets).predict(points.states, points.actions, points.tasks)
    np.testing.assert_allclose(fitted, targets, atol=1e-5)


def test_one_hot_blocks_become_codes_and_come_back():
    rng = np.random.default_rng(0)
    flag, colour = rng.integers(2, size=(30, 1)), np.arange(30) % 4
    encoded = np.hstack([flag, np.eye(4)[colour], rng.normal(size=(30, 1))])
    layout = Layout.find([encoded])
    states = layout.pack(encoded, np.arange(30))
    assert layout.names(["flag", *(f"colour={c}" for c in "rgby"), "x"]) == [
        "flag",
        "colour",
        "x",
        "step",
    ]
    assert (states[:, 1] == colour).all() and (layout.unpack(states)[0] == encoded).all()
