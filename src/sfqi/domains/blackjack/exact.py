"""Blackjack with an infinite deck, solved exactly."""

import numpy as np

from sfqi.domains.blackjack.rules import (
    BUST,
    EMPTY,
    FULL_SHARES,
    HIT,
    N_STATES,
    STATE_HAND,
    STATE_UP_CARD,
    STAY,
    WITH_CARD,
    Rules,
)
from sfqi.rl.tabular import FiniteMDP, q_iteration

# The chance that one more card turns a hand (row) into another (column).
DRAW = np.eye(BUST + 1)[WITH_CARD].transpose(0, 2, 1) @ FULL_SHARES
START = DRAW[EMPTY] @ DRAW[:, STATE_HAND] * FULL_SHARES[STATE_UP_CARD]
STATE_DEALER = WITH_CARD[EMPTY, STATE_UP_CARD]


def standing_values(rules: Rules) -> np.ndarray:
    """The expected payoff of standing, by the player's hand and the dealer's hand so far."""
    step = np.where(rules.dealer_draws[:, None], DRAW, np.eye(BUST + 1))
    return rules.payoffs @ np.linalg.matrix_power(step, 22).T  # no hand lasts 22 cards


def hit_stay_mdp(rules: Rules) -> FiniteMDP:
    """The game without doubling, over the 280 states."""
    transitions = np.zeros((N_STATES, 2, N_STATES))
    same_up_card = np.equal.outer(STATE_UP_CARD, STATE_UP_CARD)
    transitions[:, HIT] = DRAW[np.ix_(STATE_HAND, STATE_HAND)] * same_up_card
    rewards = np.zeros((N_STATES, 2))
    rewards[:, STAY] = standing_values(rules)[STATE_HAND, STATE_DEALER]
    rewards[:, HIT] = -DRAW[STATE_HAND, BUST]
    return FiniteMDP(transitions, rewards, discount=1.0)


def optimal_q(rules: Rules, n_actions: int) -> np.ndarray:
    """Q*[state, action]. Doubling ends the hand, so allowing it changes no other action's value."""
    doubling = 2 * (DRAW @ standing_values(rules))[STATE_HAND, STATE_DEALER]
    return np.column_stack([q_iteration(hit_stay_mdp(rules)), doubling])[:, :n_actions]


def optimal_return(rules: Rules, n_actions: int) -> float:
    """What the best strategy wins per hand, in stakes."""
    return float(START @ optimal_q(rules, n_actions).max(axis=1))


def stage_values(rules: Rules, n_actions: int) -> np.ndarray:
    """The optimal value of [cards held, player's hand, dealer's hand], for 0, 1, 2, 3+ cards."""
    q = optimal_q(rules, n_actions)
    values = np.full((4, BUST + 1, BUST + 1), -1.0)
    values[3, STATE_HAND, STATE_DEALER] = q[:, [STAY, HIT]].max(axis=1)
    values[2, STATE_HAND, STATE_DEALER] = q.max(axis=1)
    values[1] = DRAW @ values[2]
    values[0] = DRAW @ values[1]
    return values
