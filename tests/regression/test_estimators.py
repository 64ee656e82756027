import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import MultiTaskLasso
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from sfqi.regression.estimators import MultiTaskRegressor, MultiTaskRegressorCV

RNG = np.random.default_rng(0)
CODES = RNG.integers(3, size=120)
LABELS = np.array(["north", "east", "south"])[CODES]
X = RNG.normal(size=(120, 15))
Y = np.array([2, -1, 1])[CODES] * X[:, 0] + X[:, 1] + 3 * CODES + RNG.normal(0, 0.5, 120)
FRAME = pd.DataFrame(X).add_prefix("x").assign(site=LABELS)
LAMS = [300, 15, 0.01]


@pytest.mark.parametrize(
    "estimator",
    [MultiTaskRegressor(tol=1e-12), MultiTaskRegressorCV(lams=[1.0, 0.1], cv=2, tol=1e-12)],
)
@pytest.mark.filterwarnings("ignore::sfqi.ConvergenceWarning")  # Rounding can exceed this tol.
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_own_checks(estimator):
    check_estimator(estimator)


def test_interleaved_tasks_give_the_known_answer():
    rows, y = [[1, 1], [1, 1], [1, -1], [1, -1]], [3.7, 3.4, 2.6, 4.3]
    model = MultiTaskRegressor(lam=4, fit_intercept=False, tol=1e-12).fit(
        rows, y, tasks=list("BAAB")
    )
    assert model.tasks_.tolist() == ["A", "B"]
    assert_allclose(model.coef_, [[2.4, 0], [3.2, 0]], atol=1e-6)
    assert_allclose(model.predict([[2, 5]], tasks=["B"]), [6.4], atol=1e-5)


@pytest.mark.parametrize(
    ("table", "column"),
    [
        (FRAME, "site"),
        (FRAME.astype({"site": "category"}), 15),
        (FRAME.to_numpy(), 15),
        (np.column_stack([CODES, X]), 0),
        (sparse.csr_array(np.column_stack([CODES, X])), 0),
    ],
)
def test_a_task_column_is_the_same_as_tasks(table, column):
    expected = MultiTaskRegressor(lam=15).fit(X, Y, tasks=LABELS).predict(X, tasks=LABELS)
    model = clone(MultiTaskRegressor(lam=15, task_column=column)).fit(table, Y)
    assert_allclose(model.predict(table), expected, atol=1e-2)


def test_grid_search_routes_tasks_through_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), MultiTaskRegressor())
    search = GridSearchCV(pipeline, {"multitaskregressor__lam": LAMS}, error_score="raise")
    with sklearn.config_context(enable_metadata_routing=True):
        search.fit(X, Y, tasks=LABELS)
        assert search.best_estimator_.score(X, Y, tasks=LABELS) > 0.95
    assert search.best_params_ == {"multitaskregressor__lam": 15}


@pytest.mark.parametrize(("cv", "groups"), [(KFold(4), None), (GroupKFold(3), np.arange(120) // 8)])
def test_the_twin_agrees_with_a_grid_search(cv, groups):
    model = MultiTaskRegressor(task_column="site", tol=1e-10)
    search = GridSearchCV(model, {"lam": LAMS}, cv=cv, scoring="neg_mean_squared_error")
    search.fit(FRAME, Y, groups=groups)
    twin = MultiTaskRegressorCV(lams=LAMS, cv=cv, task_column="site", tol=1e-10)
    twin.fit(FRAME, Y, groups=groups)
    assert_allclose(twin.mse_path_.mean(axis=1), -search.cv_results_["mean_test_score"], rtol=1e-3)
    assert_allclose(twin.predict(FRAME), search.predict(FRAME), atol=1e-3)


@pytest.mark.parametrize("penalty", ["ridge", "group", "trace"])
def test_default_candidates_bracket_the_best_even_with_a_one_row_task(penalty):
    model = MultiTaskRegressorCV(penalty, cv=3).fit(X, Y, tasks=[9, *CODES[1:]])
    assert model.lams_.min() < model.lam_ < model.lams_.max()


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda m: m.predict(X), "pass tasks="),
        (lambda m: m.predict(X[:1], tasks=["west"]), "task 'west' had no rows"),
        (lambda m: m.predict(X, tasks=LABELS[:5]), "one label for each"),
        (lambda m: m.fit(X, Y, tasks=[np.nan, *CODES[1:]]), "tasks contains NaN"),
        (lambda m: m.fit(X, Y, tasks=[None, *LABELS[1:]]), "none missing"),
        (lambda m: m.set_params(task_column="city").fit(FRAME, Y), "'city' is not a column"),
        (lambda m: m.set_params(task_column=0).fit(X, Y, tasks=CODES), "not both"),
    ],
)
def test_mistakes_about_tasks_are_named(action, message):
    with pytest.raises(ValueError, match=message):
        action(MultiTaskRegressor().fit(X, Y, tasks=LABELS))


def test_one_design_and_a_column_for_each_task_is_multi_task_lasso():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 12))
    Y = X[:, :3] @ rng.normal(size=(3, 4)) + rng.normal(1, 0.1, size=(40, 4))
    theirs = MultiTaskLasso(alpha=0.2, tol=1e-12).fit(X, Y)
    ours = MultiTaskRegressor(lam=2 * 40 * 0.2, tol=1e-12).fit(X, Y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-6)
    assert ours.score(X, Y) == pytest.approx(theirs.score(X, Y))
    assert MultiTaskRegressorCV(lams=5, cv=3).fit(X, Y).score(X, Y) > 0.95
    with pytest.raises(ValueError, match="not both"):
        ours.fit(X, Y, tasks=np.arange(40) % 2)
