"""The declaration of a study, and the runs that it stands for."""

import inspect
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple, get_args

import pandas as pd
from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from sfqi.domains.suite import locate
from sfqi.learners.registry import load_object
from sfqi.replication.plan import combinations
from sfqi.replication.runner import digest
from sfqi.replication.settings import Iteration
from sfqi.replication.study.methods import Entry, check_method, check_tuning
from sfqi.replication.study.results import Results
from sfqi.replication.study.running import Draw, Run, run_all

Tuning = Literal["oracle", "held_out", "logs"]


class Job(NamedTuple):
    """Runs, and the columns that name each in the table. Equal runs have an equal `key`."""

    runs: list[Run]
    labels: list[dict[str, Any]]

    @property
    def key(self) -> str:
        text = json.dumps(self.runs, default=vars, sort_keys=True)
        return digest(str(json.loads(text, parse_int=float)))


@dataclass(frozen=True)
class Study:
    """Every method, at every point of the axes, under every way to choose λ, for every seed.

    All methods get the same batches, bias, clipping and grid of λ.

    Attributes:
        domain: A name of the suite, or "module:Name".
        methods: Names, or mappings with `method`, the method's options, and any of `label`, `bias`
            and `lams`.
        axes: The values of each setting that varies: `n_tasks`, `n_rows`, `discount`, `domain`, or
            any setting of the domain. A point is one combination of them.
        seeds: Each seed draws one problem at each point.
        lams: The grid of λ.
        tuning: "oracle" takes the grid's λ with the least mean `metric`, "held_out" the best on the
            other seeds, and "logs" the one that `learn` chooses.
        settings: Those of the same settings that do not vary.
        fqi: Any of `bias`, `max_iterations`, `tol` and `solver_tol`.
        metric: The measure that the oracle minimises.
        tags: Columns that tell this study from others in one table.
        relative_lams: Whether `lams` are shares of the first iteration's λ_max.
        together: Whether a seed's runs are one job, for runs that cost less than starting one.
    """

    domain: str
    methods: Sequence[Any]
    axes: Mapping[str, Sequence[Any]]
    seeds: Sequence[int]
    lams: Sequence[float] = ()
    tuning: Sequence[Tuning] = ("oracle",)
    settings: Mapping[str, Any] = field(default_factory=dict)
    fqi: Mapping[str, Any] = field(default_factory=dict)
    metric: str = "regret"
    tags: Mapping[str, Any] = field(default_factory=dict)
    relative_lams: bool = False
    together: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "seeds", list(self.seeds))

    def run(self) -> Results:
        """Run every job in this process, with no cache."""
        self.check()
        return collect([self], [pd.DataFrame(run_all(job.runs)) for job in self.jobs])

    def check(self) -> None:
        """Raise `ValueError` for whatever would stop a job, as far as that shows beforehand."""
        if unknown := set(self.tuning) - set(get_args(Tuning)):
            raise ValueError(f"tuning is any of {', '.join(get_args(Tuning))}, not {unknown.pop()}")
        if "held_out" in self.tuning and len(self.seeds) < 2:
            raise ValueError("the tuning held_out needs two seeds or more")
        for method in self.methods:
            check_tuning(Entry.of(check_method(method)), self.tuning, self.lams)
        for point in combinations(**self.axes):
            domain_of(self.draw(point, 0))

    def draw(self, point: Mapping[str, Any], seed: int) -> Draw:
        settings = to_jsonable_python({"domain": self.domain, **self.settings, **point})
        if missing := {"n_tasks", "n_rows"} - settings.keys():
            raise ValueError(f"a study needs {missing.pop()} among its axes or its settings")
        path, implied = locate(settings.pop("domain"))
        n_tasks, n_rows, known = settings.pop("n_tasks"), settings.pop("n_rows"), defaults(path)
        discount = None if "discount" in known else settings.pop("discount", None)
        # Leaving the defaults out lets studies share a job, however each spells it.
        changed = {k: v for k, v in (implied | settings).items() if k not in known or v != known[k]}
        return Draw(path, changed, n_tasks, n_rows, seed, discount)

    @cached_property
    def iteration(self) -> Iteration:
        return Iteration(**{"bias": "intercept", **self.fqi})

    def _runs(self, seed: int) -> Iterator[tuple[Run, dict[str, Any]]]:
        sources = dict.fromkeys("logs" if tuning == "logs" else "oracle" for tuning in self.tuning)
        stopping = self.iteration.pick("max_iterations", "tol", "solver_tol")
        for point in combinations(**self.axes):
            draw = self.draw(point, seed)
            cells = {
                k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in point.items()
            }
            for entry in map(Entry.of, self.methods):
                method = draw, entry.method, entry.options, entry.bias or self.iteration.bias
                lams = list(self.lams if entry.lams is None else entry.lams)
                for source in sources:
                    if source == "logs":
                        run = Run(*method, True, [], False, {})
                    else:
                        run = Run(*method, False, lams, self.relative_lams, stopping)
                    names = {"method": entry.label, "tuning": source, "seed": seed}
                    yield run, {**self.tags, **cells, **names}

    @cached_property
    def jobs(self) -> list[Job]:
        by_seed = [list(self._runs(seed)) for seed in self.seeds]
        groups = by_seed if self.together else [[pair] for pairs in by_seed for pair in pairs]
        return [Job(*map(list, zip(*pairs, strict=True))) for pairs in groups if pairs]


