"""From the chain walk's scores at every λ to the plotted points."""

from pathlib import Path
from typing import Any

import pandas as pd

from sfqi.replication.experiments.oracle import choose
from sfqi.replication.statistics import mean_interval

POINT = ["method", "n_tasks", "log_noise", "n_features"]
PER_SEED = [*POINT, "seed", "lam", "regret", "relative_regret"]


def summarise(inputs: list[Path]) -> tuple[list[dict[str, Any]], pd.DataFrame]:
    """One row per plotted point, and one per point and seed."""
    points, per_seed = [], []
    for _, runs in pd.concat(map(pd.read_csv, inputs)).groupby(POINT):
        oracle, held_out = choose(runs, "regret", "lam")
        regret, relative = (mean_interval(oracle[name]) for name in ("regret", "relative_regret"))
        best = oracle.iloc[0]
        points.append(
            {
                **best[POINT],
                "regret": regret.mean,
                "ci_low": regret.low,
                "ci_high": regret.high,
                "relative_regret": relative.mean,
                "relative_ci_low": relative.low,
                "relative_ci_high": relative.high,
                "held_out_regret": held_out["regret"].mean(),
                "held_out_relative_regret": held_out["relative_regret"].mean(),
                "lam": best["lam"],
                "lam_on_edge": best["lam"] in (runs["lam"].min(), runs["lam"].max()),
                "seeds": len(oracle),
                "fqi_converged": (oracle["status"] == "converged").sum(),
                "fqi_diverged": (oracle["status"] == "diverged").sum(),
                "uncertified_runs": (~runs["solver_converged"]).sum(),
            }
        )
        per_seed.append(oracle[PER_SEED])
    return points, pd.concat(per_seed)


def summarise_settings(inputs: list[Path]) -> pd.DataFrame:
    """Each seed's regret under each of our settings. The held-out λ is one more setting."""
    keys, parts = ["setting", "rotated"], []
    for _, runs in pd.concat(map(pd.read_csv, inputs)).groupby(keys + POINT):
        oracle, held_out = choose(runs, "regret", "lam")
        parts.append(oracle)
        if oracle["setting"].iloc[0] == "reference":
            parts.append(held_out.assign(setting="held_out_lambda"))
    return pd.concat(parts)[keys + PER_SEED].sort_values([*keys, *POINT, "seed"])
