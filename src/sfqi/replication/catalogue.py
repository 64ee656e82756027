"""Find the experiments, and make the config of their settings.

An experiment is a module of `experiments/` with `Settings` classes, `rules(config)` and, if it
tests any, `CLAIMS`.
"""

import pkgutil
from collections.abc import Iterator, Mapping
from functools import cache, reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import ValidationError, create_model

from sfqi.replication import experiments
from sfqi.replication.claims.judging import verdict_rules
from sfqi.replication.plan import Rule, Target
from sfqi.replication.settings import Config, Figures, Settings
from sfqi.replication.study.workflow import Tables, study_rules
from sfqi.replication.verify import Verify

FIGURES = "sfqi.replication.figures"


@cache
def modules() -> list[ModuleType]:
    found = pkgutil.iter_modules(experiments.__path__, f"{experiments.__name__}.")
    return [pkgutil.resolve_name(module.name) for module in found]


@cache
def sections() -> dict[str, type[Settings]]:
    values = [value for module in modules() for value in vars(module).values()]
    found: dict[str, type[Settings]] = {}
    for value in [*values, Figures, Verify]:
        is_section = isinstance(value, type) and issubclass(value, Settings) and value.key
        if is_section and found.setdefault(value.key, value) is not value:
            raise ValueError(f"two experiments declare the section {value.key}")
    return dict(sorted(found.items()))


@cache
def config_model() -> type[Config]:
    fields: dict[str, Any] = {key: (section, section()) for key, section in sections().items()}
    return create_model("Config", __base__=Config, **fields)


def merge(base: Any, changes: Any) -> Any:
    if not (isinstance(base, Mapping) and isinstance(changes, Mapping)):
        return changes
    return {**base, **{key: merge(base.get(key), value) for key, value in changes.items()}}


def load(changes: Mapping[str, Any]) -> Config:
    """The defaults, then the scale's changes, then these. The error names every bad key."""
    layers = [config_model()().model_dump()]
    if (scale := changes.get("scale")) in ("quick", "extended"):
        layers.append(getattr(Config, scale))
        layers.append({key: getattr(section, scale) for key, section in sections().items()})
    try:
        return config_model().model_validate(reduce(merge, [*layers, changes]))
    except ValidationError as error:
        raise ValueError("\n".join(map(_fault, error.errors()))) from None


def _fault(error: Mapping[str, Any]) -> str:
    key = ".".join(map(str, ["config", *error["loc"]]))
    if error["type"] == "extra_forbidden":
        return f"{key}: there is no such setting; config/README.md lists them"
    given = "" if isinstance(error["input"], Mapping) else f" (got {error['input']!r})"
    return f"{key}: {error['msg'].removeprefix('Value error, ')}{given}"


def changed_keys(config: Config) -> list[str]:
    """The settings that differ from those of the config's scale."""

    def differing(ours: Any, theirs: Any, path: list[str]) -> Iterator[str]:
        if isinstance(ours, dict) and isinstance(theirs, dict):
            for key in ours | theirs:
                yield from differing(ours.get(key), theirs.get(key), [*path, key])
        elif ours != theirs:
            yield ".".join(path)

    both = config, load({"scale": config.scale})
    ours, theirs = (each.model_dump(exclude={"run", "verify", "outside_data"}) for each in both)
    return list(differing(ours, theirs, []))


def run_name(config: Config) -> str:
    """Only the published settings are called "paper", and so reach the committed reports."""
    is_changed = config.scale == "paper" and changed_keys(config)
    return config.run or ("custom" if is_changed else config.scale)


def declared(config: Config) -> list[Rule | Target | Tables]:
    return [step for module in modules() for step in module.rules(config)]


def plan(config: Config) -> list[Rule | Target]:
    steps = declared(config)
    claims = [claim for module in modules() for claim in getattr(module, "CLAIMS", [])]
    return [
        *study_rules([step for step in steps if isinstance(step, Tables)]),
        *(step for step in steps if not isinstance(step, Tables)),
        *verdict_rules(claims),
    ]


def figures(config: Config, steps: list[Rule | Target]) -> dict[str, dict[str, Any]]:
    """The arguments of `render` for each table that is drawn: by its own module, or as curves."""
    found: dict[str, dict[str, Any]] = {}
    for step in (step for step in steps if isinstance(step, Rule)):
        names = [Path(file).stem for file in step.files() if file.startswith("tables/")]
        if step.plot is not None:
            found[names[0]] = {"draw": f"{FIGURES}.curves:draw", "options": step.plot}
        for name in names:
            if Path(__file__).with_name("figures").joinpath(f"{name}.py").exists():
                found[name] = {"draw": f"{FIGURES}.{name}:draw"}
    return {name: each | {"width": config[Figures].width} for name, each in found.items()}
