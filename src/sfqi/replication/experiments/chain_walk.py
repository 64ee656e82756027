"""The chain walk (§6.2, §6.4): Figures 6.1 and 6.4, and claims 1, 2, 5 and 6."""

from itertools import product
from typing import Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from sfqi.replication.claims.grids import (
    at,
    change,
    complete,
    grid,
    largest,
    levels,
    per_seed,
)
from sfqi.replication.claims.verdicts import Claim, Part, mean_test
from sfqi.replication.plan import tables
from sfqi.replication.settings import (
    Config,
    Count,
    LogGrid,
    Positive,
    Settings,
    Several,
)
from sfqi.replication.study.methods import Methods, check_grid_is_used
from sfqi.replication.study.results import Results, laid_out
from sfqi.replication.study.study import Study
from sfqi.replication.study.workflow import Tables
from sfqi.replication.walk_settings import LogNoise, RotatedLogNoise, Walk

POINT = ["method", "n_tasks", "log_noise", "n_features"]
# These tables call the domain's regret "relative", and the loss in return "regret".
NAMES = {"regret": "relative_regret", "absolute_regret": "regret"}
SCORES = ["lam", "regret", "relative_regret"]
PLOT = {
    "x": "n_features",
    "panels": ["n_tasks"],
    "rename": {
        "regret": "relative_regret",
        "ci_low": "relative_ci_low",
        "ci_high": "relative_ci_high",
    },
}
# A change in regret under this share of the random policy's counts as none.
NEGLIGIBLE = 0.05
FLAT_TASKS = 7
LAMS = LogGrid(low=0.001, high=10, count=5)


class Sweep(Settings):
    """What Figures 6.1 and 6.4 have in common."""

    lams: LogGrid = LAMS
    """The oracle picks λ among these."""
    extra_lams: list[Positive] = [0.0001, 0.2, 0.5, 2]
    """More values of λ to try. If you change `lams`, these are not added."""
    default_seeds: Count = 20
    """Its seeds, unless `seeds` is set."""
    default_seeds_at: dict[int, Count] = {}
    """Fewer seeds at these values of k, which cost most."""

    @model_validator(mode="after")
    def _uses_its_grid(self) -> Self:
        if dict(self.lams) not in (dict(LAMS), Plain.quick["lams"]):
            check_grid_is_used(vars(self)["methods"])
        return self

    def lams_for(self, method: str, log_noise: int) -> list[float]:
        return sorted({*self.lams.values, *(self.extra_lams if self.lams == LAMS else [])})

    def seeds_for(self, config: Config, log_noise: int) -> range:
        default = self.default_seeds_at.get(log_noise, self.default_seeds)
        return config.seed_range(config.seeds or default)


class Plain(Sweep):
    """Figure 6.1: regret against the number of noise features."""

    key = "fig_6_1"
    quick = {"n_tasks": [3, 10], "log_noise": [2, 6], "lams": {"low": 0.01, "high": 3, "count": 4}}

    methods: Methods = ["lasso", "gl"]
    """Names of methods, or `module:Name` for your own."""
    n_tasks: Several[Count] = [3, 5, 7, 10]
    """The values of T."""
    log_noise: Several[LogNoise] = [2, 4, 6, 8, 10, 11]
    """There are round(eᵏ) noise features for each k."""
    default_seeds_at: dict[int, Count] = {10: 8, 11: 8}
    """Fewer seeds at these values of k, which cost most."""


