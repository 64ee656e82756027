"""How often the verdicts of `sfqi fit` and `sfqi evaluate` are right, where the truth is known."""

import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

import sfqi
from sfqi.domains.families.domain import LogName
from sfqi.domains.families.logbook import LOGS, N_TASKS
from sfqi.domains.generated import random_problem
from sfqi.domains.pitfalls import PITFALLS
from sfqi.logs.errors import LogWarning
from sfqi.replication.experiments import families
from sfqi.replication.plan import Rule, Target, gather
from sfqi.replication.settings import Config, Count, Settings, Several
from sfqi.replication.statistics import read_all

ModelName = Literal["default", "linear", "reversed"]
TABLES = ["policies/evaluate.csv", "policies/evaluate_cases.csv"]
# A large gain, as a share of the controller's over random actions.
LARGE = 0.3
# Apart from the seeds and the problems of `fig_families`.
SEED_OFFSET = 100
# Between the seeds of two problems, which would otherwise share their noise.
APART = 10_000
RIDGE = {"method": "ridge", "lam": 1.0, "stability": False}
KEPT = ["task", "value", "low", "high", "gain", "gain_low", "gain_high", "verdict", "doubts"]


class Evaluate(Settings):
    """The study of the verdicts, for `snakemake policies`."""

    key = "evaluate"
    quick = {"logs": ["two_stages"], "problems": 1, "pitfall_seeds": 1, "max_seeds": 1}

    logs: list[LogName] = [
        "cartpole_random",
        "lake_good",
        "two_stages",
        "pendulum",
        "inventory",
        "offers",
    ]
    """Kinds of log from the families, on which only `evaluate` judges."""
    problems: Annotated[int, Field(ge=0)] = 15
    """Random problems, on which `fit` judges the default too."""
    models: Several[ModelName] = ["default", "reversed"]
    """The default fit, a ridge fit (linear), or one to rewards of the opposite sign (reversed)."""
    max_seeds: Count = 2
    """Fresh logs that each model is judged on."""
    effort: Count = 1
    """A true value that is not exact takes at least this many times a score's rollouts."""
    pitfall_seeds: Count = 24
    """Logs of each pitfall, which both commands judge on."""


def rules(config: Config) -> list[Rule | Target]:
    setup, first = config[Evaluate], config.first_seed + SEED_OFFSET
    problems = [str(first + k) for k in range(setup.problems)]
    seeds = config.seed_range(setup.pitfall_seeds)
    models = Rule(
        "evaluate_model",
        judge,
        "policies/evaluate/{log}.csv",
        [
            {"log": log, "seed": first + APART * k}
            for k, log in [*enumerate(problems), *enumerate(setup.logs)]
        ],
        setup.pick("models", "effort") | {"n_logs": len(config.seed_range(setup.max_seeds))},
    )
    pitfalls = Rule(
        "evaluate_pitfall",
        judge_pitfall,
        "policies/pitfalls/{name}.csv",
        [
            {"name": name, "seeds": [APART * k + seed for seed in seeds]}
            for k, name in enumerate(PITFALLS)
        ],
    )
    return [
        models,
        pitfalls,
        gather("evaluate_table", summarise, pitfalls.files() + models.files(), TABLES),
        Target("policies_evaluate", TABLES, copy_to="policies"),
        Target("policies", TABLES + families.TABLES + families.FIGURE, copy_to="policies"),
    ]


