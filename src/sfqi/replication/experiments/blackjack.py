"""The talk's blackjack: house edges, strategy charts, and claims 13 and 14."""

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from sfqi.domains.blackjack.domain import Decks, Hands, Payoff, Reserve, optimum
from sfqi.domains.blackjack.exact import START
from sfqi.domains.blackjack.rules import (
    SOFT,
    STATE_HAND,
    STATE_UP_CARD,
    TOTAL,
    VARIANTS,
    task_rules,
)
from sfqi.domains.domain import Problem
from sfqi.learners.registry import resolve
from sfqi.replication.claims.grids import at, grid, per_seed
from sfqi.replication.claims.verdicts import Claim, Part, mean_test
from sfqi.replication.plan import tables
from sfqi.replication.settings import Config, Count, Iteration, LogGrid, Positive, Several
from sfqi.replication.study.methods import Methods
from sfqi.replication.study.results import Results, laid_out
from sfqi.replication.study.running import Fit, Procedure, Run
from sfqi.replication.study.study import Study
from sfqi.replication.study.workflow import Tables

POINT = ["variant", "method", "episodes"]
NAMES = {"n_rows": "episodes", "lam": "lam_share", "lam_on_edge": "on_edge"}
PLOT = {
    "x": "episodes",
    "panels": ["variant"],
    "rename": {"regret": "house_edge", "lam_on_edge": "on_edge"},
    "ylabel": "House edge (%)",
    "labels": {
        "episodes": "Episodes per task",
        "hit_stay": "Hit and stay",
        "double": "With double",
        "history": "With double, history features",
    },
    "styles": {
        # GL-FQI and LASSO-FQI can coincide, so the one that is drawn first is made wider.
        "gl": {"linewidth": 2.6, "markersize": 6.5},
        "pooled": {"label": "Pooled (fits an intercept)"},
        "optimal": {
            "label": "Optimal for an infinite deck",
            "color": "k",
            "linestyle": ":",
            "marker": "",
        },
    },
}


class Casino(Iteration):
    """Blackjack, and FQI on it, in every experiment that uses them."""

    key = "blackjack"
    quick = {
        "decks": [6],
        "episodes": [200, 1000],
        "lam_shares": {"low": 0.03, "high": 0.15, "count": 2},
        "history_shares": {"low": 0.08, "high": 0.16, "count": 2},
        "evaluation_hands": 2000,
    }
    extended = {"episodes": [500, 1000, 2000, 5000, 20000], "max_seeds": 20}

    decks: Several[Decks] = [2, 4, 6, 8]
    """Each size of shoe has eight tasks, one for each dealer's rule."""
    tie_payoff: Payoff = 0
    """-1 makes a tie lose the stake."""
    reshuffle_at: Reserve = 0.25
    """The share of the shoe that is left when it is reshuffled."""
    share_edges: Annotated[list[Positive], Field(min_length=2, max_length=2)] = [0.85, 1.15]
    """With double, a feature marks a rank's share of the unseen cards below or above these."""
    methods: Methods = ["lasso", "gl", "fl", "ols", "pooled"]
    """Names of methods. `ols` has no penalty, and `pooled` ignores the task."""
    episodes: Several[Count] = [500, 1000, 2000, 5000]
    """Episodes a task."""
    max_seeds: Count = 5
    """Seeds of each variant."""
    lam_shares: LogGrid = LogGrid(low=0.001, high=1, count=7)
    """The values of λ, as shares of the first iteration's λ_max."""
    history_shares: LogGrid = LogGrid(low=0.02, high=0.32, count=5)
    """The same for `history`, whose best values lie in a narrower range."""
    evaluation_hands: Hands = 16000
    """Hands that score a policy, for each task and seed."""
    tol: Positive = 1e-3
    """FQI stops sooner once the targets move by less."""

    def study(
        self, variant: str, methods: list[Any], episodes: list[int], seeds: range, **others: Any
    ) -> Study:
        """A seed is one job, since dealing the hands that score its fits costs more than most."""
        rules = self.pick("decks", "tie_payoff", "reshuffle_at", "share_edges", "evaluation_hands")
        shared: dict[str, Any] = {
            "settings": rules | {"n_tasks": len(task_rules(decks=self.decks))},
            "lams": (self.history_shares if variant == "history" else self.lam_shares).values,
            "fqi": self.fqi,
            "metric": "house_edge",
            "relative_lams": True,
            "together": True,
        }
        axes: dict[str, Any] = {"variant": [variant], "n_rows": episodes}
        return Study("blackjack", methods, axes, seeds, **shared | others)

    def replicated(self, variant: str, config: Config) -> Study:
        # The thesis's bias is a mean for each task, which a pooled fit must not see.
        methods = [{"method": m, "bias": "intercept"} if m == "pooled" else m for m in self.methods]
        methods.append({"method": f"{__name__}:optimal", "label": "optimal"})
        return self.study(variant, methods, self.episodes, config.seed_range(self.max_seeds))


