"""The learned strategies as a player's chart, beside the optimal one."""

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from sfqi.replication.figures.style import BLACK, method_style, panels

ACTIONS = {"H": ("Hit", "#FFFFFF"), "S": ("Stay", "#F3C56B"), "D": ("Double", "#8CCBF0")}
UP_CARDS = [*range(2, 11), 1]


def draw(table: pd.DataFrame) -> Figure:
    methods = sorted(set(table["method"]), key=lambda method: (method != "optimal", method))
    figure, all_axes = panels(1, len(methods), height=4.6, sharey=True)
    colours = ListedColormap([colour for _, colour in ACTIONS.values()])
    for axes, method in zip(all_axes, methods, strict=True):
        cells = table[table["method"] == method].pivot(index=["soft", "total"], columns="up_card")
        chart, optimal = (cells[name][UP_CARDS].to_numpy() for name in ("action", "optimal_action"))
        codes = sum(code * (chart == letter) for code, letter in enumerate(ACTIONS))
        axes.pcolormesh(codes, cmap=colours, vmin=0, vmax=2, edgecolor="0.8", linewidth=0.3)
        for letter in ACTIONS:
            rows, columns = np.nonzero(chart == letter) + np.array(0.5)
            axes.scatter(columns, rows, 22, BLACK, marker=rf"$\mathrm{{{letter}}}$", linewidths=0)
        rows, columns = np.nonzero(chart != optimal) + np.array(0.5)
        differs = axes.scatter(columns, rows, 85, "none", marker="s", edgecolors=BLACK, lw=0.6)

        hands = [f"{'soft' if soft else 'hard'} {total}" for soft, total in cells.index]
        axes.axhline(sum(hand.startswith("hard") for hand in hands), color=BLACK)
        axes.set_yticks(np.arange(len(hands)) + 0.5, hands)
        axes.set_xticks(np.arange(10) + 0.5, [*map(str, range(2, 11)), "A"])
        title = f"{method_style(method)['label']}: {len(rows)} differ"
        axes.set(title="Optimal" if method == "optimal" else title, xlabel="Dealer's card")
        axes.set(xlim=(0, 10), ylim=(len(hands), 0))
        axes.tick_params(length=0)
        axes.grid(False)
    keys = [Patch(facecolor=colour, edgecolor="0.8") for _, colour in ACTIONS.values()]
    names = [f"{letter}: {name}" for letter, (name, _) in ACTIONS.items()]
    figure.legend([*keys, differs], [*names, "Not optimal"], loc="outside upper center", ncols=4)
    return figure
