"""Semismooth Newton, for block norms that include Σ|w|.

It is the proximal point method, Z ← argmin ½‖y − AZ‖² + μΩ(Z) + ‖Z − Z₀‖² / 2σ, with each step
solved in the dual by semismooth Newton. There Z(θ) = prox(Z₀ + σAᵀθ), and θ minimises
½‖θ‖² − ⟨θ, y⟩ + ‖Z(θ)‖² / 2σ.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv

from sfqi.regression.arrays import Array
from sfqi.regression.penalties.base import shrinkage, soft_threshold
from sfqi.regression.solvers.few_rows.base import FewRowsSolver
from sfqi.regression.solvers.splitting_step import length

# σμ starts at this multiple of the weights' size, and grows so much with each proximal step.
FIRST_STEP, GROWTH, MOST_GROWTHS = 2.0, 4.0, 9
# A proximal step is solved until its error is at most this share of its length.
INEXACTNESS = 1.0


@dataclass(frozen=True)
class Point:
    """θ, Aᵀθ, Z(θ), and the value that θ minimises."""

    dual: Array
    correlations: Array
    weights: Array
    value: float


class SemismoothSolver(FewRowsSolver):
    def descend(self, targets: Array, lam: float, tol: float, limit: int) -> int:
        mu, steps, growths = lam / 2, 0, 0
        size = np.abs(self.weights).max() or length(targets) / length(self.columns)
        while True:
            sigma = FIRST_STEP * GROWTH ** min(growths, MOST_GROWTHS) * size / mu
            point, taken = self._proximal_step(targets, mu, sigma, limit - steps)
            self.weights, self.dual = point.weights, point.dual
            steps, growths = steps + max(taken, 1), growths + 1
            if steps >= limit or self.certify(targets, lam, self.dual).gap <= tol:
                return steps

    def _proximal_step(self, y: Array, mu: float, sigma: float, limit: int) -> tuple[Point, int]:
        def at(dual: Array, correlations: Array) -> Point:
            weights = self.norm.prox(self.weights + sigma * correlations, sigma * mu)
            value = dual.dot(dual / 2 - y) + float(np.vdot(weights, weights)) / (2 * sigma)
            return Point(dual, correlations, weights, value)

        point = at(self.dual, self.correlate(self.dual))
        for step in range(limit):
            descent = y - point.dual - self.predict(point.weights)
            if length(descent) <= INEXACTNESS * length(point.weights - self.weights) / sigma**0.5:
                return point, step
            hessian = sigma * self._curvature(self.weights + sigma * point.correlations, sigma * mu)
            hessian.flat[:: len(y) + 1] += 1 + 1e-14 * hessian.diagonal()
            direction = dposv(hessian.T, descent, lower=True, overwrite_a=True)[1]
            change, slope, share = self.correlate(direction), descent @ direction, 1.0
            while True:
                trial = at(point.dual + share * direction, point.correlations + share * change)
                excess = trial.value - point.value + share * slope
                if excess <= 0.9 * share * slope + 1e-14 * abs(point.value):
                    break
                if not share > 1e-12:
                    return point, limit
                share *= max(min(share * slope / (2 * excess), 0.6), 0.2)
            point = trial
        return point, limit

    def _curvature(self, point: Array, threshold: float) -> Array:
        """A J Aᵀ, where J is the Jacobian of the prox at `point`."""
        n_tasks = self.design.n_tasks
        own, joint = self._roots(point[:n_tasks], threshold, self.tasks)
        curvature = own @ own.T * self.same_task
        if self.mean_scale:
            of_mean = self._roots(point[n_tasks:], threshold, slice(None))
            joint = np.hstack([joint, *(self.mean_scale * root for root in of_mean)])
        return curvature + joint @ joint.T

    def _roots(self, point: Array, threshold: float, rows: Array | slice) -> tuple[Array, Array]:
        """X times the roots of J's diagonal, and of its one outer product for each group."""
        blocks = self.blocks
        point = soft_threshold(point, blocks.mix * threshold)
        norms = np.sqrt(blocks.sums(point**2))
        kept = shrinkage(norms / blocks.scales, (1 - blocks.mix) * threshold) * (norms > 0)
        features = self.features_of(kept > 0)
        labels, point = blocks.labels[features], point[:, features]
        diagonal = np.sqrt(kept[labels]) * (point != 0)
        outer = point * np.sqrt(1 - kept[labels]) / norms[labels]
        columns = self.columns[:, features]
        return columns * diagonal[rows], self.group_sums(columns * outer[rows], features)
