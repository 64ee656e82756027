"""The method of `kernels.newton`, for groups of features and for a shared mean.

It minimises φ(η) = yᵀK⁻¹y + Σ η over η ≥ 0, with one η for each group of the deviations and one for
each of the mean. K = μI + Σ_g η_g A_g A_gᵀ / s_g² couples the tasks, so it is factored whole.
"""

import numpy as np
from scipy.linalg import cho_solve, solve_triangular
from scipy.linalg.lapack import dpotrf

from sfqi.regression.arrays import Array
from sfqi.regression.solvers.few_rows.base import FewRowsSolver
from sfqi.regression.solvers.kernels.newton import newton_direction
from sfqi.regression.solvers.kernels.simd import padded


class VariationalSolver(FewRowsSolver):
    """For a norm with no Σ|w|. η and the slopes' norms have a row for each of Z's two parts."""

    def descend(self, targets: Array, lam: float, tol: float, limit: int) -> int:
        mu, scales = lam / 2, self.blocks.scales
        eta, steps, stalls = self._norms(self.weights) * scales, 0, 0
        value, root, solved = self._evaluate(targets, mu, eta)
        # One step of the thesis's alternation is cheap, and adapts a warm start's scale.
        eta *= self._norms(self.correlate(solved)) / scales
        value, root, solved = self._evaluate(targets, mu, eta)
        while np.isfinite(value):
            slopes, spreads = self.correlate(solved), (eta / scales**2)[:, self.blocks.labels]
            self.weights, self.dual = slopes * spreads[0], mu * solved
            if self.mean_scale:
                self.weights[-1] = slopes[-1] * spreads[1]
            if steps >= limit or stalls > 3 or self.certify(targets, lam, self.dual).gap <= tol:
                break
            is_chosen, start, goal, slope = self._direction(eta, slopes, root)
            before, steps = value, steps + 1
            for share in 0.5 ** np.arange(30):
                eta[is_chosen] = (1 - share) * start + share * goal
                value, root, solved = self._evaluate(targets, mu, eta)
                if value <= before * (1 + 1e-12) - 1e-4 * share * slope:
                    break
            stalls = stalls + 1 if value >= before * (1 - 1e-15) else 0
        return steps

    def _norms(self, weights: Array) -> Array:
        parts = (weights[:-1], weights[-1:]) if self.mean_scale else (weights,)
        return np.sqrt([self.blocks.sums(part**2) for part in parts])

    def _evaluate(self, targets: Array, mu: float, eta: Array) -> tuple[float, Array, Array]:
        """φ(η), K's Cholesky factor and K⁻¹y."""
        kernel = mu * np.eye(len(targets))
        for part, links in zip(eta, (self.same_task, self.mean_scale**2), strict=False):
            spreads = (np.sqrt(part) / self.blocks.scales)[self.blocks.labels]
            scaled = self.columns[:, spreads > 0] * spreads[spreads > 0]
            kernel += scaled @ scaled.T * links
        root, failure = dpotrf(kernel.T, lower=True, overwrite_a=True)
        if failure:
            return np.inf, root, np.zeros(len(targets))
        solved = cho_solve((root, True), targets, check_finite=False)
        return float(solved @ targets + eta.sum()), root, solved

    def _direction(
        self, eta: Array, slopes: Array, root: Array
    ) -> tuple[Array, Array, Array, float]:
        """Which η move, where they are, where they are sent, and how fast φ falls on the way."""
        norms, scales = self._norms(slopes) / self.blocks.scales, self.blocks.scales
        waiting = np.sort(norms[eta == 0])[::-1][: max(25, np.count_nonzero(eta) // 3)]
        is_chosen = (eta > 0) | ((norms > 1) & (norms >= waiting.min(initial=np.inf)))
        changes = []
        by_row = slopes[self.tasks], self.mean_scale * slopes[-1:]
        for is_part, rows in zip(is_chosen, by_row, strict=False):
            features = self.features_of(is_part)
            sums = self.group_sums(self.columns[:, features] * rows[:, features], features)
            changes.append(sums / scales[is_part] ** 2)
        whitened = solve_triangular(root, np.hstack(changes), lower=True, check_finite=False)
        count = whitened.shape[1]
        hessian = np.zeros((padded(count), padded(count)))
        hessian[:count, :count] = 2 * (whitened.T @ whitened)
        np.fill_diagonal(hessian, hessian.diagonal() * (1 + 1e-10) + 1e-150)
        chosen = np.flatnonzero(is_chosen)
        return is_chosen, *newton_direction(hessian, eta.ravel(), norms.ravel(), chosen)
