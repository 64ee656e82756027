import numpy as np
import pytest

from sfqi.domains.synthetic import gaussian_rows, low_rank_weights, sparse_weights
from sfqi.replication.experiments import rates
from sfqi.replication.theorems import THEOREMS, assumption, cone_ratio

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


def test_sweeps_skip_points_only_when_asked():
    base = {"n_rows": 100, "n_features": 10, "n_tasks": 4, "sparsity": 2}
    table = rates.sweep_rates(base, {"n_features": [10, 100]}, 0.25, 0.1, seed=0)
    assert [row["value"] for row in table if row["method"] == "trace"] == [10]
    assert [row["value"] for row in table if row["method"] == "group"] == [10, 100]
    assert len(rates.sweep_rates(base, {"n_features": [10, 100]}, None, 0.1, seed=0)) == 8


def test_the_cone_ratio_by_hand():
    truth, direction = np.diag([5.0, 0]), np.array([[1.0, 0], [0, 4]])
    assert cone_ratio("group", direction, truth) == 4
    assert cone_ratio("trace", direction, truth) == pytest.approx(4)
    assert cone_ratio("lasso", np.array([[1.0, 1], [2, 6]]), np.array([[1.0, 1], [0, 0]])) == 2


@pytest.mark.parametrize(
    ("penalty", "n_rows", "expected"),
    [
        ("trace", 80, "holds"),
        ("trace", 20, "fails"),
        ("lasso", 80, "holds"),
        ("group", 55, "undecided"),
    ],
)
def test_the_assumption_is_certified_refuted_or_left_open(penalty, n_rows, expected):
    rng = np.random.default_rng(0)
    low_rank, sparse = low_rank_weights(60, 8, 2, rng), sparse_weights(60, 8, 1, 1, rng)
    truth = low_rank if penalty == "trace" else sparse
    designs = gaussian_rows(truth, n_rows, 1.0, rng).designs
    assert assumption(penalty, designs, truth) == expected


@pytest.mark.parametrize("penalty", ["lasso", "group"])
def test_a_useful_feature_with_a_twin_breaks_the_assumption(penalty):
    designs = np.random.default_rng(0).normal(size=(2, 30, 5))
    designs[:, :, 1] = designs[:, :, 0]
    assert assumption(penalty, designs, np.outer(np.eye(5)[0], [1, 1])) == "fails"
