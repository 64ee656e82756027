"""Results on data that others published: the school exams and the Car-on-Hill logs."""

from itertools import product
from pathlib import Path

import pandas as pd

from sfqi.features.basis import Rbf
from sfqi.replication.experiments.synthetic_tables import with_intervals
from sfqi.replication.outside import car_on_hill, files
from sfqi.replication.outside.school import score_split


def convert(folder: str, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A data set's two tables. A file that is missing or malformed ends the job with a message."""
    try:
        if name == "car_on_hill":
            return files.read_car_logs(Path(folder)), files.read_car_optimum(Path(folder))
        pupils = files.read_school(Path(folder))
        return pupils, files.read_school_splits(Path(folder), len(pupils))
    except (OSError, ValueError) as error:
        raise SystemExit(str(error)) from None


def school_scores(inputs: list[Path], method: str, model: dict, folds: int) -> list[dict]:
    """One method on each of the ten splits."""
    pupils, splits = map(pd.read_csv, inputs)
    return [
        {"method": method, "split": number}
        | score_split(pupils, splits[name].to_numpy(bool), folds, **model)
        for number, name in enumerate(splits, 1)
    ]


def school_tables(inputs: list[Path]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Means over the splits, and the splits. `selected` is each split's best in validation."""
    scores = pd.concat(map(pd.read_csv, inputs), ignore_index=True)
    best = scores.groupby("split")["validation"].idxmax()
    scores["selected"] = scores.index.isin(best)
    rows = pd.concat([scores, scores.loc[best].assign(method="selected")])
    extras = {"validation": "mean", "lam_on_edge": "sum", "selected": "sum"}
    return with_intervals(rows, ["method"], "explained_variance", extras), scores


def car_candidates(
    inputs: list[Path],
    grids: list[list[int]],
    widths: list[float],
    shared_means: list[float | None],
    lams: list[float],
    folds: int,
) -> list[dict]:
    """The held-out Bellman error of each candidate, from the logs alone."""
    log, table = pd.read_csv(inputs[0]), []
    for grid, width, shared_mean in product(grids, widths, shared_means):
        basis = Rbf(grid, width, normalize=True)
        errors = car_on_hill.validate(log, basis, shared_mean, lams, folds)
        settings = {"grid": ",".join(map(str, grid)), "width": width, "shared_mean": shared_mean}
        table += [
            settings | {"lam": lam, "bellman_error": error}
            for lam, error in zip(lams, errors, strict=True)
        ]
    return table


def car_scores(inputs: list[Path]) -> pd.DataFrame:
    """The error against Q* of each grid's best candidate, with a shared mean and without.

    The first row has the least Bellman error of all, and is the result.
    """
    log, optimum = map(pd.read_csv, inputs[:2])
    candidates = pd.read_csv(inputs[2], dtype={"grid": str}).sort_values("bellman_error")
    best = candidates.groupby(["grid", candidates["shared_mean"].isna()]).head(1)
    settings = best.drop(columns="bellman_error").to_dict("records")
    scores = [car_on_hill.score(log, optimum, **each) for each in settings]
    return best.join(pd.DataFrame(scores, best.index))
