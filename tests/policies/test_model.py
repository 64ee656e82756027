import json
import os
import re
from pathlib import Path

import numpy as np
import pytest

from sfqi.logs.errors import LogError
from sfqi.policies.model import Model

# Written by the first release. Never regenerate it: every later release must open it.
VERSION_1 = Path(__file__).with_name("model_v1.json")


def test_a_version_1_file_predicts_what_its_numbers_say():
    content = json.loads(VERSION_1.read_text(encoding="utf-8"))
    basis, q = content["basis"], content["q"]
    noise, temp = (np.array([0.3, 1.0]) - basis["offsets"]) / basis["scales"]
    features = np.append(noise, np.exp(-0.5 * ((3 * temp - np.arange(4)) / 0.5) ** 2))
    expected = (
        features[q["support"]] @ np.array(q["coefficients"])[:, :, 2].T
        + np.array(q["biases"])[:, 2]
    )
    [row] = (
        Model.load(VERSION_1)
        .predict({"site": ["Zürich"], "temp": [1], "noise": [0.3]})
        .itertuples()
    )
    assert (row.task, row.action) == ("Zürich", "cool")
    assert [row.q_cool, row.q_heat] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace('"version": 1', '"version": 99'), "'99' needs a newer sfqi"),
        (lambda text: text[:300], "damaged"),
        (lambda text: text.replace('"support": [', '"support": [77, '), "damaged"),
        (lambda text: text.replace('"offsets": [', '"offsets": [0, '), "damaged"),
        (lambda text: re.sub(r'("biases": [\[\s]+)[^,]+', r"\1NaN", text), "damaged"),
        (lambda text: text.replace('"NA"', '"007"'), "damaged"),
        (lambda text: "[]", "not an sfqi model"),
    ],
)
def test_other_files_are_refused(change, message, write):
    with pytest.raises(LogError, match=message):
        Model.load(write(change(VERSION_1.read_text(encoding="utf-8"))))


def test_a_failed_write_leaves_the_old_file(write, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    path = write(old := '{"format": "sfqi-model"}')
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(LogError, match="No space left"):
        Model.load(VERSION_1).save(path)
    assert path.read_text() == old and list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("task,temp,noise\nNA,0,0\nOslo,0,0", "row 3, column 'task': the model has no task 'Oslo'"),
        ("temp,noise\n0,0", "no column 'task'"),
        ("task,temp,noise,allowed_heat\nNA,0,0,", "column 'allowed_heat': the cell is empty"),
        ("task,temp\nNA,0", "no column 'noise'"),
        ("task,temp,noise\nNA,,0", "row 2, column 'temp'"),
        ("task,temp,noise,allowed_heat,allowed_cool\nNA,0,0,0,0", "row 2: it allows none"),
    ],
)
def test_bad_states(text, message, write):
    with pytest.raises(LogError, match=message):
        Model.load(VERSION_1).predict(write(text))
