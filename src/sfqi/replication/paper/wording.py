"""Numbers and names as a reader wants them, in Markdown."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from sfqi.replication.claims.verdicts import INCONCLUSIVE, NOT_SUPPORTED
from sfqi.replication.figures import fig_baselines, fig_beyond, fig_phases, fig_solvers
from sfqi.replication.figures.style import method_style

NAMES = {
    **{method: label for method, (label, *_) in fig_baselines.ONLINE.items()},
    **{method: label for method, (label, *_) in fig_beyond.STYLES.items()},
    **fig_baselines.BATCH,
    "gl_fl": "Both penalties",
    "gl_then_fl": "Select, then learn",
    "auto": "Automatic choice",
    "optimal": "Optimal for an infinite deck",
    "hit_stay": "Hit and stay",
    "double": "With double",
    "history": "History",
    "step_0.5": "Steps of 0.5",
    "discount_0.95": "γ = 0.95",
    "plain": "Plain chain walk",
    "rotated": "Rotated chain walk",
    "blackjack": "Blackjack",
    "chain_walk": "Chain walk",
    "reference": "Our settings",
    "held_out_lambda": "λ from other seeds",
    "bias_intercept": "A fitted intercept",
    "terminal_goal_true": "The goal ends the walk",
}
PENALTY_NAMES = {
    **{penalty: label for penalty, (_, label, _) in fig_phases.METHODS.items()},
    "none": "None",
}
SOLVER_NAMES = {
    **{solver: label for solver, (label, *_) in fig_solvers.SOLVERS.items()},
    "auto": "Ours, cold",
    "warm": "Ours, warm",
}


def fixed(value: Any, digits: int = 2) -> Any:
    """A number, with an exponent if it is too small for `digits`. Text stays as it is."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return f"{value:,}".replace("-", "−")
    if not isinstance(value, float | np.floating):
        return value
    if np.isnan(value):
        return "–"
    value = float(value)
    if 0 < abs(value) < 0.5 * 10.0**-digits:
        if abs(value) >= 1e-3:
            return short(float(f"{value:.1g}"))
        mantissa, exponent = f"{value:.1e}".split("e")
        return rf"${mantissa.removesuffix('.0')}\cdot 10^{{{int(exponent)}}}$"
    return f"{value:,.{digits}f}".replace("-", "−")


def short(value: float) -> str:
    """A setting, with no digit that it does not need."""
    return "–" if pd.isna(value) else f"{value:g}".replace("-", "−")


def percent(share: float, digits: int = 0) -> str:
    return "–" if pd.isna(share) else f"{100 * share:.{digits}f}%"


def interval(
    row: Mapping[str, Any], value: str = "effect", ends: str = "ci", digits: int = 2
) -> str:
    """`value` with the interval from the column `ends`_low to `ends`_high, if there is one."""
    names = f"{ends}_low", f"{ends}_high"
    low, high = (row[name] for name in names)
    if low < high and (size := max(-low, high)) < 0.5 * 10.0**-digits:
        exponent = int(np.floor(np.log10(size)))
        scaled = {name: row[name] / 10.0**exponent for name in (value, *names)}
        return rf"{interval(scaled, value, ends)} $\cdot 10^{{{exponent}}}$"
    around = f" [{fixed(low, digits)}, {fixed(high, digits)}]" if low < high else ""
    return fixed(row[value], digits) + around


def lead(row: Mapping[str, Any]) -> str:
    """From a row of paired differences: how much less regret the method has than the baseline."""
    return interval({"effect": -row["difference"], "ci_low": -row["high"], "ci_high": -row["low"]})


def intervals(table: pd.DataFrame, *columns: Any, **options: Any) -> list[str]:
    return [interval(row, *columns, **options) for _, row in table.iterrows()]  # type: ignore[arg-type]


def span(values: pd.Series, digits: int = 2) -> str:
    low, high = fixed(values.min(), digits), fixed(values.max(), digits)
    return low if low == high else f"{low} to {high}"


def listed(items: Iterable[Any]) -> str:
    *first, last = [str(fixed(item)) for item in items] or ["none"]
    return f"{', '.join(first)} and {last}" if first else last


def counted(count: int, one: str, several: str) -> str:
    return f"{count or 'none'} {one if count <= 1 else several}"


def name(identifier: Any) -> str:
    """Of a method or a problem."""
    if not isinstance(identifier, str):
        return fixed(identifier)
    if identifier.endswith("+mean"):
        return name(identifier.removesuffix("+mean")) + ", shared mean"
    label = NAMES.get(identifier) or method_style(identifier)["label"]
    return label[0].upper() + label[1:] if label[0].isascii() else label


def penalty_name(penalty: str) -> str:
    return PENALTY_NAMES.get(penalty, penalty.replace("_", " "))


def solver_name(solver: str) -> str:
    return SOLVER_NAMES[solver]


def verdict(word: str) -> str:
    return {INCONCLUSIVE: f"*{word}*", NOT_SUPPORTED: f"**{word}**"}.get(word, word)


FILTERS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (
        *(fixed, short, percent, interval, intervals, lead, span),
        *(listed, counted, name, penalty_name, solver_name, verdict),
    )
}
