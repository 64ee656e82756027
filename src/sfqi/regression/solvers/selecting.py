"""A working set, for penalties that zero most features.

It solves on the features that seem to matter, and certifies the answer on all of them.
"""

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.certificate import Certificate, Fit, Stopping, dual_value
from sfqi.regression.design import Design, Loss, design_of
from sfqi.regression.penalties.base import Terms, feature_norms, with_mean
from sfqi.regression.solvers.splitting import MAX_ITERATIONS, SplittingSolver

# Features whose pull is this share of the threshold are taken in before they are needed.
NEAR = 0.8
FEWEST_NEWCOMERS = 80
# While features are missing, a solve on the set only cuts the gap to this share.
ROUGHNESS = 0.1


class SelectingSolver:
    """The first of `terms` selects features. They are copies of the design's, from `origins`."""

    def __init__(
        self, design: Design, terms: Terms, shared_mean: float | None, origins: Array | None = None
    ) -> None:
        self.design, self.terms, self.shared_mean = design, terms, shared_mean
        self.origins = np.arange(design.n_features) if origins is None else origins
        self.share, self.norm = (with_mean(terms) if shared_mean else terms)[0]
        self.reset()

    def reset(self) -> None:
        self.features = np.zeros(0, dtype=np.intp)
        self.solver: SplittingSolver | None = None
        self.is_changing = True  # whether the last solve needed new features

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        limit, threshold = stopping.max_iterations or MAX_ITERATIONS, self.share * lam / 2
        iterations, tol, may_drop = 0, stopping.tol, True
        if self.solver is None:
            self._refill(self._lift(loss.correlations), threshold, self.features)
        if self.is_changing:
            tol = max(tol, ROUGHNESS)
        self.is_changing = False
        while True:
            assert self.solver is not None
            on_set = Stopping(tol, max(limit - iterations, 1))
            fit = self.solver.solve(Loss(self.subdesign, loss.targets), lam, on_set)
            iterations += fit.iterations
            certificate, correlations, is_short = self._certify(loss, lam, fit)
            is_best = not is_short and tol == stopping.tol
            if stopping.reached(certificate) or iterations >= limit or is_best:
                break
            if is_short:
                self.is_changing = True
                # Dropping features more than once a solve could go round in circles.
                kept = self.features[fit.support] if may_drop else self.features
                self._refill(correlations, threshold, kept)
            tol = max(stopping.tol, ROUGHNESS * min(certificate.gap, 1) ** 2 * is_short)
            may_drop &= not is_short
        weights = self._on_design(fit.weights, self.features[fit.support])
        mean = None if fit.mean is None else self._on_design(fit.mean[None], self.features)[0]
        return Fit.from_dense(weights, certificate, iterations, mean)

    def _lift(self, correlations: Array) -> Array:
        """The correlations of the copies, and of the mean."""
        correlations = correlations.take(self.origins, axis=1)
        if not self.shared_mean:
            return correlations
        return np.vstack([correlations, correlations.sum(axis=0) / self.shared_mean])

    def _on_design(self, weights: Array, features: Array) -> Array:
        whole = np.zeros((len(weights), self.design.n_features))
        np.add.at(whole.T, self.origins[features], weights.T)
        return whole

    def _certify(self, loss: Loss, lam: float, fit: Fit) -> tuple[Certificate, Array, bool]:
        """The certificate on all features, their correlations, and whether the set lacks one."""
        assert self.solver is not None
        proof = self.solver.proof
        residual = loss.targets - self.subdesign.times(proof.weights)
        correlations = self._lift(self.design.correlate(residual))
        # Outside the set, the first norm bears the whole of each correlation.
        borne = correlations.copy()
        borne[:, self.features] = proof.borne_by_first
        pull = max(proof.dual_norm, self.norm.dual_norm(borne) / self.share)
        beyond = np.delete(self.norm.prox(borne, self.share * lam / 2), self.features, axis=1)
        dual = dual_value(residual.dot(residual), residual.dot(loss.targets), pull, lam)
        return Certificate(fit.certificate.primal, dual), correlations, bool(beyond.any())

    def _refill(self, correlations: Array, threshold: float, kept: Array) -> None:
        """Keep `kept` and what is near the threshold, and take in the strongest of the others."""
        excess = feature_norms(self.norm.prox(correlations, NEAR * threshold))
        kept = np.union1d(kept, self.features[excess[self.features] > 0])
        beyond = self.norm.prox(correlations, threshold)
        urgency = excess + excess.max() * beyond.any(axis=0)
        urgency[kept] = 0
        room = min(max(FEWEST_NEWCOMERS, len(kept)), max(np.count_nonzero(urgency), 1))
        features = np.union1d(kept, np.argsort(-urgency, kind="stable")[:room])
        origins = self.origins[features]
        self.subdesign = design_of([block.select(origins) for block in self.design.blocks])
        terms = [(share, norm.restricted(features)) for share, norm in self.terms]
        solver = SplittingSolver(self.subdesign, terms, self.shared_mean)
        if self.solver:
            _, old, new = np.intersect1d(self.features, features, return_indices=True)
            shares = (correlations - beyond)[:, features] * self.share / threshold
            solver.resume(self.solver, old, new, shares)
        self.features, self.solver = features, solver
