"""The files in version_3/ were written when format 3 was fixed. Never regenerate them."""

import json
from pathlib import Path

import pandas as pd
import pytest

import sfqi

FILES = Path(__file__).with_name("version_3")
MODELS = ["kernel", "constrained", "linear"]

pytestmark = pytest.mark.filterwarnings("ignore::sfqi.LogWarning")


@pytest.mark.parametrize("name", MODELS)
def test_it_predicts_as_it_did(name):
    predicted = sfqi.Model.load(FILES / f"{name}.json").predict(FILES / "states.csv")
    expected = pd.read_csv(FILES / f"{name}.csv")
    pd.testing.assert_frame_equal(predicted, expected, check_dtype=False, rtol=1e-9)


@pytest.mark.parametrize("name", MODELS)
def test_it_opens_whole(name, tmp_path):
    model = sfqi.Model.load(stored := FILES / f"{name}.json")
    model.save(again := tmp_path / "again.json")
    assert json.loads(again.read_bytes()) == json.loads(stored.read_bytes())
    sfqi.write_report(model, tmp_path / "report.html")
    assert "Zürich" in (tmp_path / "report.html").read_text(encoding="utf-8")
