"""The policy's loss and Q's error beside the theorems' bounds, one row of panels per theorem."""

import pandas as pd
from matplotlib.figure import Figure

from sfqi.replication.figures.fig_rates import THEOREMS
from sfqi.replication.figures.style import BLACK, BLUE, GREY, VERMILION, curve, legend, panels
from sfqi.replication.theorems import SWEEPS

SYMBOLS = SWEEPS | {"iterations": "K"}
# Lower losses, zero among them, are drawn here.
FLOOR = 1e-7


def draw(table: pd.DataFrame) -> Figure:
    figure, all_axes = panels(len(THEOREMS), len(SYMBOLS), 5.6, sharex="col", sharey=True)
    rows = all_axes.reshape(len(THEOREMS), -1)
    for row, (theorem, (title, _)) in zip(rows, THEOREMS.items(), strict=True):
        row[0].set(ylabel=title, yscale="log")
        for axes, sweep in zip(row, SYMBOLS, strict=True):
            line = table[(table["method"] == theorem) & (table["sweep"] == sweep)]
            x, rate = line["value"], line["rate"] + line["transient"]
            axes.plot(x, line["bound"], color=BLACK, label="Bound on the loss")
            axes.plot(x, rate, "--", color=GREY, label=r"$Q_{\max}^2\,(\mathrm{rate} + \gamma^K)$")
            errors = (line[name].clip(lower=FLOOR) for name in ("q_error", "ci_low", "ci_high"))
            curve(axes, x, *errors, color=BLUE, marker="o", label=r"Error $\Vert Q^* - Q\Vert^2$")
            loss, label = line["policy_loss"].clip(lower=FLOOR), r"Loss $\Vert Q^* - Q^\pi\Vert^2$"
            axes.plot(x, loss, color=VERMILION, marker="s", label=label)
    for axes, (sweep, symbol) in zip(rows[-1], SYMBOLS.items(), strict=True):
        axes.set_xlabel(f"${symbol}$")
        if sweep != "iterations":
            values = sorted(set(table.loc[table["sweep"] == sweep, "value"]))
            axes.set_xscale("log")
            axes.set_xticks(values, [f"{v / 1000:g}k" if v >= 1000 else str(v) for v in values])
            axes.minorticks_off()
    legend(figure, all_axes)
    return figure
