import numpy as np
import pytest

from sfqi.domains import synthetic


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("union", [3, 4, 7, 15])
def test_sparse_weights_keep_each_support_while_the_union_grows(union, rng):
    weights = synthetic.sparse_weights(20, 5, 3, union, rng)
    assert np.count_nonzero(weights, axis=0).tolist() == [3] * 5
    assert weights.any(axis=1).sum() == union


def test_impossible_weights_are_refused(rng):
    with pytest.raises(ValueError, match="union=16"):
        synthetic.sparse_weights(20, 5, 3, 16, rng)
    with pytest.raises(ValueError, match="rank 4"):
        synthetic.low_rank_weights(20, 3, 4, rng)
    with pytest.raises(ValueError, match="at least 5"):
        synthetic.rotated_factors(4, 10, rng)


def test_low_rank_weights_have_equal_singular_values(rng):
    singular = np.linalg.svd(synthetic.low_rank_weights(6, 4, 2, rng), compute_uv=False)
    np.testing.assert_allclose(singular, [2, 2, 0, 0], atol=1e-12)


def test_rotated_factors_follow_the_thesis(rng):
    rotation, sparse = synthetic.rotated_factors(8, 20_000, rng)
    np.testing.assert_allclose(rotation.T @ rotation, np.eye(8), atol=1e-12)
    np.testing.assert_allclose(sparse.var(axis=1), [1, 0.64, 0.49, 0.36, 0.25, 0, 0, 0], rtol=0.04)


def test_error_on_the_unit_cube_matches_its_closed_form(rng):
    # For x uniform on [0, 1]ᵈ, E(xᵀv)² = ‖v‖²/12 + (Σv)²/4.
    weights = np.array([[1.0], [2.0]])
    rows = synthetic.uniform_rows(weights, 100_000, 0.1, rng)
    assert rows.mean_squared_error(weights) == pytest.approx(0.01, rel=0.02)
    assert rows.mean_squared_error(0 * weights) == pytest.approx(5 / 12 + 9 / 4 + 0.01, rel=0.02)
