"""The chain walk's verdicts again on a smaller grid, changing one of our settings at a time."""

from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from pydantic import AfterValidator, Field

from sfqi.replication.claims.judging import verdict
from sfqi.replication.claims.verdicts import deciding_part
from sfqi.replication.experiments.chain_walk import CLAIMS as CHAIN_CLAIMS
from sfqi.replication.experiments.chain_walk import NAMES, POINT, SCORES
from sfqi.replication.plan import Rule, gather, tables
from sfqi.replication.settings import Config, Count, LogGrid, Settings, Several
from sfqi.replication.study.results import Results, laid_out
from sfqi.replication.study.workflow import Tables
from sfqi.replication.walk_settings import Grid, Walk


def _checked(change: dict[str, Any]) -> dict[str, Any]:
    return Walk(**change).pick(*change)


Change = Annotated[dict[str, Any], Field(min_length=1), AfterValidator(_checked)]


class Sensitivity(Settings):
    """How the chain walk's verdicts depend on the settings that the thesis leaves open."""

    key = "sensitivity"
    quick = {
        "changes": [{"bias": "intercept"}],
        "grids": [
            {"rotated": False, "methods": ["lasso", "gl"], "n_tasks": [3, 10], "log_noise": [2]}
        ],
        "lams": {"low": 0.01, "high": 3, "count": 4},
    }
    extended = {"max_seeds": 200}

    max_seeds: Count = 30
    """Seeds of each change."""
    changes: list[Change] = [
        {"step": 0.5},
        {"discount": 0.95},
        {"terminal_goal": True},
        {"bias": "intercept"},
    ]
    """Each is a change to the section `chain_walk`."""
    grids: Several[Grid] = [
        Grid(rotated=False, methods=["lasso", "gl"], n_tasks=[3, 10], log_noise=[2, 6]),
        Grid(rotated=False, methods=["gl"], n_tasks=[7], log_noise=[2, 6, 8]),
        Grid(rotated=True, methods=["gl", "fl"], n_tasks=[3, 10], log_noise=[2, 6]),
    ]
    """The cells that are run under each change. A grid's own `max_seeds` gives it fewer."""
    lams: LogGrid = LogGrid(low=0.03162, high=10, count=6)
    """The oracle picks λ among these."""


def rules(config: Config) -> list[Tables | Rule]:
    setup = config[Sensitivity]
    changes: dict[str, dict[str, Any]] = {"reference": {}} | {
        "_".join(f"{key}_{value}".lower() for key, value in change.items()): change
        for change in setup.changes
    }
    studies = [
        grid.study(
            config[Walk].model_copy(update=change),
            config.seed_range(min(setup.max_seeds, grid.max_seeds or setup.max_seeds)),
            setup.lams,
            tags={"change": name},
        )
        for name, change in changes.items()
        for grid in setup.grids
    ]
    seeds = tables("sensitivity_seeds")
    return [
        Tables(studies, summarise, seeds),
        gather("judge_sensitivity", judge, seeds, tables("sensitivity")),
    ]


def summarise(results: Results) -> pd.DataFrame:
    """Each seed's regret under each of our settings. The held-out λ is one more setting."""
    held_out = results.seeds("held_out").query("change == 'reference'")
    seeds = pd.concat([results.seeds(), held_out.assign(change="held_out_lambda")])
    seeds = seeds.assign(setting=seeds["change"]).rename(columns=NAMES)
    return laid_out(seeds, ["setting", "rotated", *POINT, "seed"], SCORES)


def judge(inputs: list[Path]) -> list[dict]:
    """The chain walk's claims under each setting, with the part that decides each."""
    rows, settings = [], pd.read_csv(inputs[0]).groupby("setting")
    for setting, scores in sorted(settings, key=lambda group: group[0] != "reference"):
        rotated = scores["rotated"].astype(bool)
        table = {"confirm_plain": scores[~rotated], "confirm_rotated": scores[rotated]}
        for claim in CHAIN_CLAIMS:
            part = deciding_part(claim.test(*(table[name] for name in claim.tables)))
            cell = {"setting": setting, "claim": claim.number, "part": part.part}
            rows.append(cell | verdict(claim, part))
    return rows
