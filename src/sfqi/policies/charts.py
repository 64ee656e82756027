"""The report's pictures, as SVG that can stand inside a page."""

import base64
import io
import re
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.image import imsave
from matplotlib.ticker import PercentFormatter

from sfqi.learners.learner import BLACK, BLUE, GREEN, GREY, ORANGE, PURPLE, SKY, VERMILION
from sfqi.logs.labels import amounts
from sfqi.policies.likeness import Likeness
from sfqi.policies.portrait import Portrait, TaskPortrait
from sfqi.regression.arrays import Array

WIDTH = 8.5
PALETTE = [SKY, ORANGE, GREEN, PURPLE, BLUE, VERMILION, "#F0E442", GREY]
UNLOGGED_OPACITY = 0.45
LONGEST_LABEL = 22
STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "sfqi",
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
}


def as_svg(draw: Callable[..., Figure]) -> Callable[..., Markup]:
    """matplotlib escapes the labels, and the browser sets them, so any script will do."""

    @wraps(draw)
    def drawn(*arguments: Any) -> Markup:
        file = io.StringIO()
        with matplotlib.rc_context(matplotlib.rcParamsDefault | STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"])
            draw(*arguments).savefig(file, format="svg", metadata=metadata)
        opening, rest = file.getvalue().partition("<svg")[2].split(">", 1)
        return Markup(f"<svg{re.sub(r' xmlns[^ ]*', '', opening)}>{rest}")

    return drawn


def action_colours(actions: Sequence[str]) -> list[str]:
    """Amounts, such as doses, get a gradient."""
    numbers = amounts(actions)
    if len(actions) <= (4 if numbers is not None else len(PALETTE)):
        return PALETTE[: len(actions)]
    ranks = np.arange(len(actions)) if numbers is None else numbers.argsort().argsort()
    gradient = matplotlib.colormaps["turbo" if numbers is None else "viridis"]
    return [to_hex(gradient(0.1 + 0.85 * rank / (len(actions) - 1))) for rank in ranks]


@as_svg
def task_maps(portrait: Portrait, shown: Sequence[int]) -> Figure:
    figure, panels = _panels(len(shown), 3, _map_height(portrait))
    for axes, index in zip(panels, shown, strict=True):
        task = portrait.tasks[index]
        _draw_map(axes, portrait, task.chosen, task.rows, f"Task {task.name}")
    return figure


@as_svg
def comparison(portrait: Portrait) -> Figure:
    """The logged and the chosen actions over all tasks: on the map, and as shares."""
    figure, (before, after, shares) = _panels(3, 3, 2.5)
    rows = np.sum([task.rows for task in portrait.tasks], axis=0)
    chosen = np.transpose([task.chosen for task in portrait.tasks])
    usual = [np.bincount(cell + 1).argmax() - 1 for cell in chosen]
    _draw_map(before, portrait, portrait.logged, rows, "Most logged action")
    _draw_map(after, portrait, usual, rows, "Most tasks' choice")
    switches = np.array(portrait.switches)
    _draw_shares(shares, portrait, [switches.sum(axis=1), switches.sum(axis=0)], 0.7)
    shares.set_xticks([0, 1], ["logs", "policy"])
    shares.set_title("Share of each action")
    return figure


@as_svg
def pushes(portrait: Portrait) -> Figure:
    influences = [each for each in portrait.influences if each.importance]
    figure, panels = _panels(len(influences), 3, 2.1)
    for axes, influence in zip(panels, influences, strict=True):
        _draw_shares(axes, portrait, influence.shares, 0.92)
        _mark_bins(axes.xaxis, influence.bins)
        axes.set_title(f"{_short(influence.name)}: {influence.importance:.0%}")
    return figure


@as_svg
def task_likeness(portrait: Portrait, likeness: Likeness) -> Figure:
    figure = Figure(figsize=(4.6, 3.6))
    axes = figure.subplots()
    agreement = likeness.agreement[np.ix_(likeness.order, likeness.order)]
    image = axes.imshow(agreement, cmap="Blues", vmin=min(agreement.min(), 0.5), vmax=1)
    figure.colorbar(image, label="states with the same action", format=PercentFormatter(1, 0))
    names = [_short(portrait.tasks[index].name) for index in likeness.order]
    ticks = range(0, len(names), 1 + len(names) // 21)
    axes.set_yticks(ticks, [names[tick] for tick in ticks])
    axes.set_xticks(ticks, [names[tick] for tick in ticks], rotation=90)
    return figure


@as_svg
def lambda_curve(points: Array, lam: float) -> Figure:
    """Rows of λ, the error, and its standard error."""
    figure = Figure(figsize=(5.2, 2.4))
    axes = figure.subplots()
    axes.errorbar(*points.T, color=BLUE, marker="o", markersize=3)
    axes.axvline(lam, color=VERMILION, linestyle="--")
    axes.set(xscale="log", xlabel="λ", ylabel="held-out error")
    _plain_powers(axes.xaxis)
    return figure


@as_svg
def convergence(changes: Array) -> Figure:
    figure = Figure(figsize=(5.2, 2.4))
    axes = figure.subplots()
    axes.plot(np.arange(1, len(changes) + 1), changes, ".-", color=BLUE, markevery=[0, -1])
    axes.set_yscale("log", nonpositive="mask")
    axes.set(xlabel="iteration", ylabel="change in Q")
    _plain_powers(axes.yaxis)
    return figure


def thumbnail(portrait: Portrait, task: TaskPortrait, colours: Sequence[str]) -> str:
    """The task's map as the address of a PNG with one pixel a cell."""
    file = io.BytesIO()
    pixels = _pixels(portrait, task.chosen, task.rows, colours)
    imsave(file, pixels, format="png", origin="lower", metadata={"Software": ""})
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def _panels(count: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure(figsize=(WIDTH * (1 + 2 * columns) / 7, rows * height))
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def _map_height(portrait: Portrait) -> float:
    return 2.5 if portrait.shape[0] > 1 else 1.3


def _pixels(portrait: Portrait, actions: Any, rows: Any, colours: Sequence[str]) -> Array:
    pixels = to_rgba_array([*colours, "white"])[np.array(actions)]
    pixels[np.equal(rows, 0), 3] = UNLOGGED_OPACITY
    return pixels.reshape(*portrait.shape, 4)


def _draw_map(axes: Axes, portrait: Portrait, actions: Any, rows: Any, title: str) -> None:
    pixels = _pixels(portrait, actions, rows, action_colours(portrait.actions))
    axes.imshow(pixels, origin="lower", aspect="auto", interpolation="none")
    sizes = np.ceil(4 * np.sqrt(np.reshape(rows, portrait.shape) / max(*rows, 1)))
    for size in range(1, 5):
        up, across = np.nonzero(sizes == size)
        axes.plot(across, up, "o", color=BLACK, alpha=0.6, markersize=size, markeredgewidth=0)
    axes.set_yticks([])
    for axis, influence in zip((axes.xaxis, axes.yaxis), portrait.influences, strict=False):
        _mark_bins(axis, influence.bins)
        axis.set_label_text(_short(influence.name))
    axes.set_title(_short(title))


def _draw_shares(axes: Axes, portrait: Portrait, shares: Any, width: float) -> None:
    """A stacked bar for each row of shares."""
    shares = np.array(shares)
    bars, actions = np.nonzero(shares)
    bottoms = (shares.cumsum(axis=1) - shares)[bars, actions]
    colours = np.take(action_colours(portrait.actions), actions)
    axes.bar(bars, shares[bars, actions], width, bottoms, color=colours)
    axes.set_ylim(0, 1)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _mark_bins(axis: Any, labels: Sequence[str]) -> None:
    """Every category or code, or as many numbers as there is room for."""
    longest, is_numeric = max(map(len, labels)), amounts(labels) is not None
    room = max(28 // (longest + 1), 2) if axis.axis_name == "x" else 8
    are_codes = longest <= 2 and len(labels) <= 16
    ticks = range(0, len(labels), -(-len(labels) // room) if is_numeric and not are_codes else 1)
    axis.set_ticks(ticks, [_short(labels[tick], 12) for tick in ticks])
    if len(ticks) > room:
        axis.set_tick_params(
            labelsize=7, labelrotation=90 * (axis.axis_name == "x" and longest > 2)
        )


def _plain_powers(axis: Any) -> None:
    """A logarithmic axis would write its labels as mathematics, which is switched off."""
    axis.set_major_formatter("{x:g}")
    low, high = axis.get_view_interval()
    axis.set_minor_formatter("{x:g}" if high < 5 * low else "")


def _short(label: str, most: int = LONGEST_LABEL) -> str:
    label = "".join(character if character.isprintable() else " " for character in label)
    return label if len(label) <= most else label[: most - 1] + "…"
