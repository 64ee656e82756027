"""The methods that the thesis describes and does not run, at their best settings.

A row's `size` is the number of features on the chain walk and of episodes in blackjack, and its
`loss` is the relative regret or the house edge.
"""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from pydantic import NonNegativeFloat

from sfqi.domains.blackjack.exact import hit_stay_mdp
from sfqi.domains.blackjack.online import ADDITIVE, TABULAR, BlackjackLanes
from sfqi.domains.chain_walk.judge import NOISE_DRAWS, ChainJudge
from sfqi.domains.domain import Problem
from sfqi.replication.experiments.blackjack import Casino
from sfqi.replication.plan import tables
from sfqi.replication.settings import Config, Count, LogGrid, Positive, Settings, Several, Share
from sfqi.replication.study.methods import Methods
from sfqi.replication.study.results import Results, laid_out
from sfqi.replication.study.running import Fit, Procedure, Run
from sfqi.replication.study.workflow import Tables
from sfqi.replication.walk_settings import RotatedLogNoise, Walk
from sfqi.rl import tabular
from sfqi.rl.baselines import lasso_td as td
from sfqi.rl.baselines.kernel_fqi import gaussian_kernel, kernel_fqi, squared_distances
from sfqi.rl.baselines.lspi import lspe_q, lspi, lstd_q
from sfqi.rl.baselines.online import OnlineLearner
from sfqi.rl.batch import Batch

# Name: features, whether it is SARSA, whether it has traces.
ONLINE = {
    "q_learning": (TABULAR, False, False),
    "q_learning_linear": (ADDITIVE, False, False),
    "sarsa": (TABULAR, True, False),
    "sarsa_lambda": (TABULAR, True, True),
}
EXACT = ("policy_iteration", "q_iteration")
MAX_POLICIES = 6


class Baselines(Settings):
    """Batch methods on the chain walk, and online ones in blackjack."""

    key = "baselines"
    quick = {
        "n_tasks": 3,
        "log_noise": [2],
        "lams": {"low": 0.1, "high": 1, "count": 2},
        "kernel_widths": {"low": 1, "high": 1, "count": 1},
        "max_policies": 3,
        "step_power": [0.7],
        "exploration": [300],
        "trace_decay": [0.6],
    }
    extended = {"log_noise": [2, 4, 6, 8], "max_seeds": 50}

    methods: Methods = ["ridge", "pooled", "lasso", "gl", "fl"]
    """The methods of FQI that stand beside the baselines on the chain walk."""
    n_tasks: Count = 10
    """T on the chain walk."""
    log_noise: Several[RotatedLogNoise] = [2, 6]
    """The values of k."""
    max_seeds: Count = 3
    """Seeds of each baseline."""
    lams: LogGrid = LogGrid(low=0.001, high=10, count=7)
    """The oracle picks each batch method's λ among these."""
    kernel_widths: LogGrid = LogGrid(low=0.1, high=10, count=3)
    """Kernel FQI's widths, as multiples of the median squared distance."""
    max_policies: Count = MAX_POLICIES
    """The policies that LSPI and Lasso-TD may try."""
    step_power: Several[NonNegativeFloat] = [0.4, 0.7, 1.0]
    """Online, a weight's n-th step is n to the minus this."""
    exploration: Several[Positive] = [10, 300, 10000]
    """τ in ε = 1 / (1 + episodes / τ)."""
    trace_decay: Several[Share] = [0.3, 0.6, 0.9]
    """The decay of SARSA's traces."""


def rules(config: Config) -> list[Tables]:
    setup, walk, casino = config[Baselines], config[Walk], config[Casino]

    def ours(function: str, label: str, **options: Any) -> dict[str, Any]:
        return {"method": f"{__name__}:{function}", "label": label, **options}

    solved = [ours("exact", name, algorithm=name) for name in EXACT]
    batch = [
        *(["ols", ours("random", "random"), *setup.methods]),
        *solved * (walk.discount < 1),  # otherwise the infinite-horizon values need not exist
        *(
            {"method": name, **setup.pick("max_policies")}
            for name in ("lspi_lstd", "lspi_lspe", "lasso_td")
        ),
        ours("kernel", "kernel_fqi", widths=setup.kernel_widths.values),
    ]
    grids = setup.pick("step_power", "exploration", "trace_decay")
    learners = [*solved, *(ours("online", name, algorithm=name, **grids) for name in ONLINE)]
    studies = [
        walk.study(
            batch,
            {"n_tasks": [setup.n_tasks], "log_noise": setup.log_noise},
            config.seed_range(setup.max_seeds),
            lams=setup.lams.values,
        ),
        casino.study(
            "hit_stay",
            learners,
            casino.episodes,
            config.seed_range(min(casino.max_seeds, setup.max_seeds)),
        ),
        casino.replicated("hit_stay", config),
    ]
    return [Tables(studies, summarise, tables("fig_baselines"))]


def _batch(problem: Problem) -> Batch:
    return Batch(problem.tasks, problem.discount, clip=problem.clip)


