"""A damaged model file gets one line that names the field."""

import json
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest

from sfqi import LogError, Model

VERSION_1 = Path(__file__).with_name("model_v1.json")


@pytest.fixture(params=[1, 3])
def content(request, tmp_path):
    Model.load(VERSION_1).save(tmp_path / "model.json")
    content = json.loads(
        (VERSION_1 if request.param == 1 else tmp_path / "model.json").read_bytes()
    )
    assert content["version"] == request.param
    return content


@pytest.mark.parametrize(
    ("field", "value", "named"),
    [
        ("clip", [5, -5], "clip"),
        ("clip", [5], "clip"),
        ("discount", 7, "discount"),
        ("q.support", [-1, 1, 2, 3, 4], "q.support"),
        ("q.support", [0, 1, 1, 3, 4], "q.support"),
        ("q.support", [0, 1, 2, 3, 10**30], "q.support"),
        ("q.biases", [[0, 0, 0], [0]], "q.biases"),
        ("q.known", [[False] * 3] * 2, "q.known"),
        ("basis.scales", [1, 0], "scale"),
        ("basis.rbf.over", ["wind"], "rbf"),
        ("basis.rbf.grid", [10**12], "training.spreads"),
        ("columns.rename", 3, "columns.rename"),
        ("training.curve", None, "training.curve"),
        ("training.curve", [{"lam": 1}], "training.curve"),
        ("training.added_tasks", ["Oslo"], "training.added_tasks"),
        ("training.settings.shared_mean", "x", "shared_mean"),
    ],
)
def test_a_damaged_field_is_named(content, field, value, named, write):
    *parents, last = field.split(".")
    reduce(getitem, parents, content)[last] = value
    with pytest.raises(LogError, match=f"model.json: a damaged model: .*{named}.*") as caught:
        Model.load(write(json.dumps(content), "model.json"))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(("depth", "message"), [(500, "training.settings"), (10**5, "too deeply")])
def test_deep_nesting(content, depth, message, write):
    content["training"]["settings"]["seed"] = "nested"
    text = json.dumps(content).replace('"nested"', "[" * depth + "]" * depth)
    with pytest.raises(LogError, match=message):
        Model.load(write(text, "model.json"))
