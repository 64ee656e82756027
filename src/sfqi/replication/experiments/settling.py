"""Which methods settle on the chain walk when they are given enough iterations, and which cycle."""

import json
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from sfqi.domains.domain import Problem
from sfqi.regression.arrays import Array
from sfqi.replication.plan import tables
from sfqi.replication.settings import Config, Count, Positive, Settings, Several
from sfqi.replication.study import running
from sfqi.replication.study.methods import Method
from sfqi.replication.study.results import Results
from sfqi.replication.study.running import Fit, Procedure
from sfqi.replication.study.workflow import Tables
from sfqi.replication.walk_settings import RotatedLogNoise, Walk
from sfqi.rl.linear_q import LinearQ
from sfqi.rl.transitions import Transitions
from sfqi.tuning.fitted_q import FittedQ

OUTCOMES = ["settled", "cycling", "still_moving", "diverged"]


class Run(Settings):
    method: Method
    rotated: bool
    lam: Positive


class Settling(Settings):
    """The chain walk's runs, continued far past the replication's iterations."""

    key = "settling"
    quick = {"n_tasks": 3, "log_noise": [2], "max_iterations": 60, "max_seeds": 1}
    extended = {"max_iterations": 1000, "max_seeds": 50}

    runs: Several[Run] = [
        Run(method="lasso", rotated=False, lam=0.1),
        Run(method="gl", rotated=False, lam=0.2),
        Run(method="fl", rotated=True, lam=0.5),
    ]
    """Each method, near the λ that the oracle picks for it."""
    n_tasks: Count = 10
    """T."""
    log_noise: Several[RotatedLogNoise] = [2, 6]
    """The values of k."""
    max_iterations: Count = 300
    """The iterations that a run may take."""
    solver_tol: Positive = 1e-7
    """Small enough that the regressions' own error neither hides a movement nor makes one."""
    max_seeds: Count = 10
    """Seeds of each row."""


def rules(config: Config) -> list[Tables]:
    setup = config[Settling]
    studies = [
        config[Walk].study(
            [run.method],
            {"rotated": [run.rotated], "log_noise": setup.log_noise},
            config.seed_range(setup.max_seeds),
            lams=[run.lam],
            settings=setup.pick("n_tasks"),
            fqi=setup.pick("max_iterations", "solver_tol") if late else {},
            tags={"late": late, "entry": entry},
        )
        for entry, run in enumerate(setup.runs)
        for late in (False, True)
    ]
    diagnosis = config[Walk].study(
        [f"{__name__}:each_task"],
        setup.pick("log_noise"),
        config.seed_range(setup.max_seeds),
        lams=[run.lam for run in setup.runs if run.method == "lasso"][:1] or [0.1],
        settings=setup.pick("n_tasks"),
        fqi=setup.pick("max_iterations", "solver_tol"),
    )
    return [
        Tables(studies, summarise, tables("settling")),
        Tables([diagnosis], by_task, tables("settling_by_task")),
    ]


def jacobian(task: Transitions, q: LinearQ, index: int, discount: float, top: float) -> Array:
    """Of LASSO-FQI's map from one task's targets to the next, with the mean target as the bias.

    While the signs of the weights stay, they move as least squares on their support does (Zou,
    Hastie and Tibshirani 2007). A value that is clipped to [0, `top`] does not move.
    """
    values = q.values(index, task.next_features)
    is_free = (values.max(axis=1) > 0) & (values.max(axis=1) < top) & ~task.terminal
    result = np.zeros((len(task), len(task)))
    for action, weights in enumerate(q.weights[:, :, index]):
        rows, users = task.actions == action, is_free & (values.argmax(axis=1) == action)
        kept = weights != 0
        hat = task.next_features[users][:, kept] @ np.linalg.pinv(task.features[rows][:, kept])
        result[np.ix_(users, rows)] = hat + (1 - hat.sum(axis=1, keepdims=True)) / rows.sum()
    return discount * result


@Procedure
def each_task(problem: Problem, run: running.Run) -> Iterator[Fit]:
    """LASSO-FQI's tasks are separate, so each settles or fails to by itself."""
    fitted, last = (
        FittedQ(problem.tasks, "lasso", discount=problem.discount, bias="mean"),
        deque[Any]([], 2),
    )
    q = fitted.run(run.lams[0], stop_on="change", monitor=last.append, **run.stopping).q
    settled, radii = [], []
    for t, task in enumerate(problem.tasks):
        before, after = (each.values(t, task.next_features) for each in (last[0], last[-1]))
        settled.append(
            np.abs(after - before).max() <= 10 * run.stopping["tol"] * np.abs(after).max()
        )
        matrix = jacobian(task, q, t, problem.discount, fitted.batch.bounds[t, 1])
        radii.append(np.abs(np.linalg.eigvals(matrix)).max())
    yield Fit(q, {"settled": json.dumps(np.array(settled).tolist()), "radius": json.dumps(radii)})


def by_task(results: Results) -> pd.DataFrame:
    """A task's map is `expansive` if its Jacobian's spectral radius ends above 1."""
    tasks = results.runs.set_index("log_noise")[["settled", "radius"]].map(json.loads)
    tasks = tasks.explode(["settled", "radius"]).astype({"settled": bool, "radius": float})
    tasks = tasks.assign(expansive=tasks["radius"] > 1).eval("both = settled & expansive")
    return (
        tasks.reset_index()
        .groupby("log_noise", as_index=False)
        .agg(
            tasks=("radius", "size"),
            **{name: (name, "sum") for name in ("settled", "expansive", "both")},
            median_radius=("radius", "median"),
        )
    )


def summarise(results: Results) -> pd.DataFrame:
    """Counts of each outcome. `largest_move` is one seed's change in regret, early to late."""
    early, late = (runs.reset_index() for _, runs in results.runs.groupby("late"))
    unfinished = late["status"] == "max_iterations"
    runs = late.assign(
        settled=late["status"] == "converged",
        still_moving=unfinished & ~late["cycling"],
        diverged=late["status"] == "diverged",
        settled_after=late["iterations"].where(late["status"] == "converged"),
        early=early["regret"],
        move=(late["regret"] - early["regret"]).abs(),
    )
    return runs.groupby(["method", "rotated", "log_noise", "lam"], as_index=False).agg(
        seeds=("seed", "size"),
        **{name: (name, "sum") for name in OUTCOMES},
        median_iterations=("settled_after", "median"),
        regret_early=("early", "mean"),
        regret_late=("regret", "mean"),
        largest_move=("move", "max"),
    )
