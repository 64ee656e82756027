"""Each solver, bent to the benchmark's problem.

A contender does its untimed set-up and returns `run(tol)`, which is timed, and yields W for each
target in turn. Imports are local because peers live in environments of their own.
"""

from collections.abc import Callable, Iterator
from types import SimpleNamespace

import numpy as np
from problem import ACCURACY, Problem

Run = Callable[[float], Iterator[np.ndarray]]


def sfqi(problem: Problem) -> Run:
    """Our solver. Its set-up (checks, factorisations) is timed."""
    from sfqi import prepare

    def run(tol):
        regression = prepare(problem.designs, problem.penalty, copy=False)
        for targets in problem.sequence:
            yield regression.solve(targets, problem.lam, tol=tol).weights

    return run


def by_task(problem: Problem, path: Callable) -> Run:
    """Lasso separates: give a peer one dense task at a time, through `path(x, ys, alpha, tol)`."""
    designs = [np.asfortranarray(x) for x in problem.designs]

    def run(tol):
        tasks = zip(designs, zip(*problem.sequence, strict=True), strict=True)
        paths = [path(x, ys, problem.lam / (2 * len(x)), tol) for x, ys in tasks]
        for columns in zip(*paths, strict=True):
            yield np.array(columns).T

    return run


def as_one_task(problem: Problem, path: Callable) -> Run:
    """Group Lasso on the block-diagonal design, through `path(x, ys, alpha, tol)`."""
    x = problem.block_design
    ys = [np.concatenate(targets) for targets in problem.sequence]
    alpha = problem.lam / (2 * x.shape[0])
    return lambda tol: (w.reshape(-1, problem.n_tasks) for w in path(x, ys, alpha, tol))


def estimator_path(make: Callable) -> Callable:
    def path(x, ys, alpha, tol):
        model = make(alpha=alpha, tol=tol, fit_intercept=False, warm_start=True)
        return (model.fit(x, y).coef_ for y in ys)

    return path


