"""A copy of a basis for each stage, so that a linear Q may differ from one step to the next."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from sfqi.features.basis import Basis
from sfqi.logs.errors import LogError, counted, option
from sfqi.logs.limits import check_limit
from sfqi.logs.log import Log
from sfqi.rl.transitions import Transitions

# With more stages, most features of a row are zero.
DENSE_UP_TO = 5


@dataclass(frozen=True)
class StagedBasis:
    """Each stage has a constant and the features of `basis`. Later steps count as the last."""

    basis: Basis
    n_stages: int
    kind: Literal["staged"] = "staged"

    def __post_init__(self) -> None:
        if self.n_stages < 1:
            raise ValueError("there must be a stage")
        check_limit(f"{counted(self.n_stages, 'stage')}", "features", self.n_features)

    @property
    def variables(self) -> list[str]:
        return self.basis.variables

    @property
    def n_features(self) -> int:
        return self.n_stages * (1 + self.basis.n_features)

    @property
    def uses_step(self) -> bool:
        return True

    def names(self) -> list[str]:
        own = ["constant", *self.basis.names()]
        return [f"{name} at stage {h + 1}" for h in range(self.n_stages) for name in own]

    def features(self, states: np.ndarray, steps: np.ndarray | None = None) -> Any:
        from scipy.sparse import coo_array, csr_array, hstack

        own = coo_array(
            hstack([csr_array(np.ones((len(states), 1))), csr_array(self.basis.features(states))])
        )
        stages = np.broadcast_to(0 if steps is None else steps, len(states)).clip(
            0, self.n_stages - 1
        )
        places = own.row, own.col + own.shape[1] * stages[own.row].astype(int)
        staged = csr_array((own.data, places), shape=(len(states), self.n_features))
        return staged.toarray() if self.n_stages <= DENSE_UP_TO and not self.basis.rbf else staged

    def transitions(self, log: Log) -> list[Transitions]:
        return [
            replace(
                task,
                features=self.features(task.features, task.steps),
                next_features=self.features(task.next_features, np.add(task.steps, 1)),
            )
            for task in log.transitions
            if task.steps is not None
        ]


def within_horizon(log: Log, horizon: int | None) -> Log:
    """The logs with every episode ending after `horizon` steps."""
    if horizon is None:
        return log
    tasks, n_later = [], 0
    for name, task in zip(log.tasks, log.transitions, strict=True):
        if task.steps is None or not (task.steps < horizon).any():
            raise LogError(
                f"{option('horizon')} needs the first steps of episodes, which task {name!r} does "
                "not show; add a step or an episode column"
            )
        n_later += int((task.steps >= horizon).sum())
        ended = replace(task, terminal=task.terminal | (task.steps == horizon - 1))
        tasks.append(ended.take(task.steps < horizon))
    note = f"left out {counted(n_later, 'row')} past the horizon of {counted(horizon, 'step')}"
    return replace(log, transitions=tasks, notes=log.notes + [note] * bool(n_later))
