"""Weight errors on known weights, beside what the theorems predict: claims 11 and 12."""

from functools import lru_cache, partial
from itertools import product
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from sfqi.domains.synthetic import Rows, gaussian_rows, low_rank_weights, sparse_weights
from sfqi.regression.problem import lambda_max, solve
from sfqi.replication.claims.grids import (
    at,
    exponent,
    grid,
    largest,
    smallest,
)
from sfqi.replication.claims.verdicts import Claim, Part, mean_test
from sfqi.replication.experiments.synthetic import best_on_path
from sfqi.replication.plan import Rule, combinations, gather, tables
from sfqi.replication.settings import (
    Config,
    Count,
    Positive,
    Settings,
    Several,
)
from sfqi.replication.statistics import read_all, with_intervals
from sfqi.replication.theorems import SWEEPS, THEOREMS, assumption, least_eigenvalue, weight_error

# A rate that lacked a factor of n, d, T or s, or its square root, would leave an exponent of 1 or
# 1/2. Half of the smaller is allowed for the eigenvalue constants, which drift along a sweep.
BOUNDED_EXPONENT = 0.25


ASSUMPTION = pd.CategoricalDtype(["fails", "undecided", "holds"], ordered=True)
Size = Literal["n_rows", "n_features", "n_tasks", "sparsity"]


class Transfer(Settings):
    n_rows: Count = 50
    """Rows a task in the test of negative transfer."""
    n_features: Count = 200
    """Its d."""
    n_tasks: Count = 10
    """Its T."""
    sparsity: Count = 4
    """The features that each task uses."""
    unions: Several[Count] = [4, 8, 12, 16, 24, 40]
    """The features that the tasks use in all."""


class Rates(Settings):
    """The theorems' rates, on regressions with known weights."""

    key = "fig_rates"
    quick = {
        "sweeps": {
            "n_rows": [100, 400],
            "n_features": [25, 100],
            "n_tasks": [8, 32],
            "sparsity": [2, 8],
        },
        "transfer": {"n_features": 100, "unions": [4, 16, 40]},
    }
    extended = {"max_seeds": 100}

    max_seeds: Count = 10
    """Seeds of each point."""
    sigma: Positive = 0.25
    """The standard deviation of the noise."""
    base: dict[Size, Count] = {"n_rows": 200, "n_features": 50, "n_tasks": 16, "sparsity": 4}
    """The problem about which each sweep varies one size."""
    sweeps: dict[Size, Several[Count]] = {
        "n_rows": [100, 200, 400, 800],
        "n_features": [12, 25, 50, 100, 400, 1600],
        "n_tasks": [4, 8, 16, 32, 64],
        "sparsity": [1, 2, 4, 8],
    }
    """The values of each sweep."""
    max_rate: Positive | None = None
    """If set, points with a higher rate are skipped."""
    transfer: Transfer = Transfer()


def rules(config: Config) -> list[Rule]:
    setup = config[Rates]
    seeds = combinations(seed=config.seed_range(setup.max_seeds))
    shared = setup.model_dump(exclude={"max_seeds"})
    fits = Rule("rates_fit", scores, "fig_rates/seed{seed}.csv", seeds, shared)
    outputs = tables("fig_rates", "fig_rates_seeds")
    return [fits, gather("rates_table", summarise, fits.files(), outputs)]


@lru_cache(maxsize=2)
def draw(
    penalty: str, n: int, d: int, n_tasks: int, s: int, sigma: float, seed: int
) -> tuple[Rows, np.ndarray, dict]:
    """Rows, their true weights, and what holds for them whichever theorem gives λ."""
    rng = np.random.default_rng([seed, n, d, n_tasks, s])
    if penalty == "trace":
        weights = low_rank_weights(d, n_tasks, s, rng)
    else:
        weights = sparse_weights(d, n_tasks, s, s, rng)
    rows = gaussian_rows(weights, n, sigma, rng)
    # λ_max of the noise alone is the dual norm of 2Xᵀε.
    noise = lambda_max(list(rows.designs), list(rows.residuals(weights)), penalty)
    error = partial(weight_error, truth=weights)
    best = best_on_path(penalty, rows, (noise * np.geomspace(1, 1 / 64, 13)).tolist(), error, 1e-4)
    return (
        rows,
        weights,
        {
            "noise": noise,
            "best_error": error(best.weights),
            "least_eigenvalue": least_eigenvalue(rows.designs),
            "assumption": assumption(penalty, rows.designs, weights),
        },
    )


