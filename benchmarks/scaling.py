"""Time and peak memory of a cold solve as d, T and n each grow tenfold."""

import time
import tracemalloc
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from statistics import median
from timeit import repeat

from cases import Case

import sfqi

BASES = [Case(penalty, 10, 15, 2981, 1) for penalty in ("group", "lasso", "trace")]
BASES.append(Case("group", 4, 500, 40, 1))


def scaling() -> Iterator[dict]:
    for base in BASES:
        sizes = ("n_features", "n_tasks", "n_rows")
        for case in (base, *(replace(base, **{s: 10 * getattr(base, s)}) for s in sizes)):
            problem = case.pose()
            arguments = (problem.designs, problem.sequence[0], case.penalty, problem.lams[0])
            converged = sfqi.solve(*arguments).converged  # loads the compiled kernels
            seconds = median(repeat(partial(sfqi.solve, *arguments), "", time.thread_time, 3, 1))

            tracemalloc.start()
            sfqi.solve(*arguments)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            design = sum(x.nbytes for x in problem.designs)
            yield {
                "case": str(case),
                "seconds": seconds,
                "converged": converged,
                "design_mb": design / 1e6,
                "allocated_mb": peak / 1e6,
                "total_over_design": 1 + peak / design,
            }
