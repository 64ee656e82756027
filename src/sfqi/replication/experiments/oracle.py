"""One plotted point from the scores of every seed under every setting."""

from typing import Any

import numpy as np
import pandas as pd

from sfqi.replication.statistics import held_out_choices, mean_interval, oracle_choice


def tune(runs: pd.DataFrame, loss: str, setting: str) -> tuple[dict[str, Any], pd.DataFrame]:
    """The summary at the setting with the least mean loss, and that setting's run for each seed.

    `held_out` is the mean loss when each seed's setting is chosen on the other seeds.
    """
    runs = runs.sort_values(["seed", setting])
    losses = runs[loss].to_numpy().reshape(runs["seed"].nunique(), -1)
    chosen = runs.iloc[oracle_choice(losses) :: losses.shape[1]]
    held_out = losses[np.arange(len(losses)), held_out_choices(losses)].mean()
    mean, low, high = mean_interval(chosen[loss])
    summary = {loss: mean, "ci_low": low, "ci_high": high}
    summary["held_out"] = held_out if len(losses) > 1 else np.nan
    return summary | {**chosen.iloc[0][[setting, "on_edge"]], "seeds": len(losses)}, chosen
