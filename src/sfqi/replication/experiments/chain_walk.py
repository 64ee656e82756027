"""The chain walk's jobs (§6.2, §6.4): draw a batch, then fit and score it at every λ."""

from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from sfqi.domains.chain_walk import ChainFeatures, ChainJudge, ChainSample, ChainWalk
from sfqi.regression.arrays import Array
from sfqi.regression.problem import solve
from sfqi.rl.fqi import FittedQ


@cache
def load_solvers() -> None:
    """Load or compile the Numba kernels, so that processes forked later need not."""
    wide = np.eye(2, 5000)
    for penalty in ("lasso", "group"):
        solve([wide] * 2, [np.ones(2)] * 2, penalty, 1)


def draw_batch(walk: dict[str, Any], n_tasks: int, n_rows: int, seed: int) -> dict[str, Array]:
    """Transitions only: the features, which can take 290 MB, are rebuilt from the seed."""
    return asdict(ChainWalk(**walk).sample(n_tasks, n_rows, seed))


def fit_batch(inputs: list[Path], walk: dict[str, Any], **settings: Any) -> list[dict[str, Any]]:
    return score_fits(ChainWalk(**walk), ChainSample(**np.load(inputs[0])), **settings)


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
    for lam in lams:
        result = fitted.run(lam, **stopping)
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
                "status": result.status,
                "iterations": result.iterations,
                "solver_converged": result.solver_converged,
            }
        )
    return rows


def score_setting(
    walk: dict[str, Any], n_rows: int, cells: list[dict[str, Any]], setting: str, **shared: Any
) -> list[dict[str, Any]]:
    """`score_fits` on several small cells in one job, for the sensitivity table."""
    chain, rows = ChainWalk(**walk), []
    for cell in cells:
        sample = chain.sample(cell.pop("n_tasks"), n_rows, shared["seed"])
        scores = score_fits(chain, sample, **cell, **shared)
        rows += [{"setting": setting, "rotated": cell["rotated"], **row} for row in scores]
    return rows