def measure(theorem: str, n: int, d: int, n_tasks: int, s: int, sigma: float, seed: int) -> dict:
    """Fit at the theorem's λ. `lam_margin` is that λ over the dual norm of 2Xᵀε."""
    penalty, rule, rate = THEOREMS[theorem]
    rows, weights, facts = draw(penalty, n, d, n_tasks, s, sigma, seed)
    lam = rule(n, d, n_tasks, sigma)
    fit = solve(list(rows.designs), list(rows.targets), penalty, lam)
    return {
        "rate": sigma**2 * rate(n, d, n_tasks, s),
        "error": weight_error(fit.weights, weights),
        "lam_margin": lam / facts["noise"],
    } | {name: value for name, value in facts.items() if name != "noise"}


def sweep_rates(
    base: dict, sweeps: dict, max_rate: float | None, sigma: float, seed: int
) -> list[dict]:
    """Vary n, d, T and s in turn about `base`, for each theorem."""
    table = []
    for sweep, values in sweeps.items():
        for value, theorem in product(values, THEOREMS):
            n, d, n_tasks, s = ((base | {sweep: value})[name] for name in SWEEPS)
            if THEOREMS[theorem].rate(n, d, n_tasks, s) <= (max_rate or np.inf):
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
    base: dict, sweeps: dict, max_rate: float | None, transfer: dict, sigma: float, seed: int
) -> list[dict]:
    """One seed of `fig_rates`."""
    rates = sweep_rates(base, sweeps, max_rate, sigma, seed)
    return rates + sweep_union(**transfer, sigma=sigma, seed=seed)


def summarise(inputs: list[Path]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`fig_rates`. `lam_margin`, `least_eigenvalue` and `assumption` are the worst seed's."""
    keys = ["method", "sweep", "value"]
    scores = read_all(inputs).sort_values([*keys, "seed"])
    extras = {"rate": "first", "lam_margin": "min", "best_error": "mean", "least_eigenvalue": "min"}
    points = with_intervals(scores, keys, "error", extras)
    worst = scores["assumption"].astype(ASSUMPTION).groupby([scores[key] for key in keys]).min()
    points = points.join(worst, on=keys)
    return points, scores


def rates_bound_errors(rates: pd.DataFrame) -> list[Part]:
    """A theorem says nothing where its assumption fails, so the other points decide.

    A sweep on which the assumption does not hold throughout gets verdicts on its pieces too.
    """
    table = rates.assign(ratio=rates["error"] / rates["rate"])
    parts = []
    for theorem, (sweep, symbol) in product(THEOREMS, SWEEPS.items()):
        runs = table[(table["method"] == theorem) & (table["sweep"] == sweep)]
        worst = runs["assumption"].astype(ASSUMPTION).groupby(runs["value"]).transform("min")
        pieces = {"": worst != "fails"}
        if (worst == "undecided").any():
            pieces[", where the assumption is certified"] = worst == "holds"
        if (worst == "fails").any():
            pieces[", where the assumption fails"] = worst == "fails"
            pieces[", on every point"] = worst.notna()
        name = theorem.replace("_", " ")
        parts += [
            mean_test(
                f"{name} in {symbol}{where}",
                f"exponent of {symbol} in error over rate ({name}){where}",
                exponent(grid(runs[kept], "ratio", "value"), "value"),
                below=BOUNDED_EXPONENT,
                decides=not where,
            )
            for where, kept in pieces.items()
        ]
    return parts


def union_ends_the_lead(rates: pd.DataFrame) -> list[Part]:
    error = at(grid(rates, "error", "sweep", "method", "value"), sweep="union")
    lead = np.log(at(error, method="lasso") / at(error, method="group"))
    if lead.index.get_level_values("value").nunique() < 2:
        lead = lead[:0]
    test = "log of the error of lasso over that of group, at the {} union"
    return [
        mean_test("leads", test.format("smallest"), smallest(lead, "value"), above=0),
        mean_test("loses", test.format("largest"), largest(lead, "value"), below=0),
    ]


CLAIMS = [
    Claim(
        11,
        "talk; thesis (4.3.3)",
        "Under its assumption, the weight error is within a constant of each theorem's rate",
        rates_bound_errors,
        ["fig_rates_seeds"],
    ),
    Claim(
        12,
        "talk",
        "Group Lasso loses its lead over Lasso as the union of the supports grows",
        union_ends_the_lead,
        ["fig_rates_seeds"],
    ),
]
