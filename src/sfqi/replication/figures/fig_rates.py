"""Measured weight errors against the theorems' rates, the λ rules' margins, negative transfer."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from sfqi.replication.figures.fig_6_2 import plain_ticks
from sfqi.replication.figures.style import (
    BLACK,
    GREY,
    ORANGE,
    PURPLE,
    SKY,
    VERMILION,
    curve,
    legend,
    panels,
    penalty_style,
)

THEOREMS = {
    "lasso": ("Lasso", r"\bar{s}\,\log d\,/\,n"),
    "group": ("Group, thesis", r"\tilde{s}\,(1 + \log d\,/\,T)\,/\,n"),
    "talk_group": ("Group, talk", r"\tilde{s}\,(1 + \log^2 d\,/\sqrt{T})\,/\,n"),
    "trace": ("Trace norm", r"s^*(1 + d/T)\,/\,n"),
}
SWEEPS: dict[str, dict[str, Any]] = {
    "n_rows": {"label": "$n$ varies", "color": BLACK, "marker": "x"},
    "n_features": {"label": "$d$ varies", "color": ORANGE, "marker": "v"},
    "n_tasks": {"label": "$T$ varies", "color": SKY, "marker": "^"},
    "sparsity": {"label": "$s$ varies", "color": PURPLE, "marker": "D"},
}
ERROR = r"$\Vert\hat{W} - W\Vert^2 / T$"


def draw(table: pd.DataFrame) -> Figure:
    figure, all_axes = panels(2, 3, 4.6)
    sweeps = table[table["sweep"] != "union"]
    for axes, (name, (title, rate)) in zip(all_axes, THEOREMS.items(), strict=False):
        _against_rate(axes, sweeps[sweeps["method"] == name])
        axes.set(title=title, xlabel=rf"$\sigma^2\,{rate}$", ylabel=ERROR)
    _margins(all_axes[4], sweeps)
    _transfer(all_axes[5], table[table["sweep"] == "union"])
    legend(figure, all_axes[:4], columns=4)
    return figure


def _against_rate(axes: Axes, points: pd.DataFrame) -> None:
    if points.empty:
        return
    ends = points["rate"].agg(["min", "max"])
    constant = np.exp(
        np.log(points["error"] / points["rate"])[points["assumption"] != "fails"].mean()
    )
    axes.loglog(ends, constant * ends, "--", color=GREY, label="proportional to the rate")
    axes.text(0.05, 0.88, rf"${constant:.1f} \times$ rate", transform=axes.transAxes, color=GREY)
    for sweep, style in SWEEPS.items():
        line = points[points["sweep"] == sweep]
        half = (line["ci_high"] - line["error"]).fillna(0)
        axes.errorbar(line["rate"], line["error"], half, linestyle="none", **style)
    axes.plot(points["rate"], points["best_error"], ".", color=GREY, label=r"at the best $\lambda$")
    for outcome, colour in (("undecided", GREY), ("fails", VERMILION)):
        ringed = points[points["assumption"] == outcome]
        ring: dict[str, Any] = {
            "markersize": 9,
            "fillstyle": "none",
            "markeredgewidth": 0.7,
            "color": colour,
        }
        axes.plot(ringed["rate"], ringed["error"], "o", label=f"assumption {outcome}", **ring)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_minor_formatter(NullFormatter())
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter("{x:g}")


def _margins(axes: Axes, points: pd.DataFrame) -> None:
    for shift, (sweep, style) in enumerate(SWEEPS.items()):
        line = points[points["sweep"] == sweep]
        rows = [list(THEOREMS).index(name) + 0.15 * (shift - 1.5) for name in line["method"]]
        axes.plot(line["lam_margin"], rows, linestyle="none", **style)
    axes.axvline(1, linestyle="--", color=GREY)
    axes.set_yticks(range(4), [title.replace(", ", ",\n") for title, _ in THEOREMS.values()])
    axes.invert_yaxis()
    axes.set(title=r"Margin of the $\lambda$ rule", xlabel=r"$\lambda$ / dual norm of the noise")


def _transfer(axes: Axes, points: pd.DataFrame) -> None:
    for method, line in points.groupby("method"):
        columns = (line[name] for name in ("value", "error", "ci_low", "ci_high"))
        curve(axes, *columns, **penalty_style(str(method)))
    axes.set(xscale="log", yscale="log", ylim=(points["error"].min() / 1.5, None))
    axes.set(title="Negative transfer", xlabel=r"Union of the supports $\tilde{s}$", ylabel=ERROR)
    plain_ticks(axes, points["value"])
    axes.legend(loc="upper left")
