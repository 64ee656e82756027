"""The chain walk (§6.2, §6.4): Figures 6.1 and 6.4, and claims 1, 2, 5 and 6."""

from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import (
    Field,
)

from sfqi.domains.chain_walk import ChainFeatures, ChainJudge, ChainSample, ChainWalk
from sfqi.regression.arrays import Array
from sfqi.replication.claims.grids import (
    at,
    change,
    complete,
    grid,
    largest,
    levels,
    per_seed,
    smallest,
)
from sfqi.replication.claims.verdicts import Claim, Part, mean_test
from sfqi.replication.oracle import choose
from sfqi.replication.plan import Rule, combinations, tables
from sfqi.replication.recovery import recovery
from sfqi.replication.settings import (
    Config,
    Count,
    Iteration,
    LogGrid,
    Method,
    Positive,
    Settings,
    Several,
    Share,
)
from sfqi.replication.statistics import mean_interval, read_all
from sfqi.tuning.fitted_q import FittedQ

LogNoise = Annotated[int, Field(ge=0, le=12)]
# A rotation takes 8 d² bytes.
RotatedLogNoise = Annotated[int, Field(ge=0, le=9)]
POINT = ["method", "n_tasks", "log_noise", "n_features"]
PER_SEED = [*POINT, "seed", "lam", "regret", "relative_regret"]
RECOVERY = ["kept_features", "true_share"]
# A change in regret under this share of the random policy's counts as none.
NEGLIGIBLE = 0.05
FLAT_TASKS = 7
LAMS = LogGrid(low=0.001, high=10, count=5)


class Walk(Iteration):
    """The chain walk, and FQI on it, in every experiment that uses them."""

    key = "chain_walk"
    quick = {"max_iterations": 15}

    n_rows: Annotated[int, Field(ge=2)] = 30
    """Transitions a task."""
    step: Annotated[float, Field(ge=0.1, le=2)] = 1.0
    """The length of a step."""
    discount: Share = 0.9
    """γ."""
    terminal_goal: bool = False
    """Whether the walk ends at the goal."""
    horizon: Count = 50
    """The steps over which regret is summed."""

    @property
    def domain(self) -> ChainWalk:
        return ChainWalk(self.step, self.discount, self.terminal_goal, self.horizon)


class Sweep(Settings):
    """What Figures 6.1 and 6.4 have in common."""

    lams: LogGrid = LAMS
    """The oracle picks λ among these."""
    extra_lams: list[Positive] = [0.0001, 0.2, 0.5, 2]
    """These refine and extend the default `lams`. A grid of your own stands alone."""
    default_seeds: Count = 20
    """Its seeds, unless `seeds` is set."""
    default_seeds_at: dict[int, Count] = {}
    """Fewer seeds at these values of k, which cost most."""

    def lams_for(self, method: str, log_noise: int) -> list[float]:
        return sorted({*self.lams.values, *(self.extra_lams if self.lams == LAMS else [])})

    def seeds_for(self, config: Config, log_noise: int) -> range:
        default = self.default_seeds_at.get(log_noise, self.default_seeds)
        return config.seed_range(config.seeds or default)


class Plain(Sweep):
    """Figure 6.1: regret against the number of noise features."""

    key = "fig_6_1"
    quick = {"n_tasks": [3, 10], "log_noise": [2, 6], "lams": {"low": 0.01, "high": 3, "count": 4}}

    methods: Several[Method] = ["lasso", "gl"]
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

    methods: Several[Method] = ["lasso", "gl", "fl"]
    """Names of methods, or `module:Name` for your own."""
    n_tasks: Several[Count] = [3, 10]
    """The values of T."""
    log_noise: Several[RotatedLogNoise] = [2, 4, 6, 8]
    """The values of k."""
    default_seeds_at: dict[int, Count] = {8: 4}
    """Fewer seeds at these values of k, which cost most."""
    many_tasks: ManyTasks = ManyTasks()


