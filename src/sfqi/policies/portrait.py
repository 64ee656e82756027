"""What a policy does in the logged states, as counts and shares that a model file may hold.

No figure stands for under five rows. Where cells of the map have fewer, each has the count of a
block around it; a count that is still smaller is stored as 0.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Influence:
    """One variable, cut into `bins`.

    importance: the share of choices that change when it is shuffled within each task.
    shares: bins × actions, the choices when it is set to each bin in the logged states.
    """

    name: str
    bins: list[str]
    importance: float
    shares: list[list[float]]


@dataclass(frozen=True)
class TaskPortrait:
    """`chosen` and `rows` are the policy's action and the logged rows in each cell of the map.

    agreement: the share of its rows in which the policy takes the logged action.
    probes: its actions in some states that are the same for every task.
    """

    name: str
    chosen: list[int]
    rows: list[int]
    agreement: float | None
    probes: list[int]


@dataclass(frozen=True)
class Portrait:
    """Actions are indices. `influences` come most important first, and two of them span the map.

    The map's cells run along the first, and then up the second.
    logged: the most logged action in each cell, over all tasks; −1 where there is none.
    switches: actions × actions, the share of rows with a logged action and a chosen one.
    """

    actions: list[str]
    influences: list[Influence]
    tasks: list[TaskPortrait]
    logged: list[int]
    switches: list[list[float]]

    @property
    def shape(self) -> tuple[int, int]:
        """The map's rows and columns."""
        across, up = [*(len(each.bins) for each in self.influences), 1][:2]
        return up, across

    def __post_init__(self) -> None:
        if not (self.influences and self.tasks and self.tasks[0].probes):
            raise ValueError("a portrait needs a variable, a task and a probe")
        n_actions, n_cells = len(self.actions), self.shape[0] * self.shape[1]
        maps = [self.logged, *(each for task in self.tasks for each in (task.chosen, task.rows))]
        tables = [(self.switches, n_actions), *((v.shares, len(v.bins)) for v in self.influences)]
        if (
            any(len(cells) != n_cells for cells in maps)
            or any(len(task.probes) != len(self.tasks[0].probes) for task in self.tasks)
            or any(np.shape(table) != (length, n_actions) for table, length in tables)
        ):
            raise ValueError("the sizes of a portrait's parts do not fit each other")
        indices = [self.logged, *(task.chosen + task.probes for task in self.tasks)]
        if not all(min(each) >= -1 and max(each) < n_actions for each in indices):
            raise ValueError("a portrait has an action that does not exist")
