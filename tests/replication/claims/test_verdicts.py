import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_1samp

from sfqi.replication.claims.verdicts import deciding_part, mean_test, worst_case_test


def part(values, name="part", **region):
    return mean_test(name, "", pd.Series(values, dtype=float), **region)


def test_the_interval_is_students():
    judged, values = part([1, 2, 4, np.nan]), [1, 2, 4]
    expected = ttest_1samp(values, 0).confidence_interval()
    assert (judged.ci_low, judged.ci_high, judged.seeds) == pytest.approx((*expected, 3))


@pytest.mark.parametrize(
    ("values", "region", "verdict"),
    [
        ([1, 1.1, 0.9], {"above": 0}, "supported"),
        ([1, 1.1, 0.9], {"below": 0}, "not supported"),
        ([1, -1, 0.9], {"above": 0}, "inconclusive"),
        ([0, 0, 0], {"above": 0}, "not supported"),
        ([0.01, 0, -0.01], {"above": -0.05, "below": 0.05}, "supported"),
        ([1, 0, -1], {"above": -0.05, "below": 0.05}, "inconclusive"),
        ([1], {"above": 0}, "inconclusive"),
        ([], {"above": 0}, "inconclusive"),
    ],
)
def test_verdicts(values, region, verdict):
    assert part(values, **region).verdict == verdict


@pytest.mark.parametrize(
    ("worst", "verdict"), [(1e-7, "supported"), (2e-5, "not supported"), (np.nan, "not supported")]
)
def test_one_counterexample_refutes_an_identity(worst, verdict):
    assert worst_case_test("", "", pd.Series([0] * 19 + [worst]), 1e-5).verdict == verdict


def test_a_claim_needs_every_part_that_decides():
    true, false, unsure = [1, 1.1], [-1, -1.1], [-1, 1]
    parts = [part(true, "a", above=0), part(false, "b", above=0, decides=False)]
    assert deciding_part(parts).part == "a"
    assert deciding_part([*parts, part(unsure, "c", above=0)]).part == "c"
    assert deciding_part([part(unsure, "c", above=0), part(false, "d", above=0)]).part == "d"
