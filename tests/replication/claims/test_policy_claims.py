"""Claims 13, 14, 17 and 18, on made-up results in which they hold and in which they fail."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from sfqi.domains.chain_walk import ChainFeatures
from sfqi.domains.chain_walk.domain import recovery
from sfqi.replication.claims.verdicts import deciding_part
from sfqi.replication.experiments import blackjack, rotation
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
        (["pooled", "fl", "gl", "lasso", "ols"], ("supported", "not supported")),
        (["gl", "fl", "lasso", "ols", "pooled"], ("not supported", "supported")),
        (["lasso", "gl", "fl", "ols", "pooled"], ("not supported", "not supported")),
    ],
)
def test_blackjack(order, verdicts):
    edge = {"house_edge": lambda row: 1 + order.index(row.method)}
    table = made_up(edge, variant=["hit_stay", "history"], method=order, episodes=[1, 2])
    assert tuple(verdict(claim.test(table)) for claim in blackjack.CLAIMS) == verdicts


@pytest.mark.parametrize(("sign", "expected"), [(1, "supported"), (-1, "not supported")])
def test_rotation(sign, expected):
    formulas = {
        "true_share": lambda row: 0.5 + sign * row.n_tasks / 100,
    }
    table = made_up(formulas, method=["gl", "fl"], n_tasks=[3, 10], log_noise=[2, 6])
    assert verdict(rotation.subspace_is_found(table)) == expected


@pytest.mark.parametrize(
    ("regret", "expected"),
    [(np.log, "supported"), (float, "not supported"), (lambda d: 9 - np.log(d), "not supported")],
)
def test_only_a_regret_that_rises_with_log_d_is_linear_in_it(regret, expected):
    formulas = {"relative_regret": lambda row: regret(row.n_features)}
    table = made_up(formulas, method=["gl"], n_tasks=[10], n_features=[24, 72, 420, 2998])
    assert verdict(rotation.linear_in_log_features(table)) == expected


def test_the_true_share_weighs_directions_by_their_singular_values():
    features, sparse = ChainFeatures(2, rotated=True), np.zeros((2, 24))
    sparse[0, 5], sparse[1, 20] = 3, 1
    q = LinearQ.from_weights([features.rotate(sparse).T] * 2, np.zeros((2, 2)))
    assert recovery(features, q) == pytest.approx({"kept_features": 24, "true_share": 0.75})
