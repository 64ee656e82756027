"""Minimise Σ_t ‖y_t − X_t w_t‖² + λ Ω(W) over W (d × T): the thesis's scale, with no ½ or 1/n."""

import math
import threading
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sfqi.regression import arrays
from sfqi.regression.arrays import Array, Matrix
from sfqi.regression.blocks import DenseBlock
from sfqi.regression.certificate import Fit, Solver, Stopping, certify_zero
from sfqi.regression.design import Loss, design_of
from sfqi.regression.penalties import Group, NoPenalty, Penalty, Ridge, as_penalty
from sfqi.regression.penalties.base import dual_norm_bound, with_mean
from sfqi.regression.reduction import Reduction, TaskReduction, standard_form
from sfqi.regression.solution import ConvergenceWarning, Solution
from sfqi.regression.solvers.choice import ThesisSolver, fastest_solver, thesis_algorithm
from sfqi.regression.solvers.least_squares import LeastSquaresSolver


class Regression:
    """One design, prepared for many solves. Each solve starts from the last solution.

    Threads may share it, and then take turns.

    Args:
        designs: One n_t × d matrix per task, dense or SciPy sparse, with any row counts.
        penalty: Ω: "none", "ridge", "lasso", "group", "trace", "sparse_group", "group_trace",
            "graph", "relations", or a `Penalty`, which carries its settings.
        solver: "auto" for the fastest, or the name of one of the thesis's algorithms.
        intercept: Fit an unpenalised intercept for each task.
        sample_weights: One vector per task, which multiplies the rows' squared errors.
        unpenalized: Indices, or a mask, of features that Ω leaves out.
        mix: The share of Σ|w| in "sparse_group", or of the trace norm in "group_trace".
        tikhonov: Γ, or its diagonal, to make "ridge" Σ_t ‖Γw_t‖².
        shared_mean: ρ > 0, to fit w_t = m + v_t under Ω(V) + ρ Ω(m).
        copy: False saves a copy of the designs, which must then stay unchanged.
        groups: Features that are kept or dropped together: a label for each feature, or lists of
            indices. For "group", "sparse_group" and "group_trace"; for "graph" they may overlap.
    """

    _SOLVES = True

    def __init__(
        self,
        designs: Sequence[Matrix],
        penalty: str | Penalty = "group",
        *,
        solver: str = "auto",
        intercept: bool = False,
        sample_weights: Sequence[ArrayLike] | None = None,
        unpenalized: ArrayLike | None = None,
        mix: float = 0.5,
        tikhonov: ArrayLike | None = None,
        shared_mean: float | None = None,
        copy: bool = True,
        groups: Any = None,
    ) -> None:
        penalty = as_penalty(penalty, mix=arrays.as_number(mix, "mix", 1), groups=groups)
        matrices = arrays.as_designs(designs)
        if shared_mean is not None:
            shared_mean = arrays.as_number(shared_mean, "shared_mean", positive=True)
        self._penalty = penalty.bind(matrices[0].shape[1])
        self.penalty, self._terms = penalty.name, self._penalty.terms()
        self._intercept, self._shared_mean = bool(intercept), shared_mean
        self._algorithm = None if solver == "auto" else thesis_algorithm(solver, penalty)
        if self._algorithm and (shared_mean or any(map(arrays.is_sparse, matrices))):
            raise ValueError(f"solver {solver!r} takes neither sparse designs nor shared_mean")
        self._free = arrays.as_feature_indices(unpenalized, matrices[0].shape[1], "unpenalized")
        self._change: Array | None = None
        self._is_unfinished, self._lock = False, threading.RLock()
        is_plain = not (intercept or len(self._free) or shared_mean) and sample_weights is None
        # The group solver's set-up reads every number, which spares the check a pass of its own.
        checks_late = self._SOLVES and is_plain and penalty == Group() and not self._algorithm
        if not checks_late:
            arrays.check_designs(matrices)
        if tikhonov is not None:
            if penalty != Ridge():
                raise ValueError(f"tikhonov needs penalty='ridge', not {penalty.name!r}")
            gamma = arrays.as_floats(tikhonov, "tikhonov", 1 if np.ndim(tikhonov) == 1 else 2)
            matrices, self._change, self._free = standard_form(matrices, gamma, self._free)
        elif copy and not intercept and sample_weights is None:
            matrices = [matrix.copy() for matrix in matrices]
        self._reduction = None
        if not is_plain or tikhonov is not None or any(map(arrays.is_sparse, matrices)):
            tasks = zip(matrices, _weights(sample_weights, matrices), strict=True)
            self._reduction = Reduction(
                [TaskReduction(*t, self._intercept, self._free) for t in tasks]
            )
        self._design = design_of(
            self._reduction.blocks if self._reduction else list(map(DenseBlock, matrices))
        )
        if checks_late:
            with np.errstate(over="ignore", invalid="ignore"):
                arrays.check_designs(matrices, getattr(self._solver, "squares", None))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())

    @cached_property
    def _solver(self) -> Solver:
        if self._algorithm:
            return ThesisSolver(self._algorithm, self._terms[0][1])
        return fastest_solver(self._design, self._penalty, self._shared_mean)

    @cached_property
    def _least_squares(self) -> Solver:
        return LeastSquaresSolver(self._design)

    def reset(self) -> None:
        """Forget the last solution, and keep what was computed from the design."""
        with self._lock:
            if "_solver" in vars(self):
                self._solver.reset()

    def solve(
        self,
        targets: Sequence[ArrayLike],
        lam: float | None = None,
        *,
        tol: float = 1e-6,
        max_iterations: int | None = None,
        callback: Callable[[float], object] | None = None,
    ) -> Solution:
        """Solve until the relative duality gap is at most `tol`, and warn if it is not.

        `callback` receives the gap whenever the solver measures it.
        """
        if lam is None and self._penalty != NoPenalty():
            raise ValueError(f"penalty {self.penalty!r} needs lam")
        lam = arrays.as_number(0 if lam is None else lam, "lam")
        if max_iterations is not None:
            max_iterations = arrays.as_count(max_iterations, "max_iterations")
        stopping = Stopping(arrays.as_number(tol, "tol"), max_iterations, callback)
        loss, coordinates = self._loss(targets)
        lam = 0.0 if self._penalty == NoPenalty() else lam
        with self._lock:
            if self._is_unfinished:
                self.reset()  # An interrupted solve may have left the warm start half updated.
            self._is_unfinished = True
            fit = (self._solver if lam else self._least_squares).solve(loss, lam, stopping)
            if lam and self._terms and not len(fit.support) and fit.mean is None:
                fit = self._recertified(fit, loss, lam, tol)
            solution = self._solution(fit, coordinates, lam, tol)
            self._is_unfinished = False
        if not solution.converged:
            warnings.warn(
                f"the {self.penalty} solution is not a certified optimum: its relative duality "
                f"gap is {solution.gap:.1e} after {solution.iterations} iterations, above "
                f"tol={tol:g}. Raise max_iterations or lam, or bring the features to one scale.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return solution

    def lambda_max(self, targets: Sequence[ArrayLike]) -> float:
        """The least λ that zeroes every penalised weight (for "group_trace", an upper bound)."""
        if not self._terms:
            raise ValueError(f"penalty {self.penalty!r} has no lambda_max: no lam zeroes it")
        return 2 * self._dual_norm(self._loss(targets)[0].correlations)

    def path(
        self, targets: Sequence[ArrayLike], lams: ArrayLike | None = None, **stopping: Any
    ) -> list[Solution]:
        """One solution per λ, in the order given; by default 20 from λ_max down to 1e-3 of it."""
        if lams is None:
            lams = self.lambda_max(targets) * np.geomspace(1, 1e-3, 20)
        values = arrays.as_floats(lams, "lams", 1).tolist()
        solutions = {lam: self.solve(targets, lam, **stopping) for lam in sorted(values)[::-1]}
        return [solutions[lam] for lam in values]

    def _dual_norm(self, correlations: Array) -> float:
        if not self._shared_mean:
            return dual_norm_bound(self._terms, correlations)
        of_mean = correlations.sum(axis=0) / self._shared_mean
        return dual_norm_bound(with_mean(self._terms), np.vstack([correlations, of_mean]))

    def _recertified(self, zero: Fit, loss: Loss, lam: float, tol: float) -> Fit:
        """Far above λ_max, a solver's own sums underflow."""
        found = zero.certificate
        if math.isclose(found.primal, loss.at_zero, rel_tol=1e-12) and found.gap <= tol:
            return zero
        certificate = certify_zero(loss, self._dual_norm(loss.correlations), lam)
        return replace(zero, certificate=certificate)

    def _loss(self, targets: Sequence[ArrayLike]) -> tuple[Loss, Array]:
        joined = arrays.as_targets(targets, self._design.lengths)
        joined, coordinates = (
            self._reduction.reduce(joined) if self._reduction else (joined, joined)
        )
        return Loss(self._design, joined), coordinates

    def _solution(self, fit: Fit, coordinates: Array, lam: float, tol: float) -> Solution:
        support, coefficients, mean = fit.support, fit.weights.T, fit.mean
        n_features, intercepts = self._design.n_features, np.zeros(self._design.n_tasks)
        if self._reduction:
            free = self._reduction.free_weights(coordinates, support, fit.weights)
            if self._intercept:
                free, intercepts = free[:-1], free[-1]
        if len(self._free) or self._change is not None:
            weights = np.zeros((n_features, self._design.n_tasks))
            weights[support] = coefficients
            if len(self._free):
                weights[self._free] = free
            if self._change is not None:
                weights = self._change_back(weights)
                mean = None if mean is None else self._change_back(mean)
            support = np.flatnonzero(weights.any(axis=1))
            coefficients = weights[support]
        gap = fit.certificate.gap
        return Solution(
            support=support,
            coefficients=coefficients,
            intercepts=intercepts,
            n_features=n_features,
            lam=lam,
            objective=float(fit.certificate.primal),
            gap=float(gap),
            converged=bool(gap <= tol),
            iterations=int(fit.iterations),
            mean=mean,
            relations=fit.relations,
        )

    def _change_back(self, weights: Array) -> Array:
        assert self._change is not None
        return (weights.T * self._change).T if self._change.ndim == 1 else self._change @ weights


class _Unsolved(Regression):
    """For a caller that solves nothing, and so should not pay for a solver's set-up."""

    _SOLVES = False


def _weights(
    sample_weights: Sequence[ArrayLike] | None, matrices: list[Matrix]
) -> Sequence[Array | None]:
    if sample_weights is None:
        return [None] * len(matrices)
    vectors = arrays.as_vectors(sample_weights, [x.shape[0] for x in matrices], "sample_weights")
    for task, vector in enumerate(vectors):
        if (vector < 0).any():
            raise ValueError(f"sample_weights: task {task} has a negative weight")
    return vectors


def prepare(
    designs: Sequence[Matrix], penalty: str | Penalty = "group", **options: Any
) -> Regression:
    """Prepare one design for many warm solves. The arguments are those of `Regression`."""
    return Regression(designs, penalty, **options)


def solve(
    designs: Sequence[Matrix],
    targets: Sequence[ArrayLike],
    penalty: str | Penalty = "group",
    lam: float | None = None,
    *,
    tol: float = 1e-6,
    max_iterations: int | None = None,
    callback: Callable[[float], object] | None = None,
    **options: Any,
) -> Solution:
    """Minimise Σ_t ‖y_t − X_t w_t‖² + λ Ω(W), which is the thesis's (5.2.3) for any penalty.

    Args:
        designs: One n_t × d matrix for each task, dense or SciPy sparse.
        targets: One vector of n_t numbers for each task.
        penalty: Ω, as a name or a `Penalty`.
        lam: λ. Only the penalty "none" needs none.
        tol: The relative duality gap to reach. A solve that misses it warns.
        max_iterations: By default, each solver has its own limit.
        callback: Receives the gap whenever the solver measures it.
        **options: Those of `Regression`.
    """
    return Regression(designs, penalty, **{"copy": False, **options}).solve(
        targets, lam, tol=tol, max_iterations=max_iterations, callback=callback
    )


def lambda_max(
    designs: Sequence[Matrix],
    targets: Sequence[ArrayLike],
    penalty: str | Penalty = "group",
    **options: Any,
) -> float:
    """The least λ that zeroes every penalised weight: 2 Ω*(Xᵀy). The arguments are `solve`'s."""
    return _Unsolved(designs, penalty, **{"copy": False, **options}).lambda_max(targets)


def solve_path(
    designs: Sequence[Matrix],
    targets: Sequence[ArrayLike],
    penalty: str | Penalty = "group",
    lams: ArrayLike | None = None,
    *,
    tol: float = 1e-6,
    max_iterations: int | None = None,
    **options: Any,
) -> list[Solution]:
    """One `Solution` for each of `lams`, each warm-started from the next larger.

    By default there are 20, from λ_max down to 1e-3 of it. The other arguments are `solve`'s.
    """
    return Regression(designs, penalty, **{"copy": False, **options}).path(
        targets, lams, tol=tol, max_iterations=max_iterations
    )
