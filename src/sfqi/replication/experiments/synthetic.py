"""The regression experiment of §6.3: test error on rotated weights, with λ by validation."""

from collections.abc import Callable
from itertools import product

import numpy as np

import sfqi
from sfqi.domains.synthetic import Rows, rotated_factors, uniform_rows


def best_on_path(
    penalty: str, train: Rows, lams: list[float], error: Callable[[np.ndarray], float], tol: float
) -> sfqi.Solution:
    """The solution with the least `error`, going down the λs until two in a row are worse."""
    regression = sfqi.prepare(list(train.designs), penalty)
    solutions, errors = [], []
    for lam in sorted(lams, reverse=True):
        solutions.append(regression.solve(list(train.targets), lam, tol=tol))
        errors.append(error(solutions[-1].weights))
        # Small λs are the slowest to solve, and past the minimum they only overfit.
        if len(errors) > 2 and min(errors[-2:]) > min(errors):
            break
    return solutions[int(np.argmin(errors))]


def scores(
    methods: list[str],
    n_tasks: list[int],
    n_features: list[int],
    seed: int,
    rows: dict[str, int],
    noise_variance: float,
    rotation_range: tuple[float, float],
    lams: list[float],
    tol: float,
) -> list[dict]:
    """One seed's test error for each method, T and d. All methods see the same data."""
    table = []
    for tasks, features in product(n_tasks, n_features):
        # With one stream for each d, a seed keeps its rotation and its first tasks as T grows.
        streams = np.random.default_rng([seed, features]).spawn(4)
        rotation, sparse = rotated_factors(features, tasks, streams[0], rotation_range)
        train, validation, test = (
            uniform_rows(rotation @ sparse, rows[name], np.sqrt(noise_variance), stream)
            for name, stream in zip(("train", "validation", "test"), streams[1:], strict=True)
        )
        for method in methods:
            best = best_on_path(method, train, lams, validation.mean_squared_error, tol)
            table.append(
                {
                    "method": method,
                    "n_tasks": tasks,
                    "n_features": features,
                    "seed": seed,
                    "lam": best.lam,
                    "lam_on_edge": best.lam in (min(lams), max(lams)),
                    "converged": best.converged,
                    "test_error": test.mean_squared_error(best.weights),
                }
            )
    return table
