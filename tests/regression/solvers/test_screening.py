"""The bounds on features outside the working set must hold, or a certificate could lie."""

import numpy as np
import pytest

from sfqi.regression.blocks import DenseBlock
from sfqi.regression.design import Design
from sfqi.regression.solvers.group.screening import Screen
from sfqi.regression.solvers.group.sketch import sketch_of
from sfqi.regression.solvers.group.working_set import WorkingSet

ROWS = [7, 0, 1, 12, 6]


def design_from(matrices):
    return Design([DenseBlock(x) for x in matrices])


def scores_of(matrices, residual):
    parts = np.split(residual, np.cumsum([len(x) for x in matrices])[:-1])
    return np.linalg.norm([r @ x for r, x in zip(parts, matrices, strict=True)], axis=0)


@pytest.mark.parametrize("n_features", [512, 513, 527])
@pytest.mark.parametrize("size", [1e-50, 1, 1e50])
def test_the_sketch_bounds_every_score_closely(n_features, size):
    rng = np.random.default_rng(n_features)
    matrices = [rng.normal(size=(n, n_features)) for n in ROWS]
    residual = size * rng.normal(size=sum(ROWS))
    bounds = sketch_of(matrices).bound(design_from(matrices).offsets, residual)
    exact = scores_of(matrices, residual)
    assert (exact <= bounds).all()
    assert (bounds - exact).max() < 0.05 * exact.max()


def test_the_bound_holds_where_every_entry_is_rounded_down_the_most():
    matrices = [np.full((8, 512), 1 + 2.0**-7 - 1e-7)]
    residual = np.arange(8) % 2 * 1.0
    matrices[0][::2] = 0
    bounds = sketch_of(matrices).bound(np.array([0, 8]), residual)
    exact = scores_of(matrices, residual)
    assert (exact <= bounds).all() and (bounds < 1.001 * exact).all()


def test_the_bound_holds_for_columns_that_single_precision_loses():
    rng = np.random.default_rng(0)
    matrices = [rng.normal(size=(n, 600)) * np.geomspace(1e-60, 1e10, 600) for n in ROWS]
    residual = rng.normal(size=sum(ROWS))
    bounds = sketch_of(matrices).bound(design_from(matrices).offsets, residual)
    assert (scores_of(matrices, residual) <= bounds).all()


@pytest.mark.parametrize("sketched", [False, True])
def test_the_bound_after_a_move_holds(sketched):
    rng = np.random.default_rng(0)
    matrices = [rng.normal(size=(n, 600)) for n in ROWS]
    screen = Screen(design_from(matrices), sketch_of(matrices) if sketched else None)
    residual, working_set = rng.normal(size=sum(ROWS)), np.arange(0, 600, 2)
    screen.scan(residual)
    # The move that raises the highest score outside the working set the most.
    highest = 1 + 2 * scores_of(matrices, residual)[1::2].argmax()
    tasks = zip(matrices, screen.design.rows, strict=True)
    move = np.concatenate([x[:, highest] * (x[:, highest] @ residual[rows]) for x, rows in tasks])
    moved = residual + 0.02 * move
    exact = scores_of(matrices, moved)[1::2].max()
    assert (
        screen.largest_outside(working_set)
        < exact
        <= screen.bound_after_move(working_set, moved, np.inf)
    )


@pytest.mark.parametrize("n_features", [37, 5000])
def test_a_refill_keeps_the_active_features_and_takes_the_highest_scores(n_features):
    rng = np.random.default_rng(0)
    matrices = [rng.normal(size=(n, n_features)) for n in ROWS]
    working_set, active = WorkingSet(design_from(matrices)), []
    for size in (16, 16, 32):
        scores = rng.random(n_features)
        working_set.refill(scores, size)
        scores[active] = 2
        assert sorted(working_set.features) == sorted(scores.argsort()[-size:])
        assert list(working_set.active()[0]) == sorted(active)
        np.testing.assert_array_equal(
            working_set.columns(), np.vstack(matrices)[:, working_set.features]
        )
        working_set.sizes[:] = rng.random(size) < 0.3
        active = working_set.features[working_set.sizes > 0]


@pytest.mark.parametrize("n_features", [5, 64, 65, 1000])
@pytest.mark.parametrize("pattern", ["rising", "falling", "periodic", "few values"])
def test_a_refill_takes_the_highest_scores_in_any_arrangement(n_features, pattern):
    places = np.arange(n_features)
    scores = {
        "rising": places,
        "falling": places[::-1],
        "periodic": (places % 64 == 0) * places,
        "few values": np.random.default_rng(0).integers(50, size=n_features),
    }[pattern]
    working_set = WorkingSet(design_from([np.ones((2, n_features))]))
    working_set.refill(scores.astype(float), 16)
    assert len(set(working_set.features)) == min(16, n_features)
    assert sorted(scores[working_set.features]) == sorted(scores)[-16:]


@pytest.mark.parametrize("value", [0.0, -0.0, 1.0, np.inf, np.nan, -np.nan])
def test_a_refill_fills_every_place_when_the_scores_tie(value):
    working_set = WorkingSet(design_from([np.ones((2, 100))]))
    working_set.refill(np.arange(100.0), 16)
    working_set.sizes[working_set.features == 99] = 1
    working_set.refill(np.full(100, value), 24)
    assert len(set(working_set.features) & set(range(100))) == 24
    assert list(working_set.active()[0]) == [99]
