"""School exams: explained variance on test pupils, with every choice made on training pupils."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

import sfqi
from sfqi.replication.outside.files import SCHOOL_FEATURES


def explained_variance(pupils: pd.DataFrame, predictions: np.ndarray) -> float:
    """100 × (1 − squared error / sum of squares about each school's own mean)."""
    within = pupils["y"] - pupils.groupby("task")["y"].transform("mean")
    return float(100 * (1 - np.sum((pupils["y"] - predictions) ** 2) / np.sum(within**2)))


def predict_path(
    pupils: pd.DataFrame,
    training: np.ndarray,
    lams: Sequence[float],
    penalty: str,
    pooled: bool = False,
    shared_mean: float | None = None,
) -> Iterator[np.ndarray]:
    """For each λ, the predicted scores of the pupils outside `training`."""
    features, scores = pupils[SCHOOL_FEATURES].to_numpy(), pupils["y"].to_numpy()
    tasks = np.zeros(len(pupils), int) if pooled else pd.factorize(pupils["task"])[0]
    members = [training & (tasks == task) for task in range(tasks.max() + 1)]
    regression = sfqi.prepare(
        [features[rows] for rows in members], penalty, shared_mean=shared_mean
    )
    for lam in lams:
        weights = regression.solve([scores[rows] for rows in members], lam, tol=1e-5).weights
        yield np.sum(features[~training] * weights.T[tasks[~training]], axis=1)


def cross_validate(
    pupils: pd.DataFrame, folds: int, lams: Sequence[float], **model: Any
) -> list[float]:
    """Each λ's explained variance of out-of-fold predictions. Every fold has every school."""
    fold = pupils.sample(frac=1, random_state=0).groupby("task").cumcount()[pupils.index] % folds
    predictions = np.empty((len(lams), len(pupils)))
    for held_out in (fold.to_numpy() == each for each in range(folds)):
        predictions[:, held_out] = list(predict_path(pupils, ~held_out, lams, **model))
    return [explained_variance(pupils, each) for each in predictions]


def score_split(
    pupils: pd.DataFrame, training: np.ndarray, folds: int, lams: Sequence[float], **model: Any
) -> dict:
    """Choose λ on the training pupils, refit on all of them, and score the rest once."""
    lams = sorted(lams, reverse=True)
    validation = cross_validate(pupils[training], folds, lams, **model)
    lam = lams[int(np.argmax(validation))]
    predictions = next(predict_path(pupils, training, [lam], **model))
    return {
        "lam": lam,
        "lam_on_edge": lam in (lams[0], lams[-1]),
        "validation": max(validation),
        "explained_variance": explained_variance(pupils[~training], predictions),
    }
