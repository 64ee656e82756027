"""One small cell of Figure 6.1 with the thesis's own MTFL-GL, beside our solver."""

from typing import Any

import numpy as np

from sfqi.domains.chain_walk import ChainFeatures, ChainJudge
from sfqi.replication.experiments.chain_walk import LogNoise, Walk
from sfqi.replication.plan import Rule, combinations, gather, tables
from sfqi.replication.settings import Config, Count, Positive, Settings
from sfqi.replication.statistics import read_all
from sfqi.tuning.fitted_q import FittedQ


class ThesisSolver(Settings):
    """GL-FQI on one cell of Figure 6.1, with every regression solved by MTFL-GL."""

    key = "thesis_solver"
    quick = {"max_seeds": 1}
    extended = {"max_seeds": 20}

    n_tasks: Count = 3
    """T."""
    log_noise: LogNoise = 2
    """k."""
    lam: Positive = 0.1
    """λ."""
    tight_tol: Positive = 1e-6
    """Both solvers run to the chain walk's `solver_tol`, and again to this gap."""
    max_seeds: Count = 3
    """One row for each seed and gap."""


def rules(config: Config) -> list[Rule]:
    setup = config[ThesisSolver]
    seeds = combinations(seed=config.seed_range(setup.max_seeds))
    shared = {"walk": config[Walk], **setup.model_dump(exclude={"max_seeds"})}
    fits = Rule("thesis_solver_fit", scores, "thesis_solver/seed{seed}.csv", seeds, shared)
    return [fits, gather("thesis_solver_table", read_all, fits.files(), tables("thesis_solver"))]


def scores(walk: Walk, tight_tol: float, **cell: Any) -> list[dict[str, Any]]:
    return [compare(walk, solver_tol, **cell) for solver_tol in (walk.solver_tol, tight_tol)]


def compare(
    walk: Walk, solver_tol: float, n_tasks: int, log_noise: int, lam: float, seed: int
) -> dict[str, Any]:
    """Both relative regrets, and how the two Qs differ on fresh visits to every state."""
    sample, features = (
        walk.domain.sample(n_tasks, walk.n_rows, seed),
        ChainFeatures(log_noise, seed),
    )
    judge, tasks = ChainJudge(walk.domain, sample, features), features.transitions(sample)
    stopping: dict[str, Any] = walk.stopping | {"solver_tol": solver_tol}
    ours, theirs = (
        FittedQ(tasks, "gl", discount=walk.discount, bias=walk.bias, solver=solver).run(
            lam, **stopping
        )
        for solver in ("auto", "mtfl_gl")
    )
    our_q, their_q = (
        np.vstack([fit.q.values(task, judge.visits) for task in range(n_tasks)])
        for fit in (ours, theirs)
    )
    return {
        "seed": seed,
        "lam": lam,
        "solver_tol": solver_tol,
        "status": ours.status,
        "regret": judge.relative_regret(ours.q),
        "thesis_regret": judge.relative_regret(theirs.q),
        "agreement": np.mean(our_q.argmax(axis=1) == their_q.argmax(axis=1)),
        "q_difference": np.abs(our_q - their_q).max() / np.abs(our_q).max(),
        "thesis_certified": theirs.solver_converged,
    }
