"""Results on data that others published: school exams, Car-on-Hill and randomised trials."""

from itertools import product
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import (
    BeforeValidator,
    Field,
)

from sfqi.features.basis import Rbf
from sfqi.replication.outside import car_on_hill, files, trials
from sfqi.replication.outside.school import score_split
from sfqi.replication.plan import Rule, Target, combinations, gather
from sfqi.replication.settings import (
    Config,
    LogGrid,
    Penalty,
    Positive,
    Settings,
    Several,
)
from sfqi.replication.statistics import read_all, with_intervals


class SchoolModel(Settings):
    penalty: Penalty
    lams: LogGrid
    pooled: bool = False
    shared_mean: Positive | None = None


def _model(penalty: str, low: float, high: float, count: int, **options: Any) -> SchoolModel:
    return SchoolModel(penalty=penalty, lams=LogGrid(low=low, high=high, count=count), **options)


class School(Settings):
    """The school exams, for `snakemake outside`."""

    key = "school"

    folds: Annotated[int, Field(ge=2)] = 5
    """Folds of the training pupils, which choose λ."""
    methods: dict[str, SchoolModel] = {
        "pooled_ridge": _model("ridge", 0.01, 1000, 11, pooled=True),
        "ridge": _model("ridge", 0.1, 100, 13),
        "group": _model("group", 100, 1000, 7),
        "trace": _model("trace", 100, 1000, 7),
        "ridge_with_mean": _model("ridge", 10, 10000, 10, shared_mean=0.1),
        "trace_with_mean": _model("trace", 300, 30000, 9, shared_mean=0.1),
    }
    """The models that are compared, by name."""


# --config passes every nested value as text.
Optional = Annotated[Positive | None, BeforeValidator(lambda v: None if v == "null" else v)]


class CarOnHill(Settings):
    """The candidates for Car-on-Hill, for `snakemake outside`."""

    key = "car_on_hill"

    folds: Annotated[int, Field(ge=2)] = 3
    """Folds of episodes, which choose the candidate."""
    grids: Several[Several[Annotated[int, Field(ge=2)]]] = [[24], [4, 8, 16, 32]]
    """Centres along each axis, for each level of a basis."""
    widths: Several[Positive] = [0.5, 0.7]
    """Widths of the radial features."""
    shared_means: Several[Optional] = [None, 0.1]
    """Weights of the penalty on a shared mean; null has no such mean."""
    lams: Several[Positive] = [0.3, 1, 3]
    """The values of λ."""


def rules(config: Config) -> list[Rule | Target]:
    """The user supplies the data, so none of this is part of the default run."""
    folder = Path(config.outside_data).expanduser()
    changed = {path.name: path.lstat().st_mtime for path in sorted(folder.glob("*"))}

    def data(rule: str, name: str, *stems: str) -> Rule:
        outputs = [f"outside/data/{stem}.csv" for stem in stems]
        return Rule(
            rule, convert, outputs, shared={"folder": str(folder), "name": name, "changed": changed}
        )

    pupils = data("school_data", "school", "school", "school_splits")
    cars = data("car_data", "car_on_hill", "car_on_hill_transitions", "car_on_hill_qstar")
    fits = Rule(
        "school_fit",
        school_scores,
        "outside/school/{method}.csv",
        [
            {"method": name, "model": dict(model, lams=model.lams.values)}
            for name, model in config[School].methods.items()
        ],
        {"inputs": pupils.files(), "folds": config[School].folds},
    )
    school = ["outside/school.csv", "outside/school_by_split.csv"]
    candidates, scores = car = ["outside/car_on_hill_candidates.csv", "outside/car_on_hill.csv"]
    analyses = Rule(
        "trial_analysis", trial, "outside/trials/{name}.csv", combinations(name=trials.TRIALS)
    )
    verdicts = ["outside/trials.csv"]
    return [
        pupils,
        cars,
        fits,
        gather("school_table", school_tables, fits.files(), school),
        gather(
            "car_candidates",
            car_candidates,
            cars.files()[:1],
            candidates,
            **dict(config[CarOnHill]),
        ),
        gather("car_table", car_scores, [*cars.files(), candidates], scores),
        analyses,
        gather("trials_table", read_all, analyses.files(), verdicts),
        Target("outside", school + car + verdicts, copy_to="outside"),
        Target("outside_trials", verdicts, copy_to="outside"),
        Target("outside_school", school, copy_to="outside"),
        Target("outside_car_on_hill", car, copy_to="outside"),
    ]


def trial(name: str) -> list[dict]:
    return [{"trial": name} | row for row in trials.analyse(trials.TRIALS[name])]


def convert(folder: str, name: str, changed: object = None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A data set's two tables. A file that is missing or malformed ends the job with a message.

    `changed` holds the files' times, so that a new file reruns the job.
    """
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


def scored_cars(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["task"] < len(files.CARS)]


def car_candidates(
    inputs: list[Path],
    grids: list[list[int]],
    widths: list[float],
    shared_means: list[float | None],
    lams: list[float],
    folds: int,
) -> list[dict]:
    """The held-out Bellman error of each candidate, from the logs alone."""
    log, table = scored_cars(pd.read_csv(inputs[0])), []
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

    The first row has the least Bellman error of all, and is the result. The last is `sfqi fit`
    with no option but the discount.
    """
    log, optimum = map(pd.read_csv, inputs[:2])
    candidates = pd.read_csv(inputs[2], dtype={"grid": str}).sort_values("bellman_error")
    best = candidates.groupby(["grid", candidates["shared_mean"].isna()]).head(1)
    settings = best.drop(columns="bellman_error").to_dict("records")
    commands = [car_on_hill.fit_flags(**each) for each in settings]
    commands.append(["--gamma", str(car_on_hill.DISCOUNT), "--no-verdict"])
    scores = pd.DataFrame(_on_both_fleets(log, optimum, flags) for flags in commands)
    return best.reset_index(drop=True).join(scores, how="right")


def _on_both_fleets(log: pd.DataFrame, optimum: pd.DataFrame, flags: list[str]) -> dict:
    """One command on the four cars with a published score, and again on the untouched ones."""
    scored = car_on_hill.score(scored_cars(log), scored_cars(optimum), flags)
    others = sorted((set(log["task"]) & set(optimum["task"])) - set(range(len(files.CARS))))
    if not others:
        return scored | {"untouched_q_error": np.nan}
    log, optimum = (table[table["task"].isin(others)] for table in (log, optimum))
    return scored | {"untouched_q_error": car_on_hill.score(log, optimum, flags)["q_error"]}
