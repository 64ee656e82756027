"""Sparse multi-task fitted Q iteration. The names in `__all__` are the public interface."""

from importlib import import_module
from typing import Any

from sfqi.learners.learner import Learner
from sfqi.regression.penalties import Penalty
from sfqi.regression.problem import Regression, lambda_max, prepare, solve, solve_path
from sfqi.regression.solution import ConvergenceWarning, Solution
from sfqi.rl.fitter import Fitter
from sfqi.rl.fqi import FQIResult
from sfqi.rl.linear_q import LinearQ
from sfqi.rl.q_function import QFunction
from sfqi.rl.transitions import Transitions
from sfqi.tuning.fitted_q import FittedQ, fitted_q_iteration

# Imported on first use: most of these load pandas or scikit-learn, which a solve does not need.
_LAZY = {
    "audit": "replication.solver_audit",
    "MultiTaskRegressor": "regression.estimators",
    "MultiTaskRegressorCV": "regression.estimators",
    "Group": "regression.penalties.group",
    "SparseGroup": "regression.penalties.sparse_group",
    "GroupTrace": "regression.penalties.group_trace",
    "GraphLasso": "regression.penalties.graph",
    "Relations": "regression.penalties.relations",
    "learn": "tuning.learn",
    "Learned": "tuning.learn",
    "fit_new_task": "tuning.new_task",
    "Domain": "domains.domain",
    "Problem": "domains.domain",
    "make_domain": "domains.suite",
    "Study": "replication.study.study",
    "Results": "replication.study.results",
    "inspect": "replication.inspection",
    "Inspection": "replication.inspection",
    "fit": "policies.fitting",
    "extend": "policies.extending",
    "evaluate": "policies.evaluation",
    "check": "policies.checks",
    "read_logs": "logs.log",
    "collect": "logs.environments",
    "write_report": "policies.report",
    "Model": "policies.model",
    "FitConfig": "policies.config",
    "KernelConfig": "kernels.config",
    "random_problem": "domains.generated",
    "Columns": "logs.columns",
    "Rbf": "features.basis",
    "LogError": "logs.errors",
    "LogWarning": "logs.errors",
}

__all__ = [
    "ConvergenceWarning",
    "FQIResult",
    "FittedQ",
    "Fitter",
    "Learner",
    "LinearQ",
    "Penalty",
    "QFunction",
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
