"""The default `sfqi.fit` on families that it was not built for, beside plain peers."""

import time
import warnings
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from pydantic import AfterValidator

from sfqi.domains.families.family import Policy
from sfqi.domains.families.logbook import FIRST_EIGHT, LOGS, N_TASKS
from sfqi.logs.errors import LogWarning
from sfqi.replication.plan import Rule, Target, combinations, gather
from sfqi.replication.settings import Config, Count, Positive, Settings, Several
from sfqi.replication.statistics import read_all, with_intervals

PEERS = ["logging", "copy", "forest", "pooled_forest"]
POINT = ["log", "n_tasks", "share"]
TABLES = ["policies/fig_families.csv", "policies/fig_families_seeds.csv"]
FIGURE = ["policies/fig_families.pdf", "policies/fig_families.png"]


def _log_name(name: str) -> str:
    if name not in LOGS:
        raise ValueError(f"the logs are {', '.join(LOGS)}")
    return name


LogName = Annotated[str, AfterValidator(_log_name)]


class Families(Settings):
    """The default fit and its peers, for `snakemake policies`."""

    key = "families"
    quick = {"logs": ["two_stages", "inventory"], "swept": ["two_stages"], "n_tasks": [2]}

    logs: Several[LogName] = list(LOGS)
    """The kinds of log, each with five tasks and its usual number of rows."""
    swept: list[LogName] = ["cartpole_random", "lake_random", "dosing"]
    """Those that are also run with fewer rows, and with other numbers of tasks."""
    shares: Several[Positive] = [0.1, 0.3]
    """Rows a task, as shares of the usual number."""
    n_tasks: Several[Count] = [1, 2, 10]
    """Numbers of tasks, at the last of those shares."""
    max_seeds: Count = 5
    """Seeds of each point."""


def rules(config: Config) -> list[Rule | Target]:
    setup = config[Families]
    seed = config.seed_range(setup.max_seeds)
    jobs = [
        *combinations(log=[*setup.logs, *setup.swept], n_tasks=[N_TASKS], share=[1.0], seed=seed),
        *combinations(log=setup.swept, n_tasks=[N_TASKS], share=setup.shares, seed=seed),
        *combinations(log=setup.swept, n_tasks=setup.n_tasks, share=setup.shares[-1:], seed=seed),
    ]
    stem = "{log}/T{n_tasks}_share{share}_seed{seed}.csv"
    ours = Rule("family_fit", score_default, f"policies/default/{stem}", jobs)
    peers = Rule("family_peers", score_peers, f"policies/peers/{stem}", jobs)
    return [
        ours,
        peers,
        gather("families_table", summarise, ours.files() + peers.files(), TABLES),
        gather("draw_fig_families", draw, TABLES[:1], FIGURE),
        Target("fig_families", TABLES + FIGURE, copy_to="policies"),
    ]


def fit_quietly(log: pd.DataFrame, **options: Any) -> Any:
    from sfqi.policies.fitting import fit

    with warnings.catch_warnings(action="ignore", category=LogWarning):
        return fit(log, **options)


def _draw_log(log: str, n_tasks: int, share: float, seed: int) -> tuple[pd.DataFrame, dict]:
    size = max(round(share * LOGS[log].size), 1)
    point = {"log": log, "n_tasks": n_tasks, "share": share, "size": size, "seed": seed}
    return LOGS[log].log(seed, n_tasks, size), point


def score_default(log: str, n_tasks: int, share: float, seed: int) -> list[dict[str, Any]]:
    """The fit is told the discount, and nothing else."""
    kind, (rows, point) = LOGS[log], _draw_log(log, n_tasks, share, seed)
    started = time.process_time()
    model = fit_quietly(rows, discount=kind.family.discount)
    seconds = time.process_time() - started
    score = kind.score(kind.family.policy_of(model), n_tasks)
    return [point | {"method": "default", "score": score, "seconds": seconds}]


def score_peers(log: str, n_tasks: int, share: float, seed: int) -> list[dict[str, Any]]:
    from sfqi.domains.families.peers import copy_log, forest_fqi

    kind, (rows, point), scores = LOGS[log], _draw_log(log, n_tasks, share, seed), []
    policy: Policy
    for method in PEERS:
        started = time.process_time()
        if method == "logging":
            policy = kind.logging_policy
        elif method == "copy":
            policy = copy_log(kind.family, rows, seed)
        else:
            policy = forest_fqi(kind.family, rows, seed, pooled=method == "pooled_forest")
        seconds = time.process_time() - started
        score = kind.score(policy, n_tasks)
        scores.append(point | {"method": method, "score": score, "seconds": seconds})
    return scores


def summarise(inputs: list[Path]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Means over seeds, with each seed's mean over a group of logs as one more log; and the seeds.

    ICU-Sepsis is in no group, as no method has beaten its logging policy.
    """
    scores = read_all(inputs)
    usual = scores[(scores["n_tasks"] == N_TASKS) & (scores["share"] == 1)]
    groups = usual["log"].isin(FIRST_EIGHT).map({True: "first_eight", False: "others"})
    grouped = usual.assign(log=groups)[usual["log"] != "sepsis"]
    means = grouped.groupby([*POINT, "method", "seed"], sort=False)[["score", "seconds"]].mean()
    extras = {"size": "first", "seconds": "mean", "seed": "count"}
    table = with_intervals(
        pd.concat([scores, means.reset_index()]), [*POINT, "method"], "score", extras
    )
    labels = {name: kind.label for name, kind in LOGS.items()}
    counts = usual.loc[grouped.index, "log"].groupby(groups).nunique()
    for group, which in (("first_eight", "first"), ("others", "next")):
        labels[group] = f"Mean of the {which} {counts.get(group)}"
    table.insert(1, "label", table["log"].map(labels))
    return table.rename(columns={"seed": "seeds"}), scores


def draw(inputs: list[Path]) -> Any:
    from sfqi.replication.figures import fig_families
    from sfqi.replication.figures.render import render

    return render(inputs, fig_families.draw, ["pdf", "png"])
