"""What the fits behind Figure 6.4 find under rotation (§6.4): claims 17 and 18."""

from pathlib import Path

import numpy as np
import pandas as pd

from sfqi.replication.claims.grids import at, change, grid, per_seed
from sfqi.replication.claims.verdicts import Claim, Part, mean_test
from sfqi.replication.plan import Rule, gather, tables
from sfqi.replication.settings import Config
from sfqi.replication.statistics import with_intervals

POINT = ["method", "n_tasks", "log_noise"]
MEASURES = ("true_share", "kept_features")


def rules(config: Config) -> list[Rule]:
    return [gather("rotation_table", summarise, tables("fig_6_4_seeds"), tables("fig_rotation"))]


def summarise(inputs: list[Path]) -> pd.DataFrame:
    """Each measure of `recovery`, at the λ with the least regret."""
    runs = pd.read_csv(inputs[0]).melt([*POINT, "n_features", "seed"], MEASURES, "measure")
    extras = {"n_features": "first", "seed": "count"}
    points = with_intervals(runs, ["measure", *POINT], "value", extras)
    return points.rename(columns={"seed": "seeds"})


def subspace_is_found(rotated: pd.DataFrame) -> list[Part]:
    shares = at(grid(rotated, "true_share", *POINT), method="fl")
    return [
        mean_test(
            "nears",
            "rise in the true share of FL-FQI's subspace from the fewest tasks to the most",
            per_seed(change(shares, "n_tasks")),
            above=0,
        )
    ]


def linear_in_log_features(rotated: pd.DataFrame) -> list[Part]:
    """A regret that is linear in d itself has an R² of 0.73 on the published grid."""
    regrets = at(grid(rotated, "relative_regret", "method", "n_tasks", "n_features"), method="gl")
    curves = regrets.unstack("n_features").dropna().T
    logs = pd.Series(np.log(curves.index.to_numpy(float)), curves.index)
    fit = curves.corrwith(logs) if len(curves) > 2 else curves.sum() * np.nan
    test = "R², with the sign of the slope, of rotated GL-FQI's regret against log d"
    return [mean_test("linear", test, (fit * fit.abs()).groupby("seed").mean(), above=0.9)]


CLAIMS = [
    Claim(
        17,
        "thesis §6.4",
        "FL-FQI undoes the rotation: its subspace nears the true one as T grows",
        subspace_is_found,
        ["confirm_rotated"],
    ),
    Claim(
        18,
        "thesis §6.4",
        "Rotated, GL-FQI's regret rises almost linearly in log d",
        linear_in_log_features,
        ["confirm_rotated"],
    ),
]
