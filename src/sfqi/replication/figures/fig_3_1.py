"""Figure 3.1: the unit ball of each penalty's norm, in three dimensions."""

import numpy as np
import pandas as pd
from matplotlib.colors import LightSource
from matplotlib.figure import Figure

from sfqi.replication.figures.style import panels, penalty_style

TITLES = {
    "ridge": r"$\ell_2$",
    "lasso": r"$\ell_1$",
    "group": r"$\ell_{2,1}$",
    "sparse_group": r"$(\ell_1 + \ell_{2,1}) / 2$",
    "trace": "Trace norm",
}


def draw(table: pd.DataFrame) -> Figure:
    figure, all_axes = panels(1, len(TITLES), 1.7, subplot_kw={"projection": "3d"})
    for axes, (penalty, title) in zip(all_axes, TITLES.items(), strict=True):
        mesh = table[table["penalty"] == penalty].pivot(index="ring", columns="spoke")
        axes.plot_surface(
            *(mesh[name].to_numpy() for name in ("w1", "w2", "w3")),
            color=penalty_style(penalty)["color"],
            edgecolor="white",
            linewidth=0.1,
            lightsource=LightSource(270, -35),
        )
        # Each axis is drawn from where it leaves the ball.
        for index, name in enumerate(("$w_1$", "$w_2$", "$w_3$")):
            direction = np.eye(3)[index]
            axes.plot(*np.outer(direction, [1, 1.6]), color="black", linewidth=0.6, zorder=10)
            axes.text(*(2.3 if index == 0 else 1.9) * direction, name, ha="center", va="center")
        axes.set(xlim=(-1, 1), ylim=(-1, 1), zlim=(-0.8, 1.2))
        axes.set_title(title, y=-0.15)
        axes.set_box_aspect((1, 1, 1), zoom=0.95)
        axes.view_init(20, 35)
        axes.set_axis_off()
    return figure
