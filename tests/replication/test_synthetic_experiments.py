import numpy as np
import pandas as pd
import pytest

from sfqi.domains.synthetic import uniform_rows
from sfqi.replication.experiments import explanatory, synthetic


def test_validation_finds_the_best_ridge_of_the_closed_form():
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(8, 1))
    train, validation = (uniform_rows(weights, n, 1.0, rng) for n in (12, 200))
    x, y, lams = train.designs[0], train.targets.T, np.geomspace(1e-3, 1e2, 11).tolist()
    fits = [np.linalg.solve(x.T @ x + lam * np.eye(8), x.T @ y) for lam in lams]
    best = synthetic.best_on_path("ridge", train, lams, validation.mean_squared_error, 1e-6)
    assert min(lams) < best.lam < max(lams)
    np.testing.assert_allclose(best.weights, min(fits, key=validation.mean_squared_error))


def test_a_score_does_not_depend_on_the_rest_of_the_grid():
    rows = {"train": 10, "validation": 20, "test": 20}
    settings = (0, rows, 0.01, (0, 1), [0.1, 1.0], 1e-6)
    whole = synthetic.scores(["ridge", "trace"], [3, 6], [5, 8], *settings)
    assert synthetic.scores(["trace"], [6], [8], *settings) == whole[-1:]


@pytest.mark.parametrize(
    ("penalty", "norm"),
    [
        ("ridge", "sqrt(w1**2 + w2**2 + w3**2)"),
        ("lasso", "abs(w1) + abs(w2) + abs(w3)"),
        ("group", "sqrt(w1**2 + w2**2) + abs(w3)"),
        ("sparse_group", "(sqrt(w1**2 + w2**2) + abs(w1) + abs(w2)) / 2 + abs(w3)"),
        ("trace", "(abs(w3 + sqrt(w1**2 + w2**2)) + abs(w3 - sqrt(w1**2 + w2**2))) / 2"),
    ],
)
def test_balls_have_norm_one(penalty, norm):
    points = pd.DataFrame(explanatory.norm_balls()).groupby("penalty").get_group(penalty)
    np.testing.assert_allclose(points.eval(norm), 1, atol=1e-5)


def test_scattering_raises_only_the_group_norm():
    norms = pd.DataFrame(explanatory.row_norms()).groupby("matrix").first()
    assert norms.l1["shared"] == pytest.approx(norms.l1["scattered"])
    assert norms.l21["shared"] < 0.7 * norms.l21["scattered"]


def test_feature_learning_recovers_the_five_rows():
    table = pd.DataFrame(explanatory.recovery())
    energy = (table["size"] ** 2).groupby([table.matrix, table.feature]).sum()
    assert energy["trace"].nlargest(5).sum() == pytest.approx(energy["sparse"].sum(), rel=0.15)
    assert energy["trace"].nlargest(5).sum() > 0.98 * energy["trace"].sum()
    assert energy["group"].nlargest(5).sum() < 0.6 * energy["group"].sum()
