"""The penalty with the least error, for each kind of shared structure and amount of data."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from sfqi.learners.learner import BLUE, GREEN, GREY, ORANGE, PURPLE, SKY, VERMILION
from sfqi.replication.figures.style import panels

METHODS = {
    "lasso": ("L", "Lasso", VERMILION),
    "group": ("G", "Group Lasso", BLUE),
    "sparse_group": ("SG", "Sparse Group Lasso", SKY),
    "graph": ("Gr", "Graph Lasso", "#7B5FC4"),
    "trace": ("Tr", "Trace norm", GREEN),
    "group_trace": ("GT", "Group and trace norms", "#D9CE2A"),
    "relations": ("Re", "Learned relations", ORANGE),
    "pooled": ("P", "Pooled ridge", GREY),
    "ridge": ("R", "Ridge", PURPLE),
}
STRUCTURES = {
    "sparsity": "Features in use",
    "runs": "Runs of 8 features",
    "rank": "Rank",
    "overlap": "Shared features, of 4",
    "clusters": "Clusters of tasks",
}
SWEEPS = {
    "in_rows_sweep": ("n_rows", "Rows a task, at $T = {n_tasks}$"),
    "in_tasks_sweep": ("n_tasks", "Tasks, at $n = {n_rows}$"),
}
STRONG, FAINT = 0.7, 0.16


def _look(method: str) -> tuple[str, str, str]:
    return METHODS.get(method, (method[:3], method, GREY))


def _map(axes: Axes, winners: pd.DataFrame, size: str) -> None:
    levels, sizes = sorted(set(winners["level"])), sorted(set(winners[size]))
    for cell in winners.to_dict("records"):
        x, y = levels.index(cell["level"]), sizes.index(cell[size])
        letters, _, colour = _look(cell["method"])
        shade = to_rgba(colour, STRONG if cell["recovered"] else FAINT)
        axes.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, facecolor=shade, edgecolor="white"))
        label = f"{letters}{'*' * (cell['ties'] > 1)}\n{cell['error']:.2f}"
        axes.text(x, y, label, ha="center", va="center", fontsize=7)
    axes.set_xticks(range(len(levels)), map(str, levels))
    axes.set_yticks(range(len(sizes)), map(str, sizes))
    axes.set(xlim=(-0.5, len(levels) - 0.5), ylim=(-0.5, len(sizes) - 0.5), frame_on=False)
    axes.tick_params(length=0)
    axes.grid(False)


def draw(table: pd.DataFrame) -> Figure:
    ties = table.groupby(["structure", "level", "n_tasks", "n_rows"])["tied"].transform("sum")
    winners = table.assign(ties=ties)[table["wins"]]
    heights = [
        max(winners.loc[winners[flag], size].nunique(), 1) for flag, (size, _) in SWEEPS.items()
    ]
    figure, all_axes = panels(2, len(STRUCTURES), 3.9, sharey="row", height_ratios=heights)
    for row, (flag, (size, label)) in zip(all_axes.reshape(2, -1), SWEEPS.items(), strict=True):
        cells = winners[winners[flag]]
        if cells.empty:
            continue
        row[0].set_ylabel(label.format(**cells.iloc[0].to_dict()))
        for axes, (structure, title) in zip(row, STRUCTURES.items(), strict=True):
            _map(axes, cells[cells["structure"] == structure], size)
            axes.set_xlabel(title, fontsize=8)
    keys = [
        Patch(color=to_rgba(colour, STRONG), linewidth=0, label=f"{letters}: {name}")
        for letters, name, colour in map(_look, table["method"].unique())
    ]
    figure.legend(handles=keys, loc="outside upper center", ncols=3)
    return figure
