"""One small cell of Figure 6.1 with the thesis's own MTFL-GL, beside our solver."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sfqi.domains.domain import Problem
from sfqi.replication.plan import tables
from sfqi.replication.settings import Config, Count, Positive, Settings
from sfqi.replication.study.results import Results, laid_out
from sfqi.replication.study.running import Fit, Procedure, Run
from sfqi.replication.study.workflow import Tables
from sfqi.replication.walk_settings import LogNoise, Walk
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


def rules(config: Config) -> list[Tables]:
    setup, walk = config[ThesisSolver], config[Walk]
    studies = [
        walk.study(
            [{"method": f"{__name__}:both_solvers", "label": "gl"}],
            {},
            config.seed_range(setup.max_seeds),
            lams=[setup.lam],
            settings=setup.pick("n_tasks", "log_noise"),
            fqi={"solver_tol": gap},
            tags={"solver_tol": gap},
        )
        for gap in (walk.solver_tol, setup.tight_tol)
    ]
    return [Tables(studies, summarise, tables("thesis_solver"))]


@Procedure
def both_solvers(problem: Problem, run: Run) -> Iterator[Fit]:
    """Our fit, and how the thesis's differs from it on fresh visits to every state."""
    ours, theirs = (
        FittedQ(problem.tasks, "gl", discount=problem.discount, bias=run.bias, solver=solver).run(
            run.lams[0], stop_on="change", **run.stopping
        )
        for solver in ("auto", "mtfl_gl")
    )
    our_q, their_q = (
        np.vstack([fit.q.values(t, problem.simulator.visits) for t in range(len(problem.tasks))])
        for fit in (ours, theirs)
    )
    columns = {
        "lam": run.lams[0],
        "thesis_regret": problem.regret(theirs.q),
        "agreement": np.mean(our_q.argmax(axis=1) == their_q.argmax(axis=1)),
        "q_difference": np.abs(our_q - their_q).max() / np.abs(our_q).max(),
        "thesis_certified": theirs.solver_converged,
    }
    yield Fit(ours.q, columns, ours)


def summarise(results: Results) -> pd.DataFrame:
    columns = ["thesis_regret", "agreement", "q_difference", "thesis_certified"]
    return laid_out(results.runs, ["seed"], ["lam", "solver_tol", "status", "regret", *columns])
