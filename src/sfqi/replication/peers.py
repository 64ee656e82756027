"""The peers of the default fit, as methods of a study on the families."""

from collections.abc import Iterator

from sfqi.domains.domain import Problem
from sfqi.domains.families.peers import copy_log, forest_fqi
from sfqi.replication.study.running import Fit, Procedure, Run


@Procedure
def logging(problem: Problem, run: Run) -> Iterator[Fit]:
    yield Fit(problem.simulator.kind.logging_policy)


@Procedure
def copy(problem: Problem, run: Run) -> Iterator[Fit]:
    kind, log = problem.simulator
    yield Fit(copy_log(kind.family, log, run.draw.seed))


@Procedure
def forest(problem: Problem, run: Run, pooled: bool = False) -> Iterator[Fit]:
    kind, log = problem.simulator
    yield Fit(forest_fqi(kind.family, log, run.draw.seed, pooled))


@Procedure
def pooled_forest(problem: Problem, run: Run) -> Iterator[Fit]:
    return forest.function(problem, run, pooled=True)