@cache
def defaults(path: str) -> dict[str, Any]:
    """The settings of a domain's class, with their defaults as JSON would hold them."""
    if not hasattr(kind := load_object(path), "draw"):
        raise ValueError(f"{path} is no domain: a class with a method draw(n_tasks, n_rows, seed)")
    parameters = inspect.signature(kind).parameters.items()
    return {name: to_jsonable_python(each.default, fallback=repr) for name, each in parameters}


def domain_of(draw: Draw) -> Any:
    """The domain, once its settings and sizes are checked."""
    try:
        domain = load_object(draw.domain)(**draw.settings)
    except ValidationError as error:
        fault = error.errors()[0]
        known = f"; it has {', '.join(defaults(draw.domain))}" * ("keyword" in fault["type"])
        reason = f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}{known}".lstrip(": ")
        raise ValueError(f"the options do not suit {draw.domain}: {reason}") from None
    except TypeError as error:
        raise ValueError(f"the options do not suit {draw.domain}: {error}") from None
    if draw.n_tasks > (most := getattr(domain, "most_tasks", draw.n_tasks)):
        raise ValueError(f"n_tasks: {draw.domain} has {most} tasks, not {draw.n_tasks}")
    if draw.n_rows < (fewest := getattr(domain, "fewest_rows", 1)):
        raise ValueError(f"n_rows: {draw.domain} needs {fewest} rows, not {draw.n_rows}")
    if not 0 <= (draw.discount or 0) <= 1:
        raise ValueError(f"discount must lie from 0 to 1, not {draw.discount}")
    return domain


def collect(studies: Sequence[Study], outputs: Sequence[pd.DataFrame]) -> Results:
    """One tidy table from the rows of the studies' jobs, which come in the same order."""
    rows, jobs = [], [(study, job) for study in studies for job in study.jobs]
    for (study, job), output in zip(jobs, outputs, strict=True):
        for row in output.to_dict("records"):
            run, labels = job.runs[index := row.pop("run")], job.labels[index]
            sizes = {"n_tasks": run.draw.n_tasks, "n_rows": run.draw.n_rows}
            on_edge = len(run.lams) > 1 and row.get("lam") in (min(run.lams), max(run.lams))
            rest = {"loss": row[study.metric], "note": note(study, run, row)}
            rows.append(sizes | {"lam_on_edge": on_edge} | row | labels | rest)
    keys = {name: None for study in studies for name in (*study.tags, *study.axes)}
    tunings = {tuning: None for study in studies for tuning in study.tuning}
    return Results(pd.DataFrame(rows), list(keys), list(tunings))


def note(study: Study, run: Run, row: Mapping[Any, Any]) -> str:
    """How a run departs from the treatment that the study gives every method."""
    biases = {"none": "no intercept", "intercept": "fits an intercept", "mean": "mean as bias"}
    notes = []
    if pd.isna(bias := row.get("bias")):
        notes.append("not FQI: own intercept and clipping")
    elif bias != study.iteration.bias:
        notes.append(biases.get(str(bias), "own kind of intercept"))
    if pd.isna(row.get("lam")) and pd.isna(row.get("setting")):
        notes.append("no λ")
    elif not run.from_logs and len(run.lams) != len(study.lams):
        notes.append(f"{len(run.lams)} values of λ")
    return "; ".join(notes)
