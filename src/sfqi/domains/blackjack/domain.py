"""Blackjack as a `Domain`."""

from dataclasses import dataclass

from sfqi.domains.blackjack.game import Blackjack
from sfqi.domains.blackjack.judge import BlackjackJudge
from sfqi.domains.blackjack.rules import task_rules
from sfqi.domains.domain import Problem


@dataclass(frozen=True)
class BlackjackDomain:
    """A row is a hand. The regret is the house edge, in %, above the infinite-deck optimum's."""

    variant: str = "hit_stay"
    evaluation_hands: int = 20_000

    def draw(self, n_tasks: int, n_rows: int, seed: int) -> Problem:
        tables = task_rules()
        if n_tasks > len(tables):
            raise ValueError(f"blackjack has {len(tables)} tasks, not {n_tasks}")
        game = Blackjack(self.variant, tables[:n_tasks])
        judge = BlackjackJudge(game, self.evaluation_hands, seed)
        least = judge.optimal_edge().mean
        return Problem(
            game.sample(n_rows, seed), 1.0, lambda q: judge.house_edge(q).mean - least, game.bounds
        )
