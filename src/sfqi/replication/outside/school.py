"""School exams: explained variance on test pupils, with every choice made on training pupils."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit

from sfqi.regression.estimators import MultiTaskRegressorCV
from sfqi.replication.outside.files import SCHOOL_FEATURES


def explained_variance(pupils: pd.DataFrame, squared_error: float) -> float:
    """100 × (1 − squared error / sum of squares about each school's own mean)."""
    within = pupils["y"] - pupils.groupby("task")["y"].transform("mean")
    return float(100 * (1 - squared_error / np.sum(within**2)))


def score_split(
    pupils: pd.DataFrame,
    training: np.ndarray,
    folds: int,
    lams: Sequence[float],
    penalty: str,
    pooled: bool = False,
    shared_mean: float | None = None,
) -> dict:
    """Choose λ on the training pupils, refit on all of them, and score the rest once."""
    seen, unseen = pupils[training], pupils[~training]
    # Every fold has every school.
    fold = seen.sample(frac=1, random_state=0).groupby("task").cumcount()[seen.index] % folds
    columns = SCHOOL_FEATURES if pooled else [*SCHOOL_FEATURES, "task"]
    model = MultiTaskRegressorCV(
        penalty,
        sorted(lams, reverse=True),
        cv=PredefinedSplit(fold),
        task_column=None if pooled else "task",
        fit_intercept=False,
        shared_mean=shared_mean,
        tol=1e-5,
    ).fit(seen[columns], seen["y"])
    validation_error = np.min(model.mse_path_ @ np.bincount(fold))
    test_error = np.sum((unseen["y"] - model.predict(unseen[columns])) ** 2)
    return {
        "lam": model.lam_,
        "lam_on_edge": model.lam_ in (min(lams), max(lams)),
        "validation": explained_variance(seen, validation_error),
        "explained_variance": explained_variance(unseen, test_error),
    }
