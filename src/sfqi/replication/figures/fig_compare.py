"""Regret against the rows of each task, one panel per T, for the methods and domain of a config."""

import pandas as pd
from matplotlib.figure import Figure

from sfqi.replication.figures.fig_6_2 import plain_ticks
from sfqi.replication.figures.style import curve, distinct_styles, legend, panels


def draw(table: pd.DataFrame) -> Figure:
    figure, all_axes = panels(1, table["n_tasks"].nunique(), 2.6, sharey=True)
    styles = distinct_styles(table["method"])
    for axes, (n_tasks, points) in zip(all_axes, table.groupby("n_tasks"), strict=True):
        for method, line in points.groupby("method"):
            columns = (line[name] for name in ("n_rows", "regret", "ci_low", "ci_high"))
            curve(axes, *columns, **styles[str(method)])
        axes.set(xscale="log", title=f"$T = {n_tasks}$", xlabel="Rows a task")
        plain_ticks(axes, points["n_rows"])
    all_axes[0].set_ylabel(r"Regret at the oracle's $\lambda$")
    legend(figure, all_axes)
    return figure
