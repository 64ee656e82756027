"""Problems whose solutions are known in closed form, or from scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso, MultiTaskLasso, Ridge

import sfqi
from sfqi.regression.penalties import NORMS, PENALTIES
from sfqi.regression.thesis.catalogue import SOLVERS

ROWS = np.array([[1.0, 1.0], [1.0, -1.0]])
DESIGNS = [ROWS, ROWS]
TARGETS = [np.array([3.4, 2.6]), np.array([3.7, 4.3])]


def solvers(penalty):
    return ["auto", *(name for name, penalties in SOLVERS.items() if penalty in penalties)]


def problem(rows, n_features, seed=0):
    rng = np.random.default_rng(seed)
    designs = [rng.normal(size=(n, n_features)) for n in rows]
    return designs, [x[:, :3] @ rng.normal(1, 1, 3) + rng.normal(0, 0.3, len(x)) for x in designs]


SHAPES = pytest.mark.parametrize(
    "shape", [((6, 9, 4), 30), ((40, 25, 60), 8)], ids=["wide", "tall"]
)


@pytest.mark.parametrize("solver", solvers("group"))
@pytest.mark.parametrize("scale", [1, 1e-8, 1e8])
def test_group_fixture_at_any_scale(solver, scale):
    targets = [scale * y for y in TARGETS]
    solution = sfqi.solve(DESIGNS, targets, "group", 4 * scale, solver=solver, tol=1e-9)
    assert_allclose(solution.weights / scale, [[2.4, 3.2], [0, 0]], atol=1e-4)
    assert solution.objective / scale**2 == pytest.approx(18.5)


def test_lasso_fixture():
    solution = sfqi.solve(DESIGNS, TARGETS, "lasso", 4, tol=1e-12)
    assert_allclose(solution.weights, [[2, 3], [0, 0]], atol=1e-6)
    assert solution.support.tolist() == [0]


def test_lambda_max_fixture():
    assert sfqi.lambda_max(DESIGNS, TARGETS, "group") == pytest.approx(20)
    assert not sfqi.solve(DESIGNS, TARGETS, "group", 20).weights.any()
    weights = sfqi.solve(DESIGNS, TARGETS, "group", 19.6, tol=1e-12).weights
    assert_allclose(weights, [[0.06, 0.08], [0, 0]], atol=1e-6)


@pytest.mark.parametrize("solver", solvers("trace"))
def test_trace_fixture(solver):
    targets = [ROWS @ [3, 1], ROWS @ [1, 3]]
    solution = sfqi.solve(DESIGNS, targets, "trace", 12, solver=solver, tol=1e-9)
    assert_allclose(solution.weights, 0.5, atol=1e-4)
    if solver == "auto":
        features, loadings = solution.factors()
        assert features.shape == (2, 1)
        assert_allclose(features @ loadings, solution.weights)


@SHAPES
def test_a_shared_design_is_scikit_learns_problem(shape):
    (x, *_), _ = problem(*shape)
    y = np.random.default_rng(1).normal(size=(len(x), 3))
    settings = {"alpha": 2 / (2 * len(x)), "tol": 1e-13, "max_iter": 10**5}
    peers = {"group": MultiTaskLasso(**settings), "lasso": Lasso(**settings), "ridge": Ridge(2)}
    for penalty, peer in peers.items():
        solution = sfqi.solve([x] * 3, y.T, penalty, 2, intercept=True, tol=1e-12)
        assert_allclose(solution.weights, peer.fit(x, y).coef_.T, atol=1e-5)
        assert_allclose(solution.intercepts, peer.intercept_, atol=1e-5)


@SHAPES
@pytest.mark.parametrize("penalty", PENALTIES)
def test_lambda_zero_is_least_squares_of_least_norm(shape, penalty):
    designs, targets = problem(*shape)
    designs = [np.column_stack([x, x[:, 0]]) for x in designs]
    expected = [np.linalg.pinv(x) @ y for x, y in zip(designs, targets, strict=True)]
    assert_allclose(sfqi.solve(designs, targets, penalty, 0).weights.T, expected, atol=1e-9)


@SHAPES
def test_tikhonov_solves_the_normal_equations(shape):
    designs, targets = problem(*shape)
    differences = np.diff(np.eye(shape[1]), axis=0)
    expected = [
        np.linalg.solve(x.T @ x + 3 * differences.T @ differences, x.T @ y)
        for x, y in zip(designs, targets, strict=True)
    ]
    solution = sfqi.solve(designs, targets, "ridge", 3, tikhonov=differences)
    assert_allclose(solution.weights.T, expected, atol=1e-9)


@SHAPES
@pytest.mark.parametrize("penalty", NORMS)
def test_at_lambda_max_only_unpenalised_features_are_fitted(shape, penalty):
    designs, targets = problem(*shape)
    regression = sfqi.prepare(designs, penalty, unpenalized=[0, 4])
    largest = regression.lambda_max(targets)
    below = regression.solve(targets, (0.7 if penalty == "group_trace" else 0.99) * largest)
    assert len(below.support) > 2

    solution = regression.solve(targets, largest)
    expected = [np.linalg.lstsq(x[:, [0, 4]], y)[0] for x, y in zip(designs, targets, strict=True)]
    assert solution.support.tolist() == [0, 4]
    assert_allclose(solution.coefficients.T, expected)


@SHAPES
@pytest.mark.parametrize("penalty", PENALTIES)
def test_whole_sample_weights_repeat_rows(shape, penalty):
    designs, targets = problem(*shape)
    counts = [np.arange(len(y)) % 3 for y in targets]
    repeated = [
        [np.repeat(a, c, axis=0) for a, c in zip(arrays, counts, strict=True)]
        for arrays in (designs, targets)
    ]
    weighted = sfqi.solve(designs, targets, penalty, 2, sample_weights=counts, intercept=True)
    plain = sfqi.solve(*repeated, penalty, 2, intercept=True)
    assert weighted.objective == pytest.approx(plain.objective, rel=2e-6)


@SHAPES
@pytest.mark.parametrize("penalty", PENALTIES)
def test_a_warm_solve_with_new_targets_is_a_cold_solve(shape, penalty):
    designs, targets = problem(*shape)
    regression = sfqi.prepare(designs, penalty)
    others = problem(*shape, seed=1)[1]
    for factor, vectors in [(1, targets), (1, others), (0, others), (1e4, targets), (-1, others)]:
        new, lam = [factor * y for y in vectors], abs(factor) or 1
        warm = regression.solve(new, lam, tol=1e-9).weights
        cold = sfqi.solve(designs, new, penalty, lam, tol=1e-9).weights
        assert_allclose(warm, cold, atol=1e-3 * abs(factor))


@SHAPES
@pytest.mark.parametrize("penalty", ["lasso", "group", "trace"])
def test_a_path_keeps_the_order_of_its_lambdas(shape, penalty):
    designs, targets = problem(*shape)
    lams = [1.0, 20.0, 0.0, 5.0]
    path = sfqi.solve_path(designs, targets, penalty, lams)
    expected = [sfqi.solve(designs, targets, penalty, lam).objective for lam in lams]
    assert [solution.lam for solution in path] == lams
    assert [solution.objective for solution in path] == pytest.approx(expected, rel=2e-6)


@pytest.mark.parametrize("penalty", ["group", "lasso", "trace"])
@pytest.mark.parametrize("n_rows", [30, 100])
def test_a_warm_solve_at_lambda_max_is_zero_when_the_correlations_cancel(n_rows, penalty):
    rng = np.random.default_rng(0)
    for _ in range(10):
        designs, targets = rng.normal(size=(3, n_rows, 24)), rng.normal(size=(3, n_rows))
        tasks = zip(designs, targets, strict=True)
        left = [y - (1 - 1e-6) * x @ np.linalg.lstsq(x, y)[0] for x, y in tasks]
        regression = sfqi.prepare(designs, penalty)
        regression.solve(targets, 5)
        assert not regression.solve(left, regression.lambda_max(left)).weights.any()
