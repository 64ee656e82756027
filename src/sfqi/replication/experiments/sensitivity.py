"""The chain walk's verdicts again on a smaller grid, changing one of our settings at a time."""

from itertools import product
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from pydantic import (
    AfterValidator,
    Field,
)

from sfqi.replication.claims.judging import verdict
from sfqi.replication.claims.verdicts import deciding_part
from sfqi.replication.experiments.chain_walk import CLAIMS as CHAIN_CLAIMS
from sfqi.replication.experiments.chain_walk import (
    PER_SEED,
    POINT,
    RotatedLogNoise,
    Walk,
    score_fits,
)
from sfqi.replication.oracle import choose
from sfqi.replication.plan import Rule, gather, tables
from sfqi.replication.settings import (
    Config,
    Count,
    LogGrid,
    Method,
    Settings,
    Several,
)
from sfqi.replication.statistics import read_all


class Grid(Settings):
    rotated: bool
    methods: Several[Method]
    n_tasks: Several[Count]
    log_noise: Several[RotatedLogNoise]
    max_seeds: Count | None = None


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

    max_seeds: Count = 60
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


def rules(config: Config) -> list[Rule]:
    study = config[Sensitivity]
    changes: dict[str, dict[str, Any]] = {"reference": {}} | {
        "_".join(f"{key}_{value}".lower() for key, value in change.items()): change
        for change in study.changes
    }

    def seeds_of(cells: Grid) -> range:
        return config.seed_range(min(study.max_seeds, cells.max_seeds or study.max_seeds))

    fits = Rule(
        "sensitivity_fit",
        score_setting,
        "sensitivity/{setting}/seed{seed}.csv",
        [
            {"setting": setting, "walk": config[Walk].model_copy(update=change), "seed": seed}
            | {"grids": [cells for cells in study.grids if seed in seeds_of(cells)]}
            for setting, change in changes.items()
            for seed in max(map(seeds_of, study.grids), key=len)
        ],
        {"lams": study.lams.values},
    )
    scores = gather("sensitivity_scores", summarise, fits.files(), tables("sensitivity_seeds"))
    return [fits, scores, gather("judge_sensitivity", judge, scores.files(), tables("sensitivity"))]


def score_setting(
    setting: str, walk: Walk, grids: list[Grid], lams: list[float], seed: int
) -> list[dict[str, Any]]:
    """One seed of every cell. They are small, so one job runs them all."""
    rows = []
    for cells in grids:
        for n_tasks, k, method in product(cells.n_tasks, cells.log_noise, cells.methods):
            sample = walk.domain.sample(n_tasks, walk.n_rows, seed)
            scores = score_fits(
                walk.domain,
                sample,
                method=method,
                log_noise=k,
                rotated=cells.rotated,
                seed=seed,
                lams=lams,
                bias=walk.bias,
                **walk.stopping,
            )
            rows += [{"setting": setting, "rotated": cells.rotated, **row} for row in scores]
    return rows


def summarise(inputs: list[Path]) -> pd.DataFrame:
    """Each seed's regret under each of our settings. The held-out λ is one more setting."""
    keys, parts = ["setting", "rotated"], []
    for _, runs in read_all(inputs).groupby(keys + POINT):
        oracle, held_out = choose(runs, "regret", "lam")
        parts.append(oracle)
        if oracle["setting"].iloc[0] == "reference":
            parts.append(held_out.assign(setting="held_out_lambda"))
    return pd.concat(parts)[keys + PER_SEED].sort_values([*keys, *POINT, "seed"])


def judge(inputs: list[Path]) -> list[dict]:
    """The chain walk's claims under each setting, with the part that decides each."""
    rows, settings = [], pd.read_csv(inputs[0]).groupby("setting")
    for setting, scores in sorted(settings, key=lambda group: group[0] != "reference"):
        rotated = scores["rotated"].astype(bool)
        table = {"fig_6_1_seeds": scores[~rotated], "fig_6_4_seeds": scores[rotated]}
        for claim in CHAIN_CLAIMS:
            part = deciding_part(claim.test(*(table[name] for name in claim.tables)))
            cell = {"setting": setting, "claim": claim.number, "part": part.part}
            rows.append(cell | verdict(claim, part))
    return rows
