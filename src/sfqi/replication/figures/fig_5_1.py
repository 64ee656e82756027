"""Figure 5.1: feature learning recovers the few rows of A from data made with W = UA."""

import pandas as pd
from matplotlib.figure import Figure

from sfqi.replication.figures.fig_3_2 import heat_map
from sfqi.replication.figures.style import panels

TITLES = {
    "sparse": "True $A$",
    "rotated": "$W = UA$",
    "trace": r"Feature learning: $\hat{A}$",
    "group": r"Group Lasso: $\hat{W}$",
}


def draw(table: pd.DataFrame) -> Figure:
    figure, all_axes = panels(1, len(TITLES), 2.0, sharey=True)
    largest = round(table["size"].quantile(0.995), 1)
    for axes, (name, title) in zip(all_axes, TITLES.items(), strict=True):
        colours = heat_map(axes, table[table["matrix"] == name], largest)
        axes.set_title(title)
    all_axes[0].set_ylabel("Feature")
    ticks = [0, largest / 2, largest]
    figure.colorbar(colours, ax=all_axes, label="Size of the entry", ticks=ticks, extend="max")
    return figure
