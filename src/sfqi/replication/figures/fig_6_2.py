"""Figure 6.2: test error on rotated regression problems against T, one panel per d."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sfqi.replication.figures.style import curve, legend, panels, penalty_style

LABELS = {"n_tasks": ("Tasks", "T"), "n_features": ("Features", "d")}


def draw(table: pd.DataFrame, x: str = "n_tasks", panel: str = "n_features") -> Figure:
    figure, all_axes = panels(1, table[panel].nunique(), 2.5, sharey=True)
    for axes, (size, points) in zip(all_axes, table.groupby(panel), strict=True):
        for method, line in points.groupby("method"):
            columns = (line[name] for name in (x, "test_error", "ci_low", "ci_high"))
            curve(axes, *columns, **penalty_style(str(method)))
        axes.set(xscale="log", yscale="log", title=f"${LABELS[panel][1]} = {size}$")
        axes.set_xlabel("{} ${}$".format(*LABELS[x]))
        plain_ticks(axes, points[x])
    # A few seeds can give an interval that reaches below zero.
    all_axes[0].set(ylabel="Test mean squared error", ylim=(table["test_error"].min() / 1.5, None))
    legend(figure, all_axes)
    return figure


def plain_ticks(axes: Axes, values: pd.Series) -> None:
    """Mark the grid's own values on a logarithmic x axis."""
    ticks = sorted(set(values))
    axes.set_xticks(ticks, map(str, ticks))
    axes.set_xticks([], minor=True)
