"""From blackjack's scores at every λ to the plotted points and the strategy charts."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sfqi.domains.blackjack.exact import START
from sfqi.domains.blackjack.rules import SOFT, STATE_HAND, STATE_UP_CARD, TOTAL
from sfqi.replication.experiments.oracle import tune

POINT = ["variant", "method", "episodes"]


def summarise(inputs: list[Path]) -> tuple[list[dict[str, Any]], pd.DataFrame, pd.DataFrame]:
    """One row per plotted point, one per point and seed, and one per cell of the charts."""
    points, chosen_runs = [], []
    for point, runs in pd.concat(map(pd.read_csv, inputs)).groupby(POINT):
        summary, chosen = tune(runs, "house_edge", "lam_share")
        points.append(
            {
                **dict(zip(POINT, point, strict=True)),
                **summary,
                # Each seed is scored on hands of its own.
                "standard_error": np.linalg.norm(chosen["standard_error"]) / len(chosen),
                "fqi_unconverged": int(chosen["unconverged"].sum()),
                "uncertified_runs": int(runs["uncertified"].sum()),
            }
        )
        chosen_runs.append(chosen)
    best = pd.concat(chosen_runs)
    return (
        points,
        best[[*POINT, "seed", "lam_share", "house_edge", "standard_error"]],
        _charts(best),
    )


def _charts(runs: pd.DataFrame) -> pd.DataFrame:
    """The first seed's strategies from the largest batch, in the variant with doubling."""
    runs = runs.query("variant == 'double' and seed == seed.min() and episodes == episodes.max()")
    strategies = runs.set_index("method")["strategy"].map(list)
    cells = pd.DataFrame(
        {"soft": SOFT[STATE_HAND] == 1, "total": TOTAL[STATE_HAND], "up_card": STATE_UP_CARD + 1}
    )
    charts = [
        cells.assign(method=method, episodes=runs["episodes"].max(), action=actions)
        .assign(optimal_action=strategies["optimal"])
        .loc[START > 0]  # two cards cannot make a hard 21
        for method, actions in strategies.items()
    ]
    return pd.concat(charts)
