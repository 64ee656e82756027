"""Warm solves on many rows may swap their targets for nearby ones, and must account for it."""

import numpy as np
import pytest

import sfqi
from sfqi.regression.blocks import DenseBlock
from sfqi.regression.certificate import Certificate
from sfqi.regression.design import Design
from sfqi.regression.solvers.group.span import TargetSpan


def span_of(matrices):
    return TargetSpan(Design([DenseBlock(x) for x in matrices]))


def objective(designs, targets, weights, lam):
    loss = sum(
        np.sum((y - x @ w) ** 2) for x, y, w in zip(designs, targets, weights.T, strict=True)
    )
    return loss + lam * np.linalg.norm(weights, axis=1).sum()


@pytest.mark.parametrize("n_features", [2, 8, 13, 31])
@pytest.mark.parametrize("allowed", [0, 1e-3, 1])
def test_the_product_is_exact_for_targets_at_the_stated_distance(n_features, allowed):
    rng = np.random.default_rng(0)
    matrices = [rng.normal(size=(n, n_features)) for n in (43, 0, 3, 100, 8)]
    span, targets = span_of(matrices), np.zeros(154)
    for move in (0, 1, 0, 0, 1e-5, 1e-2, 1e-15, 1, 1, 1, 1e-5, 100, 1e-2):
        targets = targets + move * rng.normal(size=154)
        loss, distance = span.nearby(targets, allowed)
        exact = [loss.targets[rows] @ x for rows, x in zip(span.design.rows, matrices, strict=True)]
        np.testing.assert_allclose(loss.correlations, exact, atol=1e-10)
        assert distance == pytest.approx(np.linalg.norm(loss.targets - targets), abs=1e-12)
        assert distance <= allowed


def test_a_mixture_of_earlier_targets_does_not_read_the_design():
    rng = np.random.default_rng(0)
    matrix, earlier = rng.normal(size=(60, 24)), rng.normal(size=(3, 60))
    span, mixture = span_of([matrix]), np.array([2, -1, 0.5]) @ earlier
    for targets in earlier:
        span.nearby(targets, 1e-9)
    expected, matrix[:] = mixture @ matrix, np.nan
    np.testing.assert_allclose(span.nearby(mixture, 1e-9)[0].correlations[0], expected, atol=1e-12)


def test_a_widened_certificate_is_tight_when_the_targets_grow_or_shrink():
    # With W = 0 optimal the objective is ‖y‖², here for ‖y‖ = 3 ± 0.5.
    assert Certificate(9.0, 9.0).widened(0.5) == Certificate(3.5**2, 2.5**2)
    assert Certificate(9.0, -1.0).widened(4).dual == 0


@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-6])
def test_the_gap_covers_the_true_objective_and_the_optimum(tol):
    rng = np.random.default_rng(0)
    designs, targets = rng.normal(0.3, 1, (3, 120, 40)), rng.normal(size=(3, 120))
    regression, excesses = sfqi.prepare(designs, "group"), []
    for move in (0, *np.geomspace(1e-8, 1, 17)):
        moved = targets + move * rng.normal(size=targets.shape)
        solution = regression.solve(moved, 20, tol=tol)
        true = objective(designs, moved, solution.weights, 20)
        optimum = sfqi.solve(designs, moved, "group", 20, tol=1e-13).objective
        assert solution.objective * (1 - solution.gap) <= optimum * (1 + 1e-13)
        excesses.append(solution.objective / true - 1)
    assert min(excesses) > -1e-13 and 1e-3 * tol < max(excesses) < tol / 2


def test_small_targets_after_large_ones_are_still_certified():
    rng = np.random.default_rng(0)
    designs, (large, small) = rng.normal(size=(2, 80, 30)), rng.normal(size=(2, 2, 80))
    regression = sfqi.prepare(designs, "group")
    regression.solve(1e8 * large, 5)
    solution = regression.solve(large + 0.1 * small, 5)
    expected = sfqi.solve(designs, large + 0.1 * small, "group", 5, tol=1e-12).objective
    assert solution.converged and solution.objective == pytest.approx(expected, rel=1e-6)


def test_a_fall_in_lam_costs_no_more_steps_when_the_targets_have_hardly_moved():
    rng = np.random.default_rng(0)
    designs, (noise, move) = rng.normal(size=(2, 100, 24)), rng.normal(size=(2, 2, 100))
    targets, steps = designs.sum(axis=2) + 0.01 * noise, []
    for size in (0, 1e-7):
        regression = sfqi.prepare(designs, "group")
        largest = regression.lambda_max(targets)
        regression.solve(targets, 0.5 * largest)
        steps.append(regression.solve(targets + size * move, 1e-4 * largest).iterations)
    assert steps[0] == steps[1]


@pytest.mark.parametrize("seed", range(4))
def test_lambda_max_of_slightly_moved_targets_gives_exact_zeros(seed):
    rng = np.random.default_rng(seed)
    designs, (targets, move) = rng.normal(size=(2, 80, 30)), rng.normal(size=(2, 2, 80))
    regression = sfqi.prepare(designs, "group")
    regression.solve(targets, 5)
    moved = targets + 1e-5 * move
    assert not regression.solve(moved, regression.lambda_max(moved), tol=1e-2).weights.any()
