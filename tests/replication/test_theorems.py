import numpy as np
import pytest

from sfqi.domains.synthetic import gaussian_rows
from sfqi.replication.experiments import rates
from sfqi.replication.theorems import THEOREMS

DUAL_NORMS = {
    "lasso": lambda c: np.abs(c).max(),
    "group": lambda c: np.linalg.norm(c, axis=0).max(),
    "trace": lambda c: np.linalg.norm(c, 2),
}


@pytest.mark.parametrize("name", THEOREMS)
@pytest.mark.parametrize(("n", "d", "n_tasks"), [(30, 400, 3), (30, 50, 40), (500, 50, 10)])
def test_each_converted_rule_is_just_above_the_dual_norm_of_the_noise(name, n, d, n_tasks):
    noise = gaussian_rows(np.zeros((d, n_tasks)), n, 3.0, np.random.default_rng(0))
    correlations = 2 * np.einsum("tnd,tn->td", noise.designs, noise.targets)
    penalty, rule, _ = THEOREMS[name]
    assert 1 < rule(n, d, n_tasks, 3.0) / DUAL_NORMS[penalty](correlations) < 3.5


@pytest.mark.parametrize(
    ("name", "expected"), [("lasso", 0.3), ("group", 0.175), ("talk_group", 0.55), ("trace", 0.602)]
)
def test_rates(name, expected):
    assert THEOREMS[name].rate(20, np.exp(3), 4, 2) == pytest.approx(expected, rel=1e-3)


def test_lasso_error_is_the_soft_threshold_bias():
    # With nearly orthogonal columns each of the s weights is off by λ/2n, plus noise of σ/√n.
    n, d, s, sigma = 2000, 20, 3, 0.5
    bias = THEOREMS["lasso"].lam(n, d, 30, sigma) / (2 * n)
    measured = rates.measure("lasso", n, d, 30, s, sigma, seed=0)
    assert measured["error"] == pytest.approx(s * (bias**2 + sigma**2 / n), rel=0.05)


def test_sweeps_skip_points_with_too_few_rows():
    base = {"n_rows": 100, "n_features": 10, "n_tasks": 4, "sparsity": 2}
    table = rates.sweep_rates(base, {"n_features": [10, 100]}, 0.25, 0.1, seed=0)
    assert [row["value"] for row in table if row["method"] == "trace"] == [10]
    assert [row["value"] for row in table if row["method"] == "group"] == [10, 100]