def rules(config: Config) -> list[Rule]:
    walk, plain, rotated = config[Walk], config[Plain], config[Rotated]
    further = sorted(set(rotated.many_tasks.n_tasks) - set(rotated.n_tasks))
    grids: list[tuple[Plain | Rotated, Plain | Rotated | ManyTasks, list[int]]] = [
        (plain, plain, plain.n_tasks),
        (rotated, rotated, rotated.n_tasks),
        (rotated, rotated.many_tasks, further),
    ]
    cells = [
        {"experiment": figure.key, "rotated": figure is rotated, "method": method, "log_noise": k}
        | {"lams": sizes.lams_for(method, k), **cell}
        for figure, sizes, n_tasks in grids
        for method, k in product(figure.methods, sizes.log_noise)
        for cell in combinations(n_tasks=n_tasks, seed=sizes.seeds_for(config, k))
    ]
    batches = Rule(
        "chain_batch",
        draw_batch,
        "chain_walk/T{n_tasks}_seed{seed}.npz",
        [{"n_tasks": cell["n_tasks"], "seed": cell["seed"]} for cell in cells],
        {"walk": walk.domain, "n_rows": walk.n_rows},
    )
    fits = Rule(
        "chain_fit",
        fit_batch,
        "{experiment}/{method}/T{n_tasks}_k{log_noise}_seed{seed}.csv",
        [cell | {"inputs": [batches.file(**cell)]} for cell in cells],
        {"walk": walk.domain, "bias": walk.bias, **walk.stopping},
        labels=["experiment", "n_tasks"],
    )
    summaries = Rule(
        "chain_table",
        summarise,
        tables("{name}", "{name}_seeds"),
        [{"name": key, "inputs": fits.files(experiment=key)} for key in (plain.key, rotated.key)],
        labels=["name"],
    )
    return [batches, fits, summaries]


def draw_batch(walk: ChainWalk, n_tasks: int, n_rows: int, seed: int) -> dict[str, Array]:
    """Transitions only: the features, which can take 290 MB, are rebuilt from the seed."""
    return asdict(walk.sample(n_tasks, n_rows, seed))


def fit_batch(inputs: list[Path], walk: ChainWalk, **settings: Any) -> list[dict[str, Any]]:
    return score_fits(walk, ChainSample(**np.load(inputs[0])), **settings)


def score_fits(
    walk: ChainWalk,
    sample: ChainSample,
    *,
    method: str,
    log_noise: int,
    rotated: bool,
    seed: int,
    lams: list[float],
    bias: str,
    **stopping: Any,
) -> list[dict[str, Any]]:
    """One row per λ. `stopping` goes to `FittedQ.run`."""
    features = ChainFeatures(log_noise, seed, rotated)
    judge = ChainJudge(walk, sample, features)
    fitted = FittedQ(features.transitions(sample), method, discount=walk.discount, bias=bias)
    rows = []
    for lam in lams if fitted.learner.takes_lam else [0.0]:
        result = fitted.run(lam or None, **stopping)
        regret = judge.regrets(result.q).mean()
        rows.append(
            {
                "method": method,
                "n_tasks": len(sample.goals),
                "log_noise": log_noise,
                "n_features": features.n_features,
                "seed": seed,
                "lam": lam,
                "regret": regret,
                "relative_regret": regret / judge.random_regrets.mean(),
                "random_regret": judge.random_regrets.mean(),
                "status": result.status,
                "iterations": result.iterations,
                "solver_converged": result.solver_converged,
                **recovery(features, result.q),
            }
        )
    return rows