@Procedure
def lspi_lstd(problem: Problem, run: Run, max_policies: int = MAX_POLICIES) -> Iterator[Fit]:
    return (Fit(lspi(_batch(problem), lam, lstd_q, max_policies), {"lam": lam}) for lam in run.lams)


@Procedure
def lspi_lspe(problem: Problem, run: Run, max_policies: int = MAX_POLICIES) -> Iterator[Fit]:
    return (Fit(lspi(_batch(problem), lam, lspe_q, max_policies), {"lam": lam}) for lam in run.lams)


@Procedure
def lasso_td(problem: Problem, run: Run, max_policies: int = MAX_POLICIES) -> Iterator[Fit]:
    return (Fit(td.lasso_td(_batch(problem), lam, max_policies), {"lam": lam}) for lam in run.lams)


@Procedure
def random(problem: Problem, run: Run) -> Iterator[Fit]:
    yield Fit(np.array(0.5))


@Procedure
def exact(problem: Problem, run: Run, algorithm: str) -> Iterator[Fit]:
    """Dynamic programming on the true model."""
    solve, judge = getattr(tabular, algorithm), problem.simulator
    if isinstance(judge, ChainJudge):
        yield Fit(np.array([solve(judge.mdp(t)).argmax(axis=1) for t in range(len(problem.tasks))]))
    else:
        yield Fit(np.array([solve(hit_stay_mdp(rules)) for rules in judge.game.tasks]))


def _grid(**axes: list[float]) -> Iterator[tuple[dict[str, float], dict[str, Any]]]:
    """Each combination of values, with the columns that describe it."""
    for values in product(*axes.values()):
        setting = dict(zip(axes, values, strict=True))
        label = " ".join(f"{name}={value:g}" for name, value in setting.items())
        on_edge = any(setting[name] in (min(axis), max(axis)) for name, axis in axes.items())
        yield setting, {"setting": label, "lam_on_edge": on_edge}


@Procedure
def kernel(problem: Problem, run: Run, widths: list[float]) -> Iterator[Fit]:
    """Kernel FQI on the chain walk. The width scales the median squared distance."""
    batch, judge, grid = _batch(problem), problem.simulator, list(_grid(width=widths, lam=run.lams))
    # This policy is not linear in the noise features, so its chances are found by sampling them.
    right = np.zeros((len(grid), len(batch.tasks), len(judge.grid)))
    for t, task in enumerate(batch.tasks):
        typical = np.median(squared_distances(task.features, task.features))
        distances = squared_distances(judge.visits, task.features)
        similarities = {width: np.exp(-distances / (width * typical)) for width in widths}
        for i, (setting, _) in enumerate(grid):
            alpha = kernel_fqi(
                task,
                gaussian_kernel(setting["width"] * typical),
                setting["lam"],
                discount=batch.discounts[t],
                n_actions=2,
                bounds=batch.bounds[t],
                iterations=run.stopping["max_iterations"],
            )
            prefers_right = similarities[setting["width"]] @ (alpha[:, 1] - alpha[:, 0]) > 0
            right[i, t] = prefers_right.reshape(-1, NOISE_DRAWS).mean(axis=1)
    return map(Fit, right, [columns for _, columns in grid])


@Procedure
def online(
    problem: Problem, run: Run, algorithm: str, trace_decay: list[float], **axes: list[float]
) -> Iterator[Fit]:
    """Blackjack online. The learner is dealt the batch's hands, and chooses its own actions."""
    (active, on_policy, traces), draw = ONLINE[algorithm], run.draw
    hands = problem.simulator.game.hands(draw.n_rows, draw.seed)
    grid = list(_grid(**axes, **({"trace_decay": trace_decay} if traces else {})))
    learner = OnlineLearner(
        BlackjackLanes(hands, copies=len(grid)),
        active,
        np.random.default_rng([draw.seed, 2]),
        discount=1.0,
        on_policy=on_policy,
        **{name: np.repeat([s[name] for s, _ in grid], len(hands)) for name in grid[0][0]},
    )
    return map(Fit, np.split(learner.learn(draw.n_rows), len(grid)), [c for _, c in grid])


def summarise(results: Results) -> pd.DataFrame:
    points = results.points("loss", named=("setting", "max"), n_features=("n_features", "max"))
    casino = points["variant"].notna()
    lams = np.where(casino, "lam_share=", "lam=") + points["lam"].map("{:g}".format, "ignore")
    points = points.assign(
        domain=np.where(casino, "blackjack", "chain_walk"),
        size=points["n_rows"].where(casino, points["n_features"]).astype(int),
        setting=points["named"].fillna(lams),
        on_edge=points["lam_on_edge"],
        is_fqi=casino & ~points["method"].isin([*ONLINE, *EXACT]),
    )
    points = points[~(casino & points["method"].isin(["optimal", "ols", "pooled"]))]
    columns = ["loss", "ci_low", "ci_high", "held_out", "setting", "on_edge", "seeds"]
    return laid_out(points, ["is_fqi", "domain", "method", "size"], columns).drop(columns="is_fqi")
