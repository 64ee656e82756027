import numpy as np
import pytest

from sfqi.domains.sparse_mdp import SparseMDP
from sfqi.domains.synthetic import gaussian_rows, low_rank_weights, sparse_weights
from sfqi.replication.study.study import Study
from sfqi.replication.theorems import RATES, cone_ratio, is_refuted


def test_rates():
    values = [rate.formula(20, np.exp(3), 4, 2) for rates in RATES.values() for rate in rates]
    assert values == pytest.approx([0.3, 0.175, 0.55, 0.602], rel=1e-3)


def test_the_error_of_least_squares_is_that_of_the_closed_form():
    settings = {"n_tasks": 200, "n_rows": 100, "n_features": 10, "sparsity": 2, "sigma": 0.5}
    domain = "sfqi.replication.experiments.rates:KnownWeights"
    runs = Study(domain, ["ols"], {}, [0], settings=settings, fqi={"bias": "none"}).run().runs
    assert runs["regret"].item() == pytest.approx(0.25 * 10 / (100 - 11), rel=0.1)


def test_the_cone_ratio_by_hand():
    truth, direction = np.diag([5.0, 0]), np.array([[1.0, 0], [0, 4]])
    assert cone_ratio("group", direction, truth) == 4
    assert cone_ratio("trace", direction, truth) == pytest.approx(4)


@pytest.mark.parametrize(
    ("penalty", "n_rows", "expected"),
    [("trace", 80, False), ("trace", 20, True), ("group", 55, False)],
)
def test_the_assumption_is_refuted_only_by_a_null_vector_in_the_cone(penalty, n_rows, expected):
    rng = np.random.default_rng(0)
    low_rank, sparse = low_rank_weights(60, 8, 2, rng), sparse_weights(60, 8, 1, 1, rng)
    truth = low_rank if penalty == "trace" else sparse
    assert is_refuted(penalty, gaussian_rows(truth, n_rows, 1.0, rng).designs, truth) == expected


def test_a_useful_feature_with_a_twin_breaks_the_assumption():
    designs = np.random.default_rng(0).normal(size=(2, 30, 5))
    designs[:, :, 1] = designs[:, :, 0]
    assert is_refuted("group", designs, np.outer(np.eye(5)[0], [1, 1]))


@pytest.mark.parametrize("persistence", [0, 0.8])
def test_a_backup_has_weight_on_the_noise_only_if_the_noise_persists(persistence):
    """The talk's lemma."""
    mdp, rng = SparseMDP.draw(8, 1, 3, 0.9, 0, rotated=False), np.random.default_rng(0)
    weights, states = rng.standard_normal((8, 2)) / np.sqrt(8), np.arange(40_000) % 3
    rewards, arrivals = mdp.step(0, states, 0, rng)
    now, after = mdp.features(states, rng), mdp.features(arrivals, rng)
    after[:, 3:] = persistence * now[:, 3:] + np.sqrt(1 - persistence**2) * after[:, 3:]
    squares = np.linalg.lstsq(now, rewards + 0.9 * (after @ weights).max(axis=1))[0] ** 2
    assert (squares[3:].sum() / squares.sum() > 1e-3) == bool(persistence)
