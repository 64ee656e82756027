"""The cells that the claims on the chain walk and on blackjack need, on seeds of their own.

The tests were written with the published figures in view. These seeds played no part in that.
"""

import pandas as pd

from sfqi.replication.experiments import blackjack, chain_walk
from sfqi.replication.experiments.blackjack import Casino
from sfqi.replication.plan import tables
from sfqi.replication.settings import Config, Count, LogGrid, Settings, Several
from sfqi.replication.study.results import Results, laid_out
from sfqi.replication.study.workflow import Tables
from sfqi.replication.walk_settings import Grid, Walk


class Confirmation(Settings):
    """The runs that decide claims 1, 2, 5, 6, 13, 14, 17 and 18."""

    key = "confirmation"
    quick = {
        "grids": [
            {"rotated": rotated, "methods": ["gl", rival], "n_tasks": [3, 7], "log_noise": [2, 4]}
            for rotated, rival in ((False, "lasso"), (True, "fl"))
        ],
        "lams": {"low": 0.1, "high": 1, "count": 2},
        "episodes": [200],
        "lam_shares": {"low": 0.05, "high": 0.15, "count": 2},
    }

    max_seeds: Count = 100
    """Seeds of each grid, unless its own `max_seeds` gives it fewer."""
    grids: Several[Grid] = [
        Grid(
            rotated=False,
            methods=["lasso", "gl"],
            n_tasks=[3, 10],
            log_noise=[2, 4, 6, 8],
            max_seeds=20,
        ),
        Grid(rotated=False, methods=["gl"], n_tasks=[7], log_noise=[2, 6]),
        Grid(rotated=False, methods=["gl"], n_tasks=[7], log_noise=[10], max_seeds=10),
        Grid(
            rotated=True, methods=["gl", "fl"], n_tasks=[3, 10], log_noise=[2, 4, 6], max_seeds=20
        ),
        Grid(rotated=True, methods=["gl", "fl"], n_tasks=[100], log_noise=[2, 6], max_seeds=10),
        Grid(rotated=True, methods=["gl"], n_tasks=[10], log_noise=[8], max_seeds=10),
    ]
    """The chain walk's cells."""
    lams: LogGrid = LogGrid(low=0.03162, high=3.162, count=5)
    """The oracle picks their λ among these."""
    episodes: Several[Count] = [500, 2000]
    """Episodes a task in blackjack, where every method now fits an intercept."""
    lam_shares: LogGrid = LogGrid(low=0.004, high=0.5, count=8)
    """Its values of λ, as shares of the first iteration's λ_max."""
    blackjack_seeds: Count = 5
    """Its seeds."""


def rules(config: Config) -> list[Tables]:
    setup = config[Confirmation]
    walks = [
        grid.study(
            config[Walk],
            config.fresh_seeds(min(setup.max_seeds, grid.max_seeds or setup.max_seeds)),
            setup.lams,
        )
        for grid in setup.grids
    ]
    # Differences between methods are paired, and need fewer hands than the edges themselves.
    hands = min(config[Casino].evaluation_hands, 4000)
    casino = config[Casino].model_copy(update={"bias": "intercept", "evaluation_hands": hands})
    methods, seeds = ["lasso", "gl", "fl", "pooled"], config.fresh_seeds(setup.blackjack_seeds)
    games = [
        casino.study(variant, methods, setup.episodes, seeds, lams=setup.lam_shares.values)
        for variant in ("hit_stay", "history")
    ]
    return [
        Tables(walks, walk_seeds, tables("confirm_plain", "confirm_rotated")),
        Tables(games, game_seeds, tables("confirm_blackjack")),
    ]


def walk_seeds(results: Results) -> tuple[pd.DataFrame, ...]:
    seeds = results.seeds().rename(columns=chain_walk.NAMES)
    keys, columns = [*chain_walk.POINT, "seed"], [*chain_walk.SCORES, "lam_on_edge", "true_share"]
    return tuple(laid_out(seeds[seeds["rotated"] == each], keys, columns) for each in (False, True))


def game_seeds(results: Results) -> pd.DataFrame:
    seeds = results.seeds().rename(columns=blackjack.NAMES)
    columns = ["lam_share", "on_edge", "status", "house_edge"]
    return laid_out(seeds, [*blackjack.POINT, "seed"], columns)
