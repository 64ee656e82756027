"""The small-matrix routines against NumPy and SciPy, at sizes on either side of a lane's width."""

import numpy as np
import pytest
from numba import njit
from scipy.optimize import nnls
from sklearn.linear_model import LassoLars

from sfqi.regression.solvers.kernels import active_set, small_matrices

SIZES = [1, 3, 4, 7, 8, 9, 16, 21, 50]


@njit
def gram_of(matrix, features):
    columns = small_matrices.gather(matrix, features, np.empty(0))
    return small_matrices.product(columns, columns, len(features) > 0)


@njit
def solve_without(gram, vector, pinned):
    size = len(vector)
    factor, reciprocals, solution = gram.copy(), np.empty(size), np.zeros(len(gram))
    for i in range(size):
        solution[i] = vector[i]
    small_matrices.factorise(factor, reciprocals, size, 0.0)
    for place in pinned:
        small_matrices.pin(factor, reciprocals, size, place)
    small_matrices.solve(factor, reciprocals, solution, size)
    return solution[:size]


@njit
def minimise(hessian, pull, start, n_positive):
    point, padded = start.copy(), np.zeros(len(hessian))
    for i in range(len(pull)):
        padded[i] = pull[i]
    active_set.minimise(hessian, padded, point, n_positive, 0.0)
    return point


@pytest.mark.parametrize("n_rows", [5, 161, 400])
@pytest.mark.parametrize("size", SIZES)
def test_gram_of_gathered_columns(size, n_rows):
    rng = np.random.default_rng(size)
    matrix, features = rng.normal(size=(n_rows, 60)), rng.permutation(60)[:size]
    gram = gram_of(matrix, features)
    expected = matrix[:, features].T @ matrix[:, features]
    np.testing.assert_allclose(gram[:size, :size], expected, rtol=1e-9, atol=1e-12)
    assert not (gram[size:] > 1e-100).any() and not gram[:size, size:].any()


@pytest.mark.parametrize("share", [0, 0.4, 1])
@pytest.mark.parametrize("size", SIZES)
def test_a_factor_with_pinned_variables_solves_for_the_rest(size, share):
    rng = np.random.default_rng(size)
    gram, vector = gram_of(rng.normal(size=(70, size)), np.arange(size)), rng.normal(size=size)
    pinned = rng.permutation(size)[: int(share * size)]
    rest, expected = np.setdiff1d(np.arange(size), pinned), np.zeros(size)
    expected[rest] = np.linalg.solve(gram[np.ix_(rest, rest)], vector[rest])
    np.testing.assert_allclose(solve_without(gram, vector, pinned), expected, atol=1e-12)


@pytest.mark.parametrize("n_rows", [6, 70])
@pytest.mark.parametrize("size", SIZES)
def test_the_quadratic_programme_gains_what_scipys_does(size, n_rows):
    rng = np.random.default_rng(size)
    matrix, targets = rng.normal(2, 1, (n_rows, size)), rng.normal(1, 3, n_rows)
    start = rng.exponential(0.1, size) * (rng.random(size) < 0.5)
    hessian, before = gram_of(matrix, np.arange(size)), targets - matrix @ start
    point = minimise(hessian, before @ matrix + 1, start, size)
    after, best = targets - matrix @ point, nnls(matrix, targets)[1] ** 2
    assert point.min() >= 0
    assert after @ after - best <= 1e-8 * (before @ before - best) + 1e-12


@pytest.mark.parametrize("n_rows", [6, 70])
@pytest.mark.parametrize("size", SIZES)
def test_with_signed_variables_it_is_the_lasso(size, n_rows):
    rng = np.random.default_rng(size)
    matrix, targets = rng.normal(2, 1, (n_rows, size)), rng.normal(1, 9, n_rows)
    point = minimise(gram_of(matrix, np.arange(size)), targets @ matrix, np.zeros(size), 0)
    expected = LassoLars(1 / n_rows, fit_intercept=False).fit(matrix, targets).coef_
    np.testing.assert_allclose(point, expected, atol=1e-5)
