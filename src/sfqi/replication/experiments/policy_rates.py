"""The theorems as they are stated, about policies and with fresh samples: claims 15 and 16."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from sfqi.domains.sparse_mdp import SparseMDP
from sfqi.learners.linear import Linear
from sfqi.replication.claims.grids import at, exponent, grid
from sfqi.replication.claims.verdicts import Claim, Part, mean_test
from sfqi.replication.experiments.rates import BOUNDED_EXPONENT, Size
from sfqi.replication.plan import Rule, combinations, gather, tables
from sfqi.replication.settings import Config, Count, Settings, Several, Share
from sfqi.replication.statistics import read_all, with_intervals
from sfqi.replication.theorems import SWEEPS, THEOREMS
from sfqi.rl.linear_q import LinearQ

SOLVER_TOL = 1e-6
# Under this share of the squared weights, what lies outside the useful features counts as none.
NEGLIGIBLE_LEAK = 1e-3
# Later iterates differ from the last by their fresh samples more than by γᴷ.
EARLY_ITERATIONS = 6


class PolicyRates(Settings):
    """The theorems' bounds on a policy's loss, on MDPs that meet their assumptions."""

    key = "fig_policy_rates"
    quick = {
        "base": {"n_rows": 2000, "n_tasks": 4},
        "sweeps": {
            "n_rows": [2000, 4000],
            "n_features": [8, 16],
            "n_tasks": [4, 8],
            "sparsity": [2, 4],
        },
        "iterations": 8,
    }
    extended = {"max_seeds": 50}

    max_seeds: Count = 6
    """Seeds of each point."""
    discount: Annotated[float, Field(gt=0, lt=1)] = 0.5
    """γ."""
    iterations: Count = 14
    """K."""
    base: dict[Size, Count] = {"n_rows": 8000, "n_features": 16, "n_tasks": 16, "sparsity": 4}
    """The problem about which each sweep varies one size. With few rows the λ rules zero Q."""
    sweeps: dict[Size, Several[Count]] = {
        "n_rows": [4000, 8000, 16000, 32000],
        "n_features": [8, 16, 32, 64],
        "n_tasks": [8, 16, 32, 64],
        "sparsity": [2, 4, 8],
    }
    """The values of each sweep."""
    persistences: Several[Share] = [0, 0.25, 0.5]
    """In the test of the lemma, the share of the noise that survives a step. It assumes 0."""
    lemma_seeds: Count = 20
    """Seeds of that test."""


def rules(config: Config) -> list[Rule]:
    setup = config[PolicyRates]
    seeds = config.seed_range(setup.max_seeds)
    fits = Rule(
        "policy_rates_fit",
        sweep,
        "fig_policy_rates/{theorem}_seed{seed}.csv",
        combinations(theorem=THEOREMS, seed=seeds),
        setup.pick("base", "sweeps", "discount", "iterations"),
    )
    lemma = setup.pick("base", "discount", "persistences")
    lemma["seeds"] = list(config.seed_range(setup.lemma_seeds))
    outputs = tables("fig_policy_rates", "fig_policy_rates_seeds")
    return [
        fits,
        gather("policy_rates_table", summarise, fits.files(), outputs),
        Rule("support_lemma_table", leaks, tables("support_lemma"), shared=lemma),
    ]


def resampled_iterates(
    mdp: SparseMDP, penalty: str, lam: float, n_rows: int, rng: np.random.Generator
) -> Iterator[LinearQ]:
    """The theory's FQI: fixed start states, from which each iteration draws new transitions."""
    n_tasks, states = len(mdp.latent), np.arange(n_rows) % mdp.sparsity
    designs = [mdp.features(states, rng)] * n_tasks
    fitter = Linear(penalty=penalty, bias="none").prepare([designs, designs])
    fitter.restart(SOLVER_TOL)
    q = LinearQ.from_weights(np.zeros((2, len(mdp.rotation), n_tasks)), np.zeros((2, n_tasks)))
    while True:
        q = fitter.fit(mdp.fresh_targets(q, states, rng), lam)
        yield q


def measure(
    theorem: str, sizes: tuple[int, ...], discount: float, iterations: int, seed: int
) -> list[dict[str, float]]:
    """One row for each K, at the theorem's λ. `bound` takes its unnamed constant, L and κ as 1."""
    penalty, rule, rate = THEOREMS[theorem]
    n, d, n_tasks, s = sizes
    mdp = SparseMDP.draw(d, n_tasks, s, discount, seed, rotated=penalty == "trace")
    rng = np.random.default_rng([seed, *sizes])
    iterates = resampled_iterates(mdp, penalty, rule(n, d, n_tasks, mdp.q_max), n, rng)
    sampling = mdp.q_max**2 * rate(n, d, n_tasks, s)
    rows = []
    for k, q in enumerate(islice(iterates, iterations), 1):
        transient = mdp.q_max**2 * discount**k
        rows.append(
            {"policy_loss": mdp.policy_loss(q), "q_error": mdp.q_error(q), "rate": sampling}
            | {"transient": transient, "bound": (sampling + transient) / (1 - discount) ** 4}
        )
    return rows


