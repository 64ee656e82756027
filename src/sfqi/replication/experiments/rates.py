"""Weight errors on problems with known weights, beside what the theorems predict."""

from functools import partial
from itertools import product

import numpy as np

import sfqi
from sfqi.domains.synthetic import gaussian_rows, low_rank_weights, sparse_weights
from sfqi.replication.experiments.synthetic import best_on_path
from sfqi.replication.theorems import SWEEPS, THEOREMS, weight_error


def measure(theorem: str, n: int, d: int, n_tasks: int, s: int, sigma: float, seed: int) -> dict:
    """Fit at the theorem's λ. `lam_margin` is that λ over the dual norm of 2Xᵀε."""
    penalty, rule, rate = THEOREMS[theorem]
    rng = np.random.default_rng([seed, n, d, n_tasks, s])
    if penalty == "trace":
        weights = low_rank_weights(d, n_tasks, s, rng)
    else:
        weights = sparse_weights(d, n_tasks, s, s, rng)
    rows = gaussian_rows(weights, n, sigma, rng)
    regression = sfqi.prepare(list(rows.designs), penalty, copy=False)
    lam = rule(n, d, n_tasks, sigma)
    return {
        "rate": sigma**2 * rate(n, d, n_tasks, s),
        "error": weight_error(regression.solve(list(rows.targets), lam).weights, weights),
        # λ_max of the noise alone is that dual norm.
        "lam_margin": lam / regression.lambda_max(list(rows.residuals(weights))),
    }


def sweep_rates(base: dict, sweeps: dict, max_rate: float, sigma: float, seed: int) -> list[dict]:
    """Vary n, d, T and s in turn about `base`, for each theorem."""
    table = []
    for theorem, (sweep, values) in product(THEOREMS, sweeps.items()):
        for value in values:
            n, d, n_tasks, s = ((base | {sweep: value})[name] for name in SWEEPS)
            # A large rate means few rows for each unknown, where the eigenvalue assumptions fail.
            if THEOREMS[theorem].rate(n, d, n_tasks, s) <= max_rate:
                cell = {"method": theorem, "sweep": sweep, "value": value, "seed": seed}
                table.append(cell | measure(theorem, n, d, n_tasks, s, sigma, seed))
    return table


def sweep_union(
    n_rows: int,
    n_features: int,
    n_tasks: int,
    sparsity: int,
    unions: list[int],
    sigma: float,
    seed: int,
) -> list[dict]:
    """Negative transfer: each task keeps s̄ features while their union s̃ grows.

    Each method gets its best λ, so that the loose constants of the λ rules decide nothing.
    """
    table = []
    for union in unions:
        rng = np.random.default_rng([seed, union])
        weights = sparse_weights(n_features, n_tasks, sparsity, union, rng)
        rows = gaussian_rows(weights, n_rows, sigma, rng)
        error = partial(weight_error, truth=weights)
        for method, size in (("lasso", sparsity), ("group", union)):
            _, rule, rate = THEOREMS[method]
            lams = rule(n_rows, n_features, n_tasks, sigma) * np.geomspace(2, 1 / 128, 17)
            best = best_on_path(method, rows, lams.tolist(), error, 1e-6)
            table.append(
                {"method": method, "sweep": "union", "value": union, "seed": seed}
                | {"rate": sigma**2 * rate(n_rows, n_features, n_tasks, size)}
                | {"error": error(best.weights), "lam_margin": np.nan}
            )
    return table


def scores(
    base: dict, sweeps: dict, max_rate: float, transfer: dict, sigma: float, seed: int
) -> list[dict]:
    """One seed of `fig_rates`."""
    rates = sweep_rates(base, sweeps, max_rate, sigma, seed)
    return rates + sweep_union(**transfer, sigma=sigma, seed=seed)
