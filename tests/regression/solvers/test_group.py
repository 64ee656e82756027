"""Whole solves on wide and tall designs, judged by a duality gap computed here."""

from itertools import product
from unittest.mock import Mock

import joblib
import numpy as np
import pytest

import sfqi
from sfqi.regression.solvers import row_space
from sfqi.regression.solvers.group import block_descent, column_descent, sketch, working_set


def independent_gap(designs, targets, weights, lam, penalty="group"):
    tasks = list(zip(designs, targets, weights.T, strict=True))
    if penalty == "lasso":
        return max(independent_gap([x], [y], w[:, None], lam) for x, y, w in tasks)
    scores = np.linalg.norm([(y - x @ w) @ x for x, y, w in tasks], axis=0)
    residual = np.concatenate([y - x @ w for x, y, w in tasks])
    primal = residual @ residual + lam * np.linalg.norm(weights, axis=1).sum()
    theta = residual * min(1, lam / 2 / scores.max())
    return 1 - (2 * theta @ np.concatenate(targets) - theta @ theta) / primal


def near_copies(x):
    """More features within the sketch's margin of each other than a working set holds."""
    return np.tile(x[:, :2], 1500) + 1e-4 * x


VARIANTS = {
    "plain": lambda x: x,
    "near copies": near_copies,
    "too large to sketch": lambda x: x * 1e25,
    "too small to sketch": lambda x: x * 1e-25,
    "columns of many sizes": lambda x: x * np.geomspace(1e-30, 1, 3000),
}


@pytest.mark.parametrize("penalty", ["group", "lasso"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_warm_solves_on_a_wide_design_are_optimal_over_all_features(variant, penalty):
    rng = np.random.default_rng(0)
    designs = [VARIANTS[variant](rng.normal(size=(n, 3000))) for n in (9, 14, 20)]
    targets = [rng.normal(size=len(x)) for x in designs]
    regression = sfqi.prepare(designs, penalty)
    lam = 0.05 * regression.lambda_max(targets)
    for move in (0, 1, 0.1, 1e-3, 1e-3, 0.5):
        targets = [y + move * rng.normal(size=len(y)) for y in targets]
        weights = regression.solve(targets, lam, tol=1e-8).weights
        assert independent_gap(designs, targets, weights, lam, penalty) < 1e-6


@pytest.mark.parametrize("tol", [1e-9, 1e-3])
def test_warm_solves_on_a_tall_design_stay_optimal_as_the_targets_drift(tol):
    rng = np.random.default_rng(0)
    designs = [rng.normal(0.3, 1, (n, 21)) for n in (90, 140, 61)]
    trend = [rng.normal(size=len(x)) for x in designs]
    regression = sfqi.prepare(designs, "group")
    for share in (0, 1, 1.5, 1.75, 1.75, 1.75001, -30, 2):
        targets = [x[:, 0] + share * y for x, y in zip(designs, trend, strict=True)]
        solution = regression.solve(targets, 20, tol=tol)
        assert independent_gap(designs, targets, solution.weights, 20) < 10 * tol
        optimum = sfqi.solve(designs, targets, "group", 20, tol=1e-12).objective
        assert solution.objective * (1 - solution.gap) <= optimum * (1 + 1e-13)
    targets = [y + 0.01 for y in targets]
    assert not regression.solve(targets, regression.lambda_max(targets), tol=tol).weights.any()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(5, 601), (80, 3)], ids=["sketched", "tall"])
@pytest.mark.parametrize(
    ("value", "cause"),
    [(np.nan, "NaN"), (np.inf, "infinity"), (1e200, "rescale"), (1e70, "rescale")],
)
def test_the_check_that_the_set_up_makes_names_the_task_and_the_cause(shape, value, cause):
    designs = [np.ones(shape), np.ones(shape)]
    designs[1][-1, -1] = value
    with pytest.raises(ValueError, match=f"task 1.*{cause}"):
        sfqi.prepare(designs, "group")
    with pytest.raises(ValueError, match=r"task 1.*rescale"):
        sfqi.prepare([np.ones(shape), np.full(shape, 1e-130)], "group")


