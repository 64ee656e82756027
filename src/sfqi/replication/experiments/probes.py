"""Two small studies of the chain walk: why GL-FQI's regret has a floor, and one for `verify`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sfqi.domains.chain_walk.features import CENTRES, radial_features
from sfqi.domains.domain import Problem
from sfqi.replication.plan import tables
from sfqi.replication.settings import Config
from sfqi.replication.study.results import Results, laid_out
from sfqi.replication.study.running import Fit, Procedure, Run
from sfqi.replication.study.workflow import Tables
from sfqi.replication.walk_settings import Walk

# T and n: the thesis's, then more tasks, then more rows.
SIZES = [(10, 30), (100, 30), (10, 60), (10, 120)]


def rules(config: Config) -> list[Tables]:
    walk, methods = config[Walk], ["gl", "fl", {"method": f"{__name__}:truth", "label": "truth"}]
    floors = [
        walk.study(
            methods if size == SIZES[0] else ["gl"],
            {"n_tasks": size[:1], "n_rows": size[1:]},
            config.seed_range(10),
            lams=[0.1, 0.3, 1],
            settings={"log_noise": 0},
        )
        for size in SIZES
    ]
    # So few iterations, solved so exactly, give the same numbers on every machine.
    exact = walk.study(
        ["ridge", "lasso", "gl", "fl", "pooled"],
        {"rotated": [False, True], "n_tasks": [3]},
        config.seed_range(2),
        lams=[0.1, 0.5],
        fqi={"max_iterations": 4, "solver_tol": 1e-10},
        together=True,
    )
    return [
        Tables(floors, coverage, tables("coverage")),
        Tables([exact], every_run, tables("first_iterations")),
    ]


@Procedure
def truth(problem: Problem, run: Run) -> Iterator[Fit]:
    """The share of the radial features that are no sample's nearest, for an action of a task, and
    the share of the squared weights of Q*, less its mean, that rank two holds. Also the regret of
    always walking towards the centre, which needs no data.
    """
    judge, q = problem.simulator, problem.simulator.optimal_q()
    nearest = np.abs(judge.sample.states[..., None] - CENTRES).argmin(axis=2)
    pairs = zip(nearest, judge.sample.actions, strict=True)
    covered = np.mean([len(set(row[taken == a])) for row, taken in pairs for a in (0, 1)])
    weights = np.linalg.pinv(radial_features(judge.grid)) @ (q - q.mean(axis=1, keepdims=True)).T
    energy = np.linalg.svd(weights, compute_uv=False) ** 2
    inward = 1.0 * (judge.grid < judge.grid.mean())
    columns = {
        "uncovered": 1 - covered / len(CENTRES),
        "rank_two": energy[:, :2].sum() / energy.sum(),
        "no_data": judge.policy_regrets(inward).mean() / judge.random_regrets.mean(),
    }
    yield Fit(q.argmax(axis=2), columns)


def coverage(results: Results) -> pd.DataFrame:
    extras = {name: (name, "mean") for name in ("uncovered", "rank_two", "no_data")}
    points = results.points("regret", **extras)
    columns = ["regret", "ci_low", "ci_high", "lam", "seeds", *extras]
    return laid_out(points, ["method", *results.keys], columns)


def every_run(results: Results) -> pd.DataFrame:
    return laid_out(results.runs, ["method", "rotated", "seed", "lam"], ["regret"])
