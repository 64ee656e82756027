"""Choose the Group Lasso's solver by the design's shape."""

from sfqi.regression.design import Design
from sfqi.regression.fast.rows import SHORT_TASK
from sfqi.regression.fast.tall import TallSolver
from sfqi.regression.fast.working_set import WorkingSetSolver

GroupSolver = TallSolver | WorkingSetSolver


def group_solver(design: Design) -> GroupSolver:
    is_tall = max(design.lengths) > SHORT_TASK and design.affords_grams
    return TallSolver(design) if is_tall else WorkingSetSolver(design)
