"""The talk's blackjack: house edges, strategy charts, and claims 13 and 14."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from sfqi.domains.blackjack.exact import START, optimal_q
from sfqi.domains.blackjack.game import Blackjack
from sfqi.domains.blackjack.judge import BlackjackJudge, HouseEdge
from sfqi.domains.blackjack.rules import (
    N_STATES,
    SOFT,
    STATE_HAND,
    STATE_UP_CARD,
    TOTAL,
    VARIANTS,
    task_rules,
)
from sfqi.learners.pooled import Pooled
from sfqi.learners.registry import resolve
from sfqi.replication.claims.grids import at, grid, per_seed
from sfqi.replication.claims.verdicts import Claim, Part, mean_test
from sfqi.replication.oracle import tune
from sfqi.replication.plan import Rule, gather, tables
from sfqi.replication.settings import (
    Config,
    Count,
    Iteration,
    LogGrid,
    Method,
    Positive,
    Several,
)
from sfqi.replication.statistics import read_all
from sfqi.tuning.fitted_q import FittedQ

POINT = ["variant", "method", "episodes"]
# No λ zeroes a ridge, so its shares are of this.
LARGEST_RIDGE = 1000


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

    decks: Several[Annotated[int, Field(ge=2, le=100)]] = [2, 4, 6, 8]
    """Each size of shoe has eight tasks, one for each dealer's rule."""
    tie_payoff: Annotated[float, Field(ge=-1, le=1)] = 0
    """-1 makes a tie lose the stake."""
    reshuffle_at: Annotated[float, Field(ge=0.2, le=1)] = 0.25
    """The share of the shoe that is left when it is reshuffled."""
    share_edges: Annotated[list[Positive], Field(min_length=2, max_length=2)] = [0.85, 1.15]
    """With double, a feature marks a rank's share of the unseen cards below or above these."""
    methods: Several[Method] = ["lasso", "gl", "fl", "ols", "pooled"]
    """Names of methods. `ols` has no penalty, and `pooled` ignores the task."""
    episodes: Several[Count] = [500, 1000, 2000, 5000]
    """Episodes a task."""
    max_seeds: Count = 5
    """Seeds of each variant."""
    lam_shares: LogGrid = LogGrid(low=0.001, high=1, count=7)
    """The values of λ, as shares of the first iteration's λ_max."""
    history_shares: LogGrid = LogGrid(low=0.02, high=0.32, count=5)
    """The same for `history`, whose best values lie in a narrower range."""
    evaluation_hands: Annotated[int, Field(ge=1000)] = 16000
    """Hands that score a policy, for each task and seed."""
    tol: Positive = 1e-3
    """FQI stops sooner once the targets move by less."""

    def game(self, variant: str) -> dict[str, Any]:
        """The arguments of `make_game`."""
        return {"variant": variant} | self.pick(
            "decks", "tie_payoff", "reshuffle_at", "share_edges"
        )


def rules(config: Config) -> list[Rule]:
    casino = config[Casino]
    shares = dict.fromkeys(VARIANTS, casino.lam_shares) | {"history": casino.history_shares}
    jobs = [
        {"variant": variant, "game": casino.game(variant), "lam_shares": lams.values, "seed": seed}
        for variant, lams in shares.items()
        for seed in config.seed_range(casino.max_seeds)
    ]
    fits = Rule(
        "blackjack_fit",
        score_fits,
        "blackjack/{variant}_seed{seed}.csv",
        jobs,
        casino.pick("methods", "episodes", "evaluation_hands", "bias") | casino.stopping,
        labels=["variant"],
    )
    outputs = tables("fig_blackjack", "fig_blackjack_seeds", "fig_strategy")
    return [fits, gather("blackjack_table", summarise, fits.files(), outputs)]


def make_game(variant: str, share_edges: list[float], **rules: Any) -> Blackjack:
    return Blackjack(variant, task_rules(**rules), share_edges)


def _describe(edge: HouseEdge, chart: np.ndarray) -> dict[str, Any]:
    return {
        "house_edge": edge.mean,
        "standard_error": edge.standard_error,
        "strategy": "".join("SHD"[action] for action in chart.argmax(axis=1)),
    }


