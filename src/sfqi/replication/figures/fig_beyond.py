"""Our methods, with settings from the logs, against GL-FQI at its oracle λ."""

import pandas as pd
from matplotlib.figure import Figure

from sfqi.replication.figures.style import (
    BLUE,
    ORANGE,
    PURPLE,
    SKY,
    curve,
    legend,
    mark,
    panels,
    random_policy,
)

STYLES = {
    "gl_oracle_mean": (r"GL-FQI, oracle $\lambda$", BLUE, "o"),
    "gl_oracle_intercept": (r"GL-FQI with intercept, oracle $\lambda$", SKY, "v"),
    "gl_fl": ("Both penalties, from the logs", PURPLE, "D"),
    "gl_then_fl": ("Select, then learn, from the logs", ORANGE, "P"),
}


def draw(table: pd.DataFrame) -> Figure:
    figure, (regret, share) = panels(1, 2, height=2.8, sharex=True)
    for method, (label, colour, marker) in STYLES.items():
        line = table[table["method"] == method]
        if line.empty:
            continue
        style = {"label": label, "color": colour, "marker": marker}
        curve(
            regret, *line[["log_noise", "relative_regret", "ci_low", "ci_high"]].T.values, **style
        )
        mark(
            regret, *line[["log_noise", "relative_regret", "lam_on_edge", "fqi_diverged"]].T.values
        )
        ratios = [f"ratio_to_intercept{end}" for end in ("", "_low", "_high")]
        curve(share, *line[["log_noise", *ratios]].T.values, **style)
    random_policy(regret)
    for axes, label in (
        (regret, "Relative regret"),
        (share, "Ratio to GL-FQI with intercept"),
    ):
        axes.set(xlabel="$k$, for $e^k$ noise features", ylabel=label, ylim=(0, None))
        axes.set_xticks(table["log_noise"].unique())
    legend(figure, [regret, share], columns=3)
    return figure
