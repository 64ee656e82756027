"""Numbers as people read them."""

import numpy as np


def number(value: float | None) -> str:
    if value is None or not np.isfinite(value):
        return "-"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"
