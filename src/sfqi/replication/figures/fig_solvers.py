"""The duality gap against time, for the thesis's algorithms and the default solvers."""

import pandas as pd
from matplotlib.figure import Figure

from sfqi.replication.figures import style

SOLVERS = {
    "auto": ("sfqi's default", style.BLACK, "-", "o"),
    "block_coordinate": ("Block coordinate (5.3)", style.BLUE, "-", "s"),
    "block_gradient": ("Block gradient (3.1)", style.SKY, "--", "v"),
    "mtfl": ("MTFL (5.1)", style.ORANGE, "--", "D"),
    "mtfl_gl": ("MTFL-GL (5.2)", style.VERMILION, "-", "^"),
}


def draw(table: pd.DataFrame) -> Figure:
    figure, all_axes = style.panels(2, 3, height=4.2, sharex=True, sharey=True)
    cases = table.groupby(["problem", "penalty"], sort=False)
    for axes, (_, case) in zip(all_axes, cases, strict=True):
        for solver, rows in case.groupby("solver", sort=False):
            label, colour, dashes, marker = SOLVERS[solver]
            line = {"color": colour, "linestyle": dashes, "marker": marker, "markevery": [-1]}
            axes.loglog(rows["seconds"], rows["gap"].clip(lower=1e-8), label=label, **line)
        first = case.iloc[0]
        name = style.penalty_style(first["penalty"])["label"]
        axes.set_title(f"{name}, $n = {first['n_rows']}$, $d = {first['n_features']}$")
        axes.set(xlabel="CPU time (s)", ylabel="Relative duality gap")
        axes.label_outer()
    style.legend(figure, all_axes, columns=3)
    return figure
