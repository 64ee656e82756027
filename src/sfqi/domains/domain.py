"""What a domain must provide, so that any method can be run and scored on it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from sfqi.rl.batch import Clip
from sfqi.rl.q_function import QFunction
from sfqi.rl.transitions import Transitions


@dataclass(frozen=True)
class Problem:
    """One seed's batch of each task, and how much a Q's greedy policy loses to the best one."""

    tasks: list[Transitions]
    discount: float
    regret: Callable[[QFunction], float]
    clip: Clip = True


class Domain(Protocol):
    """A family of tasks. Its other settings are the arguments of its class."""

    def draw(self, n_tasks: int, n_rows: int, seed: int) -> Problem:
        """The same arguments give the same problem."""
