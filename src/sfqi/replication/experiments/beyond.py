"""Our own methods with λ from the logs, against GL-FQI at its oracle λ.

They were developed on seeds from 1000, and are reported on seeds from 0.
"""

from typing import Any

import pandas as pd
from pydantic import NonNegativeInt

from sfqi.replication.plan import tables
from sfqi.replication.settings import Config, Count, LogGrid, Settings, Several
from sfqi.replication.statistics import ratio
from sfqi.replication.study.results import Results
from sfqi.replication.study.study import Study
from sfqi.replication.study.workflow import Tables
from sfqi.replication.walk_settings import LogNoise, Walk

FROM_LOGS: dict[str, Any] = {"tuning": ["logs"], "fqi": {"bias": "intercept"}}


class Beyond(Settings):
    """Our own methods on the chain walk, with λ from the logs."""

    key = "beyond"
    quick = {
        "n_tasks": 5,
        "log_noise": [2, 4],
        "convex_up_to": 2,
        "max_seeds": 1,
        "lams": {"low": 0.1, "high": 1, "count": 3},
    }
    extended = {"log_noise": list(range(2, 11)), "convex_up_to": 8, "max_seeds": 50}

    n_tasks: Count = 10
    """T."""
    log_noise: Several[LogNoise] = [2, 4, 6, 8, 10]
    """The values of k."""
    convex_up_to: NonNegativeInt = 4
    """`gl_fl` is slow, and runs only up to this k."""
    max_seeds: Count = 6
    """Seeds of each point."""
    lams: LogGrid = LogGrid(low=0.01, high=3.16227766, count=6)
    """GL-FQI's oracle picks among these."""


def rules(config: Config) -> list[Tables]:
    setup = config[Beyond]

    def study(methods: list[Any], log_noise: list[int], **others: Any) -> Study:
        axes = {"n_tasks": [setup.n_tasks], "log_noise": log_noise}
        return config[Walk].study(methods, axes, config.seed_range(setup.max_seeds), **others)

    oracles = [
        {"method": "gl", "label": f"gl_oracle_{b}", "bias": b} for b in ("mean", "intercept")
    ]
    studies = [
        study(oracles, setup.log_noise, lams=setup.lams.values),
        study(["gl", "gl_then_fl"], setup.log_noise, **FROM_LOGS),
        study(["gl_fl"], [k for k in setup.log_noise if k <= setup.convex_up_to], **FROM_LOGS),
    ]
    return [Tables(studies, summarise, tables("fig_beyond", "lambda_from_logs"))]


def summarise(results: Results) -> tuple[pd.DataFrame, list[dict[str, Any]]]:
    """`fig_beyond`, whose ratios are to the two oracles, and `lambda_from_logs`."""
    regrets = results.seeds().pivot(index=["log_noise", "seed"], columns="method", values="regret")
    points = results.points(n_features=("n_features", "max")).sort_values(["log_noise", "method"])
    ratios = pd.DataFrame(
        ratio(cell[method], cell["gl_oracle_mean"])
        | ratio(cell[method], cell["gl_oracle_intercept"], "ratio_to_intercept")
        for method, k in zip(points["method"], points["log_noise"], strict=True)
        for cell in [regrets.loc[k]]
    )
    points = points.rename(columns={"regret": "relative_regret", "lam": "median_lam"})
    columns = ["method", "log_noise", "n_features", "relative_regret", "ci_low", "ci_high", "seeds"]
    columns += [*ratios, "median_lam", "lam_on_edge", "fqi_diverged"]
    choices = [
        {
            "log_noise": k,
            "from_logs": cell["gl"].mean(),
            "oracle": cell["gl_oracle_intercept"].mean(),
        }
        | ratio(cell["gl"], cell["gl_oracle_intercept"])
        | {"seeds": len(cell)}
        for k, cell in [*regrets.groupby("log_noise"), ("all", regrets.groupby("seed").mean())]
    ]
    return points.reset_index().join(ratios)[columns], choices
