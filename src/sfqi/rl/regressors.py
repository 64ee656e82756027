"""The regressions that fitted Q iteration can use, by the names of its variants."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from sfqi.regression.arrays import Matrix, is_sparse
from sfqi.regression.problem import Regression
from sfqi.regression.solution import Solution


class Regressor(Protocol):
    """One action's regression, prepared for its designs."""

    def solve(
        self,
        targets: Sequence[ArrayLike],
        lam: float | None,
        *,
        tol: float,
        max_iterations: int | None = None,
    ) -> Solution: ...

    def lambda_max(self, targets: Sequence[ArrayLike]) -> float: ...

    def reset(self) -> None: ...


class Pooled:
    """One model, fitted to the rows of all tasks together."""

    def __init__(self, designs: Sequence[Matrix], penalty: str = "ridge", **options: Any) -> None:
        if any(is_sparse(design) for design in designs):
            from scipy.sparse import vstack

            stacked = vstack(designs)
        else:
            stacked = np.vstack(designs)
        self.n_tasks = len(designs)
        self.regression = Regression([stacked], penalty, copy=False, **options)

    def solve(self, targets: Sequence[ArrayLike], lam: float | None, **stopping: Any) -> Solution:
        solution = self.regression.solve([np.concatenate(targets)], lam, **stopping)
        return replace(
            solution,
            coefficients=solution.coefficients.repeat(self.n_tasks, axis=1),
            intercepts=solution.intercepts.repeat(self.n_tasks),
        )

    def lambda_max(self, targets: Sequence[ArrayLike]) -> float:
        return self.regression.lambda_max([np.concatenate(targets)])

    def reset(self) -> None:
        self.regression.reset()


PENALTY_OF = {
    "ols": "none",
    "ridge": "ridge",
    "lasso": "lasso",
    "gl": "group",
    "fl": "trace",
    "sgl": "sparse_group",
    "gl_fl": "group_trace",
}
REGRESSORS: dict[str, Callable[..., Regressor]] = {
    **{name: partial(Regression, penalty=p, copy=False) for name, p in PENALTY_OF.items()},
    "pooled": Pooled,
}