@pytest.mark.parametrize("penalty", ["group", "lasso"])
def test_many_copies_of_each_column_do_not_swell_the_support(penalty):
    rng = np.random.default_rng(0)
    distinct = [rng.normal(size=(n, 100)) for n in (40, 50)]
    designs, targets = [np.tile(x, 30) for x in distinct], [rng.normal(size=n) for n in (40, 50)]
    lam = 1e-3 * sfqi.lambda_max(distinct, targets, penalty)
    solution = sfqi.solve(designs, targets, penalty, lam)
    expected = sfqi.solve(distinct, targets, penalty, lam).objective
    assert solution.objective == pytest.approx(expected, rel=2e-6)
    assert len(solution.support) < 200


def tall_problem():
    rng = np.random.default_rng(0)
    designs = [rng.normal(0.3, 1, (90, 40)) for _ in range(4)]
    return designs, *rng.normal(size=(2, 4, 90))


def wide_problem():
    rng = np.random.default_rng(0)
    designs = [rng.normal(size=(20, 3000)) for _ in range(4)]
    return designs, *rng.normal(size=(2, 4, 20))


def long_problem():
    rng = np.random.default_rng(0)
    designs = [rng.normal(size=(150, 700)) for _ in range(4)]
    return designs, *rng.normal(0, 0.04, size=(2, 4, 150))


@pytest.mark.parametrize("correlation", [0, 0.99])
def test_long_tasks_are_solved_by_descent_and_by_newtons_method_where_that_is_slow(correlation):
    rng = np.random.default_rng(0)
    draws = [rng.normal(size=(n, 700)) for n in (0, 1, 150, 203, 260)]
    designs = [x * (1 - correlation) ** 0.5 + x[:, :1] * correlation**0.5 for x in draws]
    designs = [x * (np.arange(700) % 9 != task) for task, x in enumerate(designs)]
    regression = sfqi.prepare(designs, "group")
    for share in (0.2, 0.1, 0.3):
        targets = [rng.normal(size=len(x)) for x in designs]
        lam = share * (1 - correlation) ** 0.5 * regression.lambda_max(targets)
        weights = regression.solve(targets, lam, tol=1e-9).weights
        assert independent_gap(designs, targets, weights, lam) < 1e-8
    assert (regression._solver.column_descent is None) == (correlation > 0)
    assert not regression.solve(targets, regression.lambda_max(targets)).weights.any()


@pytest.mark.parametrize("shape", [(2, 40, 2), (4, 150, 300)], ids=["tall", "long"])
def test_a_warm_start_that_overshoots_the_new_optimum_is_certified(shape):
    rng = np.random.default_rng(0)
    designs, targets = rng.normal(size=shape), rng.normal(size=shape[:2])
    regression = sfqi.prepare(designs, "group")
    lam = 0.3 * regression.lambda_max(targets)
    for rise in np.geomspace(1e-5, 0.1, 20):
        regression.solve(targets, lam, tol=1e-10)
        assert regression.solve(targets, lam * (1 + rise), tol=1e-5).converged


@pytest.mark.parametrize(
    ("problem", "module", "name"),
    [
        (wide_problem, working_set, "_fill"),
        (wide_problem, sketch, "_bound"),
        (tall_problem, block_descent, "sweep"),
        (long_problem, column_descent, "sweep_columns"),
    ],
)
def test_the_solve_after_an_interrupted_one_is_right(problem, module, name, monkeypatch):
    designs, first, second = problem()
    regression = sfqi.prepare(designs, "group")
    for _ in range(3):
        regression.solve(first, 2)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(module, name, Mock(side_effect=KeyboardInterrupt))
        regression.solve(second, 2)
    assert independent_gap(designs, second, regression.solve(second, 2).weights, 2) < 1e-5