def sweep(theorem: str, base: dict, sweeps: dict, seed: int, **settings: Any) -> list[dict]:
    """Vary n, d, T and s in turn about `base`, and follow the base problem through K."""
    runs: dict[tuple[int, ...], list[dict[str, float]]] = {}

    def run(**changes: int) -> list[dict[str, float]]:
        sizes = tuple((base | changes)[name] for name in SWEEPS)
        if sizes not in runs:
            runs[sizes] = measure(theorem, sizes, seed=seed, **settings)
        return runs[sizes]

    points = [(name, value, run(**{name: value})[-1]) for name in sweeps for value in sweeps[name]]
    points += [("iterations", k, row) for k, row in enumerate(run(), 1)]
    return [
        {"method": theorem, "sweep": name, "value": value, "seed": seed, **row}
        for name, value, row in points
    ]


def summarise(inputs: list[Path]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The interval is that of `q_error`. The policy's loss is often 0, so its largest is given."""
    keys = ["method", "sweep", "value"]
    scores = read_all(inputs).sort_values([*keys, "seed"])
    extras = {"policy_loss": "mean", "largest_loss": "max"}
    extras |= dict.fromkeys(["rate", "transient", "bound"], "first")
    marked = scores.assign(largest_loss=scores["policy_loss"])
    return with_intervals(marked, keys, "q_error", extras), scores


def leak(mdp: SparseMDP, n_rows: int, persistence: float, rng: np.random.Generator) -> float:
    """The share of the squared weights of a dense Q's Bellman image that lies on the noise.

    The product of two independent least-squares estimates has no bias from their errors.
    """
    d, s, discount = len(mdp.rotation), mdp.sparsity, mdp.latent[0].discount
    weights, states = rng.standard_normal((d, 2)) / np.sqrt(d), np.arange(n_rows) % s
    estimates = []
    for _ in range(2):
        rewards, arrivals = mdp.step(0, states, 0, rng)
        now, after = mdp.features(states, rng), mdp.features(arrivals, rng)
        after[:, s:] = persistence * now[:, s:] + np.sqrt(1 - persistence**2) * after[:, s:]
        estimates.append(
            np.linalg.lstsq(now, rewards + discount * (after @ weights).max(axis=1))[0]
        )
    products = estimates[0] * estimates[1]
    return float(products[s:].sum() / products.sum())


def leaks(base: dict, discount: float, persistences: list[float], seeds: list[int]) -> list[dict]:
    """`support_lemma`. Noise that persists breaks the assumption, and shows that a leak is seen."""
    rows = []
    for seed in seeds:
        mdp = SparseMDP.draw(base["n_features"], 1, base["sparsity"], discount, seed, rotated=False)
        for persistence in persistences:
            share = leak(mdp, base["n_rows"], persistence, np.random.default_rng([seed, 2]))
            rows.append({"persistence": persistence, "seed": seed, "leak": share})
    return rows


def _theorem_parts(table: pd.DataFrame, theorem: str) -> Iterator[Part]:
    def values(column: str) -> pd.Series:
        return at(grid(table, column, "method", "sweep", "value"), method=theorem)

    name, errors = theorem.replace("_", " "), values("q_error")
    yield mean_test(
        f"{name} loss",
        f"largest ratio of the policy's loss to its bound ({name})",
        (values("policy_loss") / values("bound")).groupby("seed").max(),
        below=1,
    )
    for size, symbol in SWEEPS.items():
        yield mean_test(
            f"{name} in {symbol}",
            f"exponent of {symbol} in Q's error over rate ({name})",
            exponent(at(errors / values("rate"), sweep=size), "value"),
            below=BOUNDED_EXPONENT,
        )
    course = at(errors, sweep="iterations")
    excess = course - course.groupby("seed").transform("last")
    shares = excess / at(values("transient"), sweep="iterations")
    yield mean_test(
        f"{name} in K",
        f"largest ratio of Q's error, above its last value, to the term in K ({name})",
        shares.groupby("seed").head(EARLY_ITERATIONS).groupby("seed").max(),
        below=1,
    )


def bounds_hold(table: pd.DataFrame) -> list[Part]:
    return [part for theorem in THEOREMS for part in _theorem_parts(table, theorem)]


def support_is_kept(table: pd.DataFrame) -> list[Part]:
    shares = grid(table, "leak", "persistence")
    return [
        mean_test(
            f"persistence {persistence:g}",
            "share of the Bellman image's squared weights on the noise, "
            + (f"if {persistence:g} of it persists" if persistence else "in a sparse MDP"),
            at(shares, persistence=persistence),
            above=-NEGLIGIBLE_LEAK,
            below=NEGLIGIBLE_LEAK,
            decides=persistence == 0,
        )
        for persistence in sorted({0, *table["persistence"]})
    ]


CLAIMS = [
    Claim(
        15,
        "talk; thesis Theorem 4.4.2",
        "With fresh samples the policy's loss is within each theorem's bound, "
        "and Q's error follows its rate in n, d, T, s and K",
        bounds_hold,
        ["fig_policy_rates_seeds"],
    ),
    Claim(
        16,
        "talk's lemma",
        "In a sparse MDP the Bellman operator keeps the weights on the useful features",
        support_is_kept,
        ["support_lemma"],
    ),
]