def judge(log: str, models: list[ModelName], seed: int, n_logs: int, effort: int) -> pd.DataFrame:
    """The verdicts on one of the `LOGS`, or on the random problem of that number."""
    kind, n_tasks = (LOGS[log], N_TASKS) if log in LOGS else random_problem(int(log))
    family, rows = kind.family, kind.log(seed, n_tasks)

    def values(policy: Any) -> pd.Series:
        each = family.values(policy, n_tasks, effort * max(12 // n_tasks, 1))
        return pd.Series([*each, each.mean()], [*map(str, range(n_tasks)), "all"])

    logging, low, high = map(values, (kind.logging_policy, family.random, family.controller))
    cases = []
    for name in models:
        signed = rows.assign(reward=-rows["reward"]) if name == "reversed" else rows
        options = {"verdict": log not in LOGS} if name == "default" else RIDGE | {"verdict": False}
        model, found = _fit(signed, seed, discount=family.discount, **options)
        for _ in range(n_logs):
            seed += 1
            found += _evaluate(model, kind.log(seed, n_tasks), seed)
        own = values(family.policy_of(model))
        truth = pd.DataFrame({"true_value": own, "true_gain": own - logging, "scale": high - low})
        cases.append(pd.DataFrame(found).join(truth, on="task").assign(model=name))
    source = "families" if log in LOGS else "random problems"
    return pd.concat(cases).assign(source=source, log=log, sequential=family.discount > 0)


def judge_pitfall(name: str, seeds: list[int]) -> pd.DataFrame:
    """On each log, `fit` judges a ridge fit, and `evaluate` a policy that mostly pushes."""
    pitfall, cases = PITFALLS[name], []
    options, logging = RIDGE | {"discount": pitfall.discount}, pitfall.values(None)

    def truth(model: Any) -> dict[str, float]:
        own = pitfall.values(lambda states: model.predict(states)["action"].to_numpy(int))
        return {"true_value": own, "true_gain": own - logging}

    pushing = _fit(pitfall.tempting().log(max(seeds) + 1), 0, verdict=False, **options)[0]
    known = truth(pushing)
    for seed in seeds:
        model, found = _fit(rows := pitfall.log(seed), seed, **options)
        cases += [row | truth(model) | {"model": "linear"} for row in found]
        cases += [row | known | {"model": "pushing"} for row in _evaluate(pushing, rows, seed)]
    return pd.DataFrame(cases).assign(source="pitfalls", log=name, sequential=pitfall.n_steps > 1)


def _fit(rows: pd.DataFrame, seed: int, **options: Any) -> tuple[Any, list[dict]]:
    started = time.process_time()
    with warnings.catch_warnings(action="ignore", category=LogWarning):
        model = sfqi.fit(rows, **options)
    overall, by_task = model.training.overall, model.training.verdicts
    return model, list(_cases("fit", overall, by_task, seed, started)) if overall else []


def _evaluate(model: Any, rows: pd.DataFrame, seed: int) -> list[dict]:
    started = time.process_time()
    with warnings.catch_warnings(action="ignore", category=LogWarning):
        frame = sfqi.evaluate(model, rows)
    return list(_cases("evaluate", frame.attrs["overall"], frame.to_dict("records"), seed, started))


def _cases(command: str, overall: Any, by_task: list, seed: int, started: float) -> Iterator[dict]:
    labels = {"command": command, "seed": seed, "seconds": time.process_time() - started}
    for row in [overall, *by_task * (len(by_task) > 1)]:
        yield labels | {name: row[name] for name in KEPT} | {"task": str(row["task"])}


def summarise(inputs: list[Path]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Rates over all logs, by their decisions, by source and by pitfall; and the cases."""
    cases = read_all(inputs)
    scoped = cases.assign(scope=np.where(cases["task"] == "all", "all tasks", "each task"))
    groupings = [
        scoped.assign(log="all"),
        scoped.assign(log=np.where(cases["sequential"], "sequences", "one decision")),
        scoped.assign(log=cases["source"]),
        scoped[cases["source"] == "pitfalls"],
    ]
    groups = pd.concat(groupings, ignore_index=True).groupby(
        keys := ["log", "command", "scope"], sort=False
    )
    table = [dict(zip(keys, key, strict=True)) | rates(group) for key, group in groups]
    return pd.DataFrame(table), cases


def rates(cases: pd.DataFrame) -> dict[str, float]:
    """An interval counts as `trusted` if it is given, and the verdict is not withheld."""
    gains, called_better = cases["true_gain"], cases["verdict"] == "better"
    trusted = cases["doubts"].fillna("").eq("") & cases["low"].notna()
    # With no effect, two policies' rollouts on the same draws differ only by rounding.
    useless, large = gains <= 1e-9, gains > LARGE * cases["scale"].abs()

    def coverage(truth: pd.Series, prefix: str) -> float:
        return truth.between(cases[f"{prefix}low"], cases[f"{prefix}high"])[trusted].mean()

    return {
        "cases": len(cases),
        "trusted": trusted.sum(),
        "coverage": coverage(cases["true_value"], ""),
        "gain_coverage": coverage(gains, "gain_"),
        "called_better": called_better.mean(),
        "no_gain": useless.sum(),
        "no_gain_called_better": called_better[useless].mean(),
        "large_gain": large.sum(),
        "large_gain_called_better": called_better[large].mean(),
        "seconds": cases["seconds"].mean(),
        "most_seconds": cases["seconds"].max(),
    }
