"""Active sampling (§7.2): start states chosen to improve the design, against uniform ones."""

from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import (
    Field,
)
from pydantic.dataclasses import dataclass

from sfqi.domains.chain_walk import ChainDomain, ChainSample
from sfqi.domains.chain_walk.features import radial_features
from sfqi.domains.domain import CHECKED, Problem
from sfqi.regression.arrays import Array
from sfqi.replication.plan import tables
from sfqi.replication.settings import Config, Count, LogGrid, Settings, Several
from sfqi.replication.statistics import mean_interval
from sfqi.replication.study.methods import Method
from sfqi.replication.study.results import Results
from sfqi.replication.study.workflow import Tables
from sfqi.replication.walk_settings import LogNoise, Walk

REWARDED = ChainDomain.fewest_rows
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


def rules(config: Config) -> list[Tables]:
    setup = config[Active]
    study = config[Walk].study(
        [setup.method],
        {"n_rows": setup.n_rows, "sampling": ["active", "uniform"]},
        config.seed_range(setup.max_seeds),
        lams=setup.lams.values,
        domain=f"{__name__}:ChosenRows",
        settings=setup.pick("n_tasks", "log_noise", "candidates"),
    )
    return [Tables([study], summarise, tables("active_sampling"))]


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


@dataclass(frozen=True, config=CHECKED)
class ChosenRows(ChainDomain):
    """The choice sees start states and actions, never outcomes. Regret counts from the pool's."""

    sampling: Literal["active", "uniform"] = "active"
    candidates: Count = 10

    def draw(self, n_tasks: int, n_rows: int, seed: int) -> Problem:
        pool = self.walk.sample(n_tasks, self.candidates * n_rows, seed)
        rows = [
            d_optimal_rows(each, n_rows) if self.sampling == "active" else range(n_rows)
            for each in map(design, pool.states, pool.actions)
        ]
        return self.problem(take(pool, np.array(rows)), seed, starts=pool)


def summarise(results: Results) -> list[dict[str, Any]]:
    """Relative regrets at each kind's oracle λ, and the paired gain of active sampling."""
    table = []
    for n_rows, seeds in results.seeds().groupby("n_rows"):
        both = seeds.pivot(index="seed", columns="sampling", values=["regret", "lam", "rewarded"])
        means = {
            f"{kind}_{name}": both[name, kind].mean()
            for kind in ("active", "uniform")
            for name in ("regret", "lam", "rewarded")
        }
        gain, low, high = mean_interval(both["regret", "uniform"] - both["regret", "active"])
        table.append(
            {
                "n_rows": n_rows,
                "seeds": len(both),
                **means,
                "gain": gain,
                "ci_low": low,
                "ci_high": high,
            }
        )
    return table
