"""Group Lasso and Lasso: solve on a pool of promising features, then check all the others."""

from functools import cached_property

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.certificate import Certificate, Fit, Stopping, certify, dual_value
from sfqi.regression.design import Design, Loss
from sfqi.regression.fast.block_descent import descend
from sfqi.regression.fast.newton import solve_signed, solve_variational
from sfqi.regression.penalties import Group, feature_norms

# Up to this many rows a task, Newton's method beats block descent whatever the pool's size.
SHORT_TASK = 32
# Block descent that needs more sweeps is ill-conditioned, and hands over to Newton's method.
PATIENCE = 60
MAX_ITERATIONS = 5000


def _solve_rows(
    rows: Array,
    offsets: Array,
    targets: Array,
    lam: float,
    weights: Array,
    eta: Array,
    tol: float,
    limit: int,
) -> tuple[Array, Array, float, Array, float, int]:
    if len(weights) == 1:
        return solve_signed(rows, offsets, targets, lam / 2, weights[0], float(tol), limit)
    return solve_variational(rows, offsets, targets, lam / 2, eta, float(tol), limit)


class GroupSolver:
    def __init__(self, design: Design) -> None:
        self.design = design
        self.longest = max(design.lengths)
        self.reset()

    def reset(self) -> None:
        self.pool = np.zeros(0, dtype=np.intp)
        self.weights = np.zeros((self.design.n_tasks, 0))
        self.eta = np.zeros(0)
        self.columns: Array | None = None
        self.grams: Array | None = None
        # The residual of the last pass over the design, and every feature's ‖Xⁱᵀr‖ for it.
        self.checked: Array | None = None
        self.scores = np.zeros(0)
        self.n_solves = 0
        if self.design.n_features <= self._spare() or self._is_tall():
            self._set_pool(np.arange(self.design.n_features))

    def _is_tall(self) -> bool:
        return self.longest > SHORT_TASK and self.design.grams is not None

    def _spare(self) -> int:
        """How many inactive features the pool holds."""
        active = int(np.count_nonzero(self.eta))
        if self.longest > SHORT_TASK:
            return max(50, active)
        return max(250, active, 8000 // max(self.design.n_rows, 1), self.design.n_features // 40)

    def _set_pool(self, pool: Array) -> None:
        active = self.eta > 0
        places = np.searchsorted(pool, self.pool[active])
        weights, eta = np.zeros((self.design.n_tasks, len(pool))), np.zeros(len(pool))
        weights[:, places], eta[places] = self.weights[:, active], self.eta[active]
        self.pool, self.weights, self.eta = pool, weights, eta
        self.columns = self.grams = None
        if self._is_tall():
            self.grams = self.design.grams
        elif self.longest <= max(SHORT_TASK, len(pool)):
            self.columns = self.design.columns(pool)
        else:
            self.grams = np.stack([block.gram(pool) for block in self.design.blocks])

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        limit = stopping.max_iterations or MAX_ITERATIONS
        self.n_solves += 1
        if not len(self.pool):
            self._scan(loss.targets)
            self._refill()
        # A cold start's first pool is a guess, and is not worth solving precisely.
        rough = not self.eta.any() and len(self.pool) < self.design.n_features
        iterations = 0
        while True:
            tol = max(0.5 if rough else 0, stopping.tol / 2)
            improve = self._descend if self.columns is None else self._newton
            steps, certificate, missing = improve(loss, lam, tol, limit - iterations)
            iterations += steps
            if stopping.reached(certificate) or iterations >= limit or not (missing or rough):
                break
            if missing:
                self._refill()
                iterations += not steps
            rough = False
        active = self.eta > 0
        return Fit(self.pool[active], self.weights[:, active], certificate, iterations)

    def _newton(
        self, loss: Loss, lam: float, tol: float, limit: int
    ) -> tuple[int, Certificate, bool]:
        """Solve on the pool. Returns the steps, the certificate, and whether the pool is short."""
        assert self.columns is not None
        self.weights, self.eta, objective, dual, inside, steps = _solve_rows(
            self.columns, self.design.offsets, loss.targets, lam, self.weights, self.eta, tol, limit
        )
        threshold = max(inside, lam / 2)
        outside = self._largest_outside(dual, threshold)
        bound = dual_value(dual.dot(dual), dual.dot(loss.targets), max(inside, outside), lam)
        return steps, Certificate(objective, bound), outside > threshold

    def _descend(
        self, loss: Loss, lam: float, tol: float, limit: int
    ) -> tuple[int, Certificate, bool]:
        """As `_newton`, for tasks with more rows than the pool has features."""
        assert self.grams is not None
        aligned = np.ascontiguousarray(loss.correlations[:, self.pool])
        self.weights, steps, done = descend(
            self.grams, aligned, loss.at_zero, lam, self.weights, tol, min(limit, PATIENCE)
        )
        self.eta = feature_norms(self.weights)
        if not done and steps < limit:
            steps += self._polish(aligned, lam, tol, limit - steps)
        weights = np.zeros((self.design.n_tasks, self.design.n_features))
        weights[:, self.pool] = self.weights
        if len(self.pool) == self.design.n_features:
            return steps, certify(loss, Group(), lam, weights), False
        self.scores = feature_norms(loss.evaluate(weights)[1])
        self.checked = None
        missing = self._max_outside(self.scores) > lam / 2
        return steps, certify(loss, Group(), lam, weights), missing

    def _polish(self, aligned: Array, lam: float, tol: float, limit: int) -> int:
        """Newton's method on square roots of the Gram matrices, for the features that matter."""
        from scipy.linalg import cholesky, solve_triangular

        assert self.grams is not None
        steps = 0
        chosen = np.zeros(0, dtype=np.intp)
        while steps < limit:
            scores = feature_norms(aligned - (self.grams @ self.weights[:, :, None])[:, :, 0])
            wanted = np.flatnonzero((self.eta > 0) | (scores > lam / 2))
            if np.isin(wanted, chosen).all():
                break
            chosen = np.union1d(wanted, np.flatnonzero(scores > 0.9 * lam / 2))
            roots, targets = [], []
            for gram, vector in zip(self.grams, aligned[:, chosen], strict=True):
                gram = gram[np.ix_(chosen, chosen)]
                # The jitter lets a singular Gram matrix factor.
                gram[np.diag_indices_from(gram)] *= 1 + 1e-12
                gram[np.diag_indices_from(gram)] += gram.diagonal() == 0
                roots.append(cholesky(gram))
                targets.append(solve_triangular(roots[-1], vector, trans="T"))
            offsets = np.arange(len(roots) + 1) * len(chosen)
            rows, warm = np.ascontiguousarray(np.vstack(roots)), self.weights[:, chosen]
            self.weights[:, chosen], self.eta[chosen], *_, taken = _solve_rows(
                rows,
                offsets,
                np.concatenate(targets),
                lam,
                warm,
                self.eta[chosen],
                tol,
                limit - steps,
            )
            steps += max(taken, 1)
        return steps

    def _largest_outside(self, residual: Array, threshold: float) -> float:
        """A bound on ‖Xⁱᵀr‖ outside the pool, which is exact if it exceeds `threshold`."""
        if len(self.pool) == self.design.n_features:
            return 0.0
        if self.checked is not None and self.n_solves > 2:
            # Scores move no faster than the residual, so a small move needs no pass.
            move = residual - self.checked
            bounds = np.sqrt(move.dot(move)) * self._reach
            bounds += self.scores
            if (bound := self._max_outside(bounds)) <= threshold:
                return bound
        self._scan(residual)
        return self._max_outside(self.scores)

    def _max_outside(self, values: Array) -> float:
        inside, values[self.pool] = values[self.pool], 0
        largest, values[self.pool] = values.max(), inside
        return float(largest)

    @cached_property
    def _reach(self) -> Array:
        """Each feature's largest column norm over the tasks."""
        return np.sqrt(np.max([block.squared_norms for block in self.design.blocks], axis=0))

    def _scan(self, residual: Array) -> None:
        self.checked = residual
        self.scores = feature_norms(self.design.correlate(residual))

    def _refill(self) -> None:
        """Keep the active features, and fill the pool with the highest scores."""
        priority = self.scores.copy()
        active = self.pool[self.eta > 0]
        priority[active] = np.inf
        size = min(len(active) + self._spare(), len(priority))
        self._set_pool(np.sort(np.argpartition(priority, -size)[-size:]))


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
