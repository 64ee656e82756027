"""Cards, hands, states and house rules.

A rank is 0 for an ace up to 9 for a ten or a face card. A hand is coded as 2 · total + soft, where
a soft hand counts an ace as 11. A state is one of 28 player's hands against one of 10 up-cards.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

STAY, HIT, DOUBLE = range(3)
VARIANTS = {"hit_stay": 2, "double": 3, "history": 3}  # the number of actions

DECK = np.array([4] * 9 + [16])
FULL_SHARES = DECK / DECK.sum()

EMPTY, BUST = 0, 2 * 22
TOTAL, SOFT = np.divmod(np.arange(BUST + 1), 2)


def _with_card(total: int, soft: int, rank: int) -> int:
    low = total - 10 * soft + rank + 1
    if (soft or rank == 0) and low <= 11:
        return 2 * (low + 10) + 1
    return min(2 * low, BUST)


WITH_CARD = np.array(
    [[_with_card(*hand, rank) for rank in range(10)] for hand in zip(TOTAL, SOFT, strict=True)]
)

# Hard 4 to 21, then soft 12 to 21. State 10 · i + rank is the i-th of them against that up-card.
PLAYER_HANDS = np.concatenate([2 * np.arange(4, 22), 2 * np.arange(12, 22) + 1])
STATE_HAND = np.repeat(PLAYER_HANDS, 10)
STATE_UP_CARD = np.tile(np.arange(10), len(PLAYER_HANDS))
N_STATES = len(STATE_HAND)
STATE = np.full((BUST + 1, 10), -1)
STATE[STATE_HAND, STATE_UP_CARD] = np.arange(N_STATES)


@dataclass(frozen=True)
class Rules:
    """One table. There is no split, insurance, peek or bonus for a natural.

    The dealer draws below `threshold`, and also on a soft total equal to it if `hits_soft`. A tie
    pays `tie_payoff` stakes. The shoe is reshuffled once no more than `reshuffle_at` of it is left.
    """

    threshold: int = 17
    decks: int = 6
    hits_soft: bool = False
    tie_payoff: float = 0.0
    reshuffle_at: float = 0.25

    def __post_init__(self) -> None:
        if not 12 <= self.threshold <= 21:
            raise ValueError(f"threshold must be from 12 to 21, not {self.threshold}")
        if not 0 < self.reshuffle_at <= 1:
            raise ValueError(f"reshuffle_at must be in (0, 1], not {self.reshuffle_at}")
        # The longest hand is made of the lowest cards.
        if self.decks < 1 or (self.cards[: self.reserve] + 1).sum() <= 21 + self.threshold:
            raise ValueError(
                f"with decks={self.decks} and reshuffle_at={self.reshuffle_at} "
                "the shoe could run out during a hand"
            )

    @property
    def cards(self) -> np.ndarray:
        """The ranks in a full shoe, in order."""
        return np.repeat(np.arange(10), self.decks * DECK)

    @property
    def reserve(self) -> int:
        """The shoe is reshuffled when this many cards, or fewer, are left after a hand."""
        return int(self.reshuffle_at * self.decks * DECK.sum())

    @property
    def dealer_draws(self) -> np.ndarray:
        """Whether the dealer takes a card, for each hand."""
        return self.threshold + SOFT * self.hits_soft > TOTAL

    @property
    def payoffs(self) -> np.ndarray:
        """What one stake wins, by the player's and the dealer's final hands."""
        player, dealer = TOTAL[:, None], TOTAL[None, :]
        cases = [player > 21, (dealer > 21) | (player > dealer), player == dealer]
        return np.select(cases, [-1.0, 1.0, self.tie_payoff], -1.0)


def task_rules(
    tie_payoff: float = 0.0, reshuffle_at: float = 0.25, decks: Sequence[int] = (2, 4, 6, 8)
) -> list[Rules]:
    """Eight dealers for each size of shoe: by default, the talk's 32 tasks."""
    tables = product((15, 16, 17, 18), decks, (False, True))
    return [Rules(*table, tie_payoff, reshuffle_at) for table in tables]
