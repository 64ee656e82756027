"""Hands dealt from a real shoe, with the outcome of every way of playing them.

Within a hand the cards come in a fixed order, so a player only chooses when to stop and whether to
double. Listing each point at which they could stop lets any number of policies play the same cards
with no more simulation. Between hands the shoe moves on as under uniformly random play.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from sfqi.domains.blackjack.exact import stage_values, standing_values
from sfqi.domains.blackjack.rules import (
    BUST,
    DOUBLE,
    EMPTY,
    HIT,
    STATE,
    STAY,
    WITH_CARD,
    Rules,
)

SHOES_AT_ONCE = 32

DECISION = np.dtype(
    [
        ("shoe", "i4"),
        ("state", "i2"),
        ("dealt", "i2"),  # cards gone from the shoe
        ("first", "?"),  # the player holds two cards
        ("last", "?"),  # one more card busts
        ("random_action", "i1"),
        ("dealer", "i1"),  # the dealer's final hand if the player stays
        ("payoff", "f4", 3),  # of each action, where it ends the hand
        ("luck", "f4", 3),  # the part of that payoff that is due to the cards drawn; its mean is 0
        ("shares", "f4", 10),  # of each rank among the unseen cards
    ],
    align=True,
)


@dataclass(frozen=True)
class Hands:
    """The decisions that a player who always hits would face, hand after hand, as `DECISION`s."""

    decisions: np.ndarray

    @cached_property
    def starts(self) -> np.ndarray:
        """The index of each hand's first decision."""
        return np.flatnonzero(self.decisions["first"])

    @cached_property
    def _last(self) -> np.ndarray:
        return self.decisions["last"].copy()  # contiguous, since every policy's score reads it

    def stops(self, actions: np.ndarray) -> np.ndarray:
        """The index of the decision that ends each hand, given an action for every decision."""
        ends = (actions != HIT) | self._last
        ends_before = (np.cumsum(ends) - ends).take(self.starts)
        return np.flatnonzero(ends).take(ends_before)

    def head(self, n_hands: int) -> "Hands":
        """The first hands only."""
        if not 0 < n_hands <= len(self.starts):
            raise ValueError(f"n_hands must be from 1 to {len(self.starts)}, not {n_hands}")
        return Hands(self.decisions[: np.append(self.starts, len(self.decisions))[n_hands]])


def deal(rules: Rules, n_actions: int, n_hands: int, rng: np.random.Generator) -> Hands:
    """Play through freshly shuffled shoes. Asking for more hands only adds to the same ones."""
    values = np.concatenate([stage_values(rules, n_actions), [standing_values(rules)]])
    table = (WITH_CARD, rules.dealer_draws, rules.payoffs, values)
    ordered = np.tile(rules.cards, (SHOES_AT_ONCE, 1))
    blocks: list[np.ndarray] = []
    dealt = 0
    while dealt < max(n_hands, 1):
        shoes = rng.permuted(ordered, axis=1)
        # A hand takes four cards or more, and offers at most 20 decisions.
        block = np.zeros(5 * shoes.size, DECISION)
        count = _play(block, shoes, rng.random(shoes.shape), rules.reserve, n_actions, STATE, table)
        block = block[:count].copy()
        block["shoe"] += len(blocks) * SHOES_AT_ONCE
        blocks.append(block)
        dealt += block["first"].sum()
    return Hands(np.concatenate(blocks)).head(n_hands)


@njit(cache=True)
def _draw(
    hand: int, card: int, shares: np.ndarray, values: np.ndarray, with_card: np.ndarray
) -> tuple[int, float]:
    """The hand with one more card, and by how much its value beats the mean over unseen cards."""
    luck = values[with_card[hand, card]]
    for rank in range(10):
        luck -= shares[rank] * values[with_card[hand, rank]]
    return with_card[hand, card], luck


@njit(cache=True)
def _settle(
    player: int, dealer: int, dealt: int, cards: np.ndarray, shares: np.ndarray, table: tuple
) -> tuple[int, float, float, int]:
    """Play the dealer's hand: its end, the player's payoff and luck, and the cards then gone."""
    with_card, dealer_draws, payoffs, values = table
    luck = 0.0
    while player != BUST and dealer_draws[dealer]:
        dealer, gain = _draw(dealer, cards[dealt], shares[dealt], values[4, player], with_card)
        luck += gain
        dealt += 1
    return dealer, payoffs[player, dealer], luck, dealt


@njit(cache=True)
def _play(
    out: np.ndarray,
    shoes: np.ndarray,
    uniforms: np.ndarray,
    reserve: int,
    n_actions: int,
    states: np.ndarray,
    table: tuple,
) -> int:
    """Write the decisions of every hand in `shoes` to `out`, and return their number."""
    with_card, _, _, values = table
    size = shoes.shape[1]
    shares, unseen = np.zeros((size, 10)), np.zeros(10)
    count = 0
    for shoe in range(len(shoes)):
        cards = shoes[shoe]
        unseen[:] = 0.0
        for position in range(size - 1, -1, -1):
            unseen[cards[position]] += 1
            for rank in range(10):
                shares[position, rank] = unseen[rank] / (size - position)
        start = 0
        while start == 0 or size - start > reserve:
            # With no peek, the dealer's second card may as well be drawn after the player's turn.
            up_card, player, dealt = cards[start], EMPTY, start + 1
            dealer, luck = _draw(player, up_card, shares[start], values[0, EMPTY], with_card)
            for held in range(1, 3):
                player, gain = _draw(
                    player, cards[dealt], shares[dealt], values[held, :, dealer], with_card
                )
                luck += gain
                dealt += 1
            first, playing = True, True
            while player != BUST:
                row = out[count]
                count += 1
                row.shoe, row.state, row.dealt = shoe, states[player, up_card], dealt
                row.first = first
                row.random_action = int(uniforms[shoe, dealt] * (n_actions if first else 2))
                for rank in range(10):
                    row.shares[rank] = shares[dealt, rank]

                row.dealer, payoff, gain, end = _settle(player, dealer, dealt, cards, shares, table)
                row.payoff[STAY], row.luck[STAY] = payoff, luck + gain
                if playing and row.random_action == STAY:
                    start, playing = end, False

                if first and n_actions > DOUBLE:
                    doubled, own = _draw(
                        player, cards[dealt], shares[dealt], values[4, :, dealer], with_card
                    )
                    _, payoff, gain, end = _settle(doubled, dealer, dealt + 1, cards, shares, table)
                    row.payoff[DOUBLE], row.luck[DOUBLE] = 2 * payoff, luck + 2 * (own + gain)
                    if row.random_action == DOUBLE:
                        start, playing = end, False

                player, gain = _draw(
                    player, cards[dealt], shares[dealt], values[3, :, dealer], with_card
                )
                luck, dealt, first = luck + gain, dealt + 1, False
                if player == BUST:
                    row.last, row.payoff[HIT], row.luck[HIT] = True, -1.0, luck
            if playing:
                start = dealt
    return count
