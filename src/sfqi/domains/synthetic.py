"""Multi-task regression problems whose true weights are known."""

from dataclasses import dataclass

import numpy as np

VARIANCES = (1.0, 0.64, 0.49, 0.36, 0.25)


@dataclass(frozen=True)
class Rows:
    """n rows of each of T tasks: `designs` is T × n × d and `targets` is T × n."""

    designs: np.ndarray
    targets: np.ndarray

    def residuals(self, weights: np.ndarray) -> np.ndarray:
        """y_t − X_t w_t for every task, T × n."""
        return self.targets - (self.designs @ weights.T[:, :, None])[:, :, 0]

    def mean_squared_error(self, weights: np.ndarray) -> float:
        """The thesis's (6.3.1), without its stray factor n."""
        return float(np.mean(self.residuals(weights) ** 2))


def observe(
    designs: np.ndarray, weights: np.ndarray, sigma: float, rng: np.random.Generator
) -> Rows:
    """Rows with y = Xw + ε, where ε is Gaussian with standard deviation `sigma`."""
    signal = np.einsum("tnd,dt->tn", designs, weights)
    return Rows(designs, signal + sigma * rng.standard_normal(signal.shape))


def gaussian_rows(weights: np.ndarray, n_rows: int, sigma: float, rng: np.random.Generator) -> Rows:
    """Gaussian designs whose columns have mean square 1, as §4.3.1 assumes."""
    n_features, n_tasks = weights.shape
    designs = rng.standard_normal((n_tasks, n_rows, n_features))
    designs /= np.sqrt(np.mean(designs**2, axis=1, keepdims=True))
    return observe(designs, weights, sigma, rng)


def uniform_rows(weights: np.ndarray, n_rows: int, sigma: float, rng: np.random.Generator) -> Rows:
    """Designs that are uniform on the unit cube, as in §6.3."""
    n_features, n_tasks = weights.shape
    return observe(rng.random((n_tasks, n_rows, n_features)), weights, sigma, rng)


def sparse_weights(
    n_features: int, n_tasks: int, sparsity: int, union: int, rng: np.random.Generator
) -> np.ndarray:
    """Weights of ±1 on s̄ = `sparsity` features of each task, s̃ = `union` features in all."""
    if not sparsity <= union <= min(n_features, sparsity * n_tasks):
        raise ValueError(
            f"union must lie between sparsity and min(n_features, sparsity × n_tasks) = "
            f"{min(n_features, sparsity * n_tasks)}, but union={union} and sparsity={sparsity}"
        )
    # Dealing the features round the tasks uses each about equally often.
    rows = np.arange(n_tasks * sparsity).reshape(n_tasks, sparsity).T % union
    weights = np.zeros((n_features, n_tasks))
    weights[rows, np.arange(n_tasks)] = rng.choice([-1.0, 1.0], rows.shape)
    return weights


def low_rank_weights(
    n_features: int, n_tasks: int, rank: int, rng: np.random.Generator
) -> np.ndarray:
    """Dense weights with s* = `rank` singular values of √T: as large as s* rows of ±1."""
    if rank > min(n_features, n_tasks):
        raise ValueError(f"rank {rank} exceeds n_features={n_features} or n_tasks={n_tasks}")
    left, right = (np.linalg.qr(rng.standard_normal((n, rank)))[0] for n in (n_features, n_tasks))
    return np.sqrt(n_tasks) * left @ right.T


def rotated_factors(
    n_features: int,
    n_tasks: int,
    rng: np.random.Generator,
    rotation_range: tuple[float, float] = (0.0, 1.0),
) -> tuple[np.ndarray, np.ndarray]:
    """U and A of §6.3, whose weights are W = UA. Only the first five rows of A are non-zero.

    U orthonormalises a matrix that is uniform on `rotation_range`. On [0, 1] its first column
    lies near the mean of the inputs, so one direction carries most of the targets' variance.
    """
    if n_features < len(VARIANCES):
        raise ValueError(f"n_features must be at least {len(VARIANCES)}, not {n_features}")
    rotation = np.linalg.qr(rng.uniform(*rotation_range, (n_features, n_features)))[0]
    sparse = np.zeros((n_features, n_tasks))
    sparse[: len(VARIANCES)] = rng.normal(0, np.sqrt(VARIANCES), (n_tasks, len(VARIANCES))).T
    return rotation, sparse
