"""The house edge of a policy on a real shoe.

Every policy plays the same hands. From each payoff we subtract the hand's luck: the sum, over the
cards drawn, of how much each raised the infinite-deck optimal value beyond the mean over the cards
then unseen. Each term has mean 0 under any policy, so the estimate stays unbiased, and what is left
of the variance comes mostly from the policy's own mistakes.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from sfqi.domains.blackjack.exact import optimal_q
from sfqi.domains.blackjack.game import EVALUATION, Blackjack
from sfqi.domains.blackjack.rules import DOUBLE, N_STATES
from sfqi.rl.q_function import QFunction


class HouseEdge(NamedTuple):
    """The player's mean loss per hand, in % of the first stake."""

    mean: float
    standard_error: float
    per_task: np.ndarray


class BlackjackJudge:
    """Scores policies on `n_hands` hands per task, which no batch of the game contains."""

    def __init__(self, game: Blackjack, n_hands: int, seed: int) -> None:
        self.game = game
        self.hands = game.hands(n_hands, seed, EVALUATION)
        self._losses = [100 * (h.decisions["luck"] - h.decisions["payoff"]) for h in self.hands]
        self._shoes = [h.decisions["shoe"][h.starts].astype(np.intp) for h in self.hands]
        if min(shoes[-1] for shoes in self._shoes) == 0:
            raise ValueError(f"n_hands={n_hands} is too few for a standard error: it is one shoe")

    def house_edge(self, q: QFunction) -> HouseEdge:
        """The edge against the greedy policy of `q`."""
        if self.game.counts_cards:
            return self._score(q.act(task, *inputs) for task, inputs in enumerate(self._inputs))
        states = self.game.features(np.arange(N_STATES))
        return self.table_edge([q.values(task, states) for task in range(len(self.hands))])

    def table_edge(self, tables: Iterable[np.ndarray]) -> HouseEdge:
        """The edge against the greedy policy of a table Q[state, action] per task."""
        return self._score(
            np.append(table[:, :DOUBLE].argmax(axis=1), table.argmax(axis=1)).take(cells)
            for table, cells in zip(tables, self._cells, strict=True)
        )

    def optimal_edge(self) -> HouseEdge:
        """The edge against the strategy that is optimal for an infinite deck."""
        return self.table_edge(optimal_q(rules, self.game.n_actions) for rules in self.game.tasks)

    @cached_property
    def reference_edges(self) -> tuple[float, float]:
        """The mean edges against that strategy, and against random play."""
        random = self._score(hands.decisions["random_action"].astype(int) for hands in self.hands)
        return self.optimal_edge().mean, random.mean

    @cached_property
    def _cells(self) -> list[np.ndarray]:
        """Each decision's state, counted on from 280 where doubling is allowed."""
        return [h.decisions["state"] + N_STATES * h.decisions["first"] for h in self.hands]

    @cached_property
    def _inputs(self) -> list[tuple[sparse.csr_array, np.ndarray]]:
        return [
            (self.game.features(rows["state"], rows["shares"]), self.game.allowed(rows["first"]))
            for rows in (hands.decisions for hands in self.hands)
        ]

    def _score(self, actions: Iterable[np.ndarray]) -> HouseEdge:
        means, variances = [], []
        for task, chosen in enumerate(actions):
            stops = self.hands[task].stops(chosen)
            losses = self._losses[task].take(3 * stops + chosen.take(stops)).astype(float)
            # Hands from one shoe are dependent, so the shoe is the unit of sampling.
            by_shoe = np.bincount(self._shoes[task], losses - losses.mean())
            means.append(losses.mean())
            variances.append(len(by_shoe) * by_shoe.var(ddof=1) / len(losses) ** 2)
        error = np.sqrt(np.sum(variances)) / len(means)
        return HouseEdge(float(np.mean(means)), float(error), np.array(means))
