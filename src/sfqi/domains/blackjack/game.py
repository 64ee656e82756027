"""The 32 tasks as batches of transitions over sparse features."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from sfqi.domains.blackjack.rules import (
    DOUBLE,
    FULL_SHARES,
    N_STATES,
    PLAYER_HANDS,
    VARIANTS,
    Rules,
    task_rules,
)
from sfqi.domains.blackjack.shoe import Hands, deal
from sfqi.rl.transitions import Transitions

TRAINING, EVALUATION = range(2)
HISTORY_BINS = 17
HISTORY_EDGES = np.linspace(0.5, 1.5, HISTORY_BINS - 1)


def _indicators(columns: np.ndarray, sizes: Sequence[int]) -> sparse.csr_array:
    """One-hot codes side by side: `columns[i, j]` is row i's value in a code of `sizes[j]`."""
    ones = (columns + np.cumsum([0, *sizes[:-1]])).astype(np.int32).ravel()
    starts = np.arange(0, len(ones) + 1, len(sizes), dtype=np.int32)
    return sparse.csr_array((np.ones(len(ones)), ones, starts), shape=(len(columns), sum(sizes)))


@dataclass(frozen=True)
class Blackjack:
    """One variant of the game, `hit_stay`, `double` or `history`, at several tables.

    The features are one-hot in the state. The variant with doubling adds, for each rank, whether
    its share of the unseen cards is below or above `share_edges` times its share of a full shoe.
    `history` is that game on mostly useless features: the hand and the dealer's card side by side,
    not crossed, and for each rank 17 bins of that ratio, with edges from 0.5 to 1.5.
    """

    variant: str = "hit_stay"
    tasks: Sequence[Rules] = field(default_factory=task_rules)
    share_edges: Sequence[float] = (0.85, 1.15)

    def __post_init__(self) -> None:
        if self.variant not in VARIANTS:
            raise ValueError(f"variant must be one of {', '.join(VARIANTS)}, not {self.variant!r}")

    @property
    def n_actions(self) -> int:
        return VARIANTS[self.variant]

    @property
    def counts_cards(self) -> bool:
        """Whether the features depend on the shoe."""
        return self.variant != "hit_stay"

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the most that a hand can pay, for clipping."""
        return (-2.0, 2.0) if self.n_actions > DOUBLE else (-1.0, 1.0)

    def hands(self, n_hands: int, seed: int, stream: int = TRAINING) -> list[Hands]:
        """The hands of each task. Different streams of a seed are independent."""
        return [
            deal(rules, self.n_actions, n_hands, np.random.default_rng([seed, stream, task]))
            for task, rules in enumerate(self.tasks)
        ]

    def features(self, states: np.ndarray, shares: np.ndarray = FULL_SHARES) -> sparse.csr_array:
        """One row per state, given each rank's share of the unseen cards."""
        if self.variant == "history":
            bins = np.digitize(shares / FULL_SHARES, HISTORY_EDGES)
            codes = [*np.divmod(states, 10), np.broadcast_to(bins, (len(states), 10))]
            return _indicators(
                np.column_stack(codes), [len(PLAYER_HANDS), 10, *[HISTORY_BINS] * 10]
            )
        one_hot = _indicators(states[:, None], [N_STATES])
        if not self.counts_cards:
            return one_hot
        # The middle bin has no indicator, or each rank's would sum to 1 and be collinear.
        low, high = self.share_edges
        bins = np.hstack([shares < low * FULL_SHARES, shares > high * FULL_SHARES])
        indicators = sparse.csr_array(np.broadcast_to(bins, (len(states), 20)))
        return sparse.hstack([one_hot, indicators], format="csr")

    def allowed(self, first: np.ndarray) -> np.ndarray:
        """The action mask: doubling is for the first two cards only."""
        return first[:, None] | (np.arange(self.n_actions) != DOUBLE)

    def transitions(self, hands: Hands) -> Transitions:
        """What a player who picks uniformly among the allowed actions logs."""
        decisions = hands.decisions
        stops = hands.stops(decisions["random_action"])
        episodes = np.cumsum(decisions["first"]) - 1
        rows = np.flatnonzero(np.arange(len(decisions)) <= stops[episodes])
        terminal = rows == stops[episodes[rows]]
        now, after = decisions[rows], decisions[np.where(terminal, rows, rows + 1)]
        actions = now["random_action"].astype(int)
        return Transitions(
            self.features(now["state"], now["shares"]),
            actions,
            now["payoff"][np.arange(len(rows)), actions].astype(float),
            self.features(after["state"], after["shares"]),
            terminal=terminal,
            allowed=self.allowed(now["first"]),
            next_allowed=self.allowed(after["first"]),
            episodes=episodes[rows],
        )

    def sample(self, episodes: int, seed: int) -> list[Transitions]:
        """A batch per task. A seed's smaller batches are the beginnings of its larger ones."""
        return [self.transitions(hands) for hands in self.hands(episodes, seed)]
