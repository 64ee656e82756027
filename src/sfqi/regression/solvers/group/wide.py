"""Group Lasso on many features: solve on a working set of promising ones, then check the others."""

import numpy as np

from sfqi.regression.certificate import Certificate, Fit, Stopping, certify_fit, dual_value
from sfqi.regression.design import Design, Loss
from sfqi.regression.penalties.base import feature_norms
from sfqi.regression.penalties.group import FeatureNorm
from sfqi.regression.solvers.group.block_descent import BlockDescent
from sfqi.regression.solvers.group.newton_steps import MAX_ITERATIONS, SHORT_TASK, newton_steps
from sfqi.regression.solvers.group.screening import Screen
from sfqi.regression.solvers.group.sketch import sketch_of
from sfqi.regression.solvers.group.working_set import WorkingSet

# While features are missing from the working set, a solve on it only cuts the gap to this share.
ROUGHNESS = 0.3


class WideSolver:
    def __init__(self, design: Design) -> None:
        self.design, self.longest = design, max(design.lengths)
        self.sketch = sketch_of([block.matrix for block in design.blocks])
        self.reset()

    @property
    def squares(self) -> list[float] | None:
        """Each task's sum of squares, where the set-up has found it."""
        return self.sketch.squares if self.sketch else None

    def reset(self) -> None:
        self.working_set, self.screen = WorkingSet(self.design), Screen(self.design, self.sketch)
        self.descent: BlockDescent | None = None
        self.n_solves = 0
        if self.design.n_features <= self._wanted_size():
            self.screen.record(np.zeros(self.design.n_features))
            self._refill()

    def _wanted_size(self) -> int:
        active, design = int(np.count_nonzero(self.working_set.eta)), self.design
        if self.longest > SHORT_TASK:
            spare = max(50, active)
        else:
            # Where a scan is dear, more spare features make it rarer.
            share = design.n_features // (200 if self.sketch else 40)
            spare = max(200, 2 * active, 8000 // max(design.n_rows, 1), share)
        # Growing copies the working set, so it waits until half of the spare places are taken.
        size = len(self.working_set.features)
        return size if size >= active + spare // 2 else active + spare

    def _refill(self) -> None:
        working_set, design, size = self.working_set, self.design, self._wanted_size()
        if size > len(working_set.features) > 0:
            self.screen.look_for_copies(working_set.features)
        working_set.refill(self.screen.priorities(), size)
        self.descent = None
        if self.longest > max(SHORT_TASK, len(working_set.features)):
            self.descent = BlockDescent(design, working_set.features, working_set.weights)

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        limit = stopping.max_iterations or MAX_ITERATIONS
        self.n_solves += 1
        if not len(self.working_set.features):
            self.screen.scan(loss.targets)
            self._refill()
        # A cold start's first working sets are guesses, and are not worth solving precisely.
        rough = 0.0 if self.working_set.eta.any() or self.working_set.is_everything else ROUGHNESS
        iterations, refilled = 0, False
        while True:
            tol = max(rough, stopping.tol / 2)
            if self.descent:
                steps, certificate, missing = self._descend(loss, lam, tol, limit - iterations)
            else:
                steps, certificate, missing = self._newton(
                    loss, lam, tol, limit - iterations, refilled
                )
            iterations += steps
            if stopping.reached(certificate) or iterations >= limit or not (missing or rough):
                break
            if missing:
                self._refill()
                iterations += not steps
            # A set with room for every violator is likely the last, so precision saves a scan.
            if (
                rough
                and missing
                and self.screen.count_above(lam / 2) > len(self.working_set.features)
            ):
                rough = ROUGHNESS * min(rough, certificate.gap)
            else:
                rough = 0.0
            refilled = missing
        return Fit(*self.working_set.active(), certificate, iterations)

    def _newton(
        self, loss: Loss, lam: float, tol: float, limit: int, refilled: bool
    ) -> tuple[int, Certificate, bool]:
        """Solve on the set. Returns the steps, the certificate, and whether it lacks a feature."""
        working_set, screen = self.working_set, self.screen
        problem = working_set.columns(), self.design.offsets, loss.targets, lam
        working_set.weights, working_set.eta, objective, dual, inside, steps = newton_steps(
            *problem, working_set.weights, working_set.eta, tol, limit, rescale=not refilled
        )
        threshold, outside = max(inside, lam / 2), 0.0 if working_set.is_everything else np.inf
        # The residual moves far in the first solves, and their bounds would be wasted.
        if outside > threshold and (self.n_solves > 2 or not steps):
            outside = screen.bound_after_move(working_set.features, dual, threshold)
        if outside > threshold:
            # A refill that changed nothing was misled by the sketch's margin.
            screen.scan(dual, exact=refilled and not steps)
            outside = screen.largest_outside(working_set.features)
        squares, alignment = float(dual.dot(dual)), float(dual.dot(loss.targets))
        bound = dual_value(squares, alignment, max(inside, outside), lam)
        return steps, Certificate(objective, bound), outside > threshold

    def _descend(
        self, loss: Loss, lam: float, tol: float, limit: int
    ) -> tuple[int, Certificate, bool]:
        """As `_newton`, for tasks with more rows than the working set has features."""
        working_set, descent = self.working_set, self.descent
        assert descent is not None
        aligned = loss.correlations.take(working_set.features, axis=1)
        steps = descent.descend(aligned, loss.at_zero, lam, tol, limit)
        working_set.weights = descent.weights
        working_set.eta = feature_norms(working_set.weights)
        weights = np.zeros((self.design.n_tasks, self.design.n_features))
        weights[:, working_set.features] = working_set.weights
        value, correlations = loss.evaluate(weights)
        self.screen.record(feature_norms(correlations))
        missing = self.screen.largest_outside(working_set.features) > lam / 2
        return steps, certify_fit(value, correlations, FeatureNorm(), lam, weights), missing
