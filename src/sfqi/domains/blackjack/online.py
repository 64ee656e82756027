"""Hit-and-stay blackjack as an environment for the online learners."""

from collections.abc import Sequence

import numpy as np

from sfqi.domains.blackjack.rules import N_STATES, PLAYER_HANDS, STATE_UP_CARD, STAY
from sfqi.domains.blackjack.shoe import Hands

# The features that are 1 in each state. One-hot features would make a linear learner tabular, so
# the linear one gets a weight per player's hand plus a weight per up-card.
TABULAR = np.arange(N_STATES)[:, None]
ADDITIVE = np.column_stack([np.arange(N_STATES) // 10, len(PLAYER_HANDS) + STATE_UP_CARD])


class BlackjackLanes:
    """Lane i plays, in order, the hands of task i % T, so each task is dealt `copies` times."""

    n_actions = 2

    def __init__(self, hands: Sequence[Hands], copies: int = 1) -> None:
        self.n_lanes = len(hands) * copies
        self._decisions = {
            name: np.concatenate([task.decisions[name] for task in hands])
            for name in ("state", "last", "payoff")
        }
        starts = np.flatnonzero(np.concatenate([task.decisions["first"] for task in hands]))
        self._starts = starts.reshape(len(hands), -1).T
        self._copies, self._episode = copies, 0

    def reset(self) -> np.ndarray:
        self._rows = np.tile(self._starts[self._episode], self._copies)
        self._episode += 1
        return self._decisions["state"][self._rows]

    def step(self, lanes: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, ...]:
        rows = self._rows[lanes]
        ended = (actions == STAY) | self._decisions["last"][rows]
        self._rows[lanes] = after = rows + ~ended
        return self._decisions["state"][after], self._decisions["payoff"][rows, actions], ended
