import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sfqi.replication.experiments.chain_walk import summarise
from sfqi.replication.statistics import mean_interval


def test_the_interval_is_students():
    values = [1.0, 4.0, 2.5, 7.0]
    assert mean_interval(values)[1:] == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )
    assert np.isnan(mean_interval([1.0]).low)


def test_the_oracle_sees_every_seed_and_the_held_out_choice_only_the_others(tmp_path):
    regrets = {0: [0.0, 5.0, 9.0], 1: [3.0, 2.0, 9.0], 2: [3.0, 2.0, 9.0]}
    point = {"method": "gl", "n_tasks": 3, "log_noise": 2, "n_features": 24, "status": "converged"}
    rows = [
        {**point, "seed": seed, "lam": lam, "regret": regret, "relative_regret": regret / 10}
        for seed, row in regrets.items()
        for lam, regret in zip([0.1, 1, 10], row, strict=True)
    ]
    pd.DataFrame(rows[::-1]).assign(solver_converged=True, random_regret=10).to_csv(
        tmp_path / "runs.csv"
    )
    (summary,), per_seed = summarise([tmp_path / "runs.csv"])
    assert (summary["lam"], summary["lam_on_edge"], summary["regret"]) == (0.1, True, 2)
    assert summary["held_out_regret"] == pytest.approx((5 + 3 + 3) / 3)
    assert summary["edge_gain"] == pytest.approx(0.3 - 0.2)
    assert list(per_seed["regret"]) == [0, 3, 3]
