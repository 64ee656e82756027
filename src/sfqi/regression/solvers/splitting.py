"""Douglas–Rachford splitting, for any sum of norms with a prox, with or without a shared mean.

The weights reported are u_1, which is exactly sparse or of low rank; the dual point is x's
residual. Most iterations are rough, which is safe because the certificate holds for any u and x.
Where rough iterations stall, exact ones with Anderson acceleration follow.
"""

from dataclasses import dataclass

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.certificate import Certificate, Fit, Stopping, certify_zero, dual_value
from sfqi.regression.design import Design, Loss
from sfqi.regression.penalties.base import Terms, dual_norm_bound, with_mean
from sfqi.regression.solvers.anderson import Anderson
from sfqi.regression.solvers.kernels.zero_margin import ZERO_MARGIN
from sfqi.regression.solvers.loss_prox import LossProx
from sfqi.regression.solvers.rough import rough_iterations
from sfqi.regression.solvers.splitting_step import Iterate, length, splitting_step

MAX_ITERATIONS = 20_000
MEMORY = 8
FIRST_BURST, BURST = 3, 8  # rough iterations between two looks at their progress
PAUSE = 50  # iterations between two certificates, at first
LONGEST_CAUTION = 1000  # iterations
# An iteration that moves the weights by no more than this share cannot close the gap any further.
ROUNDING = 1e-15


@dataclass(frozen=True)
class Proof:
    """A certificate, and its dual point: the residual r of `weights`.

    `dual_norm` bounds Ω*(Xᵀr), by a split of Xᵀr among the norms that leaves the first
    `borne_by_first`. `misfit` is ‖X(u − x)‖² as a share of the objective.
    """

    certificate: Certificate
    weights: Array
    dual_norm: float
    borne_by_first: Array
    misfit: float = 0.0


