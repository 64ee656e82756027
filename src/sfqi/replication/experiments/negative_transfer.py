"""Whether the check for negative transfer catches one unrelated task among related ones."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import (
    Field,
    NonNegativeFloat,
    field_validator,
)

from sfqi.learners.registry import resolve
from sfqi.replication.experiments.auto import Single
from sfqi.replication.experiments.beyond import Rows
from sfqi.replication.plan import Rule, gather, tables
from sfqi.replication.settings import (
    Config,
    Count,
    Settings,
    Several,
)
from sfqi.replication.statistics import read_all
from sfqi.rl.transitions import Transitions
from sfqi.tuning.learn import learn


class NegativeTransfer(Settings):
    """One-step tasks, of which the last is unrelated to the others."""

    key = "negative_transfer"
    quick = {"n_rows": [100], "methods": [{"method": "pooled"}]}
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
    methods: Several[Single] = [Single(method="pooled"), Single(method="ridge", shared_mean=0.1)]
    """Methods that share between tasks."""

    @field_validator("methods")
    @classmethod
    def _share(cls, methods: list[Single]) -> list[Single]:
        if not all(resolve(**dict(single)).shares for single in methods):
            raise ValueError("a method that shares nothing needs a shared_mean")
        return methods


def rules(config: Config) -> list[Rule]:
    setup = config[NegativeTransfer]
    shared = setup.model_dump(exclude={"max_seeds"})
    shared["seeds"] = list(config.seed_range(setup.max_seeds))
    fits = Rule("negative_transfer_fit", scores, "negative_transfer/scores.csv", shared=shared)
    outputs = tables("negative_transfer")
    return [fits, gather("negative_transfer_table", summarise, fits.files(), outputs)]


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


def scores(n_rows: list[int], methods: list[dict[str, Any]], seeds: list[int], **mix: Any) -> Rows:
    """The verdicts, and the unrelated task's weight error when shared, alone, and as delivered."""
    rows = []
    for size in n_rows:
        for seed in seeds:
            tasks, weights = mixed_tasks(n_rows=size, seed=seed, **mix)
            fits = {"own": learn(tasks[-1:], discount=0)}
            for entry in methods:
                fits["shared"] = learn(tasks, **entry, discount=0, check_transfer=False)
                fits["final"] = learn(tasks, **entry, discount=0)
                *related, unrelated = (row["verdict"] for row in fits["final"].transfer or [])
                rows.append(
                    {
                        "method": resolve(**entry).title,
                        "n_rows": size,
                        "caught": unrelated == "hurt",
                        "false_alarms": related.count("hurt") / len(related),
                        "helped": related.count("helped") / len(related),
                    }
                    | {
                        f"{name}_error": np.linalg.norm(fit.q.weights[0, :, -1] - weights[-1])
                        for name, fit in fits.items()
                    }
                )
    return rows


def summarise(inputs: list[Path]) -> pd.DataFrame:
    """Rates and mean errors over seeds. `harmed` is how often sharing truly raised the error."""
    runs = read_all(inputs).assign(harmed=lambda s: s["shared_error"] > s["own_error"])
    groups = runs.groupby(["method", "n_rows"])
    return groups.mean().assign(seeds=groups.size()).reset_index()
