"""Minimise Σ_t ‖y_t − X_t w_t‖² + λ Ω(W) over W (d × T): the thesis's scale, with no ½ or 1/n."""

import warnings
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike

from sfqi.regression import arrays
from sfqi.regression.arrays import Array, Matrix
from sfqi.regression.blocks import DenseBlock
from sfqi.regression.certificate import Fit, Solver, Stopping
from sfqi.regression.design import Loss, design_of
from sfqi.regression.penalties import Group, NoPenalty, Penalty, Ridge, as_penalty
from sfqi.regression.penalties.base import WithMean, dual_norm_bound
from sfqi.regression.reduction import TaskReduction, standard_form
from sfqi.regression.solution import ConvergenceWarning, Solution
from sfqi.regression.solvers.choice import ThesisSolver, fastest_solver, thesis_algorithm
from sfqi.regression.solvers.ridge import RidgeSolver

if TYPE_CHECKING:
    from sfqi.regression.solvers.group.choice import GroupSolver


class Regression:
    """One design, prepared for many solves. Each solve starts from the last solution.

    Args:
        designs: One n_t × d matrix per task, dense or SciPy sparse, with any row counts.
        penalty: Ω: "none", "ridge", "lasso", "group", "trace", "sparse_group" or "group_trace",
            or a `Penalty`, which carries its own settings.
        solver: "auto" for the fastest, or the name of one of the thesis's algorithms.
        intercept: Fit an unpenalised intercept for each task.
        sample_weights: One vector per task, which multiplies the rows' squared errors.
        unpenalized: Indices, or a mask, of features that Ω leaves out.
        mix: The share of Σ|w| in "sparse_group", or of the trace norm in "group_trace".
        tikhonov: Γ, or its diagonal, to make "ridge" Σ_t ‖Γw_t‖².
        shared_mean: ρ > 0, to fit w_t = m + v_t under Ω(V) + ρ Ω(m).
        copy: False saves a copy of the designs, which must then stay unchanged.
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
    ) -> None:
        self._penalty = penalty = as_penalty(penalty, mix=arrays.as_number(mix, "mix", 1))
        matrices = arrays.as_designs(designs)
        if shared_mean is not None:
            shared_mean = arrays.as_number(shared_mean, "shared_mean", positive=True)
        self.penalty, self._terms = penalty.name, penalty.terms()
        self._intercept, self._shared_mean = bool(intercept), shared_mean
        self._algorithm = None if solver == "auto" else thesis_algorithm(solver, penalty)
        if self._algorithm and (shared_mean or any(map(arrays.is_sparse, matrices))):
            raise ValueError(f"solver {solver!r} takes neither sparse designs nor shared_mean")
        self._free = arrays.as_feature_indices(unpenalized, matrices[0].shape[1], "unpenalized")
        self._change: Array | None = None
        self._is_unfinished = False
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
        self._reductions = []
        if not is_plain or tikhonov is not None or any(map(arrays.is_sparse, matrices)):
            tasks = zip(matrices, _weights(sample_weights, matrices), strict=True)
            self._reductions = [TaskReduction(*task, self._intercept, self._free) for task in tasks]
        blocks = [reduction.block for reduction in self._reductions]
        self._design = design_of(blocks or [DenseBlock(matrix) for matrix in matrices])
        if checks_late:
            with np.errstate(over="ignore", invalid="ignore"):
                arrays.check_designs(matrices, cast("GroupSolver", self._solver).squares)

    @cached_property
    def _solver(self) -> Solver:
        if self._algorithm:
            return ThesisSolver(self._algorithm, self._terms[0][1])
        return fastest_solver(self._design, self._penalty, self._shared_mean)

    @cached_property
    def _least_squares(self) -> Solver:
        return RidgeSolver(self._design)

    def reset(self) -> None:
        """Forget the last solution, and keep what was computed from the design."""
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
        if self._penalty == NoPenalty() or lam == 0:
            lam, solver = 0.0, self._least_squares
        else:
            solver = self._solver
        if self._is_unfinished:
            self.reset()  # An interrupted solve may have left the warm start half updated.
        self._is_unfinished = True
        solution = self._solution(solver.solve(loss, lam, stopping), coordinates, lam, tol)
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
        correlations, terms = self._loss(targets)[0].correlations, self._terms
        if self._shared_mean:
            correlations = np.vstack([correlations, correlations.sum(axis=0) / self._shared_mean])
            terms = [(share, WithMean(norm)) for share, norm in terms]
        return 2 * dual_norm_bound(terms, correlations)

    def path(
        self, targets: Sequence[ArrayLike], lams: ArrayLike | None = None, **stopping: Any
    ) -> list[Solution]:
        """One solution per λ, in the order given; by default 20 from λ_max down to 1e-3 of it."""
        if lams is None:
            lams = self.lambda_max(targets) * np.geomspace(1, 1e-3, 20)
        values = arrays.as_floats(lams, "lams", 1).tolist()
        solutions = {lam: self.solve(targets, lam, **stopping) for lam in sorted(values)[::-1]}
        return [solutions[lam] for lam in values]

    def _loss(self, targets: Sequence[ArrayLike]) -> tuple[Loss, list[Array]]:
        vectors = arrays.as_vectors(targets, self._design.lengths, "targets")
        arrays.check_not_tiny(vectors, "targets")
        if not self._reductions:
            return Loss(self._design, np.concatenate(vectors)), []
        pairs = [task.reduce(y) for task, y in zip(self._reductions, vectors, strict=True)]
        return Loss(self._design, np.concatenate([y for y, _ in pairs])), [c for _, c in pairs]

    def _solution(self, fit: Fit, coordinates: list[Array], lam: float, tol: float) -> Solution:
        support, coefficients, mean = fit.support, fit.weights.T, fit.mean
        n_features, intercepts = self._design.n_features, np.zeros(self._design.n_tasks)
        if self._intercept or len(self._free):
            tasks = zip(self._reductions, coordinates, fit.weights, strict=True)
            free = np.array([task.free_weights(c, support, w) for task, c, w in tasks]).T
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
    """Prepare one design for many warm solves. `Regression` lists the options."""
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
    """Solve once, for one matrix and one vector per task. `Regression` lists the options."""
    return Regression(designs, penalty, **{"copy": False, **options}).solve(
        targets, lam, tol=tol, max_iterations=max_iterations, callback=callback
    )


def lambda_max(
    designs: Sequence[Matrix],
    targets: Sequence[ArrayLike],
    penalty: str | Penalty = "group",
    **options: Any,
) -> float:
    """The least λ that zeroes every penalised weight."""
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
    """Solve for several λ, each warm-started from the next larger."""
    return Regression(designs, penalty, **{"copy": False, **options}).path(
        targets, lams, tol=tol, max_iterations=max_iterations
    )
