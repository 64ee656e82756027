"""Any methods on any domain, by `module:Name`: a grid, the oracle's λ, intervals and a figure."""

import inspect
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import AfterValidator, BeforeValidator, model_validator

from sfqi.domains.domain import Domain
from sfqi.learners.registry import load_object
from sfqi.replication.oracle import tune
from sfqi.replication.plan import Rule, combinations, tables
from sfqi.replication.settings import Config, Count, Iteration, LogGrid, Method, Several
from sfqi.replication.statistics import read_all
from sfqi.tuning.fitted_q import FittedQ

POINT = ["method", "n_tasks", "n_rows"]


def _domain(name: str) -> str:
    if not hasattr(load_object(name), "draw"):
        raise ValueError("a domain is a class with a method draw(n_tasks, n_rows, seed)")
    return name


# --config passes every nested value as text.
Option = Annotated[Any, BeforeValidator(lambda v: yaml.safe_load(v) if isinstance(v, str) else v)]


class Compare(Iteration):
    """Your own methods or domain, beside ours. The default run includes it once you change it."""

    key = "compare"

    domain: Annotated[str, AfterValidator(_domain)] = "sfqi.domains.chain_walk:ChainDomain"
    """A class with `draw`, as `module:Name`. The module may lie in the working folder."""
    options: dict[str, Option] = {}
    """The arguments of that class."""
    methods: Several[Method] = ["ridge", "lasso", "gl", "fl"]
    """Names of methods, or `module:Name` for your own."""
    n_tasks: Several[Count] = [3, 10]
    """One panel for each T."""
    n_rows: Several[Count] = [15, 30, 60]
    """Rows a task, along the horizontal axis."""
    lams: LogGrid = LogGrid(low=0.001, high=100, count=11)
    """The oracle picks λ among these."""
    max_seeds: Count = 10
    """Seeds of each point."""

    @model_validator(mode="after")
    def _takes_its_options(self) -> Self:
        try:
            inspect.signature(load_object(self.domain)).bind(**self.options)
        except TypeError as error:
            raise ValueError(f"the options do not suit {self.domain}: {error}") from None
        return self


def rules(config: Config) -> list[Rule]:
    setup = config[Compare]
    seeds = config.seed_range(setup.max_seeds)
    fits = Rule(
        "compare_fit",
        scores,
        "compare/{method}/T{n_tasks}_n{n_rows}_seed{seed}.csv",
        combinations(method=setup.methods, **setup.pick("n_tasks", "n_rows"), seed=seeds),
        setup.pick("domain", "options", "bias") | setup.stopping | {"lams": setup.lams.values},
    )
    outputs = tables("fig_compare", "fig_compare_seeds")
    jobs = [{"inputs": fits.files()}]
    return [fits, Rule("compare_table", summarise, outputs, jobs, on_request=setup == Compare())]


def scores(
    domain: str,
    options: dict[str, Any],
    method: str,
    n_tasks: int,
    n_rows: int,
    seed: int,
    lams: list[float],
    bias: str,
    **stopping: Any,
) -> list[dict[str, Any]]:
    """One row per λ. A method that has none gets one row, at 0."""
    family: Domain = load_object(domain)(**options)
    problem = family.draw(n_tasks, n_rows, seed)
    fitted = FittedQ(problem.tasks, method, discount=problem.discount, bias=bias, clip=problem.clip)
    return [
        {"method": method, "n_tasks": n_tasks, "n_rows": n_rows, "seed": seed, "lam": lam}
        | {"on_edge": lam in (lams[0], lams[-1])}
        | {"regret": problem.regret(fitted.run(lam or None, **stopping).q)}
        for lam in (lams if fitted.learner.takes_lam else [0.0])
    ]


def summarise(inputs: list[Path]) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """One row per point, and one per point and seed. `held_out` has λ from the other seeds."""
    points, per_seed = [], []
    for point, runs in read_all(inputs).groupby(POINT):
        summary, chosen = tune(runs, "regret", "lam")
        points.append(dict(zip(POINT, point, strict=True)) | summary)
        per_seed += chosen.to_dict("records")
    return points, per_seed
