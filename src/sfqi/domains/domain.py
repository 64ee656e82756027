"""What a domain must provide, so that any method can be run and scored on it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, Protocol

from pydantic import ConfigDict, Field

from sfqi.regression.arrays import Array, Matrix
from sfqi.rl.batch import Clip
from sfqi.rl.q_function import QFunction
from sfqi.rl.transitions import Transitions

# Our domains are pydantic dataclasses, so that a wrong setting is named before anything is drawn.
CHECKED = ConfigDict(extra="forbid", allow_inf_nan=False)
Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1)]


class Optimum(NamedTuple):
    """Q*[task, state, action] at m states, and the features of k visits to each in turn (mk × d).

    `logged[t]` holds the state of each of task t's rows, on the scale of `states`.
    """

    states: Array
    features: Matrix
    q: Array
    logged: list[Array] | None = None


@dataclass(frozen=True)
class Problem:
    """One seed's batch of each task, and how much a Q's greedy policy loses to the best one.

    Attributes:
        tasks: One `Transitions` for each task.
        discount: γ.
        regret: A Q's score. Lower is better.
        clip: The range of the values, as for `FittedQ`.
        measures: Several scores by name, with `regret` among them. A study records them all.
        optimum: Gives Q* where it is known, for `sfqi inspect`.
        simulator: For a method that is written for this domain, such as dynamic programming.
    """

    tasks: list[Transitions]
    discount: float
    regret: Callable[[QFunction], float]
    clip: Clip = True
    measures: Callable[[Any], dict[str, Any]] | None = None
    optimum: Callable[[], Optimum] | None = None
    simulator: Any = None

    @classmethod
    def measured(
        cls,
        tasks: list[Transitions],
        discount: float,
        measures: Callable[[Any], dict[str, Any]],
        **others: Any,
    ) -> "Problem":
        """A problem whose regret is one of its measures."""
        return cls(tasks, discount, lambda q: measures(q)["regret"], measures=measures, **others)

    def score(self, q: Any) -> dict[str, Any]:
        """Every measure of a Q."""
        return self.measures(q) if self.measures else {"regret": self.regret(q)}


class Domain(Protocol):
    """A family of tasks. Its other settings are the arguments of its class.

    Three members are optional. `relative = True` says that the regret is 0 for the best policy
    and 1 for random actions. `most_tasks` and `fewest_rows` are limits that a study checks.
    """

    def draw(self, n_tasks: int, n_rows: int, seed: int) -> Problem:
        """The same arguments give the same problem."""
