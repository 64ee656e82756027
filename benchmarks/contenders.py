"""Each solver, bent to the benchmark's problem.

A contender does its untimed set-up and returns `run(tol)`, which is timed, and yields W for each
target in turn. Imports are local because peers live in environments of their own.
"""

from collections.abc import Callable, Iterator
from itertools import count
from types import SimpleNamespace

import numpy as np
from problem import ACCURACY, Problem

Run = Callable[[float], Iterator[np.ndarray]]


def sfqi(problem: Problem) -> Run:
    """Our solver. Its set-up (checks, factorisations) is timed."""
    from sfqi import prepare

    def run(tol):
        regression = prepare(problem.designs, problem.penalty, copy=False)
        for targets, lam in zip(problem.sequence, problem.lams, strict=True):
            yield regression.solve(targets, lam, tol=tol).weights

    return run


def by_task(problem: Problem, path: Callable) -> Run:
    """Lasso separates: give a peer one dense task at a time, through `path(x, ys, alphas, tol)`."""
    designs = [np.asfortranarray(x) for x in problem.designs]

    def run(tol):
        tasks = zip(designs, zip(*problem.sequence, strict=True), strict=True)
        paths = [path(x, ys, np.divide(problem.lams, 2 * len(x)), tol) for x, ys in tasks]
        for columns in zip(*paths, strict=True):
            yield np.array(columns).T

    return run


def as_one_task(problem: Problem, path: Callable) -> Run:
    """Group Lasso on the block-diagonal design, through `path(x, ys, alphas, tol)`."""
    x = problem.block_design
    ys = [np.concatenate(targets) for targets in problem.sequence]
    alphas = np.divide(problem.lams, 2 * x.shape[0])
    return lambda tol: (w.reshape(-1, problem.n_tasks) for w in path(x, ys, alphas, tol))


def estimator_path(make: Callable) -> Callable:
    def path(x, ys, alphas, tol):
        model = make(tol=tol, fit_intercept=False, warm_start=True)
        for y, model.alpha in zip(ys, alphas, strict=True):
            yield model.fit(x, y).coef_

    return path


