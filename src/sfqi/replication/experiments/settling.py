"""Which methods settle on the chain walk when they are given enough iterations, and which cycle."""

import pandas as pd

from sfqi.replication.experiments.chain_walk import RotatedLogNoise, Walk
from sfqi.replication.plan import tables
from sfqi.replication.settings import Config, Count, Positive, Settings, Several
from sfqi.replication.study.methods import Method
from sfqi.replication.study.results import Results
from sfqi.replication.study.workflow import Tables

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


def rules(config: Config) -> list[Tables]:
    setup = config[Settling]
    studies = [
        config[Walk].study(
            [run.method],
            {"rotated": [run.rotated], "log_noise": setup.log_noise},
            config.seed_range(setup.max_seeds),
            lams=[run.lam],
            settings=setup.pick("n_tasks"),
            fqi=setup.pick("max_iterations", "solver_tol") if late else {},
            tags={"late": late, "entry": entry},
        )
        for entry, run in enumerate(setup.runs)
        for late in (False, True)
    ]
    return [Tables(studies, summarise, tables("settling"))]


def summarise(results: Results) -> pd.DataFrame:
    """Counts of each outcome. `largest_move` is one seed's change in regret, early to late."""
    early, late = (runs.reset_index() for _, runs in results.runs.groupby("late"))
    unfinished = late["status"] == "max_iterations"
    runs = late.assign(
        settled=late["status"] == "converged",
        still_moving=unfinished & ~late["cycling"],
        diverged=late["status"] == "diverged",
        settled_after=late["iterations"].where(late["status"] == "converged"),
        early=early["regret"],
        move=(late["regret"] - early["regret"]).abs(),
    )
    return runs.groupby(["method", "rotated", "log_noise", "lam"], as_index=False).agg(
        seeds=("seed", "size"),
        **{name: (name, "sum") for name in OUTCOMES},
        median_iterations=("settled_after", "median"),
        regret_early=("early", "mean"),
        regret_late=("regret", "mean"),
        largest_move=("move", "max"),
    )
