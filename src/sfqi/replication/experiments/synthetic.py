"""Regression on rotated weights (§6.3): Figures 6.2 and 6.3, and claims 3 and 4."""

from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import (
    Field,
    NonNegativeFloat,
)

from sfqi.domains.synthetic import Rows, rotated_factors, uniform_rows
from sfqi.regression.problem import prepare
from sfqi.regression.solution import Solution
from sfqi.replication.claims.grids import (
    at,
    exponent,
    grid,
    per_seed,
)
from sfqi.replication.claims.verdicts import Claim, Part, mean_test
from sfqi.replication.plan import Rule, tables
from sfqi.replication.settings import (
    Config,
    Count,
    LogGrid,
    Penalty,
    Positive,
    Settings,
    Several,
)
from sfqi.replication.statistics import read_all, with_intervals

PLOT = {
    "rename": {"regret": "test_error"},
    "ylabel": "Test mean squared error",
    "yscale": "log",
    "penalties": True,
}


class RowCounts(Settings):
    train: Count = 10
    """Rows a task to fit on."""
    validation: Count = 100
    """Rows a task to choose λ on."""
    test: Count = 200
    """Rows a task to score on."""


class Synthetic(Settings):
    """The regression experiment of Figures 6.2 and 6.3."""

    key = "synthetic"
    quick = {"lams": {"low": 0.01, "high": 10, "count": 5}}
    extended = {"max_seeds": 100}

    methods: Several[Penalty] = ["ridge", "lasso", "group", "trace"]
    """Names of penalties."""
    max_seeds: Count = 10
    """Seeds of each figure."""
    rows: RowCounts = RowCounts()
    noise_variance: NonNegativeFloat = 0.01
    """The variance of the targets' noise."""
    rotation_range: Annotated[Several[float], Field(min_length=2, max_length=2)] = [0, 1]
    """U orthonormalises a matrix that is uniform on this range."""
    lams: LogGrid = LogGrid(low=0.001, high=100, count=16)
    """Validation picks λ among these."""
    tol: Positive = 1e-4
    """The relative duality gap of each regression."""


class ByTasks(Settings):
    """Figure 6.2: test error against the number of tasks."""

    key = "fig_6_2"
    quick = {"n_tasks": [10, 40], "n_features": [5, 25]}

    n_tasks: Several[Count] = [10, 25, 50, 100, 200]
    """The values of T."""
    n_features: Several[Annotated[int, Field(ge=5)]] = [5, 25, 100]
    """One panel for each d."""


class ByFeatures(Settings):
    """Figure 6.3: test error against the number of features."""

    key = "fig_6_3"
    quick = {"n_tasks": [20], "n_features": [5, 15, 40]}

    n_tasks: Several[Count] = [100]
    """One panel for each T."""
    n_features: Several[Annotated[int, Field(ge=5)]] = [5, 10, 25, 50, 100, 200]
    """The values of d."""


def rules(config: Config) -> list[Rule]:
    setup, figures = config[Synthetic], (config[ByTasks], config[ByFeatures])
    fits = Rule(
        "synthetic_fit",
        scores,
        "{experiment}/seed{seed}.csv",
        [
            {"experiment": figure.key, "seed": seed, **dict(figure)}
            for figure in figures
            for seed in config.fresh_seeds(setup.max_seeds)
        ],
        setup.model_dump(exclude={"max_seeds"}) | {"lams": setup.lams.values},
        labels=["experiment"],
    )
    sizes = ["n_tasks", "n_features"]
    return [fits] + [
        Rule(
            f"{key}_table",
            summarise,
            tables(key, f"{key}_seeds"),
            shared={"inputs": fits.files(experiment=key)},
            plot=PLOT | {"x": x, "panels": [panel]},
        )
        for key, (x, panel) in ((ByTasks.key, sizes), (ByFeatures.key, sizes[::-1]))
    ]


