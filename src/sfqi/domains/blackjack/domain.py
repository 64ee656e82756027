"""Blackjack as a `Domain`."""

from functools import lru_cache, partial
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field
from pydantic.dataclasses import dataclass

from sfqi.domains.blackjack.exact import optimal_q
from sfqi.domains.blackjack.game import Blackjack
from sfqi.domains.blackjack.judge import BlackjackJudge
from sfqi.domains.blackjack.rules import N_STATES, task_rules
from sfqi.domains.domain import CHECKED, Optimum, Positive, Problem

Decks = Annotated[int, Field(ge=2, le=100)]
Hands = Annotated[int, Field(ge=1000)]
Payoff = Annotated[float, Field(ge=-1, le=1)]
Reserve = Annotated[float, Field(ge=0.2, le=1)]


@dataclass(frozen=True, config=CHECKED)
class BlackjackDomain:
    """A row is a hand. Regret is relative to the strategy that is optimal for an infinite deck."""

    relative: ClassVar[bool] = True

    variant: Literal["hit_stay", "double", "history"] = "hit_stay"
    evaluation_hands: Hands = 20_000
    decks: Annotated[tuple[Decks, ...], Field(min_length=1)] = (2, 4, 6, 8)
    tie_payoff: Payoff = 0.0
    reshuffle_at: Reserve = 0.25
    share_edges: tuple[Positive, Positive] = (0.85, 1.15)

    @property
    def most_tasks(self) -> int:
        return len(task_rules(decks=self.decks))

    def draw(self, n_tasks: int, n_rows: int, seed: int) -> Problem:
        if n_tasks > self.most_tasks:
            raise ValueError(f"blackjack has {self.most_tasks} tasks, not {n_tasks}")
        judge = _judge(self, n_tasks, seed)
        game = judge.game
        return Problem.measured(
            game.sample(n_rows, seed),
            1.0,
            partial(measures, judge),
            clip=game.bounds,
            optimum=partial(optimum, game),
            simulator=judge,
        )


@lru_cache(maxsize=1)
def _judge(domain: BlackjackDomain, n_tasks: int, seed: int) -> BlackjackJudge:
    """Dealing its hands costs more than a fit, and batches of every size share them."""
    tasks = task_rules(domain.tie_payoff, domain.reshuffle_at, domain.decks)[:n_tasks]
    game = Blackjack(domain.variant, tasks, domain.share_edges)
    return BlackjackJudge(game, domain.evaluation_hands, seed)


def optimum(game: Blackjack) -> Optimum:
    """With no card counted."""
    best = np.array([optimal_q(rules, game.n_actions) for rules in game.tasks])
    return Optimum(np.arange(N_STATES), game.features(np.arange(N_STATES)), best)


def measures(judge: BlackjackJudge, q: Any) -> dict[str, Any]:
    """Of a Q, or of an array Q[task, state, action]. Edges are in percent of the stake.

    `strategy` is the first action in each state with no card counted, at the usual table: the
    largest shoe, with a dealer who stands on every 17.
    """
    game, (least, random) = judge.game, judge.reference_edges
    usual = [(rules.threshold == 17, not rules.hits_soft, rules.decks) for rules in game.tasks]
    task = usual.index(max(usual))
    if isinstance(q, np.ndarray):
        edge, chart = judge.table_edge(q), q[task]
    else:
        edge, chart = judge.house_edge(q), q.values(task, game.features(np.arange(N_STATES)))
    return {
        "regret": (edge.mean - least) / (random - least),
        "house_edge": edge.mean,
        "excess_edge": edge.mean - least,
        "standard_error": edge.standard_error,
        "strategy": "".join("SHD"[action] for action in chart.argmax(axis=1)),
    }
