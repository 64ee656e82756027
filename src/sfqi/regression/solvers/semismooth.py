"""Semismooth Newton for block norms on few rows, where splitting needs hundreds of iterations.

It is the proximal point method, Z ← argmin ½‖y − AZ‖² + μΩ(Z) + ‖Z − Z₀‖² / 2σ, with each step
solved in the dual by semismooth Newton. There Z(θ) = prox(Z₀ + σAᵀθ), and θ minimises
½‖θ‖² − ⟨θ, y⟩ + ‖Z(θ)‖² / 2σ. AZ is the predictions; with a shared mean m, Z's last row is ρm.
(Li, Sun and Toh 2018.)
"""

from dataclasses import dataclass

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.certificate import Certificate, Fit, Stopping, dual_value
from sfqi.regression.design import Design, Loss
from sfqi.regression.penalties.base import WithMean, shrinkage, soft_threshold
from sfqi.regression.penalties.block_norm import BlockNorm
from sfqi.regression.solvers.kernels.zero_margin import ZERO_MARGIN
from sfqi.regression.solvers.splitting_step import length

# σμ starts at this multiple of the weights' size, and grows so much with each proximal step.
FIRST_STEP, GROWTH, MOST_GROWTHS = 2.0, 4.0, 9
# A proximal step is solved until its error is at most this share of its length.
INEXACTNESS = 1.0
MOST_STEPS = 150


@dataclass(frozen=True)
class Point:
    """θ, Aᵀθ, Z(θ), and the value that θ minimises."""

    dual: Array
    correlations: Array
    weights: Array
    value: float


class SemismoothSolver:
    """`weights` is Z, and `dual` is the dual point of the last certificate."""

    def __init__(self, design: Design, norm: BlockNorm, shared_mean: float | None) -> None:
        self.design, self.blocks, self.columns = design, norm, design.columns(slice(None))
        self.norm = WithMean(norm) if shared_mean else norm
        self.mean_scale = 1 / shared_mean if shared_mean else 0.0
        self.tasks = np.arange(design.n_tasks).repeat(design.lengths)
        self.same_task = self.tasks[:, None] == self.tasks
        # Multiplying by this sums each task's rows, and then all rows for the mean.
        self.sums = (np.arange(design.n_tasks)[:, None] == self.tasks).astype(float)
        if shared_mean:
            self.sums = np.vstack([self.sums, np.full(design.n_rows, self.mean_scale)])
        self.order = norm.labels.argsort(kind="stable")
        self.weights = np.zeros((len(self.sums), design.n_features))
        self.dual = np.zeros(design.n_rows)

    def resume(self, other: "SemismoothSolver", old: Array, new: Array) -> None:
        """Start where `other` ended, whose features `old` are `new` here."""
        self.weights[:, new], self.dual = other.weights[:, old], other.dual

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        targets, steps = loss.targets, 0
        if self.norm.dual_norm(self.correlate(targets)) <= lam / 2 * ZERO_MARGIN:
            self.weights = np.zeros_like(self.weights)
        # Weights that still pass are kept as they are, so that an outer iteration can settle.
        residual = targets - self.predict(self.weights)
        if self.certify(targets, lam, residual).gap <= stopping.tol:
            self.dual = residual
        else:
            limit = min(stopping.max_iterations or MOST_STEPS, MOST_STEPS)
            steps = self.descend(targets, lam, stopping.tol, limit)
        certificate = self.certify(targets, lam, self.dual)
        if not self.mean_scale:
            return Fit.from_dense(self.weights, certificate, steps)
        mean = self.mean_scale * self.weights[-1]
        return Fit.from_dense(self.weights[:-1] + mean, certificate, steps, mean)

    def predict(self, weights: Array) -> Array:
        return np.einsum("ij,ij->i", self.columns, self.sums.T @ weights)

    def correlate(self, dual: Array) -> Array:
        return (self.sums * dual) @ self.columns

    def features_of(self, is_chosen: Array) -> Array:
        """The features of some groups, group after group."""
        return self.order[is_chosen[self.blocks.labels[self.order]]]

    def group_sums(self, columns: Array, features: Array) -> Array:
        """Of a column for each feature from `features_of`."""
        labels = self.blocks.labels[features]
        starts = (labels.searchsorted(labels) == np.arange(len(labels))).nonzero()[0]
        return columns if len(starts) == len(features) else np.add.reduceat(columns, starts, axis=1)

    def certify(self, targets: Array, lam: float, dual: Array) -> Certificate:
        residual, pull = (
            targets - self.predict(self.weights),
            self.norm.dual_norm(self.correlate(dual)),
        )
        primal = float(residual @ residual) + lam * self.norm.value(self.weights)
        return Certificate(primal, dual_value(dual.dot(dual), dual.dot(targets), pull, lam))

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
        from scipy.linalg.lapack import dposv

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
        point = soft_threshold(point, blocks.mix * threshold) if blocks.mix else point
        norms = np.sqrt(blocks.sums(point**2))
        kept = shrinkage(norms / blocks.scales, (1 - blocks.mix) * threshold) * (norms > 0)
        features = self.features_of(kept > 0)
        labels, point = blocks.labels[features], point[:, features]
        diagonal = np.sqrt(kept[labels]) * (point != 0)
        outer = point * np.sqrt(1 - kept[labels]) / norms[labels]
        columns = self.columns[:, features]
        return columns * diagonal[rows], self.group_sums(columns * outer[rows], features)
