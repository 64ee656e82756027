"""Repeat one run of a study, and keep what its job threw away."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import yaml

from sfqi.domains.domain import Problem
from sfqi.replication import catalogue
from sfqi.replication.settings import typed
from sfqi.replication.study.running import Run, scored_fits
from sfqi.replication.study.study import defaults
from sfqi.replication.study.workflow import Tables
from sfqi.rl.fqi import FQIResult

# The most iterations of one fit whose policies are scored.
SCORED_ITERATIONS = 30


class InspectedFit(NamedTuple):
    """`scores` is the fit's row of the table, and `regrets` has the regret at some iterations."""

    q: Any
    scores: dict[str, Any]
    result: FQIResult | None
    regrets: dict[int, float]


@dataclass(frozen=True)
class Inspection:
    """One run of a study, opened.

    Attributes:
        name: The study and the run, in words.
        problem: The batches in `problem.tasks`, the scores, and Q* where it is known.
        fits: For each λ, its `q`, its `scores`, the `result` of FQI and the `regrets` on the way.
    """

    name: str
    problem: Problem
    fits: list[InspectedFit]

    @property
    def table(self) -> pd.DataFrame:
        """One row for each λ, as the job wrote it."""
        return pd.DataFrame([fit.scores for fit in self.fits])

    def write(self, path: str | os.PathLike, task: int = 0) -> None:
        """Write one HTML page, which draws the data and the Q of `task`."""
        from sfqi.policies.writing import write_atomically
        from sfqi.replication.figures.inspection import page

        if not 0 <= task < len(self.problem.tasks):
            raise ValueError(f"task must lie from 0 to {len(self.problem.tasks) - 1}, not {task}")
        write_atomically(path, page(self, task), "run page")


def inspect(
    study: str, /, config: Mapping[str, Any] | str | os.PathLike | None = None, **where: Any
) -> Inspection:
    """Repeat the run of a study that `where` picks, such as `method="gl", n_tasks=3, seed=16`.

    Args:
        study: The name of one of its tables, such as "fig_6_1".
        config: The settings that the pipeline was given, or the YAML file that holds them.
        where: The method, the seed, and the value of each axis that has several.
    """
    run, labels = find(study, _settings(config), typed(where))
    problem, fits = run.draw.problem(), []
    iterates: list[Any] = []
    for fit in scored_fits(problem, run):
        # Watching a run changes how some methods compute, so the watched one is a second run.
        if fit.result and not run.from_logs and "bias" in fit.columns:
            once = replace(run, lams=[fit.columns["lam"]])
            next(scored_fits(problem, once, iterates.append))
        counts = range(len(iterates), 0, -max(-(-len(iterates) // SCORED_ITERATIONS), 1))
        regrets = {count: problem.regret(iterates[count - 1]) for count in reversed(counts)}
        fits.append(InspectedFit(fit.q, fit.columns, fit.result, regrets))
        iterates.clear()
    return Inspection(" ".join([study, *(f"{k}={v}" for k, v in labels.items())]), problem, fits)


def _settings(config: Mapping[str, Any] | str | os.PathLike | None) -> Mapping[str, Any]:
    if config is None or isinstance(config, Mapping):
        return config or {}
    try:
        settings = yaml.safe_load(Path(config).read_bytes()) or {}
    except yaml.YAMLError as error:
        raise ValueError(f"{config} is not YAML: {' '.join(str(error).split())}") from None
    if not isinstance(settings, Mapping):
        raise ValueError(f"{config} must hold a mapping of settings")
    return settings


def find(name: str, settings: Mapping[str, Any], where: dict[str, Any]) -> tuple[Run, dict]:
    """The one run that matches, and its columns in the table."""
    steps = [s for s in catalogue.declared(catalogue.load(settings)) if isinstance(s, Tables)]
    named = {Path(file).stem: step for step in steps for file in step.outputs}
    if name not in named:
        firsts = ", ".join(Path(step.outputs[0]).stem for step in steps)
        raise ValueError(f"there is no study {name}; there are {firsts}")
    found = list(_runs(named[name]))
    for key, value in where.items():
        values = dict.fromkeys(str(known[key]) for *_, known in found if key in known)
        if not values:
            raise ValueError(f"{name} has no axis {key}; it has {', '.join(found[0][1])}")
        if not (found := [e for e in found if e[2].get(key) in (value, str(value))]):
            raise ValueError(f"{name} has no such run with {key}={value}: use {', '.join(values)}")
    # Tuning by the oracle runs the whole grid, so it is what a run means unless `tuning` is given.
    found = [entry for entry in found if not entry[0].from_logs] or found
    keys = dict.fromkeys(key for _, labels, _ in found for key in labels)
    choices = {key: dict.fromkeys(str(labels.get(key)) for _, labels, _ in found) for key in keys}
    if open_ := [f"{key}={'|'.join(each)}" for key, each in choices.items() if len(each) > 1]:
        raise ValueError(f"{len(found)} runs of {name} match; add {' '.join(open_)}")
    return found[0][:2]


def _runs(tables: Tables) -> Iterator[tuple[Run, dict[str, Any], dict[str, Any]]]:
    """Each run, its columns, and those with every setting that does not vary."""
    for job in (job for study in tables.studies for job in study.jobs):
        for run, labels in zip(job.runs, job.labels, strict=True):
            draw = run.draw
            sizes = {"n_tasks": draw.n_tasks, "n_rows": draw.n_rows}
            yield run, labels, defaults(draw.domain) | draw.settings | sizes | labels
