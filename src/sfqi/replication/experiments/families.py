"""The default `sfqi.fit` on families that it was not built for, beside plain peers."""

import warnings
from collections.abc import Iterator
from itertools import product
from typing import Any

import pandas as pd

from sfqi.domains.domain import Problem
from sfqi.domains.families.domain import LogName
from sfqi.domains.families.logbook import LOGS, N_TASKS
from sfqi.logs.errors import LogWarning
from sfqi.replication.plan import Rule, Target, gather
from sfqi.replication.settings import Config, Count, Positive, Settings, Several
from sfqi.replication.statistics import with_intervals
from sfqi.replication.study.results import Results
from sfqi.replication.study.running import Fit, Procedure, Run
from sfqi.replication.study.study import Study
from sfqi.replication.study.workflow import Tables

PEERS = ["logging", "copy", "forest", "pooled_forest"]
FIGURES = "sfqi.replication.figures"
POINT = ["log", "n_tasks", "share"]
TABLES = ["policies/fig_families.csv", "policies/fig_families_seeds.csv"]
FIGURE = ["policies/fig_families.pdf", "policies/fig_families.png"]


class Families(Settings):
    """The default fit and its peers, for `snakemake policies`."""

    key = "families"
    quick = {"logs": ["two_stages", "inventory"], "swept": ["two_stages"], "n_tasks": [2]}
    extended = {"swept": ["cartpole_random", "lake_random", "dosing"]}

    logs: Several[LogName] = list(LOGS)
    """The kinds of log, each with five tasks and its usual number of rows."""
    swept: list[LogName] = []
    """Those that are also run with fewer rows, and with other numbers of tasks."""
    shares: Several[Positive] = [0.1, 0.3]
    """Rows a task, as shares of the usual number."""
    n_tasks: Several[Count] = [1, 2, 10]
    """Numbers of tasks, at the last of those shares."""
    max_seeds: Count = 5
    """Seeds of each point."""


def rules(config: Config) -> list[Tables | Rule | Target]:
    setup = config[Families]
    points = [
        *((log, N_TASKS, 1.0) for log in [*setup.logs, *setup.swept]),
        *product(setup.swept, [N_TASKS], setup.shares),
        *product(setup.swept, setup.n_tasks, setup.shares[-1:]),
    ]
    methods = [{"method": f"{__name__}:default", "label": "default"}]
    methods += [{"method": f"sfqi.replication.peers:{name}", "label": name} for name in PEERS]
    studies = [
        Study(
            log,
            methods,
            {"n_tasks": [n_tasks]},
            config.seed_range(setup.max_seeds),
            settings={"n_rows": max(round(share * LOGS[log].size), 1)},
            tags={"log": log, "share": share},
        )
        for log, n_tasks, share in dict.fromkeys(points)
    ]
    render, draw = f"{FIGURES}.render:render", f"{FIGURES}.fig_families:draw"
    return [
        Tables(studies, summarise, TABLES),
        gather("draw_fig_families", render, TABLES[:1], FIGURE, draw=draw, formats=["pdf", "png"]),
        Target("fig_families", TABLES + FIGURE, copy_to="policies"),
    ]


def fit_quietly(log: pd.DataFrame, **options: Any) -> Any:
    from sfqi.policies.fitting import fit

    with warnings.catch_warnings(action="ignore", category=LogWarning):
        return fit(log, **options)


@Procedure
def default(problem: Problem, run: Run) -> Iterator[Fit]:
    """The fit is told the discount, and nothing else. Its verdict is not needed."""
    kind, log = problem.simulator
    yield Fit(kind.family.policy_of(fit_quietly(log, discount=problem.discount, verdict=False)))


def summarise(results: Results) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Means over seeds, with each seed's mean over the logs as the log "all"; and the seeds."""
    scores = results.runs.rename(columns={"n_rows": "size"})
    scores = scores[[*POINT, "size", "seed", "method", "score", "seconds"]]
    usual = scores[(scores["n_tasks"] == N_TASKS) & (scores["share"] == 1)]
    means = usual.assign(log="all").groupby([*POINT, "method", "seed"], sort=False)
    both = pd.concat([scores, means[["score", "seconds"]].mean().reset_index()])
    extras = {"size": "first", "seconds": "mean", "seed": "count"}
    table = with_intervals(both, [*POINT, "method"], "score", extras)
    labels = {name: kind.label for name, kind in LOGS.items()}
    table.insert(
        1, "label", table["log"].map(labels | {"all": f"Mean of all {usual['log'].nunique()}"})
    )
    return table.rename(columns={"seed": "seeds"}), scores
