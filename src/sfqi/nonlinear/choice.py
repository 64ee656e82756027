"""The regression that suits some targets best: a table, a forest, or bumps in a learned metric."""

import numpy as np

from sfqi.nonlinear.averages import LeafAverages, grow_regions
from sfqi.nonlinear.bumps import Bumps
from sfqi.nonlinear.points import Points, Smoother, Surface, rows_by_label
from sfqi.nonlinear.ridge import LevelledRidge
from sfqi.regression.arrays import Array

MOST_CENTRES = 500
PROBES = 2000


def n_centres(n_rows: int) -> int:
    return int(min(3 * np.sqrt(n_rows), MOST_CENTRES))


def refocused(surface: Surface, points: Points, count: int) -> Bumps:
    """Bumps for this surface. Differences between actions count as much as the level of all."""
    bumps = surface.feature_map
    assert isinstance(bumps, Bumps)
    probes = points.take(np.arange(0, len(points), 1 + len(points) // PROBES))
    weights = surface.weights.reshape(points.n_tasks, bumps.n_features, -1)
    values = surface.values(probes.states, probes.tasks)
    level = values.mean(axis=1, keepdims=True)
    differences = (values - level).std(axis=0).mean(axis=0)
    # Much smaller differences are mostly noise.
    differences = np.maximum(differences, 0.1 * level.std(axis=(0, 1)))
    scale = np.where(differences > 0, differences, np.inf)
    level_scale = np.maximum(level.std(axis=(0, 1)), scale)

    def outputs(features: Array) -> Array:
        flat = np.empty((len(features), weights.shape[2]))
        for task, rows in rows_by_label(probes.tasks):
            flat[rows] = features[rows] @ weights[task]
        values = flat.reshape(len(features), points.n_actions, -1)
        level = values.mean(axis=1, keepdims=True)
        return (values - level) / scale + level / level_scale

    return bumps.refocused(probes.states, outputs, count)


def best_ridge(
    points: Points, variables: list[int], targets: Array, rounds: int = 1, sweeps: int = 1
) -> tuple[LevelledRidge, Array]:
    """A tuned ridge with its held-out residuals, its metric refined for as long as that helps."""
    count, spreads = n_centres(len(points)), targets.std(axis=0) + 1e-300
    bumps, best = Bumps.cover(points, variables, count), None
    for remaining in range(rounds if len(variables) > 1 else 0, -1, -1):
        ridge = LevelledRidge(points, bumps, linear=True, sweeps=sweeps)
        residuals = ridge.tune(targets)
        if best and np.linalg.norm(residuals / spreads) >= np.linalg.norm(best[1] / spreads):
            break
        best = ridge, residuals
        if remaining:
            bumps = refocused(ridge.fit(targets), points, count)
    assert best
    return best


def best_smoother(
    points: Points, variables: list[int], targets: Array, rounds: int = 2
) -> tuple[Smoother, Array]:
    """The tuned smoother with the least held-out error, and its held-out residuals."""
    rounds = 0 if variables and points.repeats(variables) else rounds
    tried: list[tuple[Smoother, Array]] = [best_ridge(points, variables, targets, rounds)]
    if variables:
        averages = LeafAverages(points, grow_regions(points, variables, targets))
        tried.append((averages, averages.tune(targets)))
    return min(tried, key=lambda pair: (pair[1] ** 2).sum())
