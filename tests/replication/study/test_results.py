"""Choices of λ, summaries and paired differences, on made-up runs."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sfqi import Results
from sfqi.replication.experiments import beyond, chain_walk, families
from sfqi.replication.statistics import mean_interval


def made_up(regrets, tunings=("oracle",), **columns):
    """`regrets[method, λ]` has a value for each seed."""
    runs = pd.DataFrame(
        {"method": method, "lam": lam, "seed": seed, "regret": value, "loss": value}
        for (method, lam), values in reversed(regrets.items())
        for seed, value in enumerate(values)
    )
    usual = {"tuning": "oracle", "note": "", "status": "converged", "log_noise": 2, "n_tasks": 3}
    runs = runs.assign(**usual | columns, lam_on_edge=runs["lam"].isin([0.1, 10]), n_features=24)
    return Results(runs, ["n_tasks", "log_noise"], list(tunings))


# λ = 0.1 is best on average, but seed 0 is the only reason, so that seed is given λ = 1.
GRID = {("gl", 0.1): [0.0, 3.0, 3.0], ("gl", 1): [5.0, 2.0, 2.0], ("gl", 10): [9.0, 9.0, 9.0]}


def test_the_interval_is_students():
    values = [1.0, 4.0, 2.5, 7.0]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_interval(values)[1:] == pytest.approx(expected)
    assert np.isnan(mean_interval([1.0]).low)


def test_the_oracle_sees_every_seed_and_the_held_out_choice_only_the_others():
    results = made_up(GRID, ["oracle", "held_out"])
    assert list(results.seeds("oracle")["regret"]) == [0, 3, 3]
    assert list(results.seeds("held_out")["regret"]) == [5, 3, 3]
    oracle, held_out = results.points().to_dict("records")
    assert (oracle["lam"], oracle["lam_on_edge"], oracle["edge_gain"]) == (0.1, True, 1)
    assert oracle["held_out"] == held_out["regret"] == pytest.approx(11 / 3)


def test_a_fit_with_no_score_is_never_the_best():
    results = made_up({("gl", 0.1): [0.0, np.nan], ("gl", 1): [5.0, 5.0]})
    assert list(results.points()["lam"]) == [1]


def test_differences_are_paired_by_seed():
    ours, theirs = [1.0, 5.0, 9.0, 3.0], [2.0, 5.5, 8.9, 3.0]
    (row,) = made_up({("a", 1): ours, ("b", 1): theirs}).paired("b").to_dict("records")
    expected = stats.ttest_rel(ours, theirs).confidence_interval()
    assert (row["difference"], row["low"], row["high"]) == pytest.approx((-0.35, *expected))
    assert (row["method"], row["probability_of_improvement"]) == ("a", 2.5 / 4)


def test_the_chain_walks_tables_keep_both_kinds_of_regret_apart():
    results = made_up(GRID, absolute_regret=lambda runs: 10 * runs["regret"], random_regret=10)
    points, seeds = chain_walk.summarise(results)
    (point,) = points.to_dict("records")
    assert (point["regret"], point["relative_regret"], point["edge_gain"]) == (20, 2, 1)
    assert point["held_out_regret"] == pytest.approx(10 * point["held_out_relative_regret"])
    assert list(seeds["regret"]) == [0, 30, 30]


def test_ratios_to_the_oracle_are_paired():
    regrets = {
        ("gl_oracle_mean", 0.1): [0.1, 0.9],
        ("gl_oracle_mean", 1.0): [0.2, 0.6],
        ("gl_oracle_intercept", 1.0): [0.1, 0.3],
        ("gl", 0.5): [0.11, 0.33],
    }
    points, choices = beyond.summarise(made_up(regrets))
    assert list(points["ratio"]) == pytest.approx([0.55, 0.5, 1])
    assert [choices[0][key] for key in ("ratio_low", "ratio_high")] == pytest.approx([1.1, 1.1])


def test_the_mean_over_logs_has_its_interval_over_seeds_and_leaves_out_the_sweeps():
    rows = [
        ("lake_good", 1.0, 0, 1.0),
        ("sepsis", 1.0, 0, 0.0),
        ("lake_good", 1.0, 1, 0.2),
        ("sepsis", 1.0, 1, 0.8),
        ("lake_good", 0.1, 0, 9.0),
    ]
    runs = pd.DataFrame(rows, columns=["log", "share", "seed", "score"])
    runs = runs.assign(n_tasks=5, n_rows=9, method="default", seconds=1)
    table = families.summarise(Results(runs, [], []))[0].set_index("log")
    assert table.loc["all", ["score", "ci_low", "ci_high"]].tolist() == [0.5] * 3