def summarise(inputs: list[Path]) -> tuple[list[dict[str, Any]], pd.DataFrame]:
    """One row per plotted point, and one per point and seed.

    Where the best λ ends the grid, `edge_gain` is the relative regret that it saves over the next.
    """
    points, per_seed = [], []
    for _, runs in read_all(inputs).groupby(POINT):
        oracle, held_out = choose(runs, "regret", "lam")
        regret, relative = (mean_interval(oracle[name]) for name in ("regret", "relative_regret"))
        best = oracle.iloc[0]
        means = runs.groupby("lam")["relative_regret"].mean()
        neighbour = means.iloc[1:2] if best["lam"] == means.index[0] else means.iloc[-2:-1]
        on_edge = len(means) > 1 and best["lam"] in means.index[[0, -1]]
        points.append(
            {
                **best[POINT],
                "regret": regret.mean,
                "ci_low": regret.low,
                "ci_high": regret.high,
                "relative_regret": relative.mean,
                "relative_ci_low": relative.low,
                "relative_ci_high": relative.high,
                "held_out_regret": held_out["regret"].mean(),
                "held_out_relative_regret": held_out["relative_regret"].mean(),
                "lam": best["lam"],
                "lam_on_edge": on_edge,
                "seeds": len(oracle),
                "fqi_converged": (oracle["status"] == "converged").sum(),
                "fqi_diverged": (oracle["status"] == "diverged").sum(),
                "uncertified_runs": (~runs["solver_converged"]).sum(),
                "edge_gain": neighbour.mean() - relative.mean if on_edge else np.nan,
                "random_regret": oracle["random_regret"].mean(),
            }
        )
        per_seed.append(oracle.reindex(columns=PER_SEED + RECOVERY))
    return points, pd.concat(per_seed)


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
    """The thesis speaks of T = 7. Other ranges and other T show how much hangs on that choice."""
    curves = regrets(plain, "gl")

    def within(n_tasks: int, low: float, high: float) -> pd.Series:
        curve = at(curves, n_tasks=n_tasks)
        noise = curve.index.get_level_values("log_noise")
        return curve[(low <= noise) & (noise <= high)]

    def flat(part: str, test: str, curve: pd.Series, decides: bool = False) -> Part:
        effect = change(curve, "log_noise")
        return mean_test(part, f"change in regret {test}", effect, -NEGLIGIBLE, NEGLIGIBLE, decides)

    level = within(FLAT_TASKS, 0, FLAT_TASKS)
    steps = levels(level, "log_noise")
    rise = change(within(FLAT_TASKS, max(steps, default=np.inf), np.inf), "log_noise")
    return [
        flat("flat", "over the range of k up to T", level, decides=True),
        mean_test("rises", "change in regret from the last k up to T to the largest k", rise, 0),
        *(
            flat(f"flat from k = {k}", f"from k = {k} up to T", within(FLAT_TASKS, k, FLAT_TASKS))
            for k in steps[1:-1]
        ),
        *(
            flat(f"flat at T = {n}", f"over the range of k up to T = {n}", within(n, 0, n))
            for n in levels(curves, "n_tasks")
            if n != FLAT_TASKS and len(levels(within(n, 0, n), "log_noise")) > 1
        ),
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
            "fall in regret with tasks at the largest k with every seed, minus at the smallest",
            change(gain, "log_noise"),
            above=0,
        ),
    ]


def rotation_defeats_group(rotated: pd.DataFrame, name: str, rival: pd.Series) -> list[Part]:
    group = regrets(rotated, "gl")
    return [
        mean_test(
            f"worse than {name}",
            f"regret of rotated GL-FQI minus {name}, at the smallest k",
            per_seed(smallest(group - rival, "log_noise")),
            above=0,
        ),
        mean_test(
            "no help",
            "fall in rotated GL-FQI's regret from the fewest tasks to the most",
            per_seed(-change(group, "n_tasks")),
            below=NEGLIGIBLE,
        ),
    ]


def worse_than_feature_learning(rotated: pd.DataFrame) -> list[Part]:
    return rotation_defeats_group(rotated, "FL-FQI", regrets(rotated, "fl"))


def worse_than_unrotated(plain: pd.DataFrame, rotated: pd.DataFrame) -> list[Part]:
    return rotation_defeats_group(rotated, "unrotated", regrets(plain, "gl"))


CLAIMS = [
    Claim(
        1,
        "thesis §6.2",
        "GL-FQI has less regret than LASSO-FQI, and its lead grows with T",
        group_beats_lasso,
        ["fig_6_1_seeds"],
    ),
    Claim(
        2,
        "thesis §6.2",
        "With 7 tasks, GL-FQI's regret stays level until log d / T is large",
        flat_then_rises,
        ["fig_6_1_seeds"],
    ),
    Claim(
        5,
        "thesis §6.4",
        "With more tasks FL-FQI tolerates more noise features",
        tasks_offset_noise,
        ["fig_6_4_seeds"],
    ),
    Claim(
        6,
        "thesis §6.4",
        "Rotated, GL-FQI does worse than FL-FQI even at small d, and gains nothing from tasks",
        worse_than_feature_learning,
        ["fig_6_4_seeds"],
        reading="than FL-FQI",
    ),
    Claim(
        6,
        "thesis §6.4",
        "Rotated, GL-FQI does worse than unrotated even at small d, and gains nothing from tasks",
        worse_than_unrotated,
        ["fig_6_1_seeds", "fig_6_4_seeds"],
        reading="than unrotated",
    ),
]