class ManyTasks(Settings):
    n_tasks: list[Count] = [100, 200]
    """Further values of T, which cost far more."""
    log_noise: Several[RotatedLogNoise] = [2, 4, 6, 8]
    """Their values of k."""
    max_seeds: Count = 10
    """Their seeds."""
    max_seeds_at: dict[int, Count] = {8: 3}
    """Fewer seeds at these values of k."""
    lams: LogGrid = LAMS
    """Their values of λ, if you change this or `narrowed_lams` has none."""
    narrowed_lams: dict[int, dict[str, Several[Positive]]] | None = {
        2: {"lasso": [0.03, 0.1, 0.3], "gl": [0.5, 1, 2], "fl": [0.5, 1.2, 3]},
        4: {"lasso": [0.0001, 0.02, 0.1], "gl": [0.0001, 0.1, 0.5], "fl": [0.5, 1.2, 3, 8]},
        6: {"lasso": [0.0001, 0.02, 0.1], "gl": [0.0001, 0.1, 0.5], "fl": [0.5, 1.2, 3, 8]},
        8: {"lasso": [0.1], "gl": [0.1], "fl": [1]},
    }
    """For each k and method, values around the best one, which a pilot seed located."""

    def lams_for(self, method: str, log_noise: int) -> list[float]:
        narrowed = self.narrowed_lams if self.narrowed_lams and self.lams == LAMS else {}
        return narrowed.get(log_noise, {}).get(method, self.lams.values)

    def seeds_for(self, config: Config, log_noise: int) -> range:
        fewer = self.max_seeds_at.get(log_noise, self.max_seeds)
        return config.seed_range(min(self.max_seeds, fewer))


class Rotated(Sweep):
    """Figure 6.4: the same with the features rotated."""

    key = "fig_6_4"
    quick = Plain.quick | {"n_tasks": [10], "many_tasks": {"n_tasks": []}}
    extended = {
        "many_tasks": {
            "max_seeds": 20,
            "max_seeds_at": {8: 20},
            "lams": {"low": 0.0001, "count": 11},
        }
    }

    methods: Methods = ["lasso", "gl", "fl"]
    """Names of methods, or `module:Name` for your own."""
    n_tasks: Several[Count] = [3, 10]
    """The values of T."""
    log_noise: Several[RotatedLogNoise] = [2, 4, 6, 8]
    """The values of k."""
    default_seeds_at: dict[int, Count] = {8: 4}
    """Fewer seeds at these values of k, which cost most."""
    many_tasks: ManyTasks = ManyTasks()


def rules(config: Config) -> list[Tables]:
    plain, rotated = config[Plain], config[Rotated]

    def studies(
        figure: Plain | Rotated, sizes: Sweep | ManyTasks, n_tasks: list[int]
    ) -> list[Study]:
        return [
            config[Walk].study(
                [method],
                {"n_tasks": n_tasks, "log_noise": [k]},
                sizes.seeds_for(config, k),
                lams=sizes.lams_for(str(method), k),
                settings={"rotated": figure is rotated},
                metric="absolute_regret",
            )
            for method, k in product(figure.methods, vars(sizes)["log_noise"])
        ]

    further = sorted(set(rotated.many_tasks.n_tasks) - set(rotated.n_tasks))
    figures = {
        plain.key: studies(plain, plain, plain.n_tasks),
        rotated.key: studies(rotated, rotated, rotated.n_tasks)
        + studies(rotated, rotated.many_tasks, further),
    }
    return [
        Tables(each, summarise, tables(name, f"{name}_seeds"), plot=PLOT)
        for name, each in figures.items()
    ]


