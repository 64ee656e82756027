"""The geometry of a small line chart, which the page's template draws as SVG."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

# The plotting area inside the template's 640 × 280 picture.
LEFT, RIGHT, TOP, BOTTOM = 80, 620, 15, 230


@dataclass(frozen=True)
class Chart:
    """In pixels: points are (x, y, y of the low end, y of the high end); ticks, (place, text)."""

    points: list[tuple[float, float, float, float]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    mark: float | None


def line_chart(
    rows: Sequence[Sequence[float | None]],
    log_x: bool = False,
    log_y: bool = False,
    mark: float | None = None,
) -> Chart | None:
    """Rows are (x, y, error of y). `mark` is an x to point out. None if nothing can be drawn."""
    x, y, error = np.array(rows, dtype=float).reshape(-1, 3).T
    shown = np.isfinite(x + y) & ((x > 0) | (not log_x)) & ((y > 0) | (not log_y))
    order = np.flatnonzero(shown)[np.argsort(x[shown])]
    if not len(order):
        return None
    x, y, error = x[order], y[order], np.nan_to_num(error[order])
    across, x_ticks = _axis(np.append(x, [mark] if mark else []), log_x, LEFT + 8, RIGHT - 8)
    up, y_ticks = _axis(np.append(y - error, y + error), log_y, BOTTOM - 8, TOP + 8)
    points = list(zip(across(x), up(y), up(y - error), up(y + error), strict=True))
    return Chart(points, x_ticks, y_ticks, across(mark) if mark else None)


def _axis(
    values: np.ndarray, log: bool, start: float, end: float
) -> tuple[Callable, list[tuple[float, str]]]:
    scale = np.log10 if log else np.asarray
    low, high = scale(values).min(), scale(values).max()
    if high - low <= 1e-9 * abs(high):
        low, high = low - max(1, abs(low)) / 2, high + max(1, abs(high)) / 2

    def place(value: np.ndarray) -> np.ndarray:
        return np.round(start + (end - start) * (scale(value) - low) / (high - low), 1)

    if log and high - low >= 2:
        ticks = 10 ** _round_numbers(low, high, at_least=1)
    else:
        ticks = _round_numbers(10**low, 10**high) if log else _round_numbers(low, high)
    return place, [(float(place(tick)), f"{tick:.6g}") for tick in ticks]


def _round_numbers(low: float, high: float, at_least: float = 0) -> np.ndarray:
    """Up to about six multiples of 1, 2 or 5 times a power of ten."""
    rough = max((high - low) / 6, at_least)
    steps = 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
    step = steps[steps >= rough][0]
    return step * np.arange(np.ceil(low / step), np.floor(high / step) + 1) + 0.0
