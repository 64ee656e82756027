"""From the chain walk's scores at every λ to the plotted points."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sfqi.replication.statistics import held_out_choices, mean_interval, oracle_choice

POINT = ["method", "n_tasks", "log_noise", "n_features"]
PER_SEED = [*POINT, "seed", "lam", "regret", "relative_regret"]


def _choices(
    scores: pd.DataFrame, keys: list[str]
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]]:
    """For each point: all its runs, those at the oracle λ, and those at each seed's held-out λ."""
    for _, runs in scores.sort_values(["seed", "lam"]).groupby(keys):
        regrets = runs["regret"].to_numpy().reshape(runs["seed"].nunique(), -1)
        firsts = np.arange(len(regrets)) * regrets.shape[1]
        held_out = runs.iloc[firsts + held_out_choices(regrets)]
        oracle = runs.iloc[firsts + oracle_choice(regrets)]
        yield runs, oracle, held_out if len(regrets) > 1 else held_out.iloc[:0]


def summarise(inputs: list[Path]) -> tuple[list[dict[str, Any]], pd.DataFrame]:
    """One row per plotted point, and one per point and seed."""
    points, per_seed = [], []
    for runs, oracle, held_out in _choices(pd.concat(map(pd.read_csv, inputs)), POINT):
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
    for _, oracle, held_out in _choices(pd.concat(map(pd.read_csv, inputs)), keys + POINT):
        parts.append(oracle)
        if oracle["setting"].iloc[0] == "reference":
            parts.append(held_out.assign(setting="held_out_lambda"))
    return pd.concat(parts)[keys + PER_SEED].sort_values([*keys, *POINT, "seed"])
