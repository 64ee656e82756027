import numpy as np
import pandas as pd
import pytest

from sfqi.replication.experiments import policies


def test_rates_count_only_intervals_without_a_doubt_and_classify_by_the_truth():
    columns = ["true_value", "low", "high", "verdict", "doubts"]
    rows = [
        (5.0, 4, 6, "better", np.nan),
        (5.0, 6, 7, "unclear", ""),
        (-5.0, 6, 7, "better", "thin"),
        (-5.0, np.nan, np.nan, "unclear", ""),
        (-5.0, -6, -4, "worse", ""),
        (0.5, 0, 1, "better", ""),
    ]
    cases = pd.DataFrame(rows, columns=columns).assign(scale=10.0, seconds=1.0)
    cases = cases.assign(true_gain=cases["true_value"], gain_low=cases["low"], gain_high=9)
    rates = policies.rates(cases)
    assert (rates["trusted"], rates["coverage"], rates["gain_coverage"]) == (4, 0.75, 0.75)
    assert (rates["no_gain"], rates["no_gain_called_better"]) == (3, pytest.approx(1 / 3))
    assert (rates["large_gain"], rates["large_gain_called_better"]) == (2, 0.5)