def groups(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    indices = np.arange(problem.n_features * problem.n_tasks + 1, dtype=np.int32)
    return indices[:: problem.n_tasks].copy(), indices[:-1]


def block_norms(problem: Problem) -> np.ndarray:
    """The spectral norm of each feature's block, which peers would find by a slower route."""
    return np.max([np.linalg.norm(x, axis=0) for x in problem.designs], axis=0)


def celer(problem: Problem) -> Run:
    from celer import GroupLasso

    return as_one_task(problem, estimator_path(lambda **k: GroupLasso(problem.n_tasks, **k)))


def celer_kernel(problem: Problem) -> Run:
    """celer's Cython solvers, without the Python set-up of its public call."""
    from celer.group_fast import celer_grp
    from celer.lasso_fast import celer as celer_lasso

    pointers, indices = groups(problem)
    norms = block_norms(problem)
    zeros, ones = np.zeros(len(indices)), np.ones(problem.n_features)

    def group_path(x, ys, alpha, tol):
        design = (np.empty((1, 1), order="F"), indices, pointers, x.data, x.indices, x.indptr)
        w, fitted = zeros.copy(), np.zeros(x.shape[0])
        for y in ys:
            residual, theta = y - fitted, np.zeros(len(y))
            size = max(np.count_nonzero(w) // problem.n_tasks, 100)
            state = (y, alpha, w, residual, theta, norms)
            celer_grp(True, 0, *design, zeros, *state, tol, ones, 100, 50_000, p0=size)
            fitted = y - residual
            yield w

    def lasso_path(x, ys, alpha, tol):
        design = (x, zeros[:1], indices[:1], indices[:1], zeros[: x.shape[1]])
        w, fitted = np.zeros(x.shape[1]), np.zeros(len(x))
        lengths = np.sqrt(np.einsum("ij,ij->j", x, x))
        for y in ys:
            residual, theta = y - fitted, np.zeros(len(y))
            state = (y, alpha, 1.0, w, residual, theta, lengths)
            celer_lasso(False, 0, *design, *state, ones, 100, 50_000, tol=tol, p0=100, prune=1)
            fitted = y - residual
            yield w

    if problem.penalty == "lasso":
        return by_task(problem, lasso_path)
    return as_one_task(problem, group_path)


def skglm(problem: Problem) -> Run:
    from skglm import Lasso

    if problem.penalty == "lasso":
        return by_task(problem, estimator_path(lambda **k: Lasso(p0=100, **k)))

    from skglm.penalties import WeightedGroupL2
    from skglm.solvers import GroupBCD
    from skglm_datafit import KnownLipschitz

    pointers, indices = groups(problem)
    datafit = KnownLipschitz(pointers, indices, block_norms(problem) ** 2)

    def path(x, ys, alpha, tol):
        penalty = WeightedGroupL2(alpha, np.ones(problem.n_features), pointers, indices)
        solver = GroupBCD(p0=100, tol=tol * alpha, max_epochs=1000)
        w, fitted = np.zeros(x.shape[1]), np.zeros(x.shape[0])
        for y in ys:
            yield solver.solve(x, y, datafit, penalty, w, fitted)[0]

    return as_one_task(problem, path)


def adelie(problem: Problem) -> Run:
    import adelie as ad

    size = 1 if problem.penalty == "lasso" else problem.n_tasks
    kept = "lmda_max screen_set screen_beta screen_is_active active_set_size active_set X_means"

    def path(x, ys, alpha, tol):
        matrix = ad.matrix.dense(x) if size == 1 else ad.matrix.sparse(x)
        starts = np.arange(0, x.shape[1], size)
        settings = {"groups": starts, "penalty": np.ones(len(starts)), "intercept": False}
        settings |= {"tol": tol**2, "max_iters": 10**7, "early_exit": False, "progress_bar": False}
        state = previous = None
        for y in ys:
            # From cold, its screening rule needs a short path down to λ.
            start, alphas = None, alpha * np.geomspace(50, 1, 8)
            if state is not None:
                # Its own warm start assumes unchanged targets, so we update the state for it.
                residual, gradient = state.resid + y - previous, np.empty(x.shape[1])
                matrix.mul(residual, np.full(len(y), 1 / len(y)), gradient)
                start = SimpleNamespace(**{name: getattr(state, name) for name in kept.split()})
                start.lmda, start.y_mean, start.y_var = alpha, y.mean(), np.mean(y**2)
                start.resid, start.resid_sum, start.grad = residual, residual.mean(), gradient
                start.rsq, alphas = start.y_var - np.mean(residual**2), alphas[-1:]
            glm = ad.glm.gaussian(y)
            state = ad.grpnet(matrix, glm, lmda_path=alphas, warm_start=start, **settings)
            previous = y
            yield state.betas[-1].toarray()[0]

    return by_task(problem, path) if size == 1 else as_one_task(problem, path)


def sklearn_descent(problem: Problem) -> Run:
    from sklearn.linear_model import lasso_path

    def path(x, ys, alpha, tol):
        w = np.zeros(x.shape[1])
        settings = {"tol": tol, "max_iter": 10**6, "precompute": False, "check_input": False}
        for y in ys:
            w = lasso_path(x, y, alphas=np.array([alpha]), coef_init=w, **settings)[1][:, 0]
            yield w

    return by_task(problem, path)


def sklearn_lars(problem: Problem) -> Run:
    from sklearn.linear_model import lars_path

    def path(x, ys, alpha, _):
        for y in ys:
            # LARS stops within an absolute 1e-7 of alpha, so the problem is scaled to alpha = 1.
            yield alpha * lars_path(x, y / alpha, alpha_min=1, method="lasso", return_path=False)[2]

    return by_task(problem, path)


def cvxpy(problem: Problem) -> Run:
    """Clarabel, or SCS for the trace norm. CVXPY's compilation of the problem is timed."""
    import cvxpy as cp

    from sfqi.replication.reference import norm

    x = problem.block_design

    def run(tol):
        weights = cp.Variable((problem.n_features, problem.n_tasks))
        penalty = problem.lam * norm(weights, problem.penalty, 0)
        for targets in problem.sequence:
            # With the targets as a Parameter, CVXPY asks for 34 GB in the tall case.
            loss = cp.sum_squares(np.concatenate(targets) - x @ cp.vec(weights, order="C"))
            model = cp.Problem(cp.Minimize(loss + penalty))
            if problem.penalty == "trace":
                model.solve(cp.SCS, eps=tol)
            else:
                model.solve(cp.CLARABEL, tol_gap_rel=tol, tol_gap_abs=0, tol_feas=tol)
            yield weights.value

    return run


def fista(problem: Problem) -> Run:
    """FISTA with gradient restarts for the trace norm. It is told the optimum, and stops there."""
    from sfqi.regression.thesis.stacking import stack

    x = stack(problem.designs)
    step = 1 / np.linalg.eigvalsh(x @ x.mT).max()

    def run(_):
        for targets, optimum in zip(problem.sequence, problem.optima, strict=True):
            y = stack(targets)
            w = ahead = np.zeros((problem.n_tasks, problem.n_features))
            residual = residual_ahead = y
            momentum, objective = 1.0, np.nan
            while not objective <= optimum * (1 + 0.99 * ACCURACY):
                moved = ahead + step * (residual_ahead[:, None] @ x)[:, 0]
                squares, vectors = np.linalg.eigh(moved @ moved.T)
                values = np.sqrt(squares.clip(0))
                shrunk = values - step * problem.lam / 2
                vectors, values, shrunk = (a[..., shrunk > 0] for a in (vectors, values, shrunk))
                new = (vectors * (shrunk / values)) @ (vectors.T @ moved)
                new_residual = y - (x @ new[..., None])[..., 0]
                objective = np.sum(new_residual**2) + problem.lam * shrunk.sum()
                change = new - w
                last = 1.0 if np.vdot(ahead - new, change) > 0 else momentum
                momentum = (1 + np.sqrt(1 + 4 * last**2)) / 2
                push = (last - 1) / momentum
                ahead = new + push * change
                residual_ahead = new_residual + push * (new_residual - residual)
                w, residual = new, new_residual
            yield w.T

    return run


def copt(problem: Problem) -> Run:
    """copt's accelerated proximal gradient with its trace norm, given the step and the optimum."""
    from copt import minimize_proximal_gradient
    from copt.penalty import TraceNorm

    shape = (problem.n_tasks, problem.n_features)
    step = 0.5 / max(np.linalg.norm(x, 2) for x in problem.designs) ** 2

    def solve(index, optimum):
        def loss(flat):
            residuals = problem.residuals(index, flat.reshape(shape).T)
            gradient = [-2 * r @ x for r, x in zip(residuals, problem.designs, strict=True)]
            return sum(r @ r for r in residuals), np.concatenate(gradient)

        def goes_on(state):
            if state["n_iterations"] % 20:
                return True
            weights = state["x"].reshape(shape).T
            return bool(problem.objective(index, weights) > optimum * (1 + 0.99 * ACCURACY))

        settings = {"jac": True, "accelerated": True, "step": lambda _: step, "callback": goes_on}
        prox, start = TraceNorm(problem.lam, shape).prox, np.zeros(np.prod(shape))
        return minimize_proximal_gradient(loss, start, prox, tol=0, max_iter=10**6, **settings).x

    return lambda _: (solve(*each).reshape(shape).T for each in enumerate(problem.optima))


def ladder(loosest: int, tightest: int) -> list[float]:
    """Tolerances in steps of half a decade."""
    return [10 ** (-k / 2) for k in range(2 * loosest, 2 * tightest + 1)]


# Name -> set-up, tolerances to try in turn, environment (None is the project's own).
CONTENDERS = {
    "sfqi": (sfqi, ladder(1, 6), None),
    "sfqi_certified": (sfqi, [ACCURACY], None),
    "adelie": (adelie, ladder(1, 10), "adelie"),
    "celer_kernel": (celer_kernel, ladder(1, 12), "celer"),
    "celer": (celer, ladder(1, 12), "celer"),
    "skglm": (skglm, ladder(1, 10), "celer"),
    "sklearn_lars": (sklearn_lars, [0.0], None),
    "sklearn_descent": (sklearn_descent, ladder(1, 12), None),
    "fista": (fista, [0.0], None),
    "copt": (copt, [0.0], "copt"),
    "cvxpy": (cvxpy, ladder(1, 10), None),
}
