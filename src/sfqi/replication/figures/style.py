"""What all figures share. A method keeps its colour (Okabe and Ito's palette) and its marker.

Labels must be ASCII with mathematics between dollars, because pdflatex sets them too.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from sfqi.learners.learner import BLACK, BLUE, GREEN, GREY, ORANGE, PURPLE, SKY, VERMILION
from sfqi.learners.registry import learners
from sfqi.regression.arrays import Array
from sfqi.regression.penalties import PENALTIES

RANDOM, EDGE, DIVERGED = "Random policy", r"$\lambda$ on the grid's edge", "Some runs diverged"
MARKERS = "PXdh<>p*"
SYMBOLS = {
    **{character: f"$\\{character}$" for character in "%#{}"},
    **{character: f"${character}$" for character in "<>|"},
    **{"_": " ", "&": "and", "$": "S", "\\": r"$\backslash$", "~": r"$\sim$", "^": r"$\wedge$"},
}
PALETTE = (ORANGE, BLACK, SKY, PURPLE, GREY, GREEN, VERMILION, BLUE)


def plain(text: str) -> str:
    """A user's text in a form that matplotlib and pdflatex both set as it reads."""
    parts = []
    for character in unicodedata.normalize("NFKD", text):
        name = unicodedata.name(character, "").lower().replace("lamda", "lambda").split()
        if name[:3] == ["greek", "small", "letter"] and name[3] not in ("omicron", "final"):
            parts.append(f"$\\{name[3]}$")
        elif not unicodedata.combining(character):
            parts.append(SYMBOLS.get(character, character if character.isascii() else "?"))
    return "".join(parts).replace("$$", "")


def method_style(method: str) -> dict[str, Any]:
    """Label, colour and marker of an FQI method. A table's text is never imported."""
    if method in learners():
        return learners()[method].plot_style
    name = (
        method.partition(":")[2] if method.replace(".", "").replace(":", "").isidentifier() else ""
    )
    return {"label": plain(name or method), "color": ORANGE, "marker": "P"}


def penalty_style(penalty: str) -> dict[str, Any]:
    """The same for a regression, in the colour of its FQI method."""
    learner = learners()[PENALTIES[penalty].method or penalty]
    return learner.plot_style | {
        "label": learner.style.regression_label or penalty.replace("_", " ")
    }


def distinct_styles(methods: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Each method's style, in a spare colour where an earlier method has its own."""
    styles: dict[str, dict[str, Any]] = {}
    for method in sorted(set(methods), key=lambda name: (name not in learners(), name)):
        style, taken = method_style(method), {each["color"] for each in styles.values()}
        spare = (colour for colour in (style["color"], *PALETTE) if colour not in taken)
        styles[method] = style | {"color": next(spare, style["color"])}
        if method not in learners():
            styles[method]["marker"] = MARKERS[len(styles.keys() - learners()) % len(MARKERS) - 1]
    return styles


def width() -> float:
    """In inches, as `render` set it."""
    return rcParams["figure.figsize"][0]


def panels(rows: int, columns: int, height: float = 2.3, **options: Any) -> tuple[Figure, Array]:
    """A figure as wide as the text, `height` inches high in all, and its axes as a flat array."""
    figure = Figure(figsize=(width(), height))
    return figure, np.ravel(figure.subplots(rows, columns, squeeze=False, **options))


def curve(
    axes: Axes, x: ArrayLike, y: ArrayLike, low: ArrayLike, high: ArrayLike, **style: Any
) -> None:
    """A line with its interval as a band."""
    (line,) = axes.plot(x, y, **style)
    axes.fill_between(x, low, high, color=line.get_color(), alpha=0.18, linewidth=0)


def plain_ticks(axes: Axes, values: Iterable[int]) -> None:
    """Mark the grid's own values on a logarithmic x axis."""
    axes.set_xticks(ticks := sorted(set(values)), map(str, ticks))
    axes.set_xticks([], minor=True)


def mark(axes: Axes, x: Any, y: Any, on_edge: Any, diverged: Any = 0) -> None:
    """Ring the points whose λ ends its grid, and cross those in which some run diverged."""
    for flags, marker, label in (
        (on_edge, "o", EDGE),
        (diverged, "x", DIVERGED),
    ):
        if (rows := np.broadcast_to(np.asarray(flags) > 0, len(x))).any():
            look: dict[str, Any] = {"fillstyle": "none", "color": BLACK, "markeredgewidth": 0.5}
            points = np.asarray(x)[rows], np.asarray(y)[rows]
            axes.plot(*points, marker, markersize=7, label=label, zorder=4, **look)


def random_policy(axes: Axes, regret: float = 1) -> None:
    """The line that any method should stay below. Relative regret puts it at 1."""
    axes.axhline(regret, color=GREY, linestyle=":", linewidth=0.9, label=RANDOM)


def legend(figure: Figure, all_axes: Sequence[Axes] | Array, columns: int = 4) -> None:
    """One legend above all panels, with each label once, in as many of the columns as fit."""
    entries: dict[str, Any] = {}
    for axes in all_axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    entries = dict(sorted(entries.items(), key=lambda entry: entry[0] in (RANDOM, EDGE, DIVERGED)))
    place: Any = "outside upper center"
    for count in range(columns, 0, -1):
        box = figure.legend(entries.values(), entries.keys(), loc=place, ncols=count)
        if count == 1 or box.get_window_extent().width <= figure.bbox.width:
            break
        box.remove()
