"""Sparse multi-task fitted Q iteration. The names in `__all__` are the public interface."""

from importlib import import_module
from typing import Any

from sfqi.regression.problem import Regression, lambda_max, prepare, solve, solve_path
from sfqi.regression.solution import ConvergenceWarning, Solution
from sfqi.rl.fqi import FittedQ, FQIResult, fitted_q_iteration
from sfqi.rl.linear_q import LinearQ
from sfqi.rl.transitions import Transitions

# Imported on first use: most of these load pandas or scikit-learn, which a solve does not need.
_LAZY = {
    "MultiTaskRegressor": "regression.estimators",
    "MultiTaskRegressorCV": "regression.estimators",
    "learn": "tuning.learn",
    "Learned": "tuning.learn",
    "fit_new_task": "tuning.new_task",
    "fit": "policies.fitting",
    "extend": "policies.fitting",
    "evaluate": "policies.evaluation",
    "check": "policies.checks",
    "read_logs": "logs.log",
    "collect": "logs.environments",
    "write_report": "policies.report",
    "Model": "policies.model",
    "Columns": "logs.columns",
    "Rbf": "features.basis",
    "LogError": "logs.errors",
    "LogWarning": "logs.errors",
}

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
    *_LAZY,
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'sfqi' has no attribute {name!r}")
    return getattr(import_module(f"sfqi.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
