"""A study's figure: a curve for each method and tuning, and a panel for each point of the rest."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from sfqi.replication.figures import style

AXES = {
    "n_tasks": ("Tasks $T$", "$T = {}$"),
    "n_rows": ("Rows a task", "{} rows a task"),
    "n_features": ("Features $d$", "$d = {}$"),
    "log_noise": ("$k$, for $e^k$ noise features", "$k = {}$"),
    "discount": (r"Discount $\gamma$", r"$\gamma = {}$"),
    "domain": ("Domain", "{}"),
}
TUNINGS = {
    "oracle": (r"oracle's $\lambda$", {"linestyle": "-"}),
    "held_out": (r"$\lambda$ from other seeds", {"linestyle": "-.", "fillstyle": "left"}),
    "logs": (r"$\lambda$ from the logs", {"linestyle": "--", "markerfacecolor": "white"}),
}
NARROWEST_PANEL = 1.5  # inches
MOST_BANDS = 4  # more would hide each other, so their intervals are bars


def draw(
    table: pd.DataFrame,
    x: str,
    panels: Sequence[str] = (),
    *,
    rename: Mapping[str, str] = {},
    labels: Mapping[str, str] = {},
    styles: Mapping[str, Mapping[str, Any]] = {},
    ylabel: str = "Relative regret",
    yscale: str = "linear",
    penalties: bool = False,
    overlay: Sequence[Mapping[str, Any]] = (),
) -> Figure:
    """The table is that of `Results.points`, once `rename` has given columns their names there.

    `labels` has the text for `x` and for panels' values, and `styles` changes methods' looks.
    With `penalties`, the methods are regressions and not kinds of FQI.
    `overlay` holds published rows, of which a panel shows those that match it.
    """
    table = table.assign(**{name: table[source] for name, source in rename.items()})
    table = table.assign(**{"tuning": "oracle", "note": np.nan} | dict(table))
    groups = list(table.groupby(list(panels), dropna=False)) if panels else [((), table)]
    if labels.keys() >= {str(values[0]) for values, _ in groups if values}:
        groups.sort(key=lambda group: [list(labels).index(str(v)) for v in group[0][:1]])
    columns = min(len(groups), max(int(style.width() / NARROWEST_PANEL), 1))
    rows = -(-len(groups) // columns)
    figure, all_axes = style.panels(rows, columns, 0.9 + 1.7 * rows, sharex=True, sharey=True)
    published = pd.DataFrame(overlay, columns=None if overlay else ["method"])
    looks = style.distinct_styles([*table["method"], *published["method"]])
    if penalties:
        looks = {name: style.penalty_style(name) for name in looks}
    for method, notes in table.groupby("method")["note"]:
        look = looks[str(method)] = looks[str(method)] | dict(styles.get(str(method), {}))
        if noted := "; ".join(notes.dropna().unique()):
            look["label"] += f" ({style.plain(noted)})"
    varied = [name for name in panels if table[name].nunique(dropna=False) > 1]
    if fixed := [
        _title(name, table[name].iloc[0], labels) for name in panels if name not in varied
    ]:
        figure.supxlabel("With " + ", ".join(fixed), fontsize="small")
    places = _places(all_axes[0], table[x])
    for axes, (values, points) in zip(all_axes, groups, strict=False):
        point = dict(zip(panels, values, strict=True))
        _panel(axes, points.assign(place=points[x].map(places)), looks)
        for method, line in published.groupby("method"):
            matches = np.all([line[name] == point[name] for name in point if name in line], axis=0)
            if len(line := line[np.broadcast_to(matches, len(line))]):
                _published(axes, line, x, places, looks[method]["color"])
        if ylabel.startswith("Relative regret"):
            style.random_policy(axes)
        axes.set_title("\n".join(_title(name, point[name], labels) for name in varied))
    for axes in all_axes[len(groups) :]:
        axes.set_visible(False)
    for axes in all_axes[len(groups) - columns : len(groups)]:
        axes.set_xlabel(labels.get(x) or AXES.get(x, [style.plain(x)])[0])
        axes.tick_params(labelbottom=True)
    for axes in all_axes[::columns]:
        axes.set_ylabel(ylabel)
    if yscale == "log":
        # A few seeds can give an interval that reaches below zero.
        all_axes[0].set(
            yscale="log", ylim=(table["regret"].min() / 1.5, table["regret"].max() * 1.5)
        )
    elif table["regret"].min() >= 0:
        all_axes[0].set_ylim(0, None)
    if (tunings := list(table["tuning"].unique())) != ["oracle"]:
        for label, look in map(TUNINGS.__getitem__, tunings):
            all_axes[0].plot([], [], marker="o", color=style.BLACK, label=label, **look)
    style.legend(figure, all_axes, columns=5)
    return figure


def _title(name: str, value: Any, labels: Mapping[str, str]) -> str:
    text = f"{value:g}" if isinstance(value, float) else style.plain(str(value))
    return labels.get(str(value)) or AXES.get(name, ("", style.plain(name) + " = {}"))[1].format(
        text
    )


def _places(axes: Axes, x: pd.Series) -> dict[Any, float]:
    """Set up the x axis. One value, or values that are not numbers, stand side by side."""
    values = list(x.unique())
    if x.dtype.kind not in "if" or len(values) == 1:
        axes.set_xticks(range(len(values)), [style.plain(str(value)) for value in values])
        axes.set_xlim(-0.5, len(values) - 0.5)
        return dict(zip(values, range(len(values)), strict=True))
    if x.name != "log_noise" and 0 < 4 * x.min() <= x.max():
        axes.set_xscale("log")
    if not (axes.get_xscale() == "log" and x.max() > 100 * x.min()):
        axes.set_xticks(values, [f"{value:,g}" for value in values])
        axes.minorticks_off()
    return dict(zip(values, values, strict=True))


def _panel(axes: Axes, points: pd.DataFrame, looks: Mapping[Any, dict[str, Any]]) -> None:
    lines = points.sort_values("place", kind="stable").groupby(["method", "tuning"], sort=False)
    for index, ((method, tuning), line) in enumerate(lines):
        look: dict[str, Any] = looks[method] | {"label": None}
        y = line["regret"]
        if tuning != "oracle":
            look |= TUNINGS[tuning][1]
        axes.plot([], [], **looks[method])
        if not axes.get_autoscalex_on():
            x = line["place"] + 0.7 * ((index + 0.5) / len(lines) - 0.5)
            look |= {"linestyle": "none", "marker": look.get("marker") or "_"}
            axes.plot(x, y, **look)
            axes.vlines(x, line["ci_low"], line["ci_high"], look["color"], linewidth=0.8)
        elif len(lines) > MOST_BANDS:
            shift = ScaledTranslation(
                (index - (len(lines) - 1) / 2) / 30, 0, axes.figure.dpi_scale_trans
            )
            axes.plot(x := line["place"], y, **look)
            bars = x, line["ci_low"], line["ci_high"], look["color"]
            dashes = look.get("linestyle", "-")
            axes.vlines(*bars, dashes, linewidth=0.6, transform=axes.transData + shift)
        else:
            style.curve(axes, x := line["place"], y, line["ci_low"], line["ci_high"], **look)
        style.mark(axes, x, y, line.get("lam_on_edge", False), line.get("fqi_diverged", 0))


def _published(
    axes: Axes, line: pd.DataFrame, x: str, places: Mapping[Any, float], colour: str
) -> None:
    """A published table that lacks the axis has one value for the panel, which is drawn level."""
    name = style.method_style(line["method"].iloc[0])["label"]
    dots: dict[str, Any] = {"color": colour, "linestyle": ":", "label": f"{name}, published"}
    if x not in line:
        for regret in line["regret"]:
            axes.axhline(regret, **dots)
    elif axes.get_autoscalex_on():
        axes.plot(line[x], line["regret"], marker="|", markersize=6, **dots)
    else:
        at = line[x].map(places)
        axes.hlines(line["regret"], at - 0.45, at + 0.45, **dots)
