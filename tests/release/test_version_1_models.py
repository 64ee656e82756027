"""The files in version_1/ were written by the first release. Never regenerate them."""

import json
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pytest

import sfqi

FILES = Path(__file__).with_name("version_1")
STATES = {
    "rbf": ["states.csv"],
    "shared_mean": ["states.csv"],
    "added_tasks": ["states.csv", "new_task.csv"],
}


@pytest.mark.parametrize("name", STATES)
def test_it_predicts_as_it_did_and_again_once_saved_anew(name, tmp_path):
    expected = pd.read_csv(FILES / f"{name}.csv", dtype={"task": str})
    sfqi.Model.load(FILES / f"{name}.json").save(tmp_path / "again.json")
    for path in (FILES / f"{name}.json", tmp_path / "again.json"):
        predicted = sfqi.Model.load(path).predict([FILES / states for states in STATES[name]])
        pd.testing.assert_frame_equal(predicted, expected, check_dtype=False, rtol=1e-12)


@pytest.mark.parametrize("name", STATES)
def test_it_opens_whole(name, tmp_path):
    written = json.loads((FILES / f"{name}.json").read_bytes())
    model = sfqi.Model.load(FILES / f"{name}.json")
    training = asdict(model.training)
    assert {key: training[key] for key in written["training"]} == written["training"]
    assert (model.tasks, model.variables) == (written["tasks"], ["temp", "wind"])
    assert model.act("north", [2.0, 0.0]) == "cool"
    sfqi.write_report(model, tmp_path / "report.html")
    assert "Zürich" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_it_takes_new_tasks():
    model = sfqi.extend(sfqi.Model.load(FILES / "shared_mean.json"), FILES / "new_task.csv")
    assert [model.act("south", [temp, 0]) for temp in (-2, 2)] == ["heat", "cool"]
