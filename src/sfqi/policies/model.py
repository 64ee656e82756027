"""One policy for each task, in the user's own names."""

import os
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sfqi.features.basis import BLOCK, Basis
from sfqi.features.constraint import Constraint, constrained
from sfqi.features.learned import LearnedBasis
from sfqi.features.stages import StagedBasis, within_horizon
from sfqi.kernels.ridge import by_label
from sfqi.logs.columns import Columns
from sfqi.logs.encoding import TableEncoder, Variable
from sfqi.logs.errors import LogError, quoted
from sfqi.logs.labels import typed
from sfqi.logs.log import Log, Terms, read_in_terms
from sfqi.logs.states import States, read_state, read_states
from sfqi.policies.model_file import read_model, write_model
from sfqi.policies.training import Training
from sfqi.rl.linear_q import LinearQ


@dataclass(frozen=True)
class Model:
    """One policy for each task, as `fit` returns it and `Model.load` reads it.

    Attributes:
        tasks: The tasks' labels, as text.
        actions: The actions' labels, as text.
        encoder: Turns the user's columns into numbers.
        basis: Turns those into the features of `q`.
        constraint: If there is one, the policy takes the best of the actions that it leaves open.
        training: How it was fitted: `description` in words, and the verdict in `overall`.
    """

    tasks: list[str]
    actions: list[str]
    discount: float
    clip: bool | tuple[float, float]
    columns: Columns
    basis: Basis | StagedBasis | LearnedBasis
    q: LinearQ
    training: Training
    encoder: TableEncoder = field(default_factory=lambda: TableEncoder([]))
    constraint: Constraint | None = None
    horizon: int | None = None

    def __post_init__(self) -> None:
        if not self.encoder.variables:
            numbers = TableEncoder([Variable(name) for name in self.basis.variables])
            object.__setattr__(self, "encoder", numbers)

    @classmethod
    def of(
        cls,
        log: Log,
        discount: float,
        clip: bool | tuple[float, float],
        horizon: int | None,
        basis: Basis | StagedBasis | LearnedBasis,
        q: LinearQ,
        training: Training,
    ) -> "Model":
        """In the terms of the log that it was fitted to."""
        terms = log.tasks, log.actions, discount, clip, log.columns.remembered()
        return cls(*terms, basis, q, training, log.encoder, horizon=horizon)

    @property
    def uses_step(self) -> bool:
        """Whether the policy depends on the step within an episode."""
        return self.basis.uses_step or bool(self.constraint and self.constraint.basis.uses_step)

    @property
    def variables(self) -> list[str]:
        """The user's columns that make up a state, in the order that `act` takes them."""
        return self.encoder.inputs

    @property
    def kept_features(self) -> list[str]:
        """The features with a weight; for features that the default fit built, their variables."""
        if isinstance(self.basis, LearnedBasis):
            return self.sources(self.basis, *[self.constraint.basis] if self.constraint else [])
        names = self.basis.names()
        return [names[j] for j in self.q.support]

    def sources(self, *bases: LearnedBasis) -> list[str]:
        """The user's columns behind the features."""
        sources = {column.name: column.source for column in self.encoder.columns}
        return list(dict.fromkeys(sources.get(name, name) for b in bases for name in b.used))

    @cached_property
    def terms(self) -> Terms:
        """What later logs and states are read against."""
        if isinstance(self.basis, LearnedBasis):
            names = set(self.kept_features)
        else:
            plain = self.basis.basis if isinstance(self.basis, StagedBasis) else self.basis
            # Each stage has a constant before its features.
            staged = plain is not self.basis
            kept = set(self.q.support % (plain.n_features + staged) - staged)
            names = {plain.variables[j] for k, j in enumerate(plain.linear) if k in kept}
            names |= set(plain.rbf.over if plain.rbf else ())
        used = {each.source for each in self.encoder.columns if {each.name, each.source} & names}
        return Terms(self.encoder, self.actions, self.tasks, used, self.uses_step)

    def values(
        self,
        tasks: np.ndarray | int,
        states: np.ndarray,
        allowed: np.ndarray | None = None,
        steps: np.ndarray | None = None,
    ) -> np.ndarray:
        """Q for each encoded state and action; −∞ where the action is unknown or not allowed.

        `tasks` is one index into the model's tasks, or one for each state.
        """
        values = _values(self.basis, self.q, np.broadcast_to(tasks, len(states)), states, steps)
        if not (values < np.inf).all():
            raise LogError("the model is damaged: its values are not finite numbers")
        return values if allowed is None else np.where(allowed, values, -np.inf)

    def choose(
        self,
        tasks: np.ndarray | int,
        states: np.ndarray,
        allowed: np.ndarray | None = None,
        steps: np.ndarray | None = None,
    ) -> np.ndarray:
        """The index of the policy's action in each encoded state; −1 where it has none."""
        values = self.values(tasks, states, allowed, steps)
        return self._best(values, np.broadcast_to(tasks, len(states)), states, steps)

    def predict(self, states: Any, *, columns: Columns | None = None) -> pd.DataFrame:
        """The task, the best action and q_<action> for each row of `states`, in their order.

        `states` is anything that `read_logs` takes, with a task column and the state variables.
        An action that is not allowed, or was never logged in the task, has a Q of NaN.
        """
        tables = read_states(states, self.columns.with_changes(columns), self.terms)
        frames = [self._predictions(table) for table in tables]
        if isinstance(states, pd.DataFrame):
            return frames[0].set_axis(states.index)
        return pd.concat(frames, ignore_index=True)

    def act(
        self, task: Any, state: Any, allowed: ArrayLike | None = None, step: int | None = None
    ) -> Any:
        """The best action in one state: values by name or in the order of `variables`, or the raw
        observation of the environment that the logs were collected from.

        `allowed` has one flag for each of `actions`, and is needed if the logs forbade any. `step`
        counts from 0, and is needed if the model `uses_step`. The action has the type that it was
        logged in; a joint action is a tuple.
        """
        _, [action] = self._decide(read_state(task, state, allowed, step, self.terms))
        if action < 0:
            raise LogError(f"none of the actions logged in task {quoted(task)} is allowed")
        return self.encoder.action(self.actions, action)

    def read(self, logs: Any, columns: Columns | None = None, *, new_tasks: bool = False) -> Log:
        """Later logs, with the model's encoder and actions, and unless new also its tasks."""
        terms = replace(self.terms, tasks=()) if new_tasks else self.terms
        if isinstance(logs, Log):
            same_terms = (logs.encoder, logs.actions) == (self.encoder, self.actions)
            if same_terms and (new_tasks or set(logs.tasks) <= set(self.tasks)):
                return within_horizon(logs, self.horizon)
            logs, columns = logs.source, columns or logs.columns
        log = read_in_terms(logs, self.columns.with_changes(columns), self.discount, terms)
        if self.uses_step and any(task.steps is None for task in log.transitions):
            raise LogError("this policy depends on the step; add a step or an episode column")
        return within_horizon(log, self.horizon)

    def save(self, path: str | os.PathLike) -> None:
        write_model(path, {each.name: getattr(self, each.name) for each in fields(self)})

    @classmethod
    def load(cls, path: str | os.PathLike) -> "Model":
        return cls(**read_model(path))

    def _decide(self, states: States) -> tuple[np.ndarray, np.ndarray]:
        """Q, and the index of the policy's action."""
        if self.training.status == "diverged":
            raise LogError("this model's fit diverged, so its values mean nothing; fit it again")
        values = self.values(states.tasks, states.features, states.allowed, states.steps)
        return values, self._best(values, states.tasks, states.features, states.steps)

    def _predictions(self, states: States) -> pd.DataFrame:
        values, best = self._decide(states)
        if best.min() < 0:
            place = f"{states.source}, row {states.rows[best.argmin()]}"
            raise LogError(f"{place}: it allows none of the actions logged in its task")
        actions = typed(self.actions, self.encoder.action_type)
        whole = typed(self.tasks).dtype.kind == "i"
        chosen = {
            "task": typed(self.tasks, None if whole else "text")[states.tasks],
            "action": actions[best],
        }
        values[np.isneginf(values)] = np.nan
        if isinstance(self.clip, tuple):
            values = values.clip(*self.clip)
        chosen |= {f"q_{action}": values[:, a] for a, action in enumerate(self.actions)}
        return pd.DataFrame(chosen, index=states.rows)

    def _best(
        self, values: np.ndarray, tasks: np.ndarray, states: np.ndarray, steps: np.ndarray | None
    ) -> np.ndarray:
        usable = ~np.isneginf(values)
        if constraint := self.constraint:
            scores = _values(constraint.basis, constraint.scores, tasks, states, steps)
            values = np.where(constrained(scores, usable, constraint.threshold), values, -np.inf)
        return np.where(usable.any(axis=1), values.argmax(axis=1), -1)


def _values(
    basis: Basis | StagedBasis | LearnedBasis,
    q: LinearQ,
    tasks: np.ndarray,
    states: np.ndarray,
    steps: np.ndarray | None,
) -> np.ndarray:
    values = np.empty((len(states), len(q.biases)))
    for block in np.array_split(
        np.arange(len(states)), 1 + len(states) * basis.n_features // BLOCK
    ):
        features = basis.features(states[block], None if steps is None else steps[block])
        for task, rows in by_label(tasks[block]):
            values[block[rows]] = q.values(task, features[rows])
    return values
