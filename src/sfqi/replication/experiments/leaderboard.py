"""Which method to use: the sources', ours and other people's, on the suite, with equal tuning."""

from typing import Any

import pandas as pd

from sfqi.replication.experiments.compare import DomainName
from sfqi.replication.plan import Rule, Target, gather
from sfqi.replication.settings import Config, Count, Settings
from sfqi.replication.study.methods import Entry, Methods
from sfqi.replication.study.results import Results
from sfqi.replication.study.study import Study
from sfqi.replication.study.workflow import Tables

TRUNK, FIGURES = "sfqi.learners.trunk:SharedTrunk", "sfqi.replication.figures"
TABLES = [f"policies/fig_leaderboard{end}.csv" for end in ("", "_seeds", "_paired")]
FIGURE = ["policies/fig_leaderboard.pdf", "policies/fig_leaderboard.png"]
# Shares of each method's largest λ. That of a ridge is 1,000, and that of a forest a leaf's rows.
SHARES = [0.008, 0.03, 0.12, 0.5]
FOREST = {"method": "sfqi.domains.families.peers:Forest", "label": "Forest", "n_estimators": 10}
FOREST |= {"pooled": True, "joint_actions": True, "lam_parameter": "min_weight_fraction_leaf"}


class Entrant(Settings):
    domain: DomainName
    n_rows: Count
    options: dict[str, Any] = {}


class Leaderboard(Settings):
    """Every method on several domains, for `snakemake fig_leaderboard`."""

    key = "fig_leaderboard"
    quick = {"n_tasks": 2}
    extended = {"max_seeds": 50}

    methods: Methods = [
        *("gl", "lasso", "fl", "kernel_fl"),
        {"method": "pooled", "lams": {"low": 0.0001, "high": 0.1, "count": 4}},
        FOREST | {"largest_lam": 0.25},
        {"method": TRUNK, "label": "Rank 3", "width": 3, "nonlinear": False},
        {"method": TRUNK, "label": "Network", "width": 16},
    ]
    """The others are paired with the first."""
    domains: dict[str, Entrant] = {
        "Chain walk": Entrant(domain="chain_walk", n_rows=30, options={"log_noise": 4}),
        "Rotated walk": Entrant(
            domain="chain_walk", n_rows=30, options={"log_noise": 4, "rotated": True}
        ),
        "Sparse MDP": Entrant(domain="sparse_mdp", n_rows=60),
        "Gridworld": Entrant(domain="gridworld", n_rows=100, options={"size": 4}),
        "Inventory": Entrant(domain="inventory", n_rows=100),
        "Dosing": Entrant(domain="dosing", n_rows=100),
    }
    """Each has a name of the suite, the rows of a task, and options."""
    n_tasks: Count = 6
    """T."""
    max_seeds: Count = 10
    """Seeds of each domain."""


def rules(config: Config) -> list[Tables | Rule | Target]:
    setup = config[Leaderboard]
    studies = [
        Study(
            each.domain,
            setup.methods,
            {},
            config.seed_range(setup.max_seeds),
            SHARES,
            ["oracle", "logs"],
            each.options | {"n_tasks": setup.n_tasks, "n_rows": each.n_rows},
            tags={"problem": name},
            relative_lams=True,
        )
        for name, each in setup.domains.items()
    ]
    options = {"x": "problem", "labels": {"problem": " "}}
    draw: dict[str, Any] = {
        "draw": f"{FIGURES}.curves:draw",
        "options": options,
        "formats": ["pdf", "png"],
    }
    return [
        Tables(studies, summarise, TABLES, {"baseline": Entry.of(setup.methods[0]).label}),
        gather("draw_fig_leaderboard", f"{FIGURES}.render:render", TABLES[:1], FIGURE, **draw),
        Target("fig_leaderboard", TABLES + FIGURE, copy_to="policies"),
    ]


def summarise(results: Results, baseline: str) -> tuple[pd.DataFrame, ...]:
    """Points, seeds and paired differences. "Mean" has each seed's mean over the domains.

    `seconds` is the CPU time of one fit: with its search for λ, if that is chosen from the logs.
    """
    seeds = results.seeds()
    means = seeds.groupby(["method", "tuning", "seed"], sort=False, as_index=False)
    means = means[["regret", "loss", "seconds"]].mean().assign(problem="Mean", lam_on_edge=False)
    both = Results(pd.concat([results.runs, means]).assign(note=""), results.keys, results.tunings)
    columns = ["method", "problem", "tuning", "seed", "regret", "lam", "status", "seconds"]
    return both.points(seconds=("seconds", "mean")), seeds[columns], both.paired(baseline)
