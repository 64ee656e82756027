"""Scores on each kind of log, and against the rows of a task and the number of tasks."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sfqi.learners.learner import BLACK, BLUE, GREEN, GREY, ORANGE
from sfqi.replication.figures.style import curve, legend, plain_ticks, width

STYLES: dict[str, dict[str, Any]] = {
    "default": {"label": "sfqi fit", "color": BLUE, "marker": "o", "zorder": 3},
    "pooled_forest": {"label": "Forest FQI, pooled", "color": GREEN, "marker": "^"},
    "forest": {"label": "Forest FQI, alone", "color": ORANGE, "marker": "v"},
    "copy": {"label": "Copying the log", "color": GREY, "marker": "s"},
    "logging": {"label": "Logging policy", "color": BLACK, "marker": "x"},
}


def draw(table: pd.DataFrame) -> Figure:
    swept = table[table["log"].isin(table.loc[table["share"] != 1, "log"])]
    usual = table[(table["share"] == 1) & (table["n_tasks"] == table["n_tasks"].iloc[0])]
    heights = [0.8 + 0.26 * usual["log"].nunique(), 3.3][: 1 + (len(swept) > 0)]
    figure = Figure(figsize=(width(), sum(heights) + 0.3))
    parts = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    _each_log(top := parts[0].subplots(), usual)
    if len(swept):
        grid = parts[1].subplots(2, swept["log"].nunique(), squeeze=False, sharey=True)
        for (by_rows, by_tasks), (label, points) in zip(
            grid.T, swept.groupby("label", sort=False), strict=True
        ):
            n_tasks = usual["n_tasks"].iloc[0]
            _sweep(by_rows, points[points["n_tasks"] == n_tasks], "size")
            by_rows.set(title=label, xlabel=f"Rows a task, with {n_tasks} tasks")
            size = points.loc[points["n_tasks"].ne(n_tasks).idxmax(), "size"]
            _sweep(by_tasks, points[points["size"] == size], "n_tasks")
            by_tasks.set_xlabel(f"Tasks, with {size:.0f} rows each")
        for axes in grid[:, 0]:
            axes.set(ylabel="Score", ylim=(-0.25, 1.15))
    legend(figure, [top], columns=5)
    return figure


def _each_log(axes: Axes, table: pd.DataFrame) -> None:
    labels = pd.Index(table["label"].unique())
    for offset, (method, style) in zip(np.linspace(-0.3, 0.3, 5), STYLES.items(), strict=True):
        rows = table[table["method"] == method]
        places = labels.get_indexer(rows["label"]) + offset
        axes.hlines(places, rows["ci_low"], rows["ci_high"], color=style["color"], linewidth=0.8)
        axes.plot(rows["score"], places, linestyle="", markersize=3.5, **style)
    for band in range(0, len(labels), 2):
        axes.axhspan(band - 0.5, band + 0.5, color=GREY, alpha=0.1, linewidth=0)
    axes.set_yticks(range(len(labels)), labels)
    axes.grid(visible=False, axis="y")
    axes.set(ylim=(len(labels) - 0.5, -0.5), xlim=(min(table["score"].min(), 0) - 0.1, 1.15))
    axes.set_xlabel("Score: 0 for random actions, 1 for the controller")


def _sweep(axes: Axes, points: pd.DataFrame, along: str) -> None:
    for method, style in STYLES.items():
        line = points[points["method"] == method].sort_values(along)
        curve(axes, *(line[name] for name in (along, "score", "ci_low", "ci_high")), **style)
    axes.set_xscale("log")
    plain_ticks(axes, points[along].astype(int))
