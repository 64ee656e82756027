"""Which methods settle on the chain walk when they are given enough iterations, and which cycle."""

from pathlib import Path
from typing import Any

import pandas as pd

from sfqi.domains.chain_walk import ChainDomain
from sfqi.replication.experiments.chain_walk import RotatedLogNoise, Walk
from sfqi.replication.plan import Rule, combinations, gather, tables
from sfqi.replication.settings import Config, Count, Method, Positive, Settings, Several
from sfqi.replication.statistics import read_all
from sfqi.rl.fqi import FQIResult
from sfqi.tuning.fitted_q import FittedQ

OUTCOMES = ["settled", "cycling", "still_moving", "diverged"]


class Run(Settings):
    method: Method
    rotated: bool
    lam: Positive


class Settling(Settings):
    """The chain walk's runs, continued far past the replication's iterations."""

    key = "settling"
    quick = {"n_tasks": 3, "log_noise": [2], "max_iterations": 60, "max_seeds": 1}
    extended = {"max_iterations": 1000, "max_seeds": 50}

    runs: Several[Run] = [
        Run(method="lasso", rotated=False, lam=0.1),
        Run(method="gl", rotated=False, lam=0.2),
        Run(method="fl", rotated=True, lam=0.5),
    ]
    """Each method, near the λ that the oracle picks for it."""
    n_tasks: Count = 10
    """T."""
    log_noise: Several[RotatedLogNoise] = [2, 6]
    """The values of k."""
    max_iterations: Count = 300
    """The iterations that a run may take."""
    solver_tol: Positive = 1e-7
    """Small enough that the regressions' own error neither hides a movement nor makes one."""
    max_seeds: Count = 10
    """Seeds of each row."""


def rules(config: Config) -> list[Rule]:
    setup = config[Settling]
    seeds = combinations(seed=config.seed_range(setup.max_seeds))
    shared = {"walk": config[Walk], **setup.model_dump(exclude={"max_seeds"})}
    fits = Rule("settling_fit", scores, "settling/seed{seed}.csv", seeds, shared)
    return [fits, gather("settling_table", summarise, fits.files(), tables("settling"))]


def outcome(result: FQIResult) -> str:
    """A run cycles if its largest change in the last quarter is over half that in the second."""
    if result.status != "max_iterations":
        return "settled" if result.converged else "diverged"
    quarter = max(len(result.changes) // 4, 1)
    earlier = max(result.changes[quarter : 2 * quarter], default=float("inf"))
    return "cycling" if max(result.changes[-quarter:]) > earlier / 2 else "still_moving"


def scores(
    walk: Walk, runs: list[Run], n_tasks: int, log_noise: list[int], seed: int, **longer: Any
) -> list[dict[str, Any]]:
    """The relative regret where the replication stops (early), and where the long run does."""
    rows = []
    for run in runs:
        for k in log_noise:
            problem = ChainDomain(k, run.rotated, walk.domain).draw(n_tasks, walk.n_rows, seed)
            fitted = FittedQ(problem.tasks, run.method, discount=walk.discount, bias=walk.bias)
            early = fitted.run(run.lam, **walk.stopping)
            late = fitted.run(run.lam, **walk.stopping | longer)
            rows.append(
                {**dict(run), "log_noise": k, "outcome": outcome(late)}
                | {"iterations": late.iterations}
                | {"regret_early": problem.regret(early.q), "regret_late": problem.regret(late.q)}
            )
    return rows


def summarise(inputs: list[Path]) -> pd.DataFrame:
    """Counts of each outcome. `largest_move` is one seed's change in regret, early to late."""
    runs = read_all(inputs)
    runs = runs.assign(
        **{name: runs["outcome"] == name for name in OUTCOMES},
        move=(runs["regret_late"] - runs["regret_early"]).abs(),
        settled_after=runs["iterations"].where(runs["outcome"] == "settled"),
    )
    return runs.groupby(["method", "rotated", "log_noise", "lam"], as_index=False).agg(
        seeds=("outcome", "size"),
        **{name: (name, "sum") for name in OUTCOMES},
        median_iterations=("settled_after", "median"),
        regret_early=("regret_early", "mean"),
        regret_late=("regret_late", "mean"),
        largest_move=("move", "max"),
    )
