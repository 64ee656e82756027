"""House edge against the size of the batch, one panel per variant of blackjack."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sfqi.replication.figures.style import BLACK, curve, legend, method_style, panels

TITLES = {
    "hit_stay": "Hit and stay",
    "double": "With double",
    "history": "With double, history features",
}
OPTIMAL: dict[str, Any] = {
    "label": "Optimal for an infinite deck",
    "color": BLACK,
    "linestyle": ":",
}


def line_style(method: str) -> dict[str, Any]:
    # GL-FQI and LASSO-FQI can coincide, so the one that is drawn first is made wider.
    return method_style(method) | ({"linewidth": 2.6, "markersize": 6.5} if method == "gl" else {})


def label_episodes(axes: Axes, episodes: pd.Series) -> None:
    axes.set(xscale="log", xlabel="Episodes per task")
    sizes = sorted(set(episodes))
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.minorticks_off()


def draw(table: pd.DataFrame) -> Figure:
    figure, all_axes = panels(1, len(TITLES), height=2.8, sharey=True)
    for axes, (variant, title) in zip(all_axes, TITLES.items(), strict=True):
        for method, line in table[table["variant"] == variant].groupby("method"):
            style = OPTIMAL if method == "optimal" else line_style(str(method))
            columns = (line[name] for name in ("episodes", "house_edge", "ci_low", "ci_high"))
            curve(axes, *columns, **style)
        axes.set_title(title)
        label_episodes(axes, table["episodes"])
    all_axes[0].set_ylabel(r"House edge (%), oracle's $\lambda$")
    legend(figure, all_axes, columns=3)
    return figure
