"""Kernel fitted Q iteration (thesis §3.3)."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice

import numpy as np

from sfqi.rl.batch import Batch, Targets, flatten
from sfqi.rl.iteration import iterate
from sfqi.rl.linear_q import LinearQ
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
    gram = kernel(task.features, task.features)
    on_kernel = replace(
        task, features=gram, next_features=kernel(task.next_features, task.features)
    )
    batch = Batch([on_kernel], discount, n_actions, (bounds[0], bounds[1]))
    same_action = np.equal.outer(task.actions, task.actions)
    smoother = np.linalg.inv(gram * same_action + lam * np.eye(len(gram)))[:, flatten(batch.rows)]
    taken = np.eye(n_actions)[:, task.actions, None]
    everything, biases = np.arange(len(task)), np.zeros(batch.known.shape)

    def fit(targets: Targets) -> LinearQ:
        coefficients = taken * (smoother @ flatten(targets))[:, None]
        return LinearQ(everything, coefficients, biases, batch.known, len(task))

    *_, last = islice(iterate(batch, fit), iterations)
    return last.q.coefficients[:, :, 0].T