def _largest_lam(fitted: FittedQ) -> float:
    try:
        return fitted.lambda_max()
    except ValueError:
        return LARGEST_RIDGE


def score_fits(
    game: dict[str, Any],
    seed: int,
    methods: list[str],
    episodes: list[int],
    lam_shares: list[float],
    evaluation_hands: int,
    bias: str,
    **stopping: Any,
) -> list[dict[str, Any]]:
    """One row per batch size, method and share of λ_max. `stopping` goes to `FittedQ.run`.

    `strategy` is the first action in each state with no card counted, at the usual table: the
    largest shoe, with a dealer who stands on every 17.
    """
    blackjack = make_game(**game)
    judge = BlackjackJudge(blackjack, evaluation_hands, seed)
    hands = blackjack.hands(max(episodes), seed)
    usual = max(
        (rules for rules in blackjack.tasks if rules.threshold == 17 and not rules.hits_soft),
        key=lambda rules: rules.decks,
    )
    charted, states = blackjack.tasks.index(usual), blackjack.features(np.arange(N_STATES))
    optimal = _describe(judge.optimal_edge(), optimal_q(usual, blackjack.n_actions))

    rows = []
    for size in episodes:
        cell = {"variant": blackjack.variant, "episodes": size, "seed": seed}
        rows.append(cell | optimal | {"method": "optimal", "on_edge": False})
        tasks = [blackjack.transitions(task.head(size)) for task in hands]
        for method in methods:
            learner = resolve(method)
            # The thesis's bias is a mean for each task, which a pooled fit must not see.
            kind = "intercept" if isinstance(learner, Pooled) else bias
            fitted = FittedQ(tasks, learner, discount=1.0, bias=kind, clip=blackjack.bounds)
            largest = _largest_lam(fitted)
            for share in lam_shares if learner.takes_lam else [0.0]:
                result = fitted.run(share * largest or None, **stopping)
                rows.append(
                    cell
                    | _describe(judge.house_edge(result.q), result.q.values(charted, states))
                    | {
                        "method": method,
                        "lam_share": share,
                        "on_edge": share in (min(lam_shares), max(lam_shares)),
                        "unconverged": int(not result.converged),
                        "diverged": int(result.status == "diverged"),
                        "uncertified": int(not result.solver_converged),
                    }
                )
    return rows


def summarise(inputs: list[Path]) -> tuple[list[dict[str, Any]], pd.DataFrame, pd.DataFrame]:
    """One row per plotted point, one per point and seed, and one per cell of the charts."""
    points, chosen_runs = [], []
    for point, runs in read_all(inputs).groupby(POINT):
        summary, chosen = tune(runs, "house_edge", "lam_share")
        points.append(
            {
                **dict(zip(POINT, point, strict=True)),
                **summary,
                # Each seed is scored on hands of its own.
                "standard_error": np.linalg.norm(chosen["standard_error"]) / len(chosen),
                "fqi_unconverged": int(chosen["unconverged"].sum()),
                "uncertified_runs": int(runs["uncertified"].sum()),
                "fqi_diverged": int(chosen["diverged"].sum()),
            }
        )
        chosen_runs.append(chosen)
    best = pd.concat(chosen_runs)
    return (
        points,
        best[[*POINT, "seed", "lam_share", "house_edge", "standard_error"]],
        _charts(best),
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
    others = _leads(table, "history", "gl", ["fl", "pooled"], decides=False)
    return _leads(table, "history", "gl", ["lasso", "ols"]) + others


CLAIMS = [
    Claim(
        13,
        "talk's rates, our reading",
        "In blackjack with dense, nearly low-rank features, FL-FQI beats GL-FQI and LASSO-FQI",
        low_rank_suits_feature_learning,
        ["fig_blackjack_seeds"],
    ),
    Claim(
        14,
        "talk's rates, our reading",
        "In blackjack with few useful features, GL-FQI beats LASSO-FQI and unpenalised FQI",
        useless_features_suit_group,
        ["fig_blackjack_seeds"],
    ),
]
