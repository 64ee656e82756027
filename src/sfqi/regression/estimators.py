"""The regression as scikit-learn estimators, on one table whose rows each belong to a task."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.model_selection import PredefinedSplit, check_cv
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from sfqi.regression.arrays import Array, Matrix, as_count, as_floats
from sfqi.regression.penalties import Penalty, as_penalty
from sfqi.regression.problem import Regression
from sfqi.regression.solution import Solution


class MultiTaskRegressor(RegressorMixin, BaseEstimator):
    """One linear model per task, fitted together: Σ_t ‖y_t − X_t w_t‖² + λ Ω(W).

    Give each row's task as `tasks=` to `fit`, `predict` and `score`, or as the column
    `task_column` of X (a name or a position), which is then not a feature. The column works in any
    search or scorer; `tasks=` needs scikit-learn's metadata routing there. With neither, y is one
    task, or has a column for each of several tasks that share X, as in `MultiTaskLasso`; `predict`
    then returns such columns too. `sfqi.Regression` describes the other arguments.

    Attributes:
        tasks_: The task labels, sorted.
        coef_, intercept_: One row, and one number, for each of `tasks_`.
        solution_: The `Solution`, with its gap.
    """

    __metadata_request__fit: ClassVar = {"tasks": True}
    __metadata_request__predict: ClassVar = {"tasks": True}
    __metadata_request__score: ClassVar = {"tasks": True}

    def __init__(
        self,
        penalty: str | Penalty = "group",
        lam: float = 1.0,
        *,
        task_column: str | int | None = None,
        fit_intercept: bool = True,
        unpenalized: ArrayLike | None = None,
        mix: float = 0.5,
        tikhonov: ArrayLike | None = None,
        shared_mean: float | None = None,
        solver: str = "auto",
        tol: float = 1e-6,
        max_iterations: int | None = None,
        groups: Any = None,
    ) -> None:
        self.penalty, self.lam, self.task_column = penalty, lam, task_column
        self.fit_intercept, self.unpenalized, self.mix = fit_intercept, unpenalized, mix
        self.tikhonov, self.shared_mean, self.groups = tikhonov, shared_mean, groups
        self.solver, self.tol, self.max_iterations = solver, tol, max_iterations

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.multi_output = True
        return tags

    def fit(
        self,
        X: Matrix,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        tasks: ArrayLike | None = None,
    ) -> Self:
        rows = self._training_rows(X, y, sample_weight, tasks)
        return self._finish(*self._prepare(*rows), self.lam)

    def predict(self, X: Matrix, *, tasks: ArrayLike | None = None) -> Array:
        check_is_fitted(self)
        X, labels = self._separate(X, tasks, reset=False)
        if labels is None:
            if self._shares_rows:
                return X @ self.coef_.T + self.intercept_
            if len(self.tasks_) > 1:
                raise ValueError("the model has several tasks: pass tasks=, or set task_column")
            return _predict(self.solution_, X, np.zeros(X.shape[0], int))
        known = {label: task for task, label in enumerate(self.tasks_.tolist())}
        distinct, inverse = np.unique(labels, return_inverse=True)
        if unseen := [label for label in distinct.tolist() if label not in known]:
            raise ValueError(f"task {unseen[0]!r} had no rows in fit")
        return _predict(self.solution_, X, np.array([known[t] for t in distinct.tolist()])[inverse])

    def score(
        self,
        X: Matrix,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        tasks: ArrayLike | None = None,
    ) -> float:
        """R² over the rows of all tasks, or its mean over the columns of y."""
        return r2_score(y, self.predict(X, tasks=tasks), sample_weight=sample_weight)

    def _separate(self, X: Matrix, tasks: Any, reset: bool) -> tuple[Matrix, Array | None]:
        """The features as floats, and each row's task label."""
        column = self.task_column
        if column is not None:
            if tasks is not None:
                raise ValueError("give tasks= or task_column, not both")
            validate_data(self, X, reset=reset, skip_check_array=True)
            X, tasks = _pop_column(X, column)
            X = check_array(X, "csr", dtype=np.float64, input_name="X")
        else:
            X = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=np.float64)
        if tasks is None:
            return X, None
        labels = check_array(tasks, ensure_2d=False, dtype=None, input_name="tasks")
        if labels.shape != X.shape[:1]:
            raise ValueError(f"tasks must have one label for each of X's {X.shape[0]} rows")
        return X, labels

    def _training_rows(
        self, X: Matrix, y: Any, sample_weight: Any, tasks: Any
    ) -> tuple[Matrix, Array, Array | None, Array]:
        """Features, targets, sample weights and task indices. Sets `tasks_`."""
        has_labels = tasks is not None or self.task_column is not None
        if has_labels and np.ndim(y) == 2 and np.shape(y)[1] > 1:
            raise ValueError("give y a column for each task, or give the rows' tasks, not both")
        y = validate_data(self, y=y, y_numeric=True, multi_output=not has_labels)
        X, labels = self._separate(X, tasks, reset=True)
        weights = None if sample_weight is None else as_floats(sample_weight, "sample_weight", 1)
        check_consistent_length(X, y, weights)
        if weights is not None and not weights.any():
            raise ValueError("every sample_weight is zero")
        labels = np.zeros(len(y), int) if labels is None else labels
        self._shares_rows = y.ndim == 2
        try:
            self.tasks_, indices = np.unique(labels, return_inverse=True)
        except TypeError:
            raise ValueError("task labels must be of one type, with none missing") from None
        if self._shares_rows:
            self.tasks_ = np.arange(y.shape[1])
        return X, y, weights, indices

    def _prepare(
        self, X: Matrix, y: Array, weights: Array | None, tasks: Array
    ) -> tuple[Regression, list[Array]]:
        groups: list[Any] = [slice(None)] * len(self.tasks_)
        if not self._shares_rows:
            groups = _rows_by_task(tasks, len(self.tasks_))
        regression = Regression(
            [X[rows] for rows in groups],
            self.penalty,
            solver=self.solver,
            intercept=self.fit_intercept,
            sample_weights=None if weights is None else [weights[rows] for rows in groups],
            unpenalized=self.unpenalized,
            mix=self.mix,
            tikhonov=self.tikhonov,
            shared_mean=self.shared_mean,
            copy=False,
            groups=self.groups,
        )
        return regression, list(y.T) if self._shares_rows else [y[rows] for rows in groups]

    def _finish(self, regression: Regression, targets: list[Array], lam: float) -> Self:
        solution = regression.solve(targets, lam, tol=self.tol, max_iterations=self.max_iterations)
        self.solution_ = solution
        self.coef_, self.intercept_ = solution.weights.T, solution.intercepts
        return self


