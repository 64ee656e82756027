"""The Group Lasso: solve on a working set of promising features, then check the others."""

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.certificate import Certificate, Fit, Stopping, dual_value
from sfqi.regression.design import Design, Loss
from sfqi.regression.penalties.base import feature_norms, soft_threshold
from sfqi.regression.solvers.group.block_descent import BlockDescent
from sfqi.regression.solvers.group.column_descent import ColumnDescent
from sfqi.regression.solvers.group.newton_steps import MAX_ITERATIONS, SHORT_TASK, newton_steps
from sfqi.regression.solvers.group.screening import Screen
from sfqi.regression.solvers.group.sketch import sketch_of
from sfqi.regression.solvers.group.working_set import WorkingSet

# While features are missing from the working set, a solve on it only cuts the gap to this share.
ROUGHNESS = 0.3
# With so few rows in all, scoring a feature at each step costs less than screening it.
FEW_ROWS = 300
# From this many rows a task and in all, block descent on the columns goes before Newton's method.
# It may take a sweep for each row of a task, which costs about as much as six of Newton's steps.
LONG_TASK, MANY_ROWS = 100, 600
# A solve on the set: its steps, its objective, and ‖θ‖², ⟨θ, y⟩ and Ω*(Xᵀθ) of its dual point.
OnSet = tuple[int, float, float, float, float]


