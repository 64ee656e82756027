"""The penalties Ω. Every subclass of `Penalty` with a `name` in this folder is registered."""

from dataclasses import fields, is_dataclass
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from sfqi.regression.penalties.base import Penalty
from sfqi.regression.penalties.group import Group
from sfqi.regression.penalties.group_trace import GroupTrace
from sfqi.regression.penalties.lasso import Lasso
from sfqi.regression.penalties.ridge import NoPenalty, Ridge
from sfqi.regression.penalties.sparse_group import SparseGroup
from sfqi.regression.penalties.trace import Trace

# Tables and help list these first, from the simplest up.
CLASSICAL: list[type[Penalty]] = [NoPenalty, Ridge, Lasso, Group, Trace, SparseGroup, GroupTrace]


def _discover() -> dict[str, type[Penalty]]:
    modules = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
    classes = [c for module in modules for c in vars(module).values() if isinstance(c, type)]
    named = [
        c for c in classes if issubclass(c, Penalty) and "name" in vars(c) and c is not Penalty
    ]
    return {penalty.name: penalty for penalty in (*CLASSICAL, *named)}


PENALTIES = _discover()
# The names of those that have a λ_max.
NORMS = tuple(name for name, penalty in PENALTIES.items() if penalty().terms())


def settings_of(penalty: type[Penalty]) -> list[str]:
    """The arguments that it takes, such as "mix"."""
    return [field.name for field in fields(penalty)] if is_dataclass(penalty) else []


def as_penalty(penalty: str | Penalty, **settings: Any) -> Penalty:
    """The penalty of that name, with those of the settings that it takes; or the object itself."""
    if isinstance(penalty, Penalty):
        if settings.get("groups") is not None or settings.get("mix", 0.5) != 0.5:
            raise ValueError("a Penalty object carries its own mix and groups: give them to it")
        return penalty
    if not isinstance(penalty, str) or penalty not in PENALTIES:
        raise ValueError(
            f"penalty must be one of {', '.join(PENALTIES)}, or a Penalty object, not {penalty!r}"
        )
    if settings.get("groups") is not None and "groups" not in settings_of(PENALTIES[penalty]):
        takers = [name for name, each in PENALTIES.items() if "groups" in settings_of(each)]
        raise ValueError(f"groups needs the penalty {' or '.join(takers)}, not {penalty!r}")
    taken = settings.keys() & settings_of(PENALTIES[penalty])
    return PENALTIES[penalty](**{name: settings[name] for name in taken})
