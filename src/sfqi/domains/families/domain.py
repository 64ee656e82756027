"""The families as `Domain`s."""

from functools import cache, partial
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from pydantic import AfterValidator, Field
from pydantic.dataclasses import dataclass

from sfqi.domains.domain import CHECKED, Optimum, Problem
from sfqi.domains.families.family import Family, Policy, Situation, levels
from sfqi.domains.families.finite import FiniteFamily
from sfqi.domains.families.grids import Gridworld
from sfqi.domains.families.logbook import LOGS, LogKind
from sfqi.regression.arrays import Array
from sfqi.rl.q_function import QFunction
from sfqi.rl.transitions import Transitions


def _log_name(name: str) -> str:
    if name not in LOGS:
        raise ValueError(f"the logs are {', '.join(LOGS)}")
    return name


LogName = Annotated[str, AfterValidator(_log_name)]


class Logged(NamedTuple):
    """The problem as a table, for a method that reads logs."""

    kind: LogKind
    log: pd.DataFrame


@dataclass(frozen=True, config=CHECKED)
class FamilyDomain:
    """One kind of log. The features are its variables, with categories as codes.

    Regret is relative to the family's controller, which is optimal where the states are few.
    """

    relative: ClassVar[bool] = True

    log: LogName = "cartpole_random"

    def draw(self, n_tasks: int, n_rows: int, seed: int) -> Problem:
        return problem(LOGS[self.log], n_tasks, n_rows, seed)


@dataclass(frozen=True, config=CHECKED)
class GridworldDomain:
    """A `Gridworld` of this size, logged by random moves."""

    relative: ClassVar[bool] = True

    size: Annotated[int, Field(ge=2, le=20)] = 5
    discount: Annotated[float, Field(ge=0, lt=1)] = 0.9

    def draw(self, n_tasks: int, n_rows: int, seed: int) -> Problem:
        grid = Gridworld(self.size, self.discount)
        return problem(LogKind("Gridworld", grid, grid.random, 1, n_rows), n_tasks, n_rows, seed)


def problem(kind: LogKind, n_tasks: int, n_rows: int, seed: int) -> Problem:
    family, log = kind.family, kind.log(seed, n_tasks, n_rows)

    @cache
    def ends() -> list[float]:
        return [family.returns(each, n_tasks).mean() for each in (family.random, family.controller)]

    def measures(q: Any) -> dict[str, float]:
        """Of a Q, or of a `Policy`."""
        low, high = ends()
        own = family.returns(greedy(family, q) if hasattr(q, "act") else q, n_tasks).mean()
        return {"regret": (high - own) / (high - low), "score": (own - low) / (high - low)}

    return Problem.measured(
        transitions(family, log),
        family.discount,
        measures,
        optimum=partial(optimum, family, n_tasks) if isinstance(family, FiniteFamily) else None,
        simulator=Logged(kind, log),
    )


def optimum(family: FiniteFamily, n_tasks: int) -> Optimum:
    states = np.flatnonzero(~family.ends)
    solved = map(family.solved, levels(n_tasks))
    q = np.array([mdp.backup(mdp.policy_values(best))[states] for _, mdp, best in solved])
    if (allowed := family.allowed(states)) is not None:
        q = np.where(allowed, q, -np.inf)
    return Optimum(states, family.observe(states), q)


def greedy(family: Family, q: QFunction) -> Policy:
    def policy(now: Situation) -> Array:
        inputs, allowed = features(family, now), family.allowed(now.states)
        actions = np.zeros(len(inputs))
        for task in np.unique(now.tasks):
            rows = now.tasks == task
            actions[rows] = q.act(task, inputs[rows], None if allowed is None else allowed[rows])
        return family.surely(actions)

    return policy


def transitions(family: Family, log: pd.DataFrame) -> list[Transitions]:
    """Each task's rows, with categories as codes."""

    def matrix(rows: pd.DataFrame, prefix: str, steps: pd.Series) -> Array:
        columns = {name: rows[prefix + name] for name in family.variables}
        for name, labels in family.categories.items():
            columns[name] = pd.Index(labels).get_indexer(columns[name])
        return np.column_stack([*columns.values(), *[steps] * family.staged])

    return [
        Transitions(
            matrix(rows, "", rows["step"]),
            pd.Index(family.actions).get_indexer(rows["action"]),
            rows["reward"],
            matrix(rows, "next_", rows["step"] + 1),
            rows["terminal"],
            next_allowed=masks if (masks := rows.filter(like="next_allowed_")).shape[1] else None,
        )
        for _, rows in log.groupby("task")
    ]


def features(family: Family, now: Situation) -> Array:
    """The same columns, for the states of a rollout."""
    steps = np.full(len(now.tasks), now.step)
    return np.column_stack([family.observe(now.states), *[steps] * family.staged])
