"""One plotted point from the scores of every seed under every setting."""

from typing import Any

import numpy as np
import pandas as pd

from sfqi.replication.statistics import mean_interval


def choose(runs: pd.DataFrame, loss: str, setting: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each seed's run at the setting with the least mean loss, and at the best for the other seeds.

    With one seed there are no others, and the second table is empty.
    """
    runs = runs.sort_values(["seed", setting])
    losses = runs[loss].to_numpy().reshape(runs["seed"].nunique(), -1)
    firsts = np.arange(len(losses)) * losses.shape[1]
    oracle = runs.iloc[firsts + losses.sum(axis=0).argmin()]
    held_out = runs.iloc[firsts + (losses.sum(axis=0) - losses).argmin(axis=1)]
    return oracle, held_out if len(losses) > 1 else held_out.iloc[:0]


def tune(runs: pd.DataFrame, loss: str, setting: str) -> tuple[dict[str, Any], pd.DataFrame]:
    """The summary at the oracle's setting, and that setting's run for each seed."""
    chosen, held_out = choose(runs, loss, setting)
    mean, low, high = mean_interval(chosen[loss])
    summary = {loss: mean, "ci_low": low, "ci_high": high, "held_out": held_out[loss].mean()}
    return summary | {**chosen.iloc[0][[setting, "on_edge"]], "seeds": len(chosen)}, chosen
