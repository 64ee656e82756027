import importlib.util
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXPERIMENTS = "sfqi.replication.experiments"
FIT, TABLE = "sfqi.replication.study.running:run_all", f"{EXPERIMENTS}.chain_walk:summarise"
DEFAULT, PEER = f"{EXPERIMENTS}.families:default", "sfqi.replication.peers:forest"


def fresh_module():
    spec = importlib.util.spec_from_file_location("fresh", ROOT / "workflow/lib/fingerprint.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def hashes(folder, module=None):
    module = module or fresh_module()
    return {name: module.fingerprint((folder,), name) for name in (FIT, TABLE, DEFAULT, PEER)}


@pytest.fixture(scope="module")
def before():
    return hashes(ROOT / "src")


@pytest.mark.parametrize(
    ("file", "text", "rerun"),
    [
        ("replication/experiments/chain_walk.py", "POINT = []", {TABLE}),
        ("replication/experiments/chain_walk.py", "def regrets(): pass", set()),
        ("regression/penalties/new.py", "VALUE = 1", {FIT, DEFAULT, PEER}),
        ("policies/fitting.py", "# edited", {DEFAULT}),
    ],
)
def test_an_edit_changes_only_the_jobs_that_reach_it(before, tmp_path, file, text, rerun):
    shutil.copytree(ROOT / "src", tmp_path / "src", ignore=shutil.ignore_patterns("__pycache__"))
    with (tmp_path / "src/sfqi" / file).open("a") as module:
        module.write(text + "\n")
    after = hashes(tmp_path / "src")
    assert {name for name in before if after[name] != before[name]} == rerun


def test_another_version_of_scipy_reruns_the_fits(before, tmp_path, monkeypatch):
    (tmp_path / "scipy-0.0.dist-info").mkdir()
    (tmp_path / "scipy-0.0.dist-info/METADATA").write_text("Name: scipy\nVersion: 0.0")
    monkeypatch.syspath_prepend(tmp_path)
    assert fresh_module().fingerprint((ROOT / "src",), FIT) != before[FIT]


@pytest.mark.parametrize(
    ("statement", "edited"),
    [
        ("from helper import SCALE", "helper.py"),
        ("from .scale import SCALE", "mine/inner/scale.py"),
        ("from . import scale", "mine/inner/scale.py"),
        ("def draw():\n    from ..scale import SCALE", "mine/scale.py"),
        ("try:\n    from mine.scale import *\nexcept ImportError:\n    pass", "mine/scale.py"),
        ("import_module('helper')", "helper.py"),
        ("pass", "mine/__init__.py"),
    ],
)
@pytest.mark.parametrize("place", ["working folder", "editable install", "installed from a folder"])
def test_a_researchers_own_file_counts_with_what_it_imports(
    tmp_path, monkeypatch, statement, edited, place
):
    folder = tmp_path / ("site-packages" if place == "installed from a folder" else "src")
    (folder / "mine/inner").mkdir(parents=True)
    (folder / "mine/inner/domain.py").write_text(statement)
    (folder / "mine-1.dist-info").mkdir()
    (folder / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1")
    (folder / "mine-1.dist-info/direct_url.json").write_text("{}")
    if place != "working folder":
        monkeypatch.syspath_prepend(folder)
    seen = []
    for text in ("SCALE = 1", "SCALE = 2", "SCALE = 1"):
        (folder / edited).write_text(text)
        module = fresh_module()
        module._providers = dict
        seen.append(
            module.fingerprint((folder,) * (place == "working folder"), "mine.inner.domain:D")
        )
    assert seen[0] == seen[2] != seen[1]
    assert "mine" not in sys.modules
