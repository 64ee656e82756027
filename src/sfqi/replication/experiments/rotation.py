"""What the fits behind Figure 6.4 find under rotation (§6.4): claims 17 and 18."""

from pathlib import Path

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


def support_grows(plain: pd.DataFrame, rotated: pd.DataFrame) -> list[Part]:
    kept, unrotated = (
        at(grid(table, "kept_features", *POINT), method="gl") for table in (rotated, plain)
    )
    return [
        mean_test(
            "grows",
            "rise in the features that rotated GL-FQI keeps, from the smallest k to the largest",
            per_seed(change(kept, "log_noise")),
            above=0,
        ),
        mean_test(
            "more than unrotated",
            "that rise, minus the rise without rotation",
            per_seed(change(kept - unrotated, "log_noise")),
            above=0,
            decides=False,
        ),
    ]


CLAIMS = [
    Claim(
        17,
        "thesis §6.4",
        "FL-FQI undoes the rotation: its subspace nears the true one as T grows",
        subspace_is_found,
        ["fig_6_4_seeds"],
    ),
    Claim(
        18,
        "thesis §6.4",
        "Under rotation the number of features that GL-FQI keeps grows with d",
        support_grows,
        ["fig_6_1_seeds", "fig_6_4_seeds"],
    ),
]