class MultiTaskRegressorCV(MultiTaskRegressor):
    """`MultiTaskRegressor` with λ chosen by cross-validation, on warm-started paths.

    Args:
        lams: The candidates, or how many to space geometrically over the useful range.
        cv: A number of folds, each with a random share of every task's rows; or a scikit-learn
            splitter, which gets `fit`'s `groups` (of rows, unlike the features' `groups` here);
            or a list of (train, test) indices.

    Attributes:
        lam_: The chosen λ, one of `lams_`.
        mse_path_: The held-out mean squared error of each λ (rows) in each fold.
    """

    def __init__(
        self,
        penalty: str | Penalty = "group",
        lams: int | ArrayLike = 20,
        *,
        cv: Any = 5,
        random_state: Any = 0,
        task_column: str | int | None = None,
        fit_intercept: bool = True,
        unpenalized: ArrayLike | None = None,
        mix: float = 0.5,
        tikhonov: ArrayLike | None = None,
        shared_mean: float | None = None,
        solver: str = "auto",
        tol: float = 1e-6,
        max_iterations: int | None = None,
        groups: Any = None,
    ) -> None:
        self.penalty, self.lams, self.cv, self.random_state = penalty, lams, cv, random_state
        self.task_column, self.fit_intercept = task_column, fit_intercept
        self.unpenalized, self.mix = unpenalized, mix
        self.tikhonov, self.shared_mean, self.groups = tikhonov, shared_mean, groups
        self.solver, self.tol, self.max_iterations = solver, tol, max_iterations

    def fit(
        self,
        X: Matrix,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        tasks: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        X, values, given, indices = self._training_rows(X, y, sample_weight, tasks)
        regression, targets = self._prepare(X, values, given, indices)
        weights = np.ones(len(values)) if given is None else given
        self.lams_ = self._candidates(regression, targets, X, weights)
        errors, sizes = [], []
        for train, test in self._splitter(indices, groups).split(X, values, groups):
            fold, fold_targets = self._prepare(
                X[train], values[train], weights[train], indices[train]
            )
            path = fold.path(
                fold_targets, self.lams_, tol=self.tol, max_iterations=self.max_iterations
            )
            if self._shares_rows:
                misses = [X[test] @ s.weights + s.intercepts - values[test] for s in path]
                squares = np.square(misses).mean(axis=2)
            else:
                squares = np.square(
                    [_predict(s, X[test], indices[test]) - values[test] for s in path]
                )
            errors.append(squares @ weights[test])
            sizes.append(weights[test].sum())
        self.mse_path_ = np.transpose(errors) / np.where(sizes, sizes, np.nan)
        self.lam_ = float(self.lams_[np.argmin(np.sum(errors, axis=0))])
        return self._finish(regression, targets, self.lam_)

    def _candidates(
        self, regression: Regression, targets: list[Array], X: Matrix, weights: Array
    ) -> Array:
        if np.ndim(self.lams):  # type: ignore[arg-type]
            as_count(np.size(self.lams), "the length of lams")
            return as_floats(self.lams, "lams", 1)
        count = as_count(self.lams, "lams")
        if as_penalty(self.penalty).terms():
            return regression.lambda_max(targets) * np.geomspace(1, 1e-3, count)
        # Ridge has no λ_max, but shrinks almost fully once λ is far above XᵀX's trace.
        squares = X**2 if isinstance(X, np.ndarray) else X.power(2)
        share = 1 if self._shares_rows else len(targets)
        return 10 * (weights @ squares).sum() / share * np.geomspace(1, 1e-7, count)

    def _splitter(self, tasks: Array, groups: ArrayLike | None) -> Any:
        if not isinstance(self.cv, int | np.integer):
            return check_cv(self.cv)
        if groups is not None:
            raise ValueError("groups needs a splitter that uses them, such as cv=GroupKFold()")
        if not 2 <= self.cv <= len(tasks):
            raise ValueError(f"cv must be from 2 to n_samples = {len(tasks)}, not {self.cv}")
        order = np.lexsort((check_random_state(self.random_state).rand(len(tasks)), tasks))
        return PredefinedSplit(np.argsort(order) % self.cv)


def _pop_column(X: Matrix, column: str | int) -> tuple[Matrix, Array]:
    is_frame = hasattr(X, "iloc")
    if not is_frame:
        X = check_array(X, "csr", dtype=None, input_name="X")
    positions = range(X.shape[1])
    names = list(X.columns) if is_frame and isinstance(column, str) else positions
    if column not in names:
        raise ValueError(f"task_column {column!r} is not a column of X")
    position = names.index(column)  # type: ignore[arg-type]
    cells = X.iloc if is_frame else X
    labels = cells[:, [position]]
    labels = labels.toarray() if hasattr(labels, "toarray") else np.asarray(labels)
    return cells[:, np.delete(positions, position)], labels.ravel()


def _rows_by_task(tasks: Array, n_tasks: int) -> list[Array]:
    ends = np.cumsum(np.bincount(tasks, minlength=n_tasks))
    return np.split(np.argsort(tasks, kind="stable"), ends[:-1])


def _predict(solution: Solution, X: Matrix, tasks: Array) -> Array:
    predictions, active = solution.intercepts[tasks], X[:, solution.support]
    for task, rows in enumerate(_rows_by_task(tasks, len(solution.intercepts))):
        predictions[rows] += active[rows] @ solution.coefficients[:, task]
    return predictions
