"""A linear Q, by one penalised multi-task regression for each action."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, islice, pairwise, starmap
from typing import Any

import numpy as np

from sfqi.learners.learner import Learner, Style
from sfqi.regression.arrays import Array, Matrix, as_number, is_sparse
from sfqi.regression.problem import Regression
from sfqi.rl.batch import Designs, Targets, logged_actions
from sfqi.rl.fitter import Fitter
from sfqi.rl.linear_q import LinearQ

BIASES = ("intercept", "mean", "none")


@dataclass(frozen=True, eq=False)
class Linear(Learner):
    """`penalty` and `options` are those of `Regression`; `bias` is that of `FittedQ`.

    `regression`, if given, takes the place of `Regression`: a function of one action's designs,
    `intercept` and the options.
    """

    name: str = "linear"
    penalty: Any = None
    description: str = ""
    style: Style = field(default_factory=Style)
    couples_tasks: bool = True
    sparse: bool = False
    takes_lam: bool = True
    bias: str = "intercept"
    options: Mapping[str, Any] = field(default_factory=dict)
    regression: Callable[..., Any] | None = None

    def with_options(self, **options: Any) -> "Linear":
        penalty = self.penalty if self.regression else options.pop("penalty", self.penalty)
        return replace(self, penalty=penalty, options={**self.options, **options})

    @property
    def shared_mean(self) -> float | None:
        rho = self.options.get("shared_mean")
        return None if rho is None else as_number(rho, "shared_mean", positive=True)

    @property
    def takes_shared_mean(self) -> bool:
        return self.takes_lam

    def prepare(self, designs: Designs) -> "LinearFitter":
        return LinearFitter(self, designs)

    def prepare_action(self, designs: Sequence[Matrix]) -> Any:
        options = {"intercept": self.bias == "intercept", **self.options}
        if self.regression:
            return self.regression(designs, **options)
        return Regression(designs, **{"penalty": self.penalty, "copy": False, **options})


class LinearFitter(Fitter):
    """Each action's regression starts from its last solution."""

    def __init__(self, learner: Linear, designs: Designs) -> None:
        self.learner, self.designs, self.known = learner, designs, logged_actions(designs)
        self.regressions = [learner.prepare_action(action) for action in designs]
        self.stopping: dict[str, Any] = {}
        self.plateau = self._plateau()
        # With all targets end to end: each one's action and task as a number, and where those lie.
        counts = [design.shape[0] for action in designs for design in action]
        self.cells, self.counts = np.arange(len(counts)).repeat(counts), np.maximum(counts, 1)
        pieces = starmap(slice, pairwise(accumulate(counts, initial=0)))
        self.pieces = [list(islice(pieces, len(action))) for action in designs]

    def restart(self, tol: float, max_iterations: int | None = None) -> None:
        self.stopping = {"tol": tol} | (
            {"max_iterations": max_iterations} if max_iterations else {}
        )
        for regression in self.regressions:
            regression.reset()

    def fit(self, targets: Targets, lam: float | None) -> LinearQ:
        targets, means = self._centre(targets)
        self.solutions = [
            regression.solve(y, lam, **self.stopping)
            for regression, y in zip(self.regressions, targets, strict=True)
        ]
        return LinearQ.stack(self.solutions, means, self.known)

    def largest_lam(self, targets: Targets) -> float:
        pairs = zip(self.regressions, self._centre(targets)[0], strict=True)
        try:
            return max(regression.lambda_max(y) for regression, y in pairs)
        except ValueError:
            # No λ zeroes a ridge. ‖X‖² bounds the eigenvalues of XᵀX, which its λ competes with.
            size = max(sum(map(_centred_square, action)) for action in self.designs)
        if not self.learner.shares:
            return size / len(self.designs[0])
        return size / min(self.learner.shared_mean or 1, 1)

    def _plateau(self) -> float:
        """At first only the shared mean moves."""
        rho, designs, penalty = self.learner.shared_mean, self.designs[0], self.learner.penalty
        if rho is None:
            return 1.0
        if penalty == "ridge":
            return 2 * sum(min(design.shape) for design in designs) / min(rho, 1)
        return 2 * len(designs) ** (1 if penalty == "lasso" else 0.5) / rho

    def _centre(self, targets: Targets) -> tuple[Targets, Array]:
        """Take the thesis's bias off the targets."""
        if self.learner.bias != "mean":
            return targets, np.zeros(self.known.shape)
        joined = np.concatenate([y for action in targets for y in action])
        means = np.bincount(self.cells, joined, self.known.size) / self.counts
        joined = joined - means[self.cells]
        centred = [[joined[rows] for rows in action] for action in self.pieces]
        return centred, means.reshape(self.known.shape)


def _centred_square(design: Matrix) -> float:
    """‖X‖², once each column's mean is taken off."""
    n_rows = max(design.shape[0], 1)
    if is_sparse(design):
        return np.maximum((design * design).sum(axis=0) - design.sum(axis=0) ** 2 / n_rows, 0).sum()
    return ((design - design.sum(axis=0) / n_rows) ** 2).sum(axis=0).sum()
