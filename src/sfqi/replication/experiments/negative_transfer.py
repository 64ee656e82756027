"""Whether the check for negative transfer catches one unrelated task among related ones."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, field_validator

from sfqi.domains.domain import Problem
from sfqi.replication.plan import tables
from sfqi.replication.settings import Config, Count, Settings, Several
from sfqi.replication.study.methods import Entry, Methods
from sfqi.replication.study.results import Results
from sfqi.replication.study.running import Fit, Procedure, Run
from sfqi.replication.study.study import Study
from sfqi.replication.study.workflow import Tables
from sfqi.rl.transitions import Transitions
from sfqi.tuning.learn import learn


class NegativeTransfer(Settings):
    """One-step tasks, of which the last is unrelated to the others."""

    key = "negative_transfer"
    quick = {"n_rows": [100], "methods": ["pooled"]}
    extended = {"max_seeds": 50}

    n_tasks: Annotated[int, Field(ge=2)] = 12
    """T."""
    n_features: Count = 20
    """d."""
    n_rows: Several[Annotated[int, Field(ge=5)]] = [30, 100]
    """Rows a task."""
    spread: NonNegativeFloat = 0.2
    """How far the related tasks' weights lie from a common vector of norm 2."""
    max_seeds: Count = 20
    """Seeds of each size."""
    methods: Methods = ["pooled", {"method": "ridge", "shared_mean": 0.1}]
    """Methods that share between tasks."""

    @field_validator("methods")
    @classmethod
    def _share(cls, methods: list[Any]) -> list[Any]:
        if not all(getattr(Entry.of(each).learner(), "shares", False) for each in methods):
            raise ValueError("a method that shares nothing needs a shared_mean")
        return methods


def rules(config: Config) -> list[Tables]:
    setup = config[NegativeTransfer]
    shared = Study(
        f"{__name__}:OneUnrelated",
        setup.methods,
        setup.pick("n_rows"),
        config.seed_range(setup.max_seeds),
        tuning=["logs"],
        settings=setup.pick("n_tasks", "n_features", "spread"),
        together=True,
    )
    entries = [{"method": each} if isinstance(each, str) else each for each in setup.methods]
    fits: dict[str, list[Any]] = {
        "own": [f"{__name__}:alone"],
        "shared": entries,
        "final": [entry | {"check_transfer": True} for entry in entries],
    }
    studies = [replace(shared, methods=methods, tags={"fit": fit}) for fit, methods in fits.items()]
    return [Tables(studies, summarise, tables("negative_transfer"))]


def mixed_tasks(
    n_tasks: int, n_rows: int, n_features: int, spread: float, seed: int
) -> tuple[list[Transitions], np.ndarray]:
    """One-step tasks with unit noise, and their weights (T × d). The last task is unrelated.

    Weights have norm about 2. The others' lie within about `spread` of a common vector.
    """
    rng = np.random.default_rng([seed, n_rows])
    common, unrelated, *deviations = rng.normal(0, n_features**-0.5, (n_tasks + 1, n_features))
    weights = np.vstack([2 * common + spread * np.array(deviations), 2 * unrelated])
    tasks = []
    for x, w in zip(rng.standard_normal((n_tasks, n_rows, n_features)), weights, strict=True):
        rewards = x @ w + rng.standard_normal(n_rows)
        tasks.append(Transitions(x, np.zeros(n_rows), rewards, x, np.ones(n_rows)))
    return tasks, weights


@dataclass(frozen=True)
class OneUnrelated:
    """The regret is the error of the unrelated task's weights."""

    n_features: int
    spread: float

    def draw(self, n_tasks: int, n_rows: int, seed: int) -> Problem:
        tasks, weights = mixed_tasks(n_tasks, n_rows, self.n_features, self.spread, seed)

        def error(q: Any) -> float:
            return float(np.linalg.norm(q.weights[0, :, -1] - weights[-1]))

        return Problem(tasks, 0, error)


@Procedure
def alone(problem: Problem, run: Run) -> Iterator[Fit]:
    yield Fit(learn(problem.tasks[-1:], discount=0).q)


def summarise(results: Results) -> pd.DataFrame:
    """Rates and mean errors over seeds. `harmed` is how often sharing truly raised the error."""
    fits = dict(list(results.runs.set_index(["n_rows", "seed", "method"]).groupby("fit")))
    verdicts = fits["final"]["transfer"].str.split(expand=True)
    related, own = verdicts.iloc[:, :-1], fits["own"]["regret"].droplevel("method")
    runs = pd.DataFrame(
        {
            "caught": verdicts.iloc[:, -1] == "hurt",
            "false_alarms": related.eq("hurt").mean(axis=1),
            "helped": related.eq("helped").mean(axis=1),
            "own_error": own.loc[verdicts.index.droplevel("method")].to_numpy(),
            "shared_error": fits["shared"]["regret"],
            "final_error": fits["final"]["regret"],
        }
    )
    groups = runs.assign(harmed=runs["shared_error"] > runs["own_error"]).groupby(
        ["method", "n_rows"]
    )
    return groups.mean().assign(seeds=groups.size()).reset_index()