class SplittingSolver:
    def __init__(self, design: Design, terms: Terms, shared_mean: float | None) -> None:
        self.loss_prox = LossProx(design, 1 / shared_mean if shared_mean else None)
        self.terms = with_mean(terms) if shared_mean else terms
        self.shape = (len(terms), design.n_tasks + bool(shared_mean), design.n_features)
        self.reset()

    def reset(self) -> None:
        self.last: Iterate | None = None
        self.last_targets: Array | None = None
        # τμ: the threshold of the norms' prox. `pulls` over it is each norm's share of Xᵀr / μ.
        self.size = 0.0
        self.gap_per_unrest, self.has_stalled = 1.0, False
        self.caution = 1.0  # τ as a share of its usual best
        self.rough = rough_iterations(self.loss_prox, self.terms)

    def resume(self, other: "SplittingSolver", old: Array, new: Array, shares: Array) -> None:
        """Start where `other` ended, whose features `old` are `new` here.

        The rest start at zero, with `shares` of Xᵀr / μ for the first norm.
        """
        if other.last:
            smooth, pulls = np.zeros(self.shape[1:]), np.zeros(self.shape)
            pulls[0] = other.size * shares
            smooth[:, new], pulls[..., new] = other.last.smooth[:, old], other.last.pulls[..., old]
            self.last, self.last_penalty = Iterate(smooth, 0 * smooth, pulls), 0.0
            self.size, self.gap_per_unrest = other.size, other.gap_per_unrest
            self.has_stalled = other.has_stalled

    def solve(self, loss: Loss, lam: float, stopping: Stopping) -> Fit:
        if self._is_zero(loss, lam):
            self.proof = self._prove_zero(loss, lam)
            return self._fit(np.zeros(self.shape[1:]), 0)
        if self.last and self._is_near(loss, stopping.tol):
            # Weights that still pass are kept as they are, so that an outer iteration can settle.
            self.proof = self._prove(loss, lam, self.last)
            if stopping.reached(self.proof.certificate):
                return self._fit(self.last.shrunk, 0)
        targets, limit = self.loss_prox.rotate(loss), stopping.max_iterations or MAX_ITERATIONS
        copies = self.last.smooth - self.last.pulls if self.last else self._start(targets)
        self.iteration = self.retunings = 0
        # Rough iterations get another chance only where they are far cheaper.
        self.has_stalled &= not self.rough.are_far_cheaper
        anderson = Anderson(copies.size, MEMORY)
        while True:
            goal = max(0.8 * stopping.tol / self.gap_per_unrest, ROUNDING)
            # A callback is to see the gap fall.
            pause = (3 if stopping.callback else PAUSE) + self.iteration // 4
            end = min(self.iteration + pause, limit)
            is_exact = self.has_stalled or self.iteration > 0
            if self.has_stalled:
                iterate, copies = self._iterate_exactly(targets, lam, copies, goal, end, anderson)
            else:
                iterate, copies = self._iterate_roughly(targets, lam, copies, goal, end, is_exact)
            self.proof = self._prove(loss, lam, iterate)
            gap = self.proof.certificate.gap
            if 0 < gap < np.inf and iterate.unrest > 0:
                self.gap_per_unrest = gap / iterate.unrest
            is_over = self.iteration == limit or (is_exact and not iterate.unrest > ROUNDING)
            if stopping.reached(self.proof.certificate) or is_over:
                self.last, self.last_targets = iterate, loss.targets
                return self._fit(iterate.shrunk, self.iteration)
            if self.iteration >= PAUSE and (change := self._change_of_caution()) != 1:
                self.caution, copies = change * self.caution, self._retune(iterate, change)
                anderson.restart()

    def _change_of_caution(self) -> float:
        """Where λ is tiny, u's misfit makes up the gap, and a shorter τ closes it sooner."""
        if self.iteration > LONGEST_CAUTION:
            return round(1 / self.caution)
        is_misfit = self.proof.misfit > 0.99 * self.proof.certificate.gap
        return 0.1 if is_misfit and self.caution > 1e-4 else 1.0

    def _is_zero(self, loss: Loss, lam: float) -> bool:
        correlations, most = self.loss_prox.lift(loss.correlations), lam / 2 * ZERO_MARGIN
        if self.last and np.vdot(correlations, self.last.shrunk) > most * self.last_penalty:
            return False  # Ω*(C) ≥ ⟨C, u⟩ / Ω(u), which is cheaper to tell.
        return dual_norm_bound(self.terms, correlations) <= most

    def _is_near(self, loss: Loss, tol: float) -> bool:
        """Whether the targets have moved so little that the last weights might still pass."""
        if self.last_targets is None:
            return False
        return length(loss.targets - self.last_targets) <= 10 * tol * loss.at_zero**0.5

    def _start(self, targets: Array) -> Array:
        """Start from a ridge fit, which also tells the weights' size."""
        step = 10 / self.loss_prox.squares.mean()
        ridge = self.loss_prox.move(targets, np.zeros(self.shape[1:]), step)
        self.size = dual_norm_bound(self.terms, ridge) / 2
        return np.broadcast_to(ridge, self.shape).copy()

    def _iterate_roughly(
        self, targets: Array, lam: float, copies: Array, goal: float, end: int, ends_exactly: bool
    ) -> tuple[Iterate, Array]:
        """An iterate in double precision that is worth certifying, and the copies to go on from."""
        last, unrest = None, np.inf
        while self.iteration < end - 1 and unrest > goal:
            count = min(BURST if self.iteration else FIRST_BURST, end - 1 - self.iteration)
            before, problem = last, (targets, lam / 2, self.size)
            copies, last, steps = self.rough.run(problem, copies, goal, count, unrest)
            has_stalled = steps == BURST and last.unrest > self.rough.stalling * unrest
            self.iteration, unrest = self.iteration + steps, last.unrest
            if unrest > goal and (ratio := self._retuning(before, last)) != 1:
                copies, unrest = self._retune(last, ratio), np.inf
                last.pulls = ratio * last.pulls
            elif has_stalled:
                self.has_stalled = True
                break
        if last and unrest <= goal and copies.dtype == float and not ends_exactly:
            return last, copies
        copies = copies.astype(float, copy=False)
        iterate = self._step(self.terms if ends_exactly else self.rough.terms, targets, lam, copies)
        # Rough iterations may have settled where exact ones would not.
        self.has_stalled |= iterate.unrest > 10 * max(unrest, goal)
        return iterate, copies + iterate.moves

    def _iterate_exactly(
        self, targets: Array, lam: float, copies: Array, goal: float, end: int, anderson: Anderson
    ) -> tuple[Iterate, Array]:
        while True:
            iterate = self._step(self.terms, targets, lam, copies)
            if iterate.unrest <= goal or self.iteration == end:
                return iterate, anderson.advance(copies, iterate.moves)
            if self.iteration % 3 == 0 and (ratio := self._retuning(None, iterate)) != 1:
                copies = self._retune(iterate, ratio)
                anderson.restart()
            else:
                copies = anderson.advance(copies, iterate.moves)

    def _step(self, terms: Terms, targets: Array, lam: float, copies: Array) -> Iterate:
        self.iteration += 1
        return splitting_step(self.loss_prox, terms, targets, lam / 2, self.size, copies)

    def _retuning(self, before: Iterate | None, now: Iterate) -> float:
        """The factor by which τ should change. The iteration count varies severalfold with it.

        It is least near τ = ‖x‖ / ‖Xᵀr‖, and more exactly where x and τXᵀr move equally fast.
        """
        if self.iteration <= 2**self.retunings:
            return 1.0
        if before and self.caution == 1:
            speeds = length(now.smooth - before.smooth), length(now.pulls - before.pulls)
            ratio, slack = min(max(speeds[0] / (speeds[1] or np.inf), 0.25), 4) ** 0.5, 1.15
        else:
            ratio = self.caution * length(now.smooth) / (length(now.pulls) or np.inf)
            slack = 1.6 if self.has_stalled or self.last is None else 4
        return 1.0 if ratio == 0 or 1 / slack < ratio < slack else ratio

    def _retune(self, now: Iterate, ratio: float) -> Array:
        """Multiply τ by `ratio`, and return the copies that go with it."""
        self.size, self.retunings = ratio * self.size, self.retunings + 1
        return now.smooth - ratio * now.pulls

    def _prove(self, loss: Loss, lam: float, iterate: Iterate) -> Proof:
        point, weights = iterate.shrunk, self.loss_prox.weights(iterate.smooth)
        self.last_penalty = penalty = sum(
            share * norm.value(point) for share, norm in self.rough.terms
        )
        value, correlations = loss.evaluate(weights)
        # Any split of Xᵀr among the norms bounds the dual norm of their sum.
        others = iterate.pulls[1:] * (lam / 2 / self.size)
        parts = [self.loss_prox.lift(correlations) - others.sum(axis=0), *others]
        pull = max(n.dual_norm(part) / s for (s, n), part in zip(self.terms, parts, strict=True))
        reported = self.loss_prox.weights(point)
        fitted = loss.value(reported)
        primal = fitted + lam * penalty
        dual = dual_value(value, value + float(np.vdot(correlations, weights)), pull, lam)
        misfit = fitted - value + 2 * float(np.vdot(correlations, reported - weights))
        return Proof(Certificate(primal, dual), weights, pull, parts[0], misfit / (primal or 1))

    def _prove_zero(self, loss: Loss, lam: float) -> Proof:
        correlations = self.loss_prox.lift(loss.correlations)
        pull, (share, first) = dual_norm_bound(self.terms, correlations), self.terms[0]
        borne = correlations * (share * pull / (first.dual_norm(correlations) or 1))
        return Proof(certify_zero(loss, pull, lam), np.zeros_like(loss.correlations), pull, borne)

    def _fit(self, point: Array, iterations: int) -> Fit:
        scale = self.loss_prox.mean_scale
        weights, mean = self.loss_prox.weights(point), scale * point[-1] if scale else None
        return Fit.from_dense(weights, self.proof.certificate, iterations, mean)