def groups(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    indices = np.arange(problem.n_features * problem.n_tasks + 1, dtype=np.int32)
    return indices[:: problem.n_tasks].copy(), indices[:-1]


def block_norms(problem: Problem) -> np.ndarray:
    """The spectral norm of each feature's block, which peers would find by a slower route."""
    return np.max([np.linalg.norm(x, axis=0) for x in problem.designs], axis=0)


def celer(problem: Problem) -> Run:
    """celer's Cython solvers, without the Python set-up of its public call."""
    from celer.group_fast import celer_grp
    from celer.lasso_fast import celer as celer_lasso

    pointers, indices = groups(problem)
    norms = block_norms(problem)
    zeros, ones = np.zeros(len(indices)), np.ones(problem.n_features)

    def group_path(x, ys, alphas, tol):
        design = (np.empty((1, 1), order="F"), indices, pointers, x.data, x.indices, x.indptr)
        w, fitted = zeros.copy(), np.zeros(x.shape[0])
        for y, alpha in zip(ys, alphas, strict=True):
            residual, theta = y - fitted, np.zeros(len(y))
            size = max(np.count_nonzero(w) // problem.n_tasks, 100)
            state = (y, alpha, w, residual, theta, norms)
            theta = celer_grp(True, 0, *design, zeros, *state, tol, ones, 100, 50_000, p0=size)[1]
            problem.dual_point.append(len(y) * np.asarray(theta))
            fitted = y - residual
            yield w

    def lasso_path(x, ys, alphas, tol):
        design = (x, zeros[:1], indices[:1], indices[:1], zeros[: x.shape[1]])
        w, fitted = np.zeros(x.shape[1]), np.zeros(len(x))
        lengths = np.sqrt(np.einsum("ij,ij->j", x, x))
        for y, alpha in zip(ys, alphas, strict=True):
            residual, theta = y - fitted, np.zeros(len(y))
            state = (y, alpha, 1.0, w, residual, theta, lengths)
            theta = celer_lasso(
                False, 0, *design, *state, ones, 100, 50_000, tol=tol, p0=100, prune=1
            )[1]
            problem.dual_point.append(len(y) * np.asarray(theta))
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

    def path(x, ys, alphas, tol):
        w, fitted = np.zeros(x.shape[1]), np.zeros(x.shape[0])
        for y, alpha in zip(ys, alphas, strict=True):
            penalty = WeightedGroupL2(alpha, np.ones(problem.n_features), pointers, indices)
            solver = GroupBCD(p0=100, tol=tol * alpha, max_epochs=1000)
            yield solver.solve(x, y, datafit, penalty, w, fitted)[0]

    return as_one_task(problem, path)


def adelie(problem: Problem) -> Run:
    import adelie as ad

    size = 1 if problem.penalty == "lasso" else problem.n_tasks
    depth = problem.lambda_max / problem.lams[0]
    kept = "lmda_max screen_set screen_beta screen_is_active active_set_size active_set X_means"

    def path(x, ys, alphas, tol):
        matrix = ad.matrix.dense(x) if size == 1 else ad.matrix.sparse(x)
        starts = np.arange(0, x.shape[1], size)
        settings = {"groups": starts, "penalty": np.ones(len(starts)), "intercept": False}
        settings |= {"tol": tol**2, "max_iters": 10**7, "early_exit": False, "progress_bar": False}
        if problem.is_path:
            state = ad.grpnet(matrix, ad.glm.gaussian(ys[0]), lmda_path=alphas, **settings)
            yield from state.betas.toarray()
            return
        state = previous = None
        for y, alpha in zip(ys, alphas, strict=True):
            # From cold, its screening rule needs a short path down to λ.
            start, steps = None, alpha * np.geomspace(depth, 1, int(2 * np.log(depth)) + 2)[1:]
            if state is not None:
                # Its own warm start assumes unchanged targets, so we update the state for it.
                residual, gradient = state.resid + y - previous, np.empty(x.shape[1])
                matrix.mul(residual, np.full(len(y), 1 / len(y)), gradient)
                start = SimpleNamespace(**{name: getattr(state, name) for name in kept.split()})
                start.lmda, start.y_mean, start.y_var = alpha, y.mean(), np.mean(y**2)
                start.resid, start.resid_sum, start.grad = residual, residual.mean(), gradient
                start.rsq, steps = start.y_var - np.mean(residual**2), steps[-1:]
            glm = ad.glm.gaussian(y)
            state = ad.grpnet(matrix, glm, lmda_path=steps, warm_start=start, **settings)
            previous = y
            yield state.betas[-1].toarray()[0]

    return by_task(problem, path) if size == 1 else as_one_task(problem, path)


def sklearn_descent(problem: Problem) -> Run:
    from sklearn.linear_model import lasso_path

    def path(x, ys, alphas, tol):
        w = np.zeros(x.shape[1])
        gram = x.T @ x if len(ys) > 1 and len(x) > len(w) else False
        settings = {"tol": tol, "max_iter": 10**6, "precompute": gram, "check_input": False}
        for y, alpha in zip(ys, alphas, strict=True):
            settings["Xy"] = None if gram is False else y @ x
            w = lasso_path(x, y, alphas=np.array([alpha]), coef_init=w, **settings)[1][:, 0]
            yield w

    return by_task(problem, path)


def sklearn_lars(problem: Problem) -> Run:
    from sklearn.linear_model import lars_path

    def path(x, ys, alphas, _):
        # LARS stops within an absolute 1e-7 of alpha, so the problem is scaled to alpha = 1.
        least, settings = alphas[-1], {"alpha_min": 1, "method": "lasso", "max_iter": 10**6}
        if not problem.is_path:
            yield from (
                least * lars_path(x, y / least, return_path=False, **settings)[2] for y in ys
            )
            return
        knots, _, w = lars_path(x, ys[0] / least, **settings)
        for place in np.interp(-alphas / least, -knots, np.arange(len(knots))):
            below, above = w[:, int(place)], w[:, int(np.ceil(place))]
            yield least * (below + place % 1 * (above - below))

    return by_task(problem, path)


def fista(problem: Problem) -> Run:
    """FISTA with gradient restarts for the trace norm. It checks its gap at every tenth step."""
    from sfqi.regression.thesis.stacking import stack

    x = stack(problem.designs)
    step = 1 / np.linalg.eigvalsh(x @ x.mT if x.shape[1] < x.shape[2] else x.mT @ x).max()

    def run(_):
        w, fitted = np.zeros((problem.n_tasks, problem.n_features)), 0.0
        for targets, lam in zip(problem.sequence, problem.lams, strict=True):
            y, ahead = stack(targets), w
            residual = residual_ahead = y - fitted
            momentum = 1.0
            for iteration in count(1):
                moved = ahead + step * (residual_ahead[:, None] @ x)[:, 0]
                squares, vectors = np.linalg.eigh(moved @ moved.T)
                values = np.sqrt(squares.clip(0))
                shrunk = values - step * lam / 2
                vectors, values, shrunk = (a[..., shrunk > 0] for a in (vectors, values, shrunk))
                new = (vectors * (shrunk / values)) @ (vectors.T @ moved)
                new_residual = y - (x @ new[..., None])[..., 0]
                change = new - w
                last = 1.0 if np.vdot(ahead - new, change) > 0 else momentum
                momentum = (1 + np.sqrt(1 + 4 * last**2)) / 2
                push = (last - 1) / momentum
                ahead = new + push * change
                residual_ahead = new_residual + push * (new_residual - residual)
                w, residual = new, new_residual
                if iteration % 10 == 0:
                    pull = (residual[:, None] @ x)[:, 0]
                    theta = residual * min(
                        1, lam / 2 / np.linalg.eigvalsh(pull @ pull.T)[-1] ** 0.5
                    )
                    primal = np.vdot(residual, residual) + lam * shrunk.sum()
                    if np.vdot(theta, 2 * y - theta) >= primal * (1 - 0.99 * ACCURACY):
                        break
            fitted = y - residual
            yield w.T

    return run


def ladder(loosest: int, tightest: int) -> list[float]:
    """Tolerances in steps of half a decade."""
    return [10 ** (-k / 2) for k in range(2 * loosest, 2 * tightest + 1)]


# Name -> set-up, tolerances to try in turn, environment (None is the project's own).
CONTENDERS = {
    "sfqi": (sfqi, ladder(6, 12), None),
    "adelie": (adelie, ladder(3, 14), "adelie"),
    "celer": (celer, ladder(4, 14), "celer"),
    "skglm": (skglm, ladder(3, 14), "celer"),
    "sklearn_lars": (sklearn_lars, [0.0], None),
    "sklearn_descent": (sklearn_descent, ladder(4, 14), None),
    "fista": (fista, [0.0], None),
}
