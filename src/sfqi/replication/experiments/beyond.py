"""Our own methods with λ from the logs, against GL-FQI at its oracle λ.

They were developed on seeds from 1000, and are reported on seeds from 0.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import (
    NonNegativeInt,
)

from sfqi.domains.chain_walk import ChainFeatures, ChainJudge, ChainSample, ChainWalk
from sfqi.replication.experiments.chain_walk import LogNoise, Walk, score_fits
from sfqi.replication.plan import Rule, combinations, gather, tables
from sfqi.replication.settings import (
    Config,
    Count,
    LogGrid,
    Settings,
    Several,
)
from sfqi.replication.statistics import mean_interval, ratio, read_all
from sfqi.rl.linear_q import LinearQ
from sfqi.rl.transitions import Transitions
from sfqi.tuning.learn import learn

Rows = list[dict[str, Any]]
Score = Callable[[LinearQ], float]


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


def rules(config: Config) -> list[Rule]:
    setup, walk = config[Beyond], config[Walk]
    fits = Rule(
        "beyond_fit",
        against_oracle,
        "beyond/seed{seed}.csv",
        combinations(seed=config.seed_range(setup.max_seeds)),
        {"chain": walk.domain, "n_rows": walk.n_rows, "lams": setup.lams.values, **walk.stopping}
        | setup.pick("n_tasks", "log_noise", "convex_up_to"),
    )
    outputs = tables("fig_beyond", "lambda_from_logs")
    return [fits, gather("beyond_table", summarise, fits.files(), outputs)]


def chain_problem(
    walk: ChainWalk, sample: ChainSample, features: ChainFeatures
) -> tuple[list[Transitions], Score]:
    return features.transitions(sample), ChainJudge(walk, sample, features).relative_regret


def against_oracle(
    chain: ChainWalk,
    n_tasks: int,
    n_rows: int,
    log_noise: list[int],
    convex_up_to: int,
    seed: int,
    **oracle: Any,
) -> Rows:
    """GL-FQI at every λ of a grid, with either bias, and our methods with λ from the logs."""
    rows = []
    sample = chain.sample(n_tasks, n_rows, seed)
    for k in log_noise:
        for bias in ("mean", "intercept"):
            runs = score_fits(
                chain,
                sample,
                method="gl",
                log_noise=k,
                rotated=False,
                seed=seed,
                bias=bias,
                **oracle,
            )
            rows += [run | {"method": f"gl_oracle_{bias}"} for run in runs]
        cell = {key: runs[0][key] for key in ("log_noise", "n_features", "seed")}
        tasks, score = chain_problem(chain, sample, ChainFeatures(k, seed))
        for method in ["gl", "gl_then_fl"] + ["gl_fl"] * (k <= convex_up_to):
            fit = learn(tasks, method, discount=chain.discount, check_transfer=False)
            outcome = {"lam": fit.lam, "relative_regret": score(fit.q), "status": fit.result.status}
            rows.append(cell | {"method": method} | outcome)
    return rows


def regret_interval(values: pd.Series) -> dict[str, Any]:
    mean, low, high = mean_interval(values)
    return {"relative_regret": mean, "ci_low": low, "ci_high": high, "seeds": len(values)}


def summarise(inputs: list[Path]) -> tuple[Rows, Rows]:
    """`fig_beyond`, whose ratios are to the thesis's GL-FQI, and `lambda_from_logs`."""
    points, choices, pairs = [], [], []
    for (k, d), cell in read_all(inputs).groupby(["log_noise", "n_features"]):
        chosen, on_edge = {}, {}
        for method, runs in cell.groupby("method"):
            on_edge[method] = False
            if str(method).startswith("gl_oracle"):
                lam = runs.groupby("lam")["relative_regret"].mean().idxmin()
                on_edge[method] = lam in (runs["lam"].min(), runs["lam"].max())
                runs = runs[runs["lam"] == lam]
            chosen[method] = runs.set_index("seed")
        regrets = pd.DataFrame({name: runs["relative_regret"] for name, runs in chosen.items()})
        points += [
            {"method": method, "log_noise": k, "n_features": d}
            | regret_interval(regrets[method])
            | ratio(regrets[method], regrets["gl_oracle_mean"])
            | ratio(regrets[method], regrets["gl_oracle_intercept"], "ratio_to_intercept")
            | {
                "median_lam": runs["lam"].median(),
                "lam_on_edge": on_edge[method],
                "fqi_diverged": (runs["status"] == "diverged").sum(),
            }
            for method, runs in chosen.items()
        ]
        pairs.append(regrets[["gl", "gl_oracle_intercept"]])
        choices.append(_choice(k, pairs[-1]))
    return points, [*choices, _choice("all", pd.concat(pairs).groupby("seed").mean())]


def _choice(log_noise: object, regrets: pd.DataFrame) -> dict[str, Any]:
    logs, oracle = regrets["gl"], regrets["gl_oracle_intercept"]
    means = {"from_logs": logs.mean(), "oracle": oracle.mean()}
    return {"log_noise": log_noise, **means, **ratio(logs, oracle), "seeds": len(logs)}
