"""The baselines at their best settings, beside the papers' methods."""

from pathlib import Path
from typing import Any

import pandas as pd

from sfqi.replication.experiments.oracle import tune

POINT = ["domain", "method", "size"]


def summarise(inputs: list[Path]) -> list[dict[str, Any]]:
    """`inputs` are the table of `fig_blackjack`, then the baselines' scores."""
    points = [
        dict(zip(POINT, point, strict=True)) | tune(runs, "loss", "setting")[0]
        for point, runs in pd.concat(map(pd.read_csv, inputs[1:])).groupby(POINT)
    ]
    fitted = pd.read_csv(inputs[0]).query("variant == 'hit_stay' and method != 'optimal'")
    fitted = fitted.assign(
        domain="blackjack",
        size=fitted["episodes"],
        loss=fitted["house_edge"],
        setting=fitted["lam_share"].map("lam_share={:g}".format),
    )
    return points + fitted[list(points[0])].to_dict("records")
