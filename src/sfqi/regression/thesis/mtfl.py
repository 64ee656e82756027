"""Multi-task feature learning by alternating minimisation: Algorithms 5.1 and 5.2."""

from collections.abc import Callable, Iterator

import numpy as np

from sfqi.regression.thesis.feature_matrix import FeatureMatrix
from sfqi.regression.thesis.stacking import stack

# The thesis leaves these open. ε is in units of the squared size of a typical weight.
EPSILONS = 0.1 ** np.arange(21)
STEPS_PER_EPSILON = 1000  # K
TOLERANCE = 1e-3  # on ‖W_k − W_k−1‖, in units of √ε
MAX_NORM_UPDATES = 200

# (X D^½, Y, D, ε) -> the T × d matrix of the v_t = D^−½ w_t that minimise C_ε(·, D).
WStep = Callable[[np.ndarray, np.ndarray, FeatureMatrix, float], np.ndarray]


def mtfl_gl(
    designs: list[np.ndarray], targets: list[np.ndarray], lam: float, form: type[FeatureMatrix]
) -> Iterator[np.ndarray]:
    """MTFL-GL, Algorithm 5.2, with the W-step of §5.2.6."""

    def w_step(x: np.ndarray, y: np.ndarray, d: FeatureMatrix, epsilon: float) -> np.ndarray:
        # §5.2.6 prints ε in the operator, where its own derivation has ε · trace(D⁻¹).
        return root_penalised(x, y, lam, epsilon * np.sum(1 / d.eigenvalues), start=d.norm)

    return alternate(designs, targets, w_step, form)


def mtfl(
    designs: list[np.ndarray], targets: list[np.ndarray], lam: float, form: type[FeatureMatrix]
) -> Iterator[np.ndarray]:
    """MTFL, Algorithm 5.1, for the penalty λ Ω(W).

    (5.2.1) needs the norm of the solution, which is not known beforehand, so each step maps λ with
    the norm of the current W. Such a step minimises an upper bound of the objective.
    """
    return alternate(designs, targets, lambda x, y, d, _: ridge(x, y, mapped(lam, d.norm)), form)


def mtfl_squared(
    designs: list[np.ndarray],
    targets: list[np.ndarray],
    lam: float,
    form: type[FeatureMatrix],
    epsilons: np.ndarray = EPSILONS,
) -> Iterator[np.ndarray]:
    """MTFL, Algorithm 5.1, for its own penalty λ Ω(W)² of (5.1.1)."""
    return alternate(designs, targets, lambda x, y, *_: ridge(x, y, lam), form, epsilons)


def mapped(lam: float, norm: float) -> float:
    """(5.2.1): the λ at which Ω² gives the solution that Ω gives at `lam`, of norm Ω = `norm`."""
    return lam / (2 * norm)


def alternate(
    designs: list[np.ndarray],
    targets: list[np.ndarray],
    w_step: WStep,
    form: type[FeatureMatrix],
    epsilons: np.ndarray = EPSILONS,
) -> Iterator[np.ndarray]:
    """The two loops that both algorithms share."""
    x, y = stack(designs), stack(targets)
    if not (x.any() and y.any()):
        yield np.zeros((x.shape[2], len(x)))
        return
    scale = np.sum(y**2) / np.sum(x**2)
    weights = np.zeros((x.shape[2], len(x)))
    d = form(weights, scale)  # I / d
    for epsilon in scale * epsilons:
        tol = TOLERANCE * np.sqrt(max(epsilon, scale * EPSILONS[-1]))
        for _ in range(STEPS_PER_EPSILON):
            previous = weights
            v = w_step(d.times_root(x), y, d, epsilon)
            weights = d.times_root(v).T  # §5.2.6 prints w = Dv for w = D^½ v.
            d = form(weights, epsilon)
            yield weights
            if np.linalg.norm(weights - previous) <= tol:
                break


def ridge(x: np.ndarray, y: np.ndarray, lam: float) -> np.ndarray:
    """Minimise ‖y_t − X_t v_t‖² + λ‖v_t‖² for each t, by the smaller system of Lemma 5.2.11."""
    _, n_rows, n_features = x.shape
    if n_features <= n_rows:
        return np.linalg.solve(x.mT @ x + lam * np.eye(n_features), x.mT @ y[..., None])[..., 0]
    return (x.mT @ np.linalg.solve(x @ x.mT + lam * np.eye(n_rows), y[..., None]))[..., 0]


def root_penalised(
    x: np.ndarray, y: np.ndarray, lam: float, epsilon: float, start: float
) -> np.ndarray:
    """§5.2.6: minimise ‖Y − Xv‖² + λ (vᵀv + ε)^½.

    It is a ridge regression once the root is known. One eigenproblem per task reduces the operator
    C_ε to a scalar map, which is iterated from `start` to its fixed point.
    """
    _, n_rows, n_features = x.shape
    if n_features <= n_rows:  # §5.2.6 prints these two cases the other way round.
        eigenvalues, vectors = np.linalg.eigh(x.mT @ x)
        squares = (vectors.mT @ (x.mT @ y[..., None]))[..., 0] ** 2
    else:
        eigenvalues, vectors = np.linalg.eigh(x @ x.mT)
        squares = eigenvalues.clip(0) * (vectors.mT @ y[..., None])[..., 0] ** 2
    eigenvalues, squares = eigenvalues.clip(0).ravel(), squares.ravel()
    root = start
    for _ in range(MAX_NORM_UPDATES):
        previous, root = root, np.sqrt(squares @ (eigenvalues + lam / (2 * root)) ** -2 + epsilon)
        if abs(root - previous) <= 1e-12 * root:
            break
    return ridge(x, y, lam / (2 * root))
