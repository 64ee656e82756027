"""The thesis's algorithms against CVXPY, and the misprints that would change their results."""

from collections import deque
from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import sqrtm

import sfqi
from sfqi.regression.thesis import mtfl
from sfqi.regression.thesis.catalogue import SOLVERS
from sfqi.regression.thesis.feature_matrix import DiagonalD, FullD
from sfqi.regression.thesis.stacking import stack
from sfqi.replication.reference import Reference

PAIRS = [(solver, penalty) for solver, penalties in SOLVERS.items() for penalty in penalties]
LAM = 6.0


def problem(rows=(5, 12, 9), n_features=7):
    rng = np.random.default_rng(0)
    designs = [rng.normal(size=(n, n_features)) for n in rows]
    return designs, [x[:, :2] @ rng.normal(1, 1, 2) + rng.normal(0, 0.3, len(x)) for x in designs]


def last(iterates, limit=6000):
    return deque(islice(iterates, limit), maxlen=1)[0]


def error(reference, weights):
    return reference.objective(weights) / reference.optimum - 1


@pytest.mark.parametrize(("solver", "penalty"), PAIRS)
@pytest.mark.parametrize("rows", [(5, 12, 9), (4, 0, 6)], ids=["tall", "wide"])
def test_reaches_the_optimum(solver, penalty, rows):
    designs, targets = problem(rows)
    solution = sfqi.solve(designs, targets, penalty, LAM, solver=solver, tol=1e-5)
    assert abs(error(Reference(designs, targets, penalty, LAM), solution.weights)) < 1e-5


@pytest.mark.parametrize(("form", "penalty"), [(DiagonalD, "group"), (FullD, "trace")])
def test_mapped_lambda_gives_the_squared_penalty_the_same_solution(form, penalty):
    designs, targets = problem()
    reference = Reference(designs, targets, penalty, LAM)
    lam = mtfl.mapped(LAM, form(reference.weights, 0).norm)
    weights = last(mtfl.mtfl_squared(designs, targets, lam, form))
    assert abs(error(reference, weights)) < 1e-5


@pytest.mark.parametrize(("share", "has_full_rank"), [(0.3, False), (0.001, True)])
def test_without_smoothing_only_an_optimum_of_full_rank_is_reached(share, has_full_rank):
    designs, targets = problem(rows=[15] * 10, n_features=4)
    lam = share * sfqi.lambda_max(designs, targets, "trace")
    reference = Reference(designs, targets, "trace", lam)
    own_lam = mtfl.mapped(lam, FullD(reference.weights, 0).norm)
    weights = last(mtfl.mtfl_squared(designs, targets, own_lam, FullD, 0 * mtfl.EPSILONS))
    assert (np.linalg.matrix_rank(reference.weights, tol=1e-4) == 4) == has_full_rank
    assert (error(reference, weights) < 1e-7) == has_full_rank


@pytest.mark.parametrize("shape", [(6, 2), (3, 3), (2, 6)])
def test_full_d_is_theorem_5_2_4(shape):
    weights, identity = np.random.default_rng(0).normal(size=shape), np.eye(shape[0])
    expected = sqrtm(weights @ weights.T + 0.1 * identity)
    d = FullD(weights, 0.1)
    assert_allclose(d.times_root(d.times_root(identity)), expected / np.trace(expected), atol=1e-12)


@pytest.mark.parametrize("rows", [(9, 9), (4, 4)], ids=["tall", "wide"])
def test_w_step_zeroes_the_gradient_of_5_2_7(rows, monkeypatch):
    """This fails if ε lacks its factor trace(D⁻¹), or if w = Dv, as §5.2.6 prints them."""
    monkeypatch.setattr(mtfl, "STEPS_PER_EPSILON", 2)
    designs, targets = problem(rows)
    epsilon = np.sum(stack(targets) ** 2) / np.sum(stack(designs) ** 2)
    first, second = islice(mtfl.mtfl_gl(designs, targets, LAM, DiagonalD), 2)

    lengths = np.sqrt(np.sum(first**2, axis=1, keepdims=True) + epsilon)
    inverse = lengths.sum() / lengths
    root = np.sqrt(np.sum(inverse * second**2) + epsilon * inverse.sum())
    descent = [2 * x.T @ (y - x @ w) for x, y, w in zip(designs, targets, second.T, strict=True)]
    assert_allclose(np.transpose(descent), LAM * inverse * second / root, atol=1e-9)


def test_printed_back_substitution_misses_the_optimum():
    class Printed(DiagonalD):
        def times_root(self, rows):
            is_v = rows.ndim == 2
            return rows * self.eigenvalues if is_v else super().times_root(rows)

    designs, targets = problem()
    weights = last(mtfl.mtfl_gl(designs, targets, LAM, Printed), 300)
    assert error(Reference(designs, targets, "group", LAM), weights) > 0.1


def test_lemma_5_2_11_needs_its_factor_of_two():
    (x,), (y,) = problem(rows=(4,))
    left_side = np.linalg.solve(2 * x.T @ x + LAM * np.eye(7), 2 * x.T @ y)
    printed = 2 * x.T @ np.linalg.solve(x @ x.T + LAM * np.eye(4), y)
    assert_allclose(mtfl.ridge(x[None], y[None], LAM / 2)[0], left_side)
    assert not np.allclose(printed, left_side, rtol=0.1)


@pytest.mark.parametrize("solver", ["block_gradient", "block_coordinate"])
def test_a_block_is_zeroed_at_half_lambda(solver):
    """‖Xᵀy‖ = 5, so the printed test ‖Xᵀr‖ ≤ λ would zero the block at λ = 8."""
    designs, targets = [np.ones((1, 1))] * 2, [np.array([3.0]), np.array([4.0])]
    assert_allclose(last(SOLVERS[solver]["group"](designs, targets, 8.0)), [[0.6, 0.8]])
    assert not last(SOLVERS[solver]["group"](designs, targets, 10.0)).any()


def test_block_gradient_minimises_a_block_in_one_sweep():
    """As printed, its inner loop would stop after one step, or drift along a constant direction."""
    designs, targets = [np.array([[1.0]]), np.array([[1.5]])], [np.array([3.0]), np.array([4.0])]
    weights = next(SOLVERS["block_gradient"]["group"](designs, targets, 2.0))
    assert_allclose(weights, Reference(designs, targets, "group", 2.0).weights, rtol=1e-4)
