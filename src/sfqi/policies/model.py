"""One policy for each task, in the user's own names, and the JSON file that holds it."""

import json
import os
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sfqi.features.basis import BLOCK, Basis, Rbf
from sfqi.logs.columns import Columns, label
from sfqi.logs.errors import LogError, listing, quoted, warn
from sfqi.logs.layout import mask_columns
from sfqi.logs.limits import check_limit
from sfqi.logs.log import action_mask, stray_masks
from sfqi.logs.sources import read_tables, unknown_task
from sfqi.policies.writing import write_atomically
from sfqi.rl.linear_q import LinearQ

FORMAT, VERSION = "sfqi-model", 1


@dataclass(frozen=True)
class Training:
    """How a model came about: plain values, all shown in its report.

    `curve`, `candidates` and `transfer` are as in `sfqi.tuning.learn.Learned`. `keep_rates` has,
    for each feature, the share of resamples that kept it. `fingerprints` recognise the logs.
    """

    method: str
    lam: float
    settings: dict[str, Any]
    status: str
    changes: list[float | None]
    solver_converged: bool
    counts: list[list[int]]
    fingerprints: list[str]
    spreads: list[float]
    warnings: list[str] = field(default_factory=list)
    curve: list[dict[str, Any]] = field(default_factory=list)
    candidates: list[dict[str, Any]] = field(default_factory=list)
    transfer: list[dict[str, Any]] | None = None
    keep_rates: list[float] | None = None
    added_tasks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Model:
    tasks: list[str]
    actions: list[str]
    discount: float
    clip: bool | tuple[float, float]
    columns: Columns
    basis: Basis
    q: LinearQ
    training: Training

    @property
    def variables(self) -> list[str]:
        """The state variables, in the order that `act` takes them."""
        return self.basis.variables

    @property
    def kept_features(self) -> list[str]:
        names = self.basis.names()
        return [names[j] for j in self.q.support]

    def predict(self, states: Any, *, columns: Columns | None = None) -> pd.DataFrame:
        """The task, the best action and q_<action> for each row of `states`, in their order.

        `states` is anything that `read_logs` takes, with a task column and the state variables.
        An action that is not allowed, or was never logged in the task, has a Q of NaN.
        """
        if self.training.status == "diverged":
            warn(["this model's fit diverged, so its values cannot be trusted"])
        frames = []
        columns = self.columns.with_changes(columns)
        for table in read_tables(states, columns, ("task", *self.variables), self.tasks):
            tasks = pd.Index(self.tasks).get_indexer(table.tasks())
            flags = {action: table.allows(name) for action, name in mask_columns(table).items()}
            warn(stray_masks(flags, self.actions))
            allowed = action_mask(flags, self.actions, len(table))
            values = self._values(tasks, table.matrix(self.variables), allowed)
            if (stuck := np.isneginf(values).all(axis=1)).any():
                place = f"{table.source}, row {table.frame.index[stuck.argmax()]}"
                raise LogError(f"{place}: it allows none of the actions logged in its task")
            chosen = {
                "task": _typed(self.tasks)[tasks],
                "action": _typed(self.actions)[values.argmax(axis=1)],
            }
            values[np.isneginf(values)] = np.nan
            if isinstance(self.clip, tuple):
                values = values.clip(*self.clip)
            chosen |= {f"q_{action}": values[:, a] for a, action in enumerate(self.actions)}
            frames.append(pd.DataFrame(chosen, index=table.frame.index))
        if isinstance(states, pd.DataFrame):
            return frames[0].set_axis(states.index)
        return pd.concat(frames, ignore_index=True)

    def act(self, task: Any, state: ArrayLike, allowed: ArrayLike | None = None) -> Any:
        """The best action in one state, given as numbers in the order of `variables`.

        `allowed` has one flag for each of `actions`. Labels that are all integers come as integers.
        """
        numbers = np.asarray(state, dtype=float).reshape(1, -1)
        if numbers.size != len(self.variables) or not np.isfinite(numbers).all():
            raise LogError(f"a state is one finite number for each of {listing(self.variables)}")
        if label(task) not in self.tasks:
            raise LogError(unknown_task(task, self.tasks))
        mask = None if allowed is None else np.asarray(allowed, dtype=bool).reshape(1, -1)
        if mask is not None and mask.size != len(self.actions):
            raise LogError(f"allowed is one flag for each of {listing(self.actions)}")
        values = self.q.values(self.tasks.index(label(task)), self.basis.features(numbers), mask)[0]
        if np.isneginf(values).all():
            raise LogError(f"none of the actions logged in task {quoted(task)} is allowed")
        return _typed(self.actions).tolist()[values.argmax()]

    def save(self, path: str | os.PathLike) -> None:
        content = {
            "format": FORMAT,
            "version": VERSION,
            "tasks": self.tasks,
            "actions": self.actions,
            "discount": self.discount,
            "clip": self.clip,
            "columns": asdict(self.columns),
            "basis": asdict(self.basis),
            "q": {
                k: getattr(self.q, k).tolist()
                for k in ("support", "coefficients", "biases", "known")
            },
            "training": asdict(self.training),
        }
        write_atomically(path, json.dumps(content, allow_nan=False) + "\n")

    @classmethod
    def load(cls, path: str | os.PathLike) -> "Model":
        try:
            check_limit(str(path), "bytes", Path(path).stat().st_size)
            content = json.loads(Path(path).read_bytes())
            if content["format"] != FORMAT:
                raise ValueError
            if (version := content["version"]) <= VERSION:
                return cls._from_content(content)
        except OSError as error:
            raise LogError(f"{path}: {error.strerror}") from None
        except (ValueError, TypeError, LookupError):
            raise LogError(f"{path}: not an sfqi model file, or a damaged one") from None
        raise LogError(f"{path}: model format {quoted(version)} needs a newer sfqi")

    @classmethod
    def _from_content(cls, content: dict[str, Any]) -> "Model":
        tasks, actions, clip, q = (content[key] for key in ("tasks", "actions", "clip", "q"))
        rbf = content["basis"]["rbf"]
        basis = Basis(**content["basis"] | {"rbf": rbf and Rbf(**rbf)})
        shape = (len(actions), len(tasks))
        weights = np.zeros((len(actions), basis.n_features, len(tasks)))
        weights[:, q["support"]] = np.reshape(q["coefficients"], (shape[0], -1, shape[1]))
        biases, known = np.reshape(q["biases"], shape), np.reshape(q["known"], shape)
        training = Training(**content["training"])
        # A wrong shape or a lost number would give wrong answers rather than an error.
        arrays: list[tuple[Any, tuple[int, ...]]] = [
            (weights, weights.shape),
            (biases, shape),
            ([basis.offsets, basis.scales], (2, len(basis.variables))),
            (training.counts, shape[::-1]),
            (training.spreads, (basis.n_features,)),
            (training.keep_rates or training.spreads, (basis.n_features,)),
        ]
        for numbers, expected in arrays:
            if np.shape(numbers) != expected or not np.isfinite(numbers).all():
                raise ValueError
        for labels in (tasks, actions, basis.variables):
            if len({each for each in labels if isinstance(each, str)}) != len(labels):
                raise ValueError
        return cls(
            tasks,
            actions,
            float(content["discount"]),
            clip if isinstance(clip, bool) else (clip[0], clip[1]),
            Columns(**content["columns"]),
            basis,
            LinearQ.from_weights(weights, biases.astype(float), known.astype(bool)),
            training,
        )

    def _values(self, tasks: np.ndarray, states: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        values = np.empty(allowed.shape)
        for task, rows in pd.Series(tasks).groupby(tasks).indices.items():
            for block in np.array_split(rows, 1 + len(rows) * self.basis.n_features // BLOCK):
                features = self.basis.features(states[block])
                values[block] = self.q.values(task, features, allowed[block])
        return values


def _typed(labels: list[str]) -> np.ndarray:
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", each) for each in labels):
        return np.array([int(each) for each in labels])
    return np.array(labels, dtype=object)
