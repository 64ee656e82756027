"""Under rotation: how true FL-FQI's subspace is, and how many features GL-FQI keeps."""

from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sfqi.domains.chain_walk import CENTRES
from sfqi.replication.figures.style import BLACK, PALETTE, curve, panels


def _curves(axes: Axes, points: pd.DataFrame, x: str, by: str, symbol: str) -> None:
    looks = cycle(zip(PALETTE, "osD^v", strict=False))
    for (value, line), (colour, marker) in zip(points.groupby(by), looks, strict=False):
        columns = (line[name] for name in (x, "value", "ci_low", "ci_high"))
        curve(axes, *columns, color=colour, marker=marker, label=f"${symbol} = {value}$")
        if by == "n_features":
            axes.axhline(len(CENTRES) / line[by].iloc[0], color=colour, linestyle=":")


def draw(table: pd.DataFrame) -> Figure:
    figure, (left, right) = panels(1, 2, height=2.9)
    shares = table.query("measure == 'true_share' and method == 'fl'")
    _curves(left, shares, "n_tasks", "n_features", "d")
    left.plot([], [], ":", color=BLACK, label="by chance")
    left.set(title="FL-FQI", xlabel="Tasks $T$", ylabel="Share of the subspace that is true")
    left.set(xscale="log", ylim=(0, 1))

    kept = table.query("measure == 'kept_features' and method == 'gl'")
    _curves(right, kept, "n_features", "n_tasks", "T")
    sizes = sorted(set(table["n_features"]))
    right.plot(sizes, sizes, ":", color=BLACK, label="all features")
    right.set(title="GL-FQI", xlabel="Features $d$", ylabel="Features kept")
    right.set(xscale="log", yscale="log")
    for axes in (left, right):
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.22), ncols=3)
    return figure
