"""From the synthetic experiments' per-seed scores to the points of their figures."""

from pathlib import Path

import pandas as pd

from sfqi.replication.statistics import mean_interval


def with_intervals(
    scores: pd.DataFrame, keys: list[str], value: str, extras: dict[str, str]
) -> pd.DataFrame:
    """One row for each `keys`: the mean of `value`, its interval, and `extras` aggregated."""
    groups = scores.groupby(keys, sort=False)
    others = groups.agg(extras)
    intervals = [mean_interval(values) for _, values in groups[value]]
    means = pd.DataFrame(intervals, others.index, [value, "ci_low", "ci_high"])
    return means.join(others).reset_index()


def summarise_errors(inputs: list[Path]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Figures 6.2 and 6.3. `lam_on_edge` counts the seeds whose best λ ended the grid."""
    keys = ["method", "n_tasks", "n_features"]
    scores = pd.concat(map(pd.read_csv, inputs)).sort_values([*keys, "seed"])
    extras = {"lam": "median", "lam_on_edge": "sum", "converged": "all", "seed": "count"}
    points = with_intervals(scores, keys, "test_error", extras)
    return points.rename(columns={"seed": "seeds"}), scores


def summarise_rates(inputs: list[Path]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`fig_rates`. `lam_margin` is the least over the seeds."""
    keys = ["method", "sweep", "value"]
    scores = pd.concat(map(pd.read_csv, inputs)).sort_values([*keys, "seed"])
    points = with_intervals(scores, keys, "error", {"rate": "first", "lam_margin": "min"})
    return points, scores