def summarise(results: Results) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One row for each point, and one for each point and seed."""
    lost = results.points("absolute_regret")
    points = results.points(
        n_features=("n_features", "max"), random_regret=("random_regret", "mean")
    )
    relative = {
        "relative_regret": points["regret"],
        "relative_ci_low": points["ci_low"],
        "relative_ci_high": points["ci_high"],
        "held_out_regret": lost["held_out"],
        "held_out_relative_regret": points["held_out"],
    }
    absolute = {"regret": lost["absolute_regret"], **lost[["ci_low", "ci_high"]]}
    columns = [*absolute, *relative, "lam", "lam_on_edge", "seeds", "fqi_converged", "fqi_diverged"]
    columns += ["uncertified_runs", "edge_gain", "random_regret", *["note"] * any(points["note"])]
    seeds = results.seeds().rename(columns=NAMES)
    return (
        laid_out(points.assign(**absolute, **relative), POINT, columns),
        laid_out(seeds, [*POINT, "seed"], [*SCORES, "kept_features", "true_share"]),
    )


def regrets(table: pd.DataFrame, method: str) -> pd.Series:
    return at(grid(table, "relative_regret", "method", "n_tasks", "log_noise"), method=method)


def group_beats_lasso(plain: pd.DataFrame) -> list[Part]:
    lead = regrets(plain, "lasso") - regrets(plain, "gl")
    return [
        mean_test("beats", "regret of LASSO-FQI minus GL-FQI's", per_seed(lead), above=0),
        mean_test(
            "by more",
            "growth of GL-FQI's lead from the fewest tasks to the most",
            per_seed(change(lead, "n_tasks")),
            above=0,
        ),
    ]


def flat_then_rises(plain: pd.DataFrame) -> list[Part]:
    """The thesis speaks of T = 7, and we take log d / T as small while k is at most T."""
    curve = at(regrets(plain, "gl"), n_tasks=FLAT_TASKS)
    noise = curve.index.get_level_values("log_noise")
    last = max(noise[noise <= FLAT_TASKS], default=np.inf)
    level, rise = (
        change(curve[kept], "log_noise") for kept in (noise <= FLAT_TASKS, noise >= last)
    )
    return [
        mean_test("flat", "change in regret while k is at most T", level, -NEGLIGIBLE, NEGLIGIBLE),
        mean_test("rises", "change in regret from there to the largest k", rise, above=0),
    ]


def tasks_offset_noise(rotated: pd.DataFrame) -> list[Part]:
    """The values of k that have every seed decide, so that a corner with a few cannot."""
    gain = complete(-change(regrets(rotated, "fl"), "n_tasks"))
    return [
        mean_test(
            "lower",
            "fall in regret from the fewest tasks to the most, at the largest k with every seed",
            largest(gain, "log_noise"),
            above=0,
        ),
        mean_test(
            "flatter",
            "how much more the added tasks lower the regret at the largest k than at the smallest",
            change(gain, "log_noise"),
            above=0,
        ),
    ]


def _worse_than(rotated: pd.DataFrame, name: str, rival: pd.Series) -> list[Part]:
    """The thesis says "even in low dimensional settings", so the smallest k decides."""
    excess = regrets(rotated, "gl") - rival
    first, second, *_ = [*levels(excess, "log_noise"), None, None]
    return [
        mean_test(
            part,
            f"regret of rotated GL-FQI minus {name}, at the {part}",
            per_seed(at(excess, log_noise=k)),
            above=0,
            decides=part == "smallest k",
        )
        for part, k in (("smallest k", first), ("next k", second))
    ]


def worse_than_feature_learning(rotated: pd.DataFrame) -> list[Part]:
    return _worse_than(rotated, "FL-FQI's", regrets(rotated, "fl"))


def worse_than_unrotated(plain: pd.DataFrame, rotated: pd.DataFrame) -> list[Part]:
    return _worse_than(rotated, "that without rotation", regrets(plain, "gl"))


def tasks_do_not_help(rotated: pd.DataFrame) -> list[Part]:
    fall = per_seed(-change(regrets(rotated, "gl"), "n_tasks"))
    test = "fall in rotated GL-FQI's regret from the fewest tasks to the most"
    return [mean_test("no help", test, fall, below=NEGLIGIBLE)]


CLAIMS = [
    Claim(
        1,
        "thesis §6.2",
        "GL-FQI has less regret than LASSO-FQI, and its lead grows with T",
        group_beats_lasso,
        ["confirm_plain"],
    ),
    Claim(
        2,
        "thesis §6.2",
        "With 7 tasks, GL-FQI's regret stays level until log d / T is large",
        flat_then_rises,
        ["confirm_plain"],
    ),
    Claim(
        5,
        "thesis §6.4",
        "With more tasks FL-FQI tolerates more noise features",
        tasks_offset_noise,
        ["confirm_rotated"],
    ),
    Claim(
        6,
        "thesis §6.4",
        "Rotated, GL-FQI does worse than FL-FQI even at small d",
        worse_than_feature_learning,
        ["confirm_rotated"],
        reading="a",
    ),
    Claim(
        6,
        "thesis §6.4",
        "Rotated, GL-FQI does worse than without rotation even at small d",
        worse_than_unrotated,
        ["confirm_plain", "confirm_rotated"],
        reading="b",
    ),
    Claim(
        6,
        "thesis §6.4",
        "Rotated, GL-FQI gains nothing from more tasks",
        tasks_do_not_help,
        ["confirm_rotated"],
        reading="c",
    ),
]