class GroupSolver:
    """It uses Newton's method for short tasks, and block descent for long ones while that is fast.

    The descent is on Gram matrices if the tasks have more rows than the set has features.
    With `mix` it is the Sparse Group Lasso. That and a shared mean always use Newton's method.
    """

    def __init__(self, design: Design, mix: float = 0.0, shared_mean: float | None = None) -> None:
        self.design, self.longest = design, max(design.lengths)
        self.mix, self.mean_scale = float(mix), 1 / shared_mean if shared_mean else 0.0
        self.is_plain = not (mix or shared_mean)
        self.sketch = sketch_of([x.matrix for x in design.blocks]) if self.is_plain else None
        self.whole: BlockDescent | None = None
        self.reset()

    @property
    def squares(self) -> list[float] | None:
        """Each task's sum of squares, where the set-up has found it."""
        if self.whole:
            return list(self.whole.diagonal.sum(axis=1))
        return self.sketch.squares if self.sketch else None

    def reset(self) -> None:
        design = self.design
        self.working_set = WorkingSet(design, bool(self.mean_scale))
        self.screen, self.dual = Screen(design, self.sketch), np.zeros(design.n_rows)
        self.descent: BlockDescent | None = None
        is_long = self.longest >= LONG_TASK and design.n_rows >= MANY_ROWS and design.n_tasks > 1
        self.column_descent = ColumnDescent(design) if is_long and self.is_plain else None
        self.n_solves = 0
        if self.whole or self._wanted_size() == design.n_features:
            self.screen.record(np.zeros(design.n_features))
            self._refill()

    def _wanted_size(self) -> int:
        active, design = int(np.count_nonzero(self.working_set.sizes)), self.design
        if self.longest > SHORT_TASK:
            spare = max(50, active)
        else:
            # Where a scan is dear, more spare features make it rarer.
            share = design.n_features // (200 if self.sketch else 40)
            spare = max(200, 2 * active, 8000 // max(design.n_rows, 1), share)
            spare *= 1 if self.is_plain else 3  # whose steps are dearer, and move more features
        # Growing copies the working set, so it waits until half of the spare places are taken.
        size = len(self.working_set.features)
        size = size if size >= active + spare // 2 else active + spare
        most = 2.5 if design.n_rows <= FEW_ROWS else 2
        is_cheap = self.whole or (not design.is_dense and design.affords_grams)
        return design.n_features if is_cheap or most * size >= design.n_features else size

    def _refill(self) -> None:
        working_set, design, size = self.working_set, self.design, self._wanted_size()
        if design.n_features > size > len(working_set.features) > 0:
            self.screen.look_for_copies(working_set.features)
        working_set.refill(self.screen.priorities(), size)
        self.descent = None
        is_tall = self.longest > size or (working_set.is_everything and design.affords_grams)
        if self.is_plain and self.longest > SHORT_TASK and is_tall:
            if working_set.is_everything:
                self.descent = self.whole = self.whole or BlockDescent(design)
            else:
                blocks = [block.select(working_set.features) for block in design.blocks]
                self.descent = BlockDescent(Design(blocks))
            self.descent.move_to(working_set.weights)

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        limit, working_set = stopping.max_iterations or MAX_ITERATIONS, self.working_set
        self.n_solves += 1
        if not len(working_set.features):
            self._scan(loss.targets, lam)
            self._refill()
        # A cold start's first working sets are guesses, and are not worth solving precisely.
        rough = 0.0 if working_set.is_everything or working_set.variables.any() else ROUGHNESS
        iterations, refilled = 0, False
        while True:
            tol = max(rough, stopping.tol / 2)
            if self.descent:
                on_set = self._descend(loss, lam, tol, limit - iterations)
            elif self.column_descent:
                on_set = self._descend_columns(loss, lam, tol, limit - iterations)
            else:
                on_set = self._newton(loss, lam, tol, limit - iterations, not refilled)
            steps, objective, squares, alignment, inside = on_set
            inside = max(inside, lam / 2)
            outside = self._largest_outside(lam, inside, steps, refilled)
            bound = dual_value(squares, alignment, max(inside, outside), lam)
            certificate, missing = Certificate(objective, bound), outside > inside
            iterations += steps
            if stopping.reached(certificate) or iterations >= limit or not (missing or rough):
                break
            if missing:
                self._refill()
                iterations += not steps
            # A set with room for every violator is likely the last, so precision saves a scan.
            if rough and missing and self.screen.count_above(lam / 2) > len(working_set.features):
                rough = min(ROUGHNESS * min(certificate.gap, 1) ** 2, 0.8 * rough)
            else:
                rough = 0.0
            refilled = missing
        support, weights, places = working_set.active()
        if not self.mean_scale:
            return Fit(support, weights, certificate, iterations)
        mean = np.zeros(self.design.n_features)
        mean[support] = working_set.variables[1, places] * self.mean_scale / 2
        return Fit(support, weights + mean[support], certificate, iterations, mean)

    def _scan(self, residual: Array, lam: float, exact: bool = False) -> None:
        """Score the features. A score is above λ/2 where the dual norm is, and then bounds it."""
        if self.is_plain:
            return self.screen.scan(residual, exact=exact)
        correlations, shift = self.design.correlate(residual), self.mix * lam / 2
        scores = feature_norms(soft_threshold(correlations, shift)) + shift
        self.screen.record(np.maximum(scores, self.mean_scale * np.abs(correlations.sum(axis=0))))

    def _newton(self, loss: Loss, lam: float, tol: float, limit: int, rescale: bool) -> OnSet:
        working_set = self.working_set
        # Copies, because joblib hands its workers read-only arrays, for which Numba compiles anew.
        problem = self.design.offsets.copy(), loss.targets, lam / 2, self.mix, self.mean_scale
        warm = working_set.weights, (working_set.variables, self.dual.copy(), rescale)
        columns = working_set.columns()
        *found, objective, dual, inside, steps = newton_steps(columns, problem, *warm, tol, limit)
        (working_set.weights, working_set.variables), self.dual = found, dual
        return steps, objective, float(dual.dot(dual)), float(dual.dot(loss.targets)), inside

    def _descend_columns(self, loss: Loss, lam: float, tol: float, limit: int) -> OnSet:
        working_set, descent = self.working_set, self.column_descent
        assert descent is not None
        descent.hold(working_set.features)
        working_set.weights, self.dual, inside, certificate, steps = descent.descend(
            loss.targets, working_set.weights, lam, tol, min(limit, self.longest)
        )
        working_set.variables = feature_norms(working_set.weights)[None]
        if certificate.gap <= tol or steps == limit:
            squares, alignment = self.dual.dot(self.dual), self.dual.dot(loss.targets)
            return steps, certificate.primal, float(squares), float(alignment), inside
        self.column_descent = None
        more, *rest = self._newton(loss, lam, tol, limit - steps, False)
        return steps + more, rest[0], rest[1], rest[2], rest[3]

    def _descend(self, loss: Loss, lam: float, tol: float, limit: int) -> OnSet:
        working_set, descent = self.working_set, self.descent
        assert descent is not None
        on_set = loss if working_set.is_everything else Loss(descent.design, loss.targets)
        steps = descent.descend(on_set.correlations, loss.at_zero, lam, tol, limit)
        working_set.weights = weights = descent.weights
        working_set.variables = feature_norms(weights)[None]
        if working_set.is_everything:
            correlations = descent.correlations(loss.correlations)
            value, correlations = loss.evaluate_given(weights, correlations, descent.diagonal)
        else:
            self.dual = loss.targets - descent.design.times(weights)
            value, correlations = float(self.dual @ self.dual), descent.design.correlate(self.dual)
        objective = value + lam * float(working_set.variables.sum())
        alignment = value + float(np.vdot(correlations, weights))
        return steps, objective, value, alignment, float(feature_norms(correlations).max())

    def _largest_outside(self, lam: float, threshold: float, steps: int, refilled: bool) -> float:
        """A bound on the scores of the features outside the set."""
        features, screen = self.working_set.features, self.screen
        if self.working_set.is_everything:
            return 0.0
        # The residual moves far in the first solves, and their bounds would be wasted.
        if self.n_solves > 2 or not steps:
            outside = screen.bound_after_move(features, self.dual, threshold)
            if outside <= threshold:
                return outside
        # A refill that changed nothing was misled by the sketch's margin.
        self._scan(self.dual, lam, exact=refilled and not steps)
        return screen.largest_outside(features)
