"""Ridge regression under the penalty tr(W Σ⁻¹ Wᵀ), with Σ given or learned."""

from functools import cached_property

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.certificate import Certificate, Fit, Stopping
from sfqi.regression.design import Design, Loss
from sfqi.regression.solvers.loss_prox import LossProx
from sfqi.regression.solvers.task_clusters import TaskClusters, cosines

MAX_ITERATIONS = 5000
# Σ is learned anew once the targets have moved by this share, so that FQI can settle.
FAR = 0.1
# The first guess: rounds of Σ ← WWᵀ, in which each task keeps this share of its variance apart.
GUESSES, OWN_SHARE = 8, 0.1
ROUGH = 1e-2


class RelatedRidgeSolver:
    def __init__(self, design: Design, relations: Array | None, shared_mean: float | None) -> None:
        if relations is not None and len(relations) != design.n_tasks:
            raise ValueError(
                f"the relation matrix has {len(relations)} tasks, but designs has {design.n_tasks}"
            )
        self.loss_prox, self.given = LossProx(design, None), relations
        self.mean_variance = 1 / shared_mean if shared_mean else 0.0
        self.reset()

    @cached_property
    def clusters(self) -> TaskClusters:
        return TaskClusters(self.loss_prox.rotated, self.loss_prox.squares)

    def reset(self) -> None:
        self.dual = np.zeros(self.loss_prox.rotated.n_rows)
        self.learned: tuple[float, Array, Array] | None = None

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        targets = self.loss_prox.rotate(loss)
        relations = self._relations(loss, targets, lam) if self.given is None else self.given
        covariance, limit = (
            relations + self.mean_variance,
            stopping.max_iterations or MAX_ITERATIONS,
        )
        iterations, accuracy = 0, stopping.tol
        while True:
            pulls, steps = self._descend(targets, lam, covariance, accuracy, limit - iterations)
            iterations, weights = iterations + steps, covariance @ pulls
            value, correlations = loss.evaluate(weights)
            # Fenchel's gap, with the residual as the dual point.
            primal, excess = value + lam * np.vdot(pulls, weights), correlations - lam * pulls
            certificate = Certificate(primal, primal - np.vdot(excess, covariance @ excess) / lam)
            if stopping.reached(certificate) or iterations >= limit or accuracy < 1e-15:
                break
            accuracy *= min(max(0.5 * (stopping.tol / certificate.gap) ** 0.5, 1e-3), 0.5)
        mean = self.mean_variance * pulls.sum(axis=0) if self.mean_variance else None
        return Fit.from_dense(weights, certificate, iterations, mean, relations.copy())

    def _descend(
        self, targets: Array, lam: float, covariance: Array, accuracy: float, limit: int
    ) -> tuple[Array, int]:
        """Σ⁻¹W, by conjugate gradients on (XΣXᵀ + λI)a = y, and the number of steps."""
        design = self.loss_prox.rotated
        diagonal = self.loss_prox.squares * covariance.diagonal().repeat(design.lengths) + lam

        def apply(vector: Array) -> Array:
            return design.times(covariance @ design.correlate(vector)) + lam * vector

        residual = targets - apply(self.dual)
        if residual @ (residual / diagonal) >= targets @ (targets / diagonal):
            self.dual, residual = np.zeros(len(targets)), targets
        direction, steps = residual / diagonal, 0
        size, enough = residual @ direction, accuracy**2 * (targets @ (targets / diagonal))
        while size > enough and steps < limit:
            change = apply(direction)
            length = size / (direction @ change)
            self.dual, residual = self.dual + length * direction, residual - length * change
            before, size = size, residual @ (residual / diagonal)
            direction, steps = residual / diagonal + size / before * direction, steps + 1
        return design.correlate(self.dual), steps

    def _relations(self, loss: Loss, targets: Array, lam: float) -> Array:
        if self.learned:
            old_lam, old_targets, relations = self.learned
            move = loss.targets - old_targets
            if lam == old_lam and move @ move <= FAR**2 * loss.at_zero:
                return relations
        self.reset()
        self.learned = lam, loss.targets, self._learn(loss, targets, lam)
        return self.learned[2]

    def _learn(self, loss: Loss, targets: Array, lam: float) -> Array:
        """Guess the weights, cluster the tasks by them, then relate the clusters' centres."""
        guess = identity = np.eye(loss.design.n_tasks)

        def fit(relations: Array) -> Array:
            return relations @ self._descend(targets, lam, relations, ROUGH, 100)[0]

        for _ in range(GUESSES):
            weights = fit(guess)
            if len(weights) == 1 or not (size := np.abs(weights).max()):
                return identity
            products = (weights / size) @ (weights / size).T
            guess = (1 - OWN_SHARE) * products / products.diagonal().mean() + OWN_SHARE * identity
        unexplained = max(loss.at_zero - targets @ targets, 0.0)
        labels, own = self.clusters.best(products, targets, lam, unexplained, loss.design.n_rows)
        members = np.eye(labels.max() + 1)[labels]
        centres = members.T @ fit((1 - own) * members @ members.T + own * identity) / size
        # The centres' cosines are estimates from d features, and are shrunk by their noise.
        related = cosines(centres @ centres.T)
        noise = (1 - related**2) ** 2 / loss.design.n_features
        apart = ~np.eye(len(related), dtype=bool)
        doubt = min(2 * noise[apart].sum() / ((related[apart] ** 2).sum() or 1), 1)
        related[apart] *= 1 - doubt
        return (1 - own) * members @ related @ members.T + own * identity
