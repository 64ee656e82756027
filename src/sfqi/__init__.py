"""Sparse multi-task fitted Q iteration. The names in `__all__` are the public interface."""

from sfqi.regression.problem import Regression, lambda_max, prepare, solve, solve_path
from sfqi.regression.solution import ConvergenceWarning, Solution
from sfqi.rl.fqi import FittedQ, FQIResult, fitted_q_iteration
from sfqi.rl.linear_q import LinearQ
from sfqi.rl.transitions import Transitions

__all__ = [
    "ConvergenceWarning",
    "FQIResult",
    "FittedQ",
    "LinearQ",
    "Regression",
    "Solution",
    "Transitions",
    "fitted_q_iteration",
    "lambda_max",
    "prepare",
    "solve",
    "solve_path",
]
