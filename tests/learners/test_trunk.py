import numpy as np
import pytest
from scipy.optimize import check_grad

import sfqi
from sfqi.learners.trunk import SharedTrunk

RNG = np.random.default_rng(0)
DESIGNS = list(RNG.normal(size=(4, 30, 5)))
TARGETS = [x[:, :2] @ RNG.normal(size=2) + RNG.normal(1, 0.3, 30) for x in DESIGNS]


def test_a_wide_linear_trunk_finds_the_trace_norms_optimum():
    fitter = SharedTrunk(width=4, nonlinear=False, n_steps=1000).prepare([DESIGNS])
    convex = sfqi.solve(DESIGNS, TARGETS, "trace", 10, intercept=True, tol=1e-9)
    q = fitter.fit([TARGETS], 10)
    np.testing.assert_allclose(q.trunk[:-1] @ q.heads[0, :, :-1].T, convex.weights, atol=0.01)
    largest = sfqi.lambda_max(DESIGNS, TARGETS, "trace", intercept=True)
    assert fitter.largest_lam([TARGETS]) == pytest.approx(largest)


def test_the_networks_gradient():
    fitter, y = SharedTrunk(width=3).prepare([DESIGNS]), np.concatenate(TARGETS)
    point = np.random.default_rng(1).normal(size=6 * 3 + 4 * 4)
    value, gradient = (lambda p, i=i: fitter.objective(p, y, 0.5)[i] for i in (0, 1))
    assert check_grad(value, gradient, point) < 1e-5 * np.linalg.norm(gradient(point))
