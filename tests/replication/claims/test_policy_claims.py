"""Claims 13 to 18, on made-up results in which they hold and in which they fail."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from sfqi.domains.chain_walk import ChainFeatures
from sfqi.domains.chain_walk.domain import recovery
from sfqi.replication.claims.verdicts import deciding_part
from sfqi.replication.experiments import blackjack, policy_rates, rotation
from sfqi.replication.theorems import SWEEPS, THEOREMS
from sfqi.rl.linear_q import LinearQ


def made_up(formulas, **settings):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(product(*settings.values(), range(4)), columns=[*settings, "seed"])
    for column, formula in formulas.items():
        table[column] = table.apply(formula, axis=1) * rng.uniform(0.99, 1.01, len(table))
    return table


def verdict(parts):
    return deciding_part(parts).verdict


@pytest.mark.parametrize(
    ("order", "verdicts"),
    [
        (["pooled", "fl", "gl", "lasso", "ols"], ("supported", "supported")),
        (["gl", "fl", "lasso", "ols", "pooled"], ("not supported", "supported")),
        (["fl", "ols", "gl", "lasso", "pooled"], ("supported", "not supported")),
    ],
)
def test_blackjack(order, verdicts):
    edge = {"house_edge": lambda row: 1 + order.index(row.method)}
    table = made_up(edge, variant=["hit_stay", "history"], method=order, episodes=[1, 2])
    assert tuple(verdict(claim.test(table)) for claim in blackjack.CLAIMS) == verdicts


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, "supported"),
        ({"policy_loss": lambda row: 40 * (row.sweep == "n_tasks")}, "not supported"),
        ({"q_error": lambda row: 3 / row.value**0.5}, "not supported"),
        ({"transient": lambda row: 0.01**row.value}, "not supported"),
    ],
)
def test_policy_bounds(change, expected):
    formulas = {
        "rate": lambda row: 1 / row.value,
        "q_error": lambda row: 3 / row.value,
        "transient": lambda row: 10 * 0.5**row.value,
        "policy_loss": lambda row: 0,
        "bound": lambda row: 16,
    }
    sweeps = [*SWEEPS, "iterations"]
    table = made_up(formulas | change, method=THEOREMS, sweep=sweeps, value=[1, 2, 4])
    assert verdict(policy_rates.bounds_hold(table)) == expected


def test_only_noise_that_persists_leaks():
    base = {"n_rows": 4000, "n_features": 8, "sparsity": 3}
    table = pd.DataFrame(policy_rates.leaks(base, 0.9, [0, 0.8], list(range(8))))
    verdicts = [part.verdict for part in policy_rates.support_is_kept(table)]
    assert verdicts == ["supported", "not supported"]


@pytest.mark.parametrize(("sign", "expected"), [(1, "supported"), (-1, "not supported")])
def test_rotation(sign, expected):
    formulas = {
        "true_share": lambda row: 0.5 + sign * row.n_tasks / 100,
        "kept_features": lambda row: 20 + sign * row.log_noise,
    }
    table = made_up(formulas, method=["gl", "fl"], n_tasks=[3, 10], log_noise=[2, 6])
    assert verdict(rotation.subspace_is_found(table)) == expected
    assert verdict(rotation.support_grows(table, table)) == expected


def test_the_true_share_weighs_directions_by_their_singular_values():
    features, sparse = ChainFeatures(2, rotated=True), np.zeros((2, 24))
    sparse[0, 5], sparse[1, 20] = 3, 1
    q = LinearQ.from_weights([features.rotate(sparse).T] * 2, np.zeros((2, 2)))
    assert recovery(features, q) == pytest.approx({"kept_features": 24, "true_share": 0.75})
