"""What all figures share. A method keeps its colour (Okabe and Ito's palette) and its marker.

Labels must be ASCII with mathematics between dollars, because pdflatex sets them too.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from sfqi.regression.arrays import Array

WIDTH = 6.5
BLUE, VERMILION, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
ORANGE, SKY, BLACK, GREY = "#E69F00", "#56B4E9", "#000000", "#777777"

# Name: label in FQI, label as a regression, colour, marker.
_METHODS = {
    ("ols", "none"): ("LinFQI", "Least squares", GREY, "x"),
    ("ridge", "ridge"): ("Ridge FQI", "Ridge", PURPLE, "D"),
    ("lasso", "lasso"): ("LASSO-FQI", "Lasso", VERMILION, "s"),
    ("gl", "group"): ("GL-FQI", "Group Lasso", BLUE, "o"),
    ("fl", "trace"): ("FL-FQI", "Feature learning", GREEN, "^"),
    ("sgl", "sparse_group"): ("SGL-FQI", "Sparse Group Lasso", SKY, "v"),
}


def method_style(method: str) -> dict[str, Any]:
    """Label, colour and marker of an FQI method."""
    for (name, _), (label, _, colour, marker) in _METHODS.items():
        if name == method:
            return {"label": label, "color": colour, "marker": marker}
    return {"label": method.replace("_", " "), "color": ORANGE, "marker": "P"}


def penalty_style(penalty: str) -> dict[str, Any]:
    """The same for a regression, in the colour of its FQI method."""
    for (_, name), (_, label, colour, marker) in _METHODS.items():
        if name == penalty:
            return {"label": label, "color": colour, "marker": marker}
    return method_style(penalty)


def panels(rows: int, columns: int, height: float = 2.3, **options: Any) -> tuple[Figure, Array]:
    """A figure as wide as the text, `height` inches high in all, and its axes as a flat array."""
    figure = Figure(figsize=(WIDTH, height))
    return figure, np.ravel(figure.subplots(rows, columns, squeeze=False, **options))


def curve(
    axes: Axes, x: ArrayLike, y: ArrayLike, low: ArrayLike, high: ArrayLike, **style: Any
) -> None:
    """A line with its interval as a band."""
    (line,) = axes.plot(x, y, **style)
    axes.fill_between(x, low, high, color=line.get_color(), alpha=0.18, linewidth=0)


def legend(figure: Figure, all_axes: Sequence[Axes] | Array, columns: int = 4) -> None:
    """One legend above all panels, with each label once."""
    entries: dict[str, Any] = {}
    for axes in all_axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    place: Any = "outside upper center"
    figure.legend(entries.values(), entries.keys(), loc=place, ncols=columns)
