"""The tests of claims 3, 4, 11 and 12, on per-seed errors in synthetic regression."""

import numpy as np
import pandas as pd

from sfqi.replication.claims.grids import at, exponent, grid, largest, per_seed, smallest
from sfqi.replication.claims.verdicts import Part, mean_test
from sfqi.replication.theorems import SWEEPS, THEOREMS

# A rate that lacked a factor of n, d, T or s, or its square root, would leave an exponent of 1 or
# 1/2. Half of the smaller is allowed for the eigenvalue constants, which drift along a sweep.
BOUNDED_EXPONENT = 0.25


def errors(table: pd.DataFrame, method: str) -> pd.Series:
    return at(grid(table, "test_error", "method", "n_tasks", "n_features"), method=method)


def feature_learning_wins(by_tasks: pd.DataFrame) -> list[Part]:
    return [
        mean_test(
            f"beats {rival}",
            f"log of the test error of {rival} over that of trace",
            per_seed(np.log(errors(by_tasks, rival) / errors(by_tasks, "trace"))),
            above=0,
        )
        for rival in ("ridge", "lasso", "group")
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


def rates_bound_errors(rates: pd.DataFrame) -> list[Part]:
    table = rates.assign(ratio=rates["error"] / rates["rate"])
    ratios = grid(table, "ratio", "method", "sweep", "value")
    return [
        mean_test(
            f"{theorem.replace('_', ' ')} in {symbol}",
            f"exponent of {symbol} in error over rate ({theorem.replace('_', ' ')})",
            exponent(at(ratios, method=theorem, sweep=sweep), "value"),
            below=BOUNDED_EXPONENT,
        )
        for theorem in THEOREMS
        for sweep, symbol in SWEEPS.items()
    ]


def union_ends_the_lead(rates: pd.DataFrame) -> list[Part]:
    error = at(grid(rates, "error", "sweep", "method", "value"), sweep="union")
    lead = np.log(at(error, method="lasso") / at(error, method="group"))
    if lead.index.get_level_values("value").nunique() < 2:
        lead = lead[:0]
    test = "log of the error of lasso over that of group, at the {} union"
    return [
        mean_test("leads", test.format("smallest"), smallest(lead, "value"), above=0),
        mean_test("loses", test.format("largest"), largest(lead, "value"), below=0),
    ]


def regression_parts(
    by_tasks: pd.DataFrame, by_features: pd.DataFrame, rates: pd.DataFrame
) -> dict[int, list[Part]]:
    return {
        3: feature_learning_wins(by_tasks),
        4: error_trends(by_tasks, by_features),
        11: rates_bound_errors(rates),
        12: union_ends_the_lead(rates),
    }
