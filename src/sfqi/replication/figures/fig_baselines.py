"""The baselines beside the papers' methods: batch ones on the chain walk, online in blackjack."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sfqi.replication.figures.style import (
    BLACK,
    GREY,
    ORANGE,
    PURPLE,
    SKY,
    curve,
    mark,
    method_style,
    panels,
    plain_ticks,
)

BATCH = {
    "pooled": "Pooled ridge FQI",
    "lspi_lstd": "LSPI, LSTD-Q",
    "lspi_lspe": "LSPI, LSPE-Q",
    "lasso_td": "Lasso-TD",
    "kernel_fqi": "Kernel FQI",
    "random": "Random policy",
    "policy_iteration": "Policy iteration",
    "q_iteration": "Q-iteration",
}
ONLINE = {
    "q_learning": ("Q-learning, table", GREY, "x"),
    "q_learning_linear": ("Q-learning, linear", PURPLE, "D"),
    "sarsa": ("SARSA(0)", ORANGE, "P"),
    "sarsa_lambda": (r"SARSA($\lambda$)", SKY, "v"),
}
OPTIMAL = {"label": "Optimal for an infinite deck", "color": BLACK, "linestyle": ":"}
BELOW: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.45, -0.14)}


def _legend(axes: Axes) -> None:
    entries = {
        label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    axes.legend(entries.values(), entries, **BELOW, ncols=2, fontsize=7, columnspacing=0.8)


def _chain_walk(axes: Axes, table: pd.DataFrame) -> None:
    order = table.groupby("method")["loss"].mean().round(6).sort_values(kind="stable").index
    offsets = np.linspace(-0.4, 0.4, table["size"].nunique() + 2)[1:-1]
    looks = cycle([("o", BLACK), ("s", GREY), ("^", "0.7")])
    for (size, points), offset in zip(table.groupby("size"), offsets, strict=True):
        points, (marker, colour) = points.set_index("method").loc[order], next(looks)
        heights = np.arange(len(order)) + offset
        axes.hlines(heights, points["ci_low"], points["ci_high"], colour, linewidth=0.8)
        axes.plot(points["loss"], heights, marker, color=colour, label=f"$d = {size}$")
        mark(axes, points["loss"], heights, points["on_edge"])
    names = [BATCH.get(method) or method_style(method)["label"] for method in order]
    axes.set_yticks(range(len(order)), names)
    axes.set(title="Chain walk", xlabel="Relative regret", ylim=(len(order) - 0.5, -0.5))
    _legend(axes)


def _blackjack(axes: Axes, table: pd.DataFrame) -> None:
    for method, line in table[table["method"] != "q_iteration"].groupby("method"):
        style = OPTIMAL if method == "policy_iteration" else method_style(str(method))
        if method in ONLINE:
            label, colour, marker = ONLINE[method]
            style = {"label": label, "color": colour, "marker": marker, "linestyle": "--"}
        curve(axes, *(line[name] for name in ("size", "loss", "ci_low", "ci_high")), **style)
        mark(axes, line["size"], line["loss"], line["on_edge"])
    axes.set(xscale="log", xlabel="Episodes per task")
    plain_ticks(axes, table["size"])
    axes.set(title="Blackjack, hit and stay", ylabel="House edge (%)")
    _legend(axes)


def draw(table: pd.DataFrame) -> Figure:
    figure, (left, right) = panels(1, 2, height=4.1)
    _chain_walk(left, table[table["domain"] == "chain_walk"])
    _blackjack(right, table[table["domain"] == "blackjack"])
    return figure
