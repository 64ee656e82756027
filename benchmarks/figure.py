"""Draw the map: sfqi's lead over the best peer, by the shape of the problem."""

from pathlib import Path

import pandas as pd
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.figure import Figure
from tables import leads

TITLES = {"lasso": "Lasso", "group": "Group Lasso", "trace": "Trace norm"}
AXES = [
    {"n_features": "Features d", "n_rows": "Rows a task n"},
    {"share": "λ / λ_max", "n_tasks": "Tasks T"},
]
LEVELS = [0, 1, 2, 5, 10, 1000]
COLOURS = ListedColormap(["#f4a582", "#f7f7f7", "#d1e5f0", "#92c5de", "#4fa0ce"])


def draw_map(results: pd.DataFrame, path: Path) -> None:
    """Each cell is drawn twice, once for each pair of axes."""
    cells, figure = leads(results), Figure(figsize=(12, 7.5), layout="constrained")
    panels = figure.subplots(len(AXES), len(TITLES), sharex="row", sharey="row")
    style = {"cmap": COLOURS, "norm": BoundaryNorm(LEVELS, COLOURS.N), "edgecolors": "0.3"}
    for row, ((x, x_label), (y, y_label)) in zip(panels, map(dict.items, AXES), strict=True):
        for panel, (penalty, title) in zip(row, TITLES.items(), strict=True):
            panel.set(xscale="log", yscale="log", xlabel=x_label, title=title)
            panel.margins(0.08)
            for _, cell in cells[cells.penalty == penalty].iterrows():
                place, marker = (cell[x], cell[y]), "s" if cell.n_solves > 1 else "o"
                dots = panel.scatter(*place, 400, [cell.lead], marker=marker, **style)
                text = ">" * cell.is_bound + f"{cell.lead:.{int(cell.lead < 9.95)}f}"
                panel.text(*place, text, ha="center", va="center", size=8)
        row[0].set_ylabel(y_label)
    figure.colorbar(dots, ax=panels, ticks=LEVELS[1:-1], label="Best peer's time / sfqi's")
    figure.suptitle("The lead over the best peer. Circles are single solves, and squares paths.")
    figure.savefig(path, dpi=110)
