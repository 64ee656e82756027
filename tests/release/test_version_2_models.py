"""The files in version_2/ were written by release 0.2.0. Never regenerate them."""

import json
from collections import Counter
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sfqi

FILES = Path(__file__).with_name("version_2")
MODELS = ["bumps", "table", "stages", "copy"]

pytestmark = pytest.mark.filterwarnings("ignore::sfqi.LogWarning")


def numbers(content):
    """Every number and text in some JSON, wherever it stands."""
    if isinstance(content, dict | list):
        inner = content.values() if isinstance(content, dict) else content
        return sum(map(numbers, inner), Counter())
    return Counter([content] * (content is not None))


@pytest.mark.parametrize("name", MODELS)
def test_it_predicts_as_it_did(name):
    predicted = sfqi.Model.load(FILES / f"{name}.json").predict(FILES / "states.csv")
    expected = pd.read_csv(FILES / f"{name}.csv")
    pd.testing.assert_frame_equal(predicted, expected, check_dtype=False, rtol=1e-9)


@pytest.mark.parametrize("name", MODELS)
def test_it_opens_whole(name, tmp_path):
    model = sfqi.Model.load(FILES / f"{name}.json")
    model.save(again := tmp_path / "again.json")
    new, old = (json.loads(path.read_bytes()) for path in (again, FILES / f"{name}.json"))
    old["constraint"], old["version"] = old.pop("guide"), 3
    assert not [field for field in old if numbers(old[field]) - numbers(new[field])]
    states = FILES / "states.csv"
    pd.testing.assert_frame_equal(sfqi.Model.load(again).predict(states), model.predict(states))
    sfqi.write_report(model, tmp_path / "report.html")
    assert "Zürich" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "field", "value"),
    [
        ("bumps", "basis.bumps.spreads", [0]),
        ("bumps", "basis.bumps.centres", [[1]]),
        ("bumps", "basis.widths", [1]),
        ("bumps", "guide.share", 2),
        ("bumps", "guide.offsets", [0]),
        ("table", "basis.leaves.roots", [10**30]),
        ("table", "basis.leaves.rights", [0] * 5),
        ("table", "basis.leaves", None),
        ("stages", "horizon", 0),
        ("copy", "guide.weights", []),
    ],
)
def test_a_damaged_part_is_named(name, field, value, write):
    content = json.loads((FILES / f"{name}.json").read_bytes())
    *parents, last = field.split(".")
    reduce(getitem, parents, content)[last] = value
    with pytest.raises(
        sfqi.LogError, match=r"a damaged model: .*(basis|constraint|horizon)"
    ) as caught:
        sfqi.Model.load(write(json.dumps(content), "model.json"))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("name", MODELS)
def test_it_takes_a_new_task_and_keeps_the_old(name):
    model, states = sfqi.Model.load(FILES / f"{name}.json"), pd.read_csv(FILES / "states.csv")
    rng, log = np.random.default_rng(0), states.sample(60, replace=True, random_state=0)
    log = log.assign(task="new", action=rng.choice(model.actions, 60), terminal=True)
    more = sfqi.extend(model, log.assign(reward=1.0 * (log.action == model.actions[1]), step=0))
    pd.testing.assert_frame_equal(more.predict(states), model.predict(states))
    assert (more.predict(log.assign(step=0)).action.astype(str) == model.actions[1]).mean() > 0.9
