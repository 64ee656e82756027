"""Group Lasso on many features: solve on a pool of promising ones, then check the others."""

import numpy as np

from sfqi.regression.certificate import Certificate, Fit, Stopping, certify_fit, dual_value
from sfqi.regression.design import Design, Loss
from sfqi.regression.fast.block_descent import BlockDescent
from sfqi.regression.fast.pool import Pool
from sfqi.regression.fast.rows import MAX_ITERATIONS, SHORT_TASK, solve_rows
from sfqi.regression.fast.screen import Screen
from sfqi.regression.fast.sketch import sketch_of
from sfqi.regression.penalties import Group, feature_norms

# While features are missing from the pool, a solve on it only cuts the gap to this share.
ROUGHNESS = 0.3


class WorkingSetSolver:
    def __init__(self, design: Design) -> None:
        self.design, self.longest = design, max(design.lengths)
        self.sketch = sketch_of([block.matrix for block in design.blocks])
        self.reset()

    @property
    def squares(self) -> list[float] | None:
        """Each task's sum of squares, where the set-up has found it."""
        return self.sketch.squares if self.sketch else None

    def reset(self) -> None:
        self.pool, self.screen = Pool(self.design), Screen(self.design, self.sketch)
        self.descent: BlockDescent | None = None
        self.n_solves = 0
        if self.design.n_features <= self._pool_size():
            self.screen.record(np.zeros(self.design.n_features))
            self._refill()

    def _pool_size(self) -> int:
        active, design = int(np.count_nonzero(self.pool.eta)), self.design
        if self.longest > SHORT_TASK:
            spare = max(50, active)
        else:
            # Where a scan is dear, more spare features make it rarer.
            share = design.n_features // (200 if self.sketch else 40)
            spare = max(200, 2 * active, 8000 // max(design.n_rows, 1), share)
        # Growing copies the pool, so it waits until half of the spare places are taken.
        size = len(self.pool.features)
        return size if size >= active + spare // 2 else active + spare

    def _refill(self) -> None:
        pool, design, size = self.pool, self.design, self._pool_size()
        if size > len(pool.features) > 0:
            self.screen.look_for_copies(pool.features)
        pool.refill(self.screen.priorities(), size)
        self.descent = None
        if self.longest > max(SHORT_TASK, len(pool.features)):
            self.descent = BlockDescent(design, pool.features, pool.weights)

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        limit = stopping.max_iterations or MAX_ITERATIONS
        self.n_solves += 1
        if not len(self.pool.features):
            self.screen.scan(loss.targets)
            self._refill()
        # A cold start's first pools are guesses, and are not worth solving precisely.
        rough = 0.0 if self.pool.eta.any() or self.pool.is_everything else ROUGHNESS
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
            # A pool with room for every violator is likely the last, so precision saves a scan.
            if rough and missing and self.screen.count_above(lam / 2) > len(self.pool.features):
                rough = ROUGHNESS * min(rough, certificate.gap)
            else:
                rough = 0.0
            refilled = missing
        return Fit(*self.pool.active(), certificate, iterations)

    def _newton(
        self, loss: Loss, lam: float, tol: float, limit: int, refilled: bool
    ) -> tuple[int, Certificate, bool]:
        """Solve on the pool. Returns the steps, the certificate, and whether the pool is short."""
        pool, screen = self.pool, self.screen
        problem = pool.columns(), self.design.offsets, loss.targets, lam
        pool.weights, pool.eta, objective, dual, inside, steps = solve_rows(
            *problem, pool.weights, pool.eta, tol, limit, rescale=not refilled
        )
        threshold, outside = max(inside, lam / 2), 0.0 if pool.is_everything else np.inf
        # The residual moves far in the first solves, and their bounds would be wasted.
        if outside > threshold and (self.n_solves > 2 or not steps):
            outside = screen.bound_after_move(pool.features, dual, threshold)
        if outside > threshold:
            # A refill that changed nothing was misled by the sketch's margin.
            screen.scan(dual, exact=refilled and not steps)
            outside = screen.largest_outside(pool.features)
        squares, alignment = float(dual.dot(dual)), float(dual.dot(loss.targets))
        bound = dual_value(squares, alignment, max(inside, outside), lam)
        return steps, Certificate(objective, bound), outside > threshold

    def _descend(
        self, loss: Loss, lam: float, tol: float, limit: int
    ) -> tuple[int, Certificate, bool]:
        """As `_newton`, for tasks with more rows than the pool has features."""
        pool, descent = self.pool, self.descent
        assert descent is not None
        aligned = loss.correlations.take(pool.features, axis=1)
        steps = descent.descend(aligned, loss.at_zero, lam, tol, limit)
        pool.weights = descent.weights
        pool.eta = feature_norms(pool.weights)
        weights = np.zeros((self.design.n_tasks, self.design.n_features))
        weights[:, pool.features] = pool.weights
        value, correlations = loss.evaluate(weights)
        self.screen.record(feature_norms(correlations))
        missing = self.screen.largest_outside(pool.features) > lam / 2
        return steps, certify_fit(value, correlations, Group(), lam, weights), missing
