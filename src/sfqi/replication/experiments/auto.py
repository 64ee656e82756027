"""The method `auto`, which chooses from the logs, against the best single method in hindsight."""

from typing import Any, Literal

import pandas as pd
from pydantic import field_validator

from sfqi.replication.experiments.beyond import FROM_LOGS
from sfqi.replication.experiments.blackjack import Casino
from sfqi.replication.plan import tables
from sfqi.replication.settings import Config, Count, Settings, Several
from sfqi.replication.statistics import ratio
from sfqi.replication.study.methods import Methods
from sfqi.replication.study.results import Results
from sfqi.replication.study.study import Study
from sfqi.replication.study.workflow import Tables
from sfqi.replication.walk_settings import RotatedLogNoise, Walk

ProblemName = Literal["plain", "rotated", "blackjack"]


class Auto(Settings):
    """`auto` on the plain chain walk, the rotated one and blackjack."""

    key = "auto"
    quick = {
        "problems": ["plain"],
        "n_tasks": 3,
        "log_noise": {"plain": 2},
        "max_seeds": {"plain": 1},
        "singles": ["gl", "pooled"],
    }
    extended = {"max_seeds": {"plain": 50, "rotated": 50, "blackjack": 20}}

    problems: Several[ProblemName] = ["plain", "rotated", "blackjack"]
    """The paper needs `plain`."""
    n_tasks: Count = 10
    """T on the chain walk."""
    log_noise: dict[Literal["plain", "rotated"], RotatedLogNoise] = {"plain": 6, "rotated": 4}
    """k on the chain walk."""
    episodes: Count = 500
    """Episodes a task in blackjack."""
    max_seeds: dict[ProblemName, Count] = {"plain": 3, "rotated": 3, "blackjack": 2}
    """Seeds of each problem."""
    singles: Methods = [
        *("ridge", "lasso", "gl", "fl", "gl_fl", "gl_then_fl", "pooled"),
        {"method": "ridge", "shared_mean": 0.1},
        {"method": "fl", "shared_mean": 1.0},
    ]
    """The methods that it is compared with."""

    @field_validator("problems")
    @classmethod
    def _has_plain(cls, problems: list[str]) -> list[str]:
        if "plain" not in problems:
            raise ValueError("the problems must include plain")
        return problems


def rules(config: Config) -> list[Tables]:
    setup = config[Auto]
    methods = [{"method": "auto", "check_transfer": True}, *setup.singles]

    def study(problem: ProblemName) -> Study:
        seeds = config.seed_range(setup.max_seeds[problem])
        shared = FROM_LOGS | {"tags": {"problem": problem}}
        if problem == "blackjack":
            return config[Casino].study(
                "hit_stay", methods, [setup.episodes], seeds, metric="excess_edge", **shared
            )
        settings = {"log_noise": setup.log_noise[problem], "rotated": problem == "rotated"}
        return config[Walk].study(
            methods, {"n_tasks": [setup.n_tasks]}, seeds, settings=settings, **shared
        )

    studies = list(map(study, setup.problems))
    return [Tables(studies, summarise, tables("auto", "auto_methods", "auto_times"))]


def summarise(results: Results) -> tuple[list[dict[str, Any]], pd.DataFrame, pd.DataFrame]:
    """Auto against the best single method; every method's regret; and auto's CPU time.

    In blackjack the regret is the house edge, in %, above the infinite-deck optimal strategy's.
    """
    scores, rows = results.runs.assign(regret=results.runs["loss"]), []
    for problem, runs in scores.groupby("problem", sort=False):
        regrets = runs.pivot(index="seed", columns="method", values="regret")
        best = regrets.drop(columns="auto").mean().idxmin()
        picks = runs.loc[runs["method"] == "auto", "picked"].value_counts().sort_index()
        rows.append(
            {"problem": problem, "auto": regrets["auto"].mean(), "best_method": best}
            | {"best": regrets[best].mean(), **ratio(regrets["auto"], regrets[best])}
            | {
                "picks": ", ".join(f"{name} {n}" for name, n in picks.items()),
                "seeds": len(regrets),
            }
        )
    means = scores.pivot_table("regret", "method", "problem", sort=False).reset_index()
    timed = scores[scores["method"] == "auto"].groupby(["problem", "n_tasks", "n_features"])
    return rows, means, timed["seconds"].agg(median="median", longest="max").reset_index()
