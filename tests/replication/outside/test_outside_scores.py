import numpy as np
import pandas as pd
import pytest

from sfqi.features.basis import Rbf
from sfqi.replication.experiments.outside import school_tables
from sfqi.replication.outside import car_on_hill, files, school


def test_explained_variance_is_within_schools():
    pupils = pd.DataFrame({"task": [0, 0, 1, 1], "y": [0, 2, 100, 102]})
    assert school.explained_variance(pupils, squared_error=4) == 0
    assert school.explained_variance(pupils, squared_error=2) == 50


def test_test_scores_never_reach_the_choice_of_lam():
    rng = np.random.default_rng(0)
    pupils = pd.DataFrame(rng.normal(size=(400, 28)), columns=files.SCHOOL_FEATURES)
    pupils = pupils.assign(task=np.arange(400) % 2, y=lambda p: p.x1 * (p.task - 0.5) + p.x2)
    training = np.arange(400) < 300
    spoilt = pupils.assign(y=pupils.y.where(training, -pupils.y))
    clean, changed = (
        school.score_split(each, training, 3, [1e-6, 1e6], penalty="ridge")
        for each in (pupils, spoilt)
    )
    assert clean.pop("explained_variance") == pytest.approx(100)
    assert changed.pop("explained_variance") < 0
    assert clean == changed


def test_the_method_is_selected_by_validation(tmp_path):
    scores = {"method": ["a", "b"], "validation": [2, 1], "explained_variance": [10, 20]}
    pd.DataFrame(scores).assign(split=1, lam_on_edge=False).to_csv(tmp_path / "scores.csv")
    means = school_tables([tmp_path / "scores.csv"])[0].set_index("method")
    assert means.explained_variance["selected"] == 10


def corridor():
    """From the left end a car moves right; there action 1 wins and action 0 loses."""
    steps = [
        step
        for first, second in [(0, 0), (0, 1), (1, 0), (1, 1)] * 3
        for step in ([-1, -3, first, 0, 1, 3, 0, 0], [1, 3, second, 2 * second - 1, 1, 3, 1, 1])
    ]
    rows = [[task, *step] for task in range(2) for step in steps]
    return pd.DataFrame(rows, columns=["task", *files.TRANSITION])


def test_held_out_bellman_error_vanishes_for_the_exact_values():
    errors = car_on_hill.validate(corridor(), Rbf(2, normalize=True), 0.1, [1e-6, 1e6], 3)
    assert errors[0] < 1e-9
    assert errors[1] > 0.1


@pytest.mark.parametrize("shared_mean", [0.1, np.nan])
def test_the_command_line_finds_the_exact_values(shared_mean):
    # The last value is off by 0.3 on purpose.
    values = [[0, -1, -3, 0, 0.95], [1, 1, 3, 0, -1], [1, 1, 3, 1, 0.7]]
    optimum = pd.DataFrame(values, columns=["task", *files.STATE, "action", "q_star"])
    scored = car_on_hill.score(
        corridor(), optimum, car_on_hill.fit_flags("2,3", 0.5, shared_mean, 1e-6)
    )
    assert scored["q_error"] == pytest.approx(0.1, abs=1e-4)