def best_on_path(
    penalty: str, train: Rows, lams: list[float], error: Callable[[np.ndarray], float], tol: float
) -> Solution:
    """The solution with the least `error`, going down the λs until two in a row are worse."""
    regression = prepare(list(train.designs), penalty)
    solutions, errors = [], []
    for lam in sorted(lams, reverse=True):
        solutions.append(regression.solve(list(train.targets), lam, tol=tol))
        errors.append(error(solutions[-1].weights))
        # Small λs are the slowest to solve, and past the minimum they only overfit.
        if len(errors) > 2 and min(errors[-2:]) > min(errors):
            break
    return solutions[int(np.argmin(errors))]


def scores(
    methods: list[str],
    n_tasks: list[int],
    n_features: list[int],
    seed: int,
    rows: dict[str, int],
    noise_variance: float,
    rotation_range: tuple[float, float],
    lams: list[float],
    tol: float,
) -> list[dict]:
    """One seed's test error for each method, T and d. All methods see the same data."""
    table = []
    for tasks, features in product(n_tasks, n_features):
        # With one stream for each d, a seed keeps its rotation and its first tasks as T grows.
        streams = np.random.default_rng([seed, features]).spawn(4)
        rotation, sparse = rotated_factors(features, tasks, streams[0], rotation_range)
        train, validation, test = (
            uniform_rows(rotation @ sparse, rows[name], np.sqrt(noise_variance), stream)
            for name, stream in zip(("train", "validation", "test"), streams[1:], strict=True)
        )
        for method in methods:
            best = best_on_path(method, train, lams, validation.mean_squared_error, tol)
            table.append(
                {
                    "method": method,
                    "n_tasks": tasks,
                    "n_features": features,
                    "seed": seed,
                    "lam": best.lam,
                    "lam_on_edge": best.lam in (min(lams), max(lams)),
                    "converged": best.converged,
                    "test_error": test.mean_squared_error(best.weights),
                }
            )
    return table


def summarise(inputs: list[Path]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Figures 6.2 and 6.3. `lam_on_edge` counts the seeds whose best λ ended the grid."""
    keys = ["method", "n_tasks", "n_features"]
    scores = read_all(inputs).sort_values([*keys, "seed"])
    extras = {"lam": "median", "lam_on_edge": "sum", "converged": "all", "seed": "count"}
    points = with_intervals(scores, keys, "test_error", extras)
    return points.rename(columns={"seed": "seeds"}), scores


def errors(table: pd.DataFrame, method: str) -> pd.Series:
    return at(grid(table, "test_error", "method", "n_tasks", "n_features"), method=method)


def feature_learning_wins(by_tasks: pd.DataFrame) -> list[Part]:
    return [
        mean_test(
            f"beats {rival}",
            f"log of the test error of {name} over that of feature learning",
            per_seed(np.log(errors(by_tasks, rival) / errors(by_tasks, "trace"))),
            above=0,
        )
        for rival, name in (("ridge", "ridge"), ("lasso", "Lasso"), ("group", "Group Lasso"))
    ]


def error_trends(by_tasks: pd.DataFrame, by_features: pd.DataFrame) -> list[Part]:
    error = errors(by_features, "trace")
    log_features = np.log(error.index.get_level_values("n_features").to_numpy(float))
    return [
        mean_test(
            "falls with T",
            "exponent of T in the test error",
            per_seed(exponent(errors(by_tasks, "trace"), "n_tasks")),
            below=0,
        ),
        mean_test(
            "grows with d",
            "exponent of d in the test error",
            per_seed(exponent(error, "n_features")),
            above=0,
        ),
        mean_test(
            "faster than log d",
            "exponent of d in the test error over log d, at fixed T",
            per_seed(exponent(error / log_features, "n_features")),
            above=0,
        ),
    ]


CLAIMS = [
    Claim(
        3,
        "thesis §6.3",
        "On rotated problems feature learning beats ridge, Lasso and Group Lasso",
        feature_learning_wins,
        ["fig_6_2_seeds"],
    ),
    Claim(
        4,
        "thesis §6.3",
        "Feature learning's error falls with T, and rises with d faster than log d",
        error_trends,
        ["fig_6_2_seeds", "fig_6_3_seeds"],
    ),
]
