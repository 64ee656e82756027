"""Figure 6.1: regret on the chain walk against the number of features, one panel per T."""

import pandas as pd
from matplotlib.figure import Figure

from sfqi.replication.figures.style import (
    BLACK,
    curve,
    distinct_styles,
    legend,
    panels,
    random_policy,
)


def draw(table: pd.DataFrame) -> Figure:
    figure, all_axes = panels(1, table["n_tasks"].nunique(), sharey=True, sharex=True)
    styles = distinct_styles(table["method"])
    for axes, (n_tasks, points) in zip(all_axes, table.groupby("n_tasks"), strict=True):
        for method, line in points.groupby("method"):
            columns = (line[name] for name in ("n_features", "regret", "ci_low", "ci_high"))
            curve(axes, *columns, **styles[str(method)])
        random_policy(axes, points["random_regret"].mean())
        edge = points[points["lam_on_edge"]]
        if len(edge):
            style = {"markersize": 7, "fillstyle": "none", "color": BLACK, "markeredgewidth": 0.5}
            label = r"best $\lambda$ on the grid's edge"
            axes.plot(edge["n_features"], edge["regret"], "o", label=label, **style)
        axes.set(xscale="log", title=f"$T = {n_tasks}$", xlabel="Features $d$")
        axes.tick_params(axis="x", which="minor", labelbottom=False)
    all_axes[0].set(ylabel=r"Regret at the oracle's $\lambda$", ylim=(0, None))
    legend(figure, all_axes, columns=5)
    return figure
