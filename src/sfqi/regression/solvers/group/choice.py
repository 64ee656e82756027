"""Choose the Group Lasso's solver by the design's shape."""

from sfqi.regression.design import Design
from sfqi.regression.solvers.group.newton_steps import SHORT_TASK
from sfqi.regression.solvers.group.tall import TallSolver
from sfqi.regression.solvers.group.wide import WideSolver

GroupSolver = TallSolver | WideSolver


def group_solver(design: Design) -> GroupSolver:
    is_tall = max(design.lengths) > SHORT_TASK and design.affords_grams
    return TallSolver(design) if is_tall else WideSolver(design)
