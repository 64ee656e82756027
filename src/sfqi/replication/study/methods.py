"""How a study names a method: by its name alone, or in a mapping with its options."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import AfterValidator, TypeAdapter

from sfqi.learners.learner import Learner, title
from sfqi.learners.registry import load_object
from sfqi.learners.regressor import Regressor
from sfqi.replication.settings import Bias, LogGrid, Several, typed
from sfqi.replication.study.running import Procedure, learner_of
from sfqi.rl.fitter import Fitter

PROCEDURES = {
    name: f"sfqi.replication.experiments.baselines:{name}"
    for name in ("lspi_lstd", "lspi_lspe", "lasso_td")
}
# The study sets these, so that they are the same for every method.
RESERVED = ("lam", "discount", "clip", "max_iterations", "tol", "solver_tol")


class Entry(NamedTuple):
    """A method in a study. `bias` and `lams` are None where it has the study's."""

    method: str
    label: str
    options: dict[str, Any]
    bias: str | None
    lams: list[float] | None

    @classmethod
    def of(cls, given: str | Mapping[str, Any]) -> "Entry":
        options: dict[str, Any] = dict(given) if isinstance(given, Mapping) else {"method": given}
        if not isinstance(name := options.pop("method", None), str):
            raise ValueError("a method needs its name, alone or as in {method: gl, label: Ours}")
        label = str(options.pop("label", "") or title(name, options.get("shared_mean")))
        bias, lams = options.pop("bias", None), None
        if "lams" in options:
            lams = LogGrid.model_validate(grid).values if (grid := options.pop("lams")) else []
        return cls(PROCEDURES.get(name, name), label, options, bias, lams)

    def learner(self) -> Learner | None:
        """None for "auto" and for a `Procedure`."""
        named = load_object(self.method) if ":" in self.method else self.method
        if self.method == "auto" or isinstance(named, Procedure):
            return None
        options = {key: value for key, value in self.options.items() if key != "check_transfer"}
        return learner_of(self.method, self.bias or "intercept", options)


def _trial_fitter(learner: Learner) -> Fitter:
    return learner.prepare([[np.eye(3, 8)] * 2] * 2)


def check_method(given: str | dict[str, Any]) -> str | dict[str, Any]:
    if isinstance(given, dict):
        given = {key: value if key == "label" else typed(value) for key, value in given.items()}
    entry = Entry.of(given)
    if reserved := [name for name in RESERVED if name in entry.options]:
        raise ValueError(f"{reserved[0]} is set for all methods at once, not for {entry.label}")
    if entry.bias:
        TypeAdapter(Bias).validate_python(entry.bias)
    try:
        learner = entry.learner()
        if learner and entry.options and not hasattr(learner, "config"):
            _trial_fitter(learner)
    except TypeError as error:
        raise ValueError(f"the options do not suit {entry.method}: {error}") from None
    if isinstance(learner, Regressor) and (name := learner.lam_parameter):
        if name not in learner.estimator.get_params():
            raise ValueError(f"lam_parameter: {entry.method} has no parameter {name}")
        if name in entry.options:
            raise ValueError(f"λ sets {name}, so the value given for it would be ignored")
    if learner and (entry.lams is not None) and bool(entry.lams) != learner.takes_lam:
        has = (
            "has a λ, and needs a grid" if learner.takes_lam else "has no λ, and would ignore lams"
        )
        raise ValueError(f"{entry.label} {has}")
    return given


def _labelled_apart(methods: list[Any]) -> list[Any]:
    labels = [Entry.of(method).label for method in methods]
    if twice := [label for label in labels if labels.count(label) > 1]:
        raise ValueError(f"two methods are called {twice[0]}: give one a label")
    return methods


Method = Annotated[Any, AfterValidator(check_method)]
Methods = Annotated[Several[Method], AfterValidator(_labelled_apart)]


def check_grid_is_used(methods: Iterable[Any]) -> None:
    """For a grid of λ that the user gave. A `Learner` says itself whether it has a λ."""
    for entry in map(Entry.of, methods):
        learner = entry.learner()
        if isinstance(learner, Regressor) and not learner.takes_lam and entry.lams is None:
            raise ValueError(
                f"{entry.label} would ignore lams. Name the parameter that λ sets, as in "
                f'{{method: "{entry.method}", lam_parameter: alpha}}, or give it lams: null'
            )


def check_tuning(entry: Entry, tunings: Sequence[str], lams: Sequence[float]) -> None:
    learner, on_grid = entry.learner(), set(tunings) != {"logs"}
    if entry.method == "auto" and on_grid:
        raise ValueError("auto chooses everything from the logs, so it needs tuning: [logs]")
    if entry.lams and not on_grid:
        raise ValueError(f"tuning from the logs would ignore the lams of {entry.label}")
    if "logs" in tunings and not learner and entry.method != "auto":
        raise ValueError(f"{entry.label} is not FQI, so its λ cannot be chosen from the logs")
    if not (learner and learner.takes_lam):
        return
    if on_grid and not (entry.lams or lams):
        raise ValueError(f"{entry.label} has a λ, so the study needs lams")
    fitter = None
    if "logs" in tunings:
        # A user's method may fail on these made-up designs, and still work on real ones.
        with contextlib.suppress(Exception):
            fitter = _trial_fitter(learner)
    if fitter and type(fitter).largest_lam is Fitter.largest_lam:
        raise ValueError(
            f"to be tuned from the logs, the Fitter of {entry.label} needs largest_lam"
        )
