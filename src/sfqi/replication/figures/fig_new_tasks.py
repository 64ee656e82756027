"""Regret on unseen chain-walk tasks against their number of samples."""

import pandas as pd
from matplotlib.figure import Figure

from sfqi.replication.figures.style import (
    GREY,
    ORANGE,
    VERMILION,
    curve,
    legend,
    panels,
    random_policy,
)

STYLES = {
    "scratch": ("From scratch", VERMILION, "s"),
    "average": ("The old tasks' mean, with no samples", GREY, ""),
    "representation": ("In the learned representation", ORANGE, "P"),
}


def draw(table: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(1, 1, height=2.6)
    for method, (label, colour, marker) in STYLES.items():
        line = table.loc[
            table["method"] == method, ["samples", "relative_regret", "ci_low", "ci_high"]
        ]
        curve(axes, *line.T.values, label=label, color=colour, marker=marker)
    random_policy(axes)
    axes.set(
        xscale="log", xlabel="Samples of the new task", ylabel="Relative regret", ylim=(0, None)
    )
    samples = table["samples"].unique()
    axes.set_xticks(samples, map(str, samples))
    axes.minorticks_off()
    legend(figure, [axes], columns=2)
    return figure
