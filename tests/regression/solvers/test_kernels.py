"""Every kernel on shapes around the width of a vector. scripts/bounds_test.sh checks indices."""

import os

import numpy as np
import pytest
from numba import njit

import sfqi
from sfqi.regression.solvers.kernels.simd import load, total


@pytest.mark.parametrize("n_tasks", [1, 7, 9])
@pytest.mark.parametrize("n_features", [1, 8, 9, 105])
def test_the_compiled_trace_iterations_agree_with_numpys(n_tasks, n_features, monkeypatch):
    rng = np.random.default_rng(0)
    designs = [rng.normal(size=((5 * task + 3) % 11, n_features)) for task in range(n_tasks)]
    targets = [x[:, 0] + rng.normal(size=len(x)) for x in designs]
    compiled = sfqi.solve(designs, targets, "trace", 1)
    monkeypatch.setattr("sfqi.regression.solvers.rough.SHORT_SIDE", 0)
    plain = sfqi.solve(designs, targets, "trace", 1)
    assert compiled.objective == pytest.approx(plain.objective, rel=2e-6)
    assert compiled.iterations <= 3 * plain.iterations + 10


@pytest.mark.parametrize("n_rows", [1, 8, 33, 130])
@pytest.mark.parametrize("n_features", [1, 7, 16, 121])
@pytest.mark.parametrize("penalty", ["group", "lasso", "graph"])
def test_weights_predict_the_objective_at_every_shape(n_rows, n_features, penalty):
    rng = np.random.default_rng(0)
    designs = [rng.normal(1, 0.3, (n, n_features)) for n in (n_rows, 3, 0)]
    targets = [rng.normal(size=len(x)) for x in designs]
    lam = 0.01 * sfqi.lambda_max(designs, targets, penalty)
    solution = sfqi.solve(designs, targets, penalty, lam, tol=1e-9)
    tasks = zip(designs, targets, solution.weights.T, strict=True)
    # At the optimum of any norm, λΩ(W) = 2⟨r, Xw⟩, so the objective is ‖y‖² − ‖Xw‖².
    expected = sum(y @ y - np.sum((x @ w) ** 2) for x, y, w in tasks)
    assert solution.objective == pytest.approx(expected, rel=1e-3)


@pytest.mark.skipif(not os.environ.get("NUMBA_BOUNDSCHECK"), reason="indices are not checked")
def test_a_vector_past_the_end_is_caught():
    with pytest.raises(IndexError):
        njit(lambda values: total(load(values, 1)))(np.zeros(8))
