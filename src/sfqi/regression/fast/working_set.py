"""Group Lasso and Lasso: solve on a pool of promising features, then check all the others."""

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.certificate import Certificate, Fit, Stopping, certify_fit, dual_value
from sfqi.regression.design import Design, Loss
from sfqi.regression.fast.block_descent import BlockDescent
from sfqi.regression.fast.lanes import WIDTH
from sfqi.regression.fast.newton import solve_variational
from sfqi.regression.fast.pool import Pool
from sfqi.regression.fast.screen import Screen
from sfqi.regression.fast.signed import solve_signed
from sfqi.regression.fast.sketch import sketch_of
from sfqi.regression.fast.tall import TallDesign
from sfqi.regression.penalties import Group, feature_norms

# Up to this many rows a task, Newton's method beats block descent whatever the pool's size.
SHORT_TASK = 32
# Block descent that needs more sweeps is ill-conditioned, and hands over to Newton's method.
PATIENCE = 60
MAX_ITERATIONS = 5000
# While features are missing from the pool, a solve on it only cuts the gap to this share.
ROUGHNESS = 0.3


def _solve_rows(
    rows: Array,
    offsets: Array,
    targets: Array,
    lam: float,
    weights: Array,
    eta: Array,
    tol: float,
    limit: int,
    rescale: bool = True,
) -> tuple[Array, Array, float, Array, float, int]:
    if len(weights) == 1:
        return solve_signed(rows, offsets, targets, lam / 2, weights[0], float(tol), limit)
    return solve_variational(rows, offsets, targets, lam / 2, eta, float(tol), limit, rescale)


class GroupSolver:
    def __init__(self, design: Design) -> None:
        self.longest = max(design.lengths)
        self.is_tall = self.longest > SHORT_TASK and design.affords_grams
        self.design = TallDesign(design) if self.is_tall and design.is_dense else design
        self.sketch = sketch_of([block.matrix for block in design.blocks])
        self.reset()

    @property
    def squares(self) -> list[float] | None:
        """Each task's sum of squares, where the set-up has found it."""
        if self.is_tall:
            return self.design.squared_norms.sum(axis=1).tolist()
        return self.sketch.squares if self.sketch else None

    def reset(self) -> None:
        self.pool, self.screen = Pool(self.design), Screen(self.design, self.sketch)
        self.descent: BlockDescent | None = None
        self.n_solves = 0
        if isinstance(self.design, TallDesign):
            self.design.reset()
        if self.design.n_features <= self._pool_size() or self.is_tall:
            self.screen.record(np.zeros(self.design.n_features))
            self._refill()

    def _pool_size(self) -> int:
        active, design = int(np.count_nonzero(self.pool.eta)), self.design
        if self.is_tall:
            return design.n_features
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
        if self.is_tall or self.longest > max(SHORT_TASK, len(pool.features)):
            grams = design.grams if self.is_tall else design.grams_of(pool.features)
            assert grams is not None
            self.descent = BlockDescent(grams, pool.weights)

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        loss = Loss(self.design, loss.targets)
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
            rough, refilled = ROUGHNESS * min(rough, certificate.gap) if missing else 0.0, missing
        return Fit(*self.pool.active(), certificate, iterations)

    def _newton(
        self, loss: Loss, lam: float, tol: float, limit: int, refilled: bool
    ) -> tuple[int, Certificate, bool]:
        """Solve on the pool. Returns the steps, the certificate, and whether the pool is short."""
        pool, screen = self.pool, self.screen
        problem = pool.columns(), self.design.offsets, loss.targets, lam
        pool.weights, pool.eta, objective, dual, inside, steps = _solve_rows(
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
        error = 0.0
        if isinstance(self.design, TallDesign):
            # The error widens the gap by at most 4 error / μ, which is then half of `tol`.
            loss.correlations, error = self.design.estimate(loss.targets, lam / 2 * tol / 8)
            if error and Group().dual_norm(loss.correlations) <= lam / 2 + 2 * error:
                # From λ_max up, the answer must be exactly zero.
                loss.correlations, error = self.design.estimate(loss.targets, 0.0)
        aligned = loss.correlations.take(pool.features, axis=1)
        steps, done = descent.descend(aligned, loss.at_zero, lam, tol, min(limit, PATIENCE))
        pool.weights = descent.weights
        pool.eta = feature_norms(pool.weights)
        if not done and steps < limit:
            steps += _polish(pool, descent.grams, aligned, lam, tol, limit - steps)
            descent.move_to(pool.weights)
        weights = np.zeros((self.design.n_tasks, self.design.n_features))
        weights[:, pool.features] = pool.weights
        known = descent.correlations(aligned) if self.is_tall else None
        value, correlations = loss.evaluate(weights, known)
        self.screen.record(feature_norms(correlations))
        missing = self.screen.largest_outside(pool.features) > lam / 2
        return steps, certify_fit(value, correlations, Group(), lam, weights, error), missing


def _polish(pool: Pool, grams: Array, aligned: Array, lam: float, tol: float, limit: int) -> int:
    """Newton's method on square roots of the Gram matrices, for the features that matter."""
    from scipy.linalg import cholesky, solve_triangular

    steps = 0
    chosen = np.zeros(0, dtype=np.intp)
    while steps < limit:
        scores = feature_norms(aligned - (grams @ pool.weights[:, :, None])[:, :, 0])
        wanted = np.flatnonzero((pool.eta > 0) | (scores > lam / 2))
        if np.isin(wanted, chosen).all():
            break
        chosen = np.union1d(wanted, np.flatnonzero(scores > 0.9 * lam / 2))
        size = len(chosen)
        offsets = np.arange(len(grams) + 1) * size
        rows, targets = np.zeros((offsets[-1], size + -size % WIDTH)), np.empty(offsets[-1])
        for first, gram, vector in zip(offsets, grams, aligned[:, chosen], strict=False):
            gram = gram[np.ix_(chosen, chosen)]
            # The jitter lets a singular Gram matrix factor.
            gram[np.diag_indices_from(gram)] *= 1 + 1e-12
            gram[np.diag_indices_from(gram)] += gram.diagonal() == 0
            rows[first : first + size, :size] = root = cholesky(gram)
            targets[first : first + size] = solve_triangular(root, vector, trans="T")
        warm = pool.weights.take(chosen, axis=1), pool.eta[chosen]
        pool.weights[:, chosen], pool.eta[chosen], *_, taken = _solve_rows(
            rows, offsets, targets, lam, *warm, tol, limit - steps
        )
        steps += max(taken, 1)
    return steps


class LassoSolver:
    """The Lasso is a Group Lasso for each task alone."""

    def __init__(self, design: Design) -> None:
        self.solvers = [GroupSolver(Design([block])) for block in design.blocks]

    def reset(self) -> None:
        for solver in self.solvers:
            solver.reset()

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        quiet = Stopping(stopping.tol, stopping.max_iterations)
        fits = [
            solver.solve(Loss(solver.design, loss.targets[rows]), lam, quiet)
            for solver, rows in zip(self.solvers, loss.design.rows, strict=True)
        ]
        support = np.unique(np.concatenate([fit.support for fit in fits]))
        weights = np.zeros((len(fits), len(support)))
        for row, fit in zip(weights, fits, strict=True):
            row[support.searchsorted(fit.support)] = fit.weights[0]
        certificate = Certificate(
            sum(fit.certificate.primal for fit in fits), sum(fit.certificate.dual for fit in fits)
        )
        stopping.reached(certificate)
        return Fit(support, weights, certificate, max(fit.iterations for fit in fits))