@pytest.mark.parametrize("problem", [wide_problem, tall_problem, long_problem])
def test_a_warm_regression_works_from_the_read_only_arrays_that_joblib_passes(problem, tmp_path):
    designs, first, second = problem()
    regression = sfqi.prepare(designs, "group")
    regression.solve(first, 2)
    joblib.dump(regression, tmp_path / "warm")
    weights = joblib.load(tmp_path / "warm", mmap_mode="r").solve(second, 2).weights
    assert independent_gap(designs, second, weights, 2) < 1e-5


@pytest.mark.parametrize("penalty", ["group", "lasso", "trace"])
@pytest.mark.parametrize(("x_size", "y_size"), list(product([1e-100, 1e-59, 1e56], repeat=2)))
def test_every_scale_is_solved_or_refused(x_size, y_size, penalty):
    designs, targets, _ = wide_problem()
    scaled = [x * x_size for x in designs], targets * y_size, penalty, 2 * x_size * y_size
    if min(x_size, y_size) < 1e-60:
        with pytest.raises(ValueError, match="rescale"):
            sfqi.solve(*scaled)
    else:
        expected = sfqi.solve(designs, targets, penalty, 2).objective
        assert sfqi.solve(*scaled).objective / y_size**2 == pytest.approx(expected, rel=2e-6)


@pytest.mark.parametrize("correlation", [0, 0.999])
def test_hundreds_of_active_features_are_solved_with_and_without_the_hessian(correlation):
    rng = np.random.default_rng(0)
    draws = rng.normal(size=(30, 20, 500))
    designs = list(draws * (1 - correlation) ** 0.5 + draws[..., :1] * correlation**0.5)
    targets = list(rng.normal(size=(30, 20)))
    lam = 1e-3 * sfqi.lambda_max(designs, targets, "group")
    solution = sfqi.solve(designs, targets, "group", lam, tol=1e-8)
    assert len(solution.support) > 100 and solution.iterations < 60
    assert independent_gap(designs, targets, solution.weights, lam) < 1e-6


@pytest.mark.parametrize(
    "options",
    [
        {"penalty": "sparse_group", "mix": 0.95},
        {"penalty": "group", "shared_mean": 1.5},
        {"penalty": "sparse_group", "shared_mean": 0.7},
    ],
)
def test_newtons_method_agrees_with_splitting_on_sparse_groups_and_means(options, monkeypatch):
    designs, first, second = wide_problem()
    regression = sfqi.prepare(designs, **options)
    solutions = [regression.solve(y, lam, tol=1e-9) for y, lam in ((first, 9), (second, 4))]
    monkeypatch.setattr("sfqi.regression.solvers.choice.MOST_NEWTON_ROWS", 0)
    expected = sfqi.solve(designs, second, lam=4, tol=1e-7, **options)
    assert solutions[1].objective == pytest.approx(expected.objective, rel=2e-7)
    assert solutions[1].objective * (1 - solutions[1].gap) <= expected.objective


def test_a_very_wide_lasso_is_screened_to_the_same_answer(monkeypatch):
    designs, targets, _ = wide_problem()
    expected = sfqi.solve(designs, targets, "lasso", 2).weights
    monkeypatch.setattr("sfqi.regression.solvers.lasso.MOST_SCANNED", 0)
    np.testing.assert_allclose(
        sfqi.solve(designs, targets, "lasso", 2).weights, expected, atol=1e-6
    )


@pytest.mark.parametrize("scale", [1, 1e8], ids=["cholesky", "qr"])
def test_the_span_of_the_rows_loses_no_direction(scale):
    designs, *_ = wide_problem()
    rows = np.vstack(designs + designs[:1]) * np.where(np.arange(3000) == 0, scale, 1)
    coordinates, mixing, basis = row_space._orthonormalise(rows.copy())
    basis = mixing @ basis
    np.testing.assert_allclose(basis @ basis.T, np.eye(len(basis)), atol=1e-10)
    np.testing.assert_allclose(coordinates @ basis, rows, atol=1e-6)
