"""One linear Q, fitted to the rows of all tasks together."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sfqi.learners.linear import Linear
from sfqi.regression.arrays import Matrix
from sfqi.regression.problem import Regression
from sfqi.regression.solution import Solution
from sfqi.rl.batch import stack_rows


class Pooled(Linear):
    @property
    def takes_shared_mean(self) -> bool:
        return False

    def prepare_action(self, designs: Sequence[Matrix]) -> "PooledRegression":
        return PooledRegression(super().prepare_action([stack_rows(designs)]))


class PooledRegression:
    """A regression with one task, which stands for all of them."""

    def __init__(self, regression: Regression) -> None:
        self.regression = regression

    def solve(self, targets: Sequence[ArrayLike], lam: float | None, **stopping: Any) -> Solution:
        solution = self.regression.solve([np.concatenate(targets)], lam, **stopping)
        return replace(
            solution,
            coefficients=solution.coefficients.repeat(len(targets), axis=1),
            intercepts=solution.intercepts.repeat(len(targets)),
        )

    def lambda_max(self, targets: Sequence[ArrayLike]) -> float:
        return self.regression.lambda_max([np.concatenate(targets)])

    def reset(self) -> None:
        self.regression.reset()