def rules(config: Config) -> list[Tables]:
    studies = [config[Casino].replicated(variant, config) for variant in VARIANTS]
    outputs = tables("fig_blackjack", "fig_blackjack_seeds", "fig_strategy")
    return [Tables(studies, summarise, outputs, plot=PLOT)]


@Procedure
def optimal(problem: Problem, run: Run) -> Iterator[Fit]:
    yield Fit(optimum(problem.simulator.game).q)


def summarise(results: Results) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """One row for each point, one for each point and seed, and one for each cell of the charts."""
    points = results.points(
        "house_edge",
        # Each seed is scored on hands of its own.
        standard_error=("standard_error", lambda errors: np.linalg.norm(errors) / len(errors)),
        fqi_unconverged=("status", lambda status: status.dropna().ne("converged").sum()),
    )
    points, seeds = (
        table.assign(lam=table["lam"].mask(table["method"] == "ols", 0)).rename(columns=NAMES)
        for table in (points, results.seeds())
    )
    columns = ["house_edge", "ci_low", "ci_high", "held_out", "lam_share", "on_edge", "seeds"]
    columns += ["standard_error", "fqi_unconverged", "uncertified_runs", "fqi_diverged"]
    return (
        laid_out(points, POINT, columns),
        laid_out(seeds, [*POINT, "seed"], ["lam_share", "house_edge", "standard_error"]),
        _charts(seeds.sort_values(POINT)),
    )


def _charts(runs: pd.DataFrame) -> pd.DataFrame:
    """The first seed's strategies from the largest batch, in the variant with doubling."""
    runs = runs.query("variant == 'double' and seed == seed.min() and episodes == episodes.max()")
    runs = runs[runs["method"] != "ols"]  # which the sparse methods' charts all but repeat
    strategies = runs.set_index("method")["strategy"].map(list)
    cells = pd.DataFrame(
        {"soft": SOFT[STATE_HAND] == 1, "total": TOTAL[STATE_HAND], "up_card": STATE_UP_CARD + 1}
    )
    charts = [
        cells.assign(method=method, episodes=runs["episodes"].max(), action=actions)
        .assign(optimal_action=strategies["optimal"])
        .loc[START > 0]  # two cards cannot make a hard 21
        for method, actions in strategies.items()
    ]
    return pd.concat(charts)


def _leads(
    table: pd.DataFrame, variant: str, method: str, rivals: list[str], decides: bool = True
) -> list[Part]:
    edges = at(grid(table, "house_edge", *POINT), variant=variant)
    label = resolve(method).plot_style["label"]
    return [
        mean_test(
            f"beats {rival}",
            f"house edge of {resolve(rival).plot_style['label']} minus {label}'s, over batch sizes",
            per_seed(at(edges, method=rival) - at(edges, method=method)),
            above=0,
            decides=decides,
        )
        for rival in rivals
    ]


def low_rank_suits_feature_learning(table: pd.DataFrame) -> list[Part]:
    control = _leads(table, "hit_stay", "fl", ["pooled"], decides=False)
    return _leads(table, "hit_stay", "fl", ["gl", "lasso"]) + control


def useless_features_suit_group(table: pd.DataFrame) -> list[Part]:
    others = _leads(table, "history", "gl", ["pooled"], decides=False)
    return _leads(table, "history", "gl", ["lasso", "fl"]) + others


CLAIMS = [
    Claim(
        13,
        "ours",
        "In blackjack with dense, nearly low-rank features, FL-FQI beats GL-FQI and LASSO-FQI",
        low_rank_suits_feature_learning,
        ["confirm_blackjack"],
    ),
    Claim(
        14,
        "ours",
        "In blackjack with few useful features, GL-FQI beats LASSO-FQI and FL-FQI",
        useless_features_suit_group,
        ["confirm_blackjack"],
    ),
]
