"""The JSON file that holds a model: its schema, and the step up from each older version.

`ModelFile` has the fields of `Model`. A new field goes into both, with a default that suits older
files. A new kind of basis is a dataclass with a `kind` of its own, added to `AnyBasis`.
"""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from sfqi.features.basis import Basis
from sfqi.features.constraint import Constraint
from sfqi.features.learned import LearnedBasis
from sfqi.features.stages import StagedBasis
from sfqi.logs.columns import Columns
from sfqi.logs.encoding import TableEncoder
from sfqi.logs.errors import LogError, quoted
from sfqi.logs.limits import LIMITS, check_limit
from sfqi.policies.training import Training
from sfqi.policies.writing import write_atomically
from sfqi.rl.linear_q import LinearQ

FORMAT, VERSION = "sfqi-model", 3
# No fit gives a larger number, and the product of two would overflow.
LARGEST = 1e150
AnyBasis = Annotated[Basis | StagedBasis | LearnedBasis, Field(discriminator="kind")]
# Each rule is a field, whether it is sound, and what is wrong if it is not.
Rules = Iterator[tuple[str, object, str]]


class Weights(BaseModel):
    """The arrays of a `LinearQ`."""

    model_config = ConfigDict(allow_inf_nan=False, extra="forbid")

    support: list[Annotated[int, Field(ge=0)]]
    coefficients: list[list[list[float]]]
    biases: list[list[float]]
    known: list[list[bool]]

    def linear_q(self, n_features: int) -> LinearQ:
        biases = np.array(self.biases)
        coefficients = np.reshape(self.coefficients, (len(biases), -1, biases.shape[1]))
        support = np.array(self.support, dtype=np.intp)
        return LinearQ(support, coefficients, biases, np.array(self.known), n_features)


class ModelFile(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, extra="forbid")

    format: Literal["sfqi-model"]
    version: Literal[3]
    tasks: list[str] = Field(min_length=1, max_length=LIMITS["tasks"])
    actions: list[str] = Field(min_length=1, max_length=LIMITS["actions"])
    discount: float = Field(ge=0, le=1)
    clip: bool | tuple[float, float]
    columns: Columns
    encoder: TableEncoder
    basis: AnyBasis
    q: Weights
    training: Training
    constraint: Constraint | None = None
    horizon: Annotated[int, Field(ge=1)] | None = None

    @model_validator(mode="after")
    def _check(self) -> "ModelFile":
        """Fields that do not fit each other would give wrong answers rather than an error."""
        for name, holds, problem in self._rules():
            if not holds:
                raise ValueError(f"{name}: {problem}")
        return self

    def _rules(self) -> Rules:
        q, training = self.q, self.training
        n_tasks, n_actions = len(self.tasks), len(self.actions)
        for name, labels in (("tasks", self.tasks), ("actions", self.actions)):
            yield name, len(set(labels)) == len(labels), "a label stands twice"
        ordered = isinstance(self.clip, bool) or self.clip[0] < self.clip[1]
        yield "clip", ordered, "the lower bound must come first"
        yield "basis.variables", self.basis.variables == self.encoder.names(), "not the encoder's"
        n_features = self.basis.n_features
        shapes = {
            "q.coefficients": (q.coefficients, (n_actions, len(q.support), n_tasks)),
            "q.biases": (q.biases, (n_actions, n_tasks)),
            "q.known": (q.known, (n_actions, n_tasks)),
            "training.counts": (training.counts, (n_tasks, n_actions)),
            "training.spreads": (training.spreads, (n_features,)),
            "training.keep_rates": (training.keep_rates or training.spreads, (n_features,)),
        }
        rising = all(np.diff([*q.support, n_features]) > 0)
        yield "q.support", rising, f"the indices must rise, and stay below {n_features}"
        for name, (values, shape) in shapes.items():
            yield name, _has_shape(values, shape), f"its size must be {' × '.join(map(str, shape))}"
        yield "q.known", np.any(q.known, axis=0).all(), "a task has no action"
        if constraint := self.constraint:
            fits = (len(constraint.weights), len(constraint.offsets)) == (n_tasks, n_actions)
            yield "constraint.weights", fits, "each task and action needs its own"
            yield (
                "constraint.basis",
                constraint.basis.variables == self.basis.variables,
                "not the encoder's",
            )
        added = training.added_tasks
        n_learned = n_tasks - len(added)
        are_last = n_learned > 0 and added == self.tasks[n_learned:]
        yield "training.added_tasks", are_last, "they must be the last of the tasks"
        rows = training.transfer
        one_each = not rows or (
            len(rows) == n_learned and {len(r["interval"]) for r in rows} == {2}
        )
        yield "training.transfer", one_each, "each task needs a row with an interval"
        mean = training.settings.get("shared_mean")
        yield "training.settings", isinstance(mean, int | float | None), "shared_mean is no number"
        yield "training.settings", _is_shallow(training.settings), "it is nested too deeply"


