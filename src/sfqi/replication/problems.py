"""Seeded regression problems, small enough for CVXPY, on which the solvers are checked."""

from collections.abc import Sequence

import numpy as np

import sfqi
from sfqi.domains.chain_walk import ChainFeatures, ChainWalk

Problem = tuple[list[np.ndarray], list[np.ndarray]]  # designs and targets


def gaussian(rows: Sequence[int], n_features: int, seed: int, condition: float = 1) -> Problem:
    """Three relevant features. The covariance's root has the condition number `condition`."""
    rng = np.random.default_rng(seed)
    rotation = np.linalg.qr(rng.normal(size=(n_features, n_features))).Q
    mixing = rotation * np.geomspace(1, 1 / condition, n_features) @ rotation.T
    designs = [rng.normal(size=(n, n_features)) @ mixing for n in rows]
    return designs, [x[:, :3] @ rng.normal(1, 1, 3) + rng.normal(0, 0.3, len(x)) for x in designs]


def chain_walk(n_tasks: int, log_noise: float, seed: int) -> list[sfqi.Transitions]:
    sample = ChainWalk().sample(n_tasks, n_rows=30, seed=seed)
    return ChainFeatures(log_noise=log_noise, seed=seed).transitions(sample)


def from_fqi(seed: int, iterations: int) -> Problem:
    """The regression that GL-FQI poses for one action of the chain walk, after some iterations."""
    fqi = sfqi.FittedQ(chain_walk(3, 1, seed), "gl", discount=0.9, bias="mean")
    q = fqi.run(
        0.05 * fqi.lambda_max(), max_iterations=iterations, solver_tol=1e-10, stop_on="change"
    ).q
    action = seed % 2
    return fqi.batch.designs[action], [y - y.mean() for y in fqi.batch.bellman_targets(q)[action]]


PROBLEMS = {
    "wide": lambda seed: gaussian([8] * 3, 20, seed),
    "tall": lambda seed: gaussian([40] * 5, 8, seed),
    "ragged": lambda seed: gaussian([1, 5, 12, 50], 10, seed),
    "ill_conditioned": lambda seed: gaussian([25] * 4, 10, seed, condition=1e4),
    "fqi_early": lambda seed: from_fqi(seed, 1),
    "fqi_late": lambda seed: from_fqi(seed, 20),
}
