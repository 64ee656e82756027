"""The method `auto`, which chooses from the logs, against the best single method in hindsight."""

import time
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from pydantic import (
    field_validator,
)

from sfqi.domains.blackjack.judge import BlackjackJudge
from sfqi.domains.chain_walk import ChainFeatures, ChainWalk
from sfqi.learners.learner import title
from sfqi.learners.registry import resolve
from sfqi.replication.experiments.beyond import Rows, Score, chain_problem
from sfqi.replication.experiments.blackjack import Casino, make_game
from sfqi.replication.experiments.chain_walk import RotatedLogNoise, Walk
from sfqi.replication.plan import Rule, gather, tables
from sfqi.replication.settings import (
    Config,
    Count,
    Method,
    Positive,
    Settings,
    Several,
)
from sfqi.replication.statistics import ratio, read_all
from sfqi.rl.transitions import Transitions
from sfqi.tuning.learn import learn

ProblemName = Literal["plain", "rotated", "blackjack"]


class Single(Settings):
    method: Method
    shared_mean: Positive | None = None


class Auto(Settings):
    """`auto` on the plain chain walk, the rotated one and blackjack."""

    key = "auto"
    quick = {
        "problems": ["plain"],
        "n_tasks": 3,
        "log_noise": {"plain": 2},
        "max_seeds": {"plain": 1},
        "singles": [{"method": "gl"}, {"method": "pooled"}],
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
    singles: Several[Single] = [
        *(
            Single(method=name)
            for name in ("ridge", "lasso", "gl", "fl", "gl_fl", "gl_then_fl", "pooled")
        ),
        Single(method="ridge", shared_mean=0.1),
        Single(method="fl", shared_mean=1.0),
    ]
    """The methods that it is compared with."""

    @field_validator("problems")
    @classmethod
    def _has_plain(cls, problems: list[str]) -> list[str]:
        if "plain" not in problems:
            raise ValueError("the problems must include plain")
        return problems


def rules(config: Config) -> list[Rule]:
    setup, walk, casino = config[Auto], config[Walk], config[Casino]
    singles = [single.model_dump() for single in setup.singles]
    cells = [
        {"problem": problem, "seed": seed, "singles": singles}
        for problem in setup.problems
        for seed in config.seed_range(setup.max_seeds[problem])
    ]
    on_chain = Rule(
        "auto_chain_fit",
        auto_on_chain,
        "auto/{problem}_seed{seed}.csv",
        [
            cell | {"log_noise": k}
            for problem, k in setup.log_noise.items()
            for cell in cells
            if cell["problem"] == problem
        ],
        {"chain": walk.domain, "n_rows": walk.n_rows, "n_tasks": setup.n_tasks},
    )
    on_blackjack = Rule(
        "auto_blackjack_fit",
        auto_on_blackjack,
        on_chain.outputs,
        [cell for cell in cells if cell["problem"] == "blackjack"],
        {"game": casino.game("hit_stay"), "episodes": setup.episodes}
        | casino.pick("evaluation_hands"),
    )
    scores = [on_chain.file(**cell) for cell in cells]
    outputs = tables("auto", "auto_methods", "auto_times")
    return [on_chain, on_blackjack, gather("auto_table", summarise, scores, outputs)]


def auto_on_chain(
    chain: ChainWalk, n_tasks: int, n_rows: int, log_noise: int, **shared: Any
) -> Rows:
    seed, rotated = shared["seed"], shared["problem"] == "rotated"
    features = ChainFeatures(log_noise, seed, rotated)
    tasks, score = chain_problem(chain, chain.sample(n_tasks, n_rows, seed), features)
    return _auto_and_singles(tasks, score, discount=chain.discount, **shared)


def auto_on_blackjack(
    game: dict[str, Any], episodes: int, evaluation_hands: int, **shared: Any
) -> Rows:
    """The regret is the house edge, in %, above that of the infinite-deck optimal strategy."""
    blackjack = make_game(**game)
    judge = BlackjackJudge(blackjack, evaluation_hands, shared["seed"])
    least = judge.optimal_edge().mean
    return _auto_and_singles(
        blackjack.sample(episodes, shared["seed"]),
        lambda q: judge.house_edge(q).mean - least,
        discount=1.0,
        clip=blackjack.bounds,
        **shared,
    )


def _auto_and_singles(
    tasks: list[Transitions],
    score: Score,
    problem: str,
    seed: int,
    singles: list[dict[str, Any]],
    **options: Any,
) -> Rows:
    rows = []
    for entry in [{"method": "auto"}, *singles]:
        started = time.process_time()
        fit = learn(tasks, **entry, check_transfer=entry["method"] == "auto", **options)
        rows.append(
            {
                "problem": problem,
                "n_tasks": len(tasks),
                "n_features": fit.q.n_features,
                "seed": seed,
                "method": "auto" if entry["method"] == "auto" else resolve(**entry).title,
                "picked": title(fit.method, fit.settings["shared_mean"]),
                "seconds": time.process_time() - started,
                "regret": score(fit.q),
            }
        )
    return rows


def summarise(inputs: list[Path]) -> tuple[Rows, pd.DataFrame, pd.DataFrame]:
    """Auto against the best single method; every method's regret; and auto's CPU time."""
    scores, rows = read_all(inputs), []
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
