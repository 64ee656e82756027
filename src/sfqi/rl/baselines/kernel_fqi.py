"""Kernel fitted Q iteration (thesis §3.3)."""

from collections.abc import Callable

import numpy as np

from sfqi.rl.baselines.greedy import greedy_next
from sfqi.rl.transitions import Transitions

Kernel = Callable[[np.ndarray, np.ndarray], np.ndarray]


def squared_distances(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """‖row - centre‖² for every pair."""
    return (rows**2).sum(axis=1)[:, None] - 2 * rows @ centres.T + (centres**2).sum(axis=1)


def gaussian_kernel(scale: float) -> Kernel:
    """k(x, z) = exp(−‖x − z‖² / scale)."""
    return lambda rows, centres: np.exp(-squared_distances(rows, centres) / scale)


def kernel_fqi(
    task: Transitions,
    kernel: Kernel,
    lam: float,
    *,
    discount: float,
    n_actions: int,
    bounds: tuple[float, float] = (-np.inf, np.inf),
    iterations: int = 30,
) -> np.ndarray:
    """Coefficients α (n × A) such that Q(x, ·) = kernel(x, task.features) @ α.

    Each iteration is a kernel ridge regression per action, α = (K + λI)⁻¹ y, on Bellman targets
    whose next-state values are clipped to `bounds`. The features must be dense.
    """
    same_action = np.equal.outer(task.actions, task.actions)
    gram = kernel(task.features, task.features) * same_action
    smoother = np.linalg.inv(gram + lam * np.eye(len(gram)))
    next_kernel = kernel(task.next_features, task.features)
    taken = np.eye(n_actions)[task.actions]
    coefficients = np.zeros_like(taken)
    for _ in range(iterations):
        q = next_kernel @ coefficients
        targets = task.rewards + discount * (greedy_next(task, q) * np.clip(q, *bounds)).sum(axis=1)
        coefficients = taken * (smoother @ targets)[:, None]
    return coefficients
