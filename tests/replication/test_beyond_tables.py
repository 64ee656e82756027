import pandas as pd
import pytest

from sfqi.replication.experiments.beyond import summarise


def test_the_oracle_takes_one_lambda_for_all_seeds_and_ratios_are_paired(tmp_path):
    regrets = {
        ("gl_oracle_mean", 0.1): [0.1, 0.9],
        ("gl_oracle_mean", 1.0): [0.2, 0.6],
        ("gl_oracle_intercept", 1.0): [0.1, 0.3],
        ("gl", 0.5): [0.11, 0.33],
    }
    rows = [
        {"method": method, "lam": lam, "seed": seed, "relative_regret": value}
        for (method, lam), values in regrets.items()
        for seed, value in enumerate(values)
    ]
    path = tmp_path / "scores.csv"
    pd.DataFrame(rows).assign(log_noise=2, n_features=24, status="converged").to_csv(path)
    points, choices = summarise([path])
    assert [point["ratio"] for point in points] == pytest.approx([0.55, 0.5, 1])
    assert [choices[0][key] for key in ("ratio_low", "ratio_high")] == pytest.approx([1.1, 1.1])
