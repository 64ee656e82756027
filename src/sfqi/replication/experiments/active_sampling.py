"""Active sampling (§7.2): start states chosen to improve the design, against uniform ones."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from sfqi.domains.chain_walk import (
    ChainFeatures,
    ChainJudge,
    ChainSample,
    ChainWalk,
    radial_features,
)
from sfqi.regression.arrays import Array
from sfqi.replication.experiments.chain_walk import LogNoise, Walk
from sfqi.replication.oracle import choose
from sfqi.replication.plan import Rule, combinations, gather, tables
from sfqi.replication.settings import Config, Count, LogGrid, Method, Settings, Several
from sfqi.replication.statistics import mean_interval, read_all
from sfqi.tuning.fitted_q import FittedQ

# The first rows of a chain-walk batch are its rewarded transitions, one for each action.
REWARDED = 2
# Added to XᵀX, which is singular while there are fewer rows than features.
PRIOR_PRECISION = 0.1


class Active(Settings):
    """Active sampling on the chain walk."""

    key = "active_sampling"
    quick = {"n_tasks": 3, "n_rows": [30], "lams": {"low": 0.03, "high": 0.3, "count": 2}}
    extended = {"max_seeds": 100}

    max_seeds: Count = 20
    """Seeds of each size of batch."""
    method: Method = "gl"
    """The method that learns from both kinds of batch."""
    n_tasks: Count = 10
    """T."""
    log_noise: LogNoise = 4
    """k."""
    n_rows: Several[Annotated[int, Field(ge=REWARDED)]] = [15, 30, 60]
    """Transitions a task, which are the cost."""
    candidates: Count = 10
    """Start states to choose among, for each transition."""
    lams: LogGrid = LogGrid(low=0.003, high=3, count=7)
    """The oracle picks λ among these."""


def rules(config: Config) -> list[Rule]:
    setup, walk = config[Active], config[Walk]
    fits = Rule(
        "active_sampling_fit",
        scores,
        "active_sampling/seed{seed}.csv",
        combinations(seed=config.seed_range(setup.max_seeds)),
        {"walk": walk.domain, "setup": setup, "bias": walk.bias, **walk.stopping},
    )
    summary = gather("active_sampling_table", summarise, fits.files(), tables("active_sampling"))
    return [fits, summary]


def design(states: Array, actions: Array) -> Array:
    """The radial features, in columns of their own for each action."""
    return np.hstack([radial_features(states) * (actions == a)[:, None] for a in (0, 1)])


def d_optimal_rows(candidates: Array, n_rows: int) -> list[int]:
    """The rewarded rows, then one at a time the row that most raises det XᵀX."""
    covariance = np.eye(candidates.shape[1]) / PRIOR_PRECISION
    chosen: list[int] = []
    for count in range(n_rows):
        variances = ((candidates @ covariance) * candidates).sum(axis=1)
        variances[chosen] = -np.inf
        row = count if count < REWARDED else int(variances.argmax())
        direction = covariance @ candidates[row]
        covariance -= np.outer(direction, direction) / (1 + variances[row])
        chosen.append(row)
    return chosen


def take(pool: ChainSample, rows: Array) -> ChainSample:
    """The batch of `rows[t]` in each task t."""
    columns = {name: values for name, values in vars(pool).items() if name != "goals"}
    return replace(pool, **{n: np.take_along_axis(v, rows, axis=1) for n, v in columns.items()})


def scores(
    walk: ChainWalk, setup: Active, seed: int, bias: str, **stopping: Any
) -> list[dict[str, Any]]:
    """The choice sees start states and actions, never outcomes. Both batches have one judge."""
    features, table = ChainFeatures(setup.log_noise, seed), []
    for n_rows in setup.n_rows:
        pool = walk.sample(setup.n_tasks, setup.candidates * n_rows, seed)
        judge = ChainJudge(walk, pool, features)
        designs = map(design, pool.states, pool.actions)
        choices = {
            "uniform": np.tile(np.arange(n_rows), (setup.n_tasks, 1)),
            "active": np.array([d_optimal_rows(candidates, n_rows) for candidates in designs]),
        }
        for sampling, rows in choices.items():
            batch = take(pool, rows)
            tasks = features.transitions(batch)
            fitted = FittedQ(tasks, setup.method, discount=walk.discount, bias=bias)
            table += [
                {"n_rows": n_rows, "sampling": sampling, "seed": seed, "lam": lam}
                | {"regret": judge.relative_regret(fitted.run(lam, **stopping).q)}
                | {"rewarded": batch.rewards.sum(axis=1).mean()}
                for lam in setup.lams.values
            ]
    return table


def summarise(inputs: list[Path]) -> list[dict[str, Any]]:
    """Relative regrets at each kind's oracle λ, and the paired gain of active sampling."""
    table = []
    for n_rows, runs in read_all(inputs).groupby("n_rows"):
        row: dict[str, Any] = {"n_rows": n_rows, "seeds": runs["seed"].nunique()}
        regrets: dict[Any, pd.Series] = {}
        for sampling, own in runs.groupby("sampling"):
            best = choose(own, "regret", "lam")[0].set_index("seed")
            regrets[sampling] = best["regret"]
            row |= {
                f"{sampling}_{name}": best[name].mean() for name in ("regret", "lam", "rewarded")
            }
        gain, low, high = mean_interval(regrets["uniform"] - regrets["active"])
        table.append(row | {"gain": gain, "ci_low": low, "ci_high": high})
    return table
