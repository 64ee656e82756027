"""How often `sfqi.evaluate` is right about policies whose true values are known."""

import time
import warnings
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from sfqi.domains.families.logbook import LOGS, N_TASKS
from sfqi.logs.errors import LogWarning
from sfqi.replication.experiments import families
from sfqi.replication.plan import Rule, Target, combinations, gather
from sfqi.replication.settings import Config, Count, Settings, Several
from sfqi.replication.statistics import read_all

ModelName = Literal["default", "linear", "reversed"]
TABLES = ["policies/evaluate.csv", "policies/evaluate_cases.csv"]
# True gains, as shares of the controller's over random actions. Rollouts err a little.
HARMFUL, CLEARLY_BETTER = -0.01, 0.1
# Apart from those of `fig_families`: the first seed is the models' log, the rest are judged.
SEED_OFFSET = 100


class Evaluate(Settings):
    """The study of `sfqi evaluate`, for `snakemake policies`."""

    key = "evaluate"
    quick = {"logs": ["two_stages", "inventory"], "max_seeds": 1, "effort": 1}

    logs: Several[families.LogName] = list(LOGS)
    """The kinds of log."""
    models: Several[ModelName] = ["default", "linear", "reversed"]
    """The default fit, a linear fit, and the default fit to rewards of the opposite sign."""
    max_seeds: Count = 3
    """Fresh logs that each model is judged on."""
    effort: Count = 4
    """A true value that is not exact takes this many times a score's rollouts."""


def rules(config: Config) -> list[Rule | Target]:
    setup, first = config[Evaluate], config.first_seed + SEED_OFFSET
    seeds = [seed + SEED_OFFSET + 1 for seed in config.seed_range(setup.max_seeds)]
    cases = Rule(
        "evaluate_model",
        judge,
        "policies/evaluate/{log}_{model}.csv",
        combinations(log=setup.logs, model=setup.models),
        {"model_seed": first, "seeds": seeds, "effort": setup.effort},
    )
    return [
        cases,
        gather("evaluate_table", summarise, cases.files(), TABLES),
        Target("policies_evaluate", TABLES, copy_to="policies"),
        Target("policies", TABLES + families.TABLES + families.FIGURE, copy_to="policies"),
    ]


def judge(
    log: str, model: ModelName, model_seed: int, seeds: list[int], effort: int
) -> pd.DataFrame:
    """What `evaluate` says of each task and of "all", beside the truth."""
    from sfqi.policies.evaluation import evaluate

    kind, family = LOGS[log], LOGS[log].family
    rows = kind.log(model_seed)
    if model == "reversed":
        rows["reward"] *= -1
    linear: dict[str, Any] = {"method": "ridge", "lam": 1.0} if model == "linear" else {}
    fitted = families.fit_quietly(rows, discount=family.discount, **linear)
    policies = family.policy_of(fitted), kind.logging_policy, family.random, family.controller
    own, logging, low, high = (family.values(each, N_TASKS, effort) for each in policies)
    truth = pd.DataFrame({"true_value": own, "true_logging": logging, "span": high - low})
    truth = pd.concat([truth.rename(index=str), truth.mean().to_frame("all").T])
    cases = []
    for seed in seeds:
        rows, started = kind.log(seed), time.process_time()
        with warnings.catch_warnings(action="ignore", category=LogWarning):
            frame = evaluate(fitted, rows)
        labels = {
            "log": log,
            "model": model,
            "seed": seed,
            "seconds": time.process_time() - started,
        }
        records = [*frame.to_dict("records"), frame.attrs["overall"] | {"task": "all"}]
        cases += [labels | record | {"task": str(record["task"])} for record in records]
    return pd.DataFrame(cases).join(truth, on="task")


def summarise(inputs: list[Path]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Rates for all logs together and for each, by task and over all tasks; and the cases."""
    cases = read_all(inputs)
    scoped = cases.assign(scope=np.where(cases["task"] == "all", "all tasks", "each task"))
    groups = pd.concat([scoped.assign(log="all"), scoped]).groupby(["log", "scope"], sort=False)
    table = [{"log": log, "scope": scope} | rates(group) for (log, scope), group in groups]
    return pd.DataFrame(table), cases


def rates(cases: pd.DataFrame) -> dict[str, float]:
    """An interval counts as `trusted` if it is given, and without a doubt."""
    gains = cases["true_value"] - cases["true_logging"]
    trusted = cases["doubts"].fillna("").eq("") & cases["low"].notna()
    harmful, good = gains < HARMFUL * cases["span"], gains >= CLEARLY_BETTER * cases["span"]
    called_better = cases["verdict"] == "better"

    def coverage(truth: pd.Series, prefix: str) -> float:
        return truth.between(cases[f"{prefix}low"], cases[f"{prefix}high"])[trusted].mean()

    return {
        "cases": len(cases),
        "trusted": trusted.sum(),
        "coverage": coverage(cases["true_value"], ""),
        "logging_coverage": coverage(cases["true_logging"], "logging_"),
        "gain_coverage": coverage(gains, "gain_"),
        "harmful": harmful.sum(),
        "harmful_called_better": called_better[harmful].mean(),
        "harmful_called_worse": (cases["verdict"] == "worse")[harmful].mean(),
        "clearly_better": good.sum(),
        "clearly_better_called_better": called_better[good].mean(),
        "seconds": cases["seconds"].mean(),
        "most_seconds": cases["seconds"].max(),
    }