def write_model(path: str | os.PathLike, model: Mapping[str, Any]) -> None:
    """From the fields of a `Model`."""
    q = {name: getattr(model["q"], name).tolist() for name in Weights.model_fields}
    content = {"format": FORMAT, "version": VERSION, **model, "q": q}
    write_atomically(path, _validated(path, content).model_dump_json() + "\n", "model")


def read_model(path: str | os.PathLike) -> dict[str, Any]:
    """The fields of a `Model`."""
    try:
        check_limit(str(path), "bytes", Path(path).stat().st_size)
        content = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise LogError(f"{path}: {error.strerror}") from None
    except RecursionError:
        raise LogError(f"{path}: a damaged model file: its JSON is nested too deeply") from None
    except (json.JSONDecodeError, UnicodeError):
        raise LogError(f"{path}: not an sfqi model file, or a damaged one") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise LogError(f"{path}: not an sfqi model file")
    version = content.get("version")
    if isinstance(version, int) and version > VERSION:
        raise LogError(f"{path}: model format {quoted(version)} needs a newer sfqi")
    try:
        for older, migrate in enumerate((_from_version_1, _from_version_2), start=1):
            content = migrate(content) if content.get("version") == older else content
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError):
        problem = "its basis or its constraint is incomplete"
        raise LogError(f"{path}: a damaged model: {problem}") from None
    file = _validated(path, content)
    for name in sorted(content.keys() - {"training", "clip"}):
        if _largest(content[name]) > LARGEST:
            raise LogError(f"{path}: a damaged model: {quoted(name)}: a number is too large")
    fields = {name: value for name, value in file if name not in ("format", "version")}
    return fields | {"q": file.q.linear_q(file.basis.n_features)}


def _from_version_1(content: dict[str, Any]) -> dict[str, Any]:
    """Its variables were all numbers, of which none could be missing, under one kind of basis."""
    basis = content.get("basis")
    basis = basis if isinstance(basis, dict) else {}
    names = basis.get("variables")
    variables = [{"name": name} for name in names] if isinstance(names, list) else None
    return content | {
        "version": 2,
        "encoder": {"variables": variables},
        "basis": basis | {"kind": "grid"},
    }


def _from_version_2(content: dict[str, Any]) -> dict[str, Any]:
    """Its constraint was a `guide` with a `share`, and its learned bases `bumps` or `leaves`."""

    def renamed(basis: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(basis, dict) or basis.get("kind") != "learned":
            return basis
        bumps, basis["trees"] = basis.pop("bumps", None), basis.pop("leaves", None)
        if bumps:
            # An indicator of a code had the values 0 and 1/2: a flag with a spread of 2.
            columns, codes, first = (
                bumps.pop("variables"),
                bumps.pop("codes"),
                len(basis["widths"]) + 1,
            )
            basis["indicators"] = [(columns[int(position)], value) for position, value in codes]
            basis["nystrom"] = bumps | {
                "columns": [*columns, *range(first, first + len(codes))],
                "means": bumps["means"] + [0] * len(codes),
                "spreads": bumps["spreads"] + [2] * len(codes),
            }
        return basis

    if constraint := content.pop("guide", None):
        constraint |= {"basis": renamed(constraint["basis"]), "threshold": constraint.pop("share")}
    return content | {
        "version": 3,
        "basis": renamed(content.get("basis", {})),
        "constraint": constraint,
    }


def _validated(path: str | os.PathLike, content: dict[str, Any]) -> ModelFile:
    try:
        return ModelFile.model_validate(content)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        # Pydantic's path also names the member of a union that it tried.
        steps = [
            str(step) for step in first["loc"] if step not in ("grid", "staged", "learned", "bool")
        ]
        place = f"{quoted('.'.join(steps))}: " if steps else ""
        problem = first["msg"].removeprefix("Value error, ")[:200]
        raise LogError(f"{path}: a damaged model: {place}{' '.join(problem.split())}") from None


def _largest(value: Any) -> float:
    if isinstance(value, dict | list):
        return max(map(_largest, value.values() if isinstance(value, dict) else value), default=0)
    return abs(value) if isinstance(value, int | float) else 0


def _is_shallow(value: Any, depth: int = 5) -> bool:
    if not isinstance(value, dict | list):
        return True
    inner = value.values() if isinstance(value, dict) else value
    return depth > 0 and all(_is_shallow(each, depth - 1) for each in inner)


def _has_shape(values: Any, shape: tuple[int, ...]) -> bool:
    return len(values) == shape[0] and all(
        _has_shape(row, shape[1:]) for row in values if shape[1:]
    )
