import importlib.util
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXPERIMENTS = "sfqi.replication.experiments"
FIT, TABLE = f"{EXPERIMENTS}.chain_walk:fit_batch", f"{EXPERIMENTS}.chain_walk:summarise"
CAR = f"{EXPERIMENTS}.outside:car_scores"


def fresh_module():
    spec = importlib.util.spec_from_file_location("fresh", ROOT / "workflow/lib/fingerprint.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def hashes(folder, module=None):
    module = module or fresh_module()
    return {name: module.fingerprint((folder,), name) for name in (FIT, TABLE, CAR)}


@pytest.fixture(scope="module")
def before():
    return hashes(ROOT / "src")


@pytest.mark.parametrize(
    ("file", "text", "rerun"),
    [
        ("replication/experiments/chain_walk.py", "POINT = []", {TABLE}),
        ("replication/experiments/chain_walk.py", "def score_fits(): pass", {FIT}),
        ("regression/penalties/new.py", "VALUE = 1", {FIT, CAR}),
        ("cli/parser.py", "# edited", {CAR}),
        ("tuning/learn.py", "# edited", {CAR}),
    ],
)
def test_an_edit_changes_only_the_jobs_that_reach_it(before, tmp_path, file, text, rerun):
    shutil.copytree(ROOT / "src", tmp_path / "src", ignore=shutil.ignore_patterns("__pycache__"))
    with (tmp_path / "src/sfqi" / file).open("a") as module:
        module.write(text + "\n")
    after = hashes(tmp_path / "src")
    assert {name for name in before if after[name] != before[name]} == rerun


def test_another_version_of_scipy_reruns_the_fits(before):
    module = fresh_module()
    installed = module.version
    module.version = lambda name: "0.0" if name == "scipy" else installed(name)
    assert hashes(ROOT / "src", module)[FIT] != before[FIT]


def test_a_researchers_own_file_counts_with_what_it_imports(tmp_path):
    (tmp_path / "mine.py").write_text("from helper import Method")
    seen = set()
    for text in ("Method = 1", "Method = 2"):
        (tmp_path / "helper.py").write_text(text)
        seen.add(fresh_module().fingerprint((tmp_path,), "mine:Method"))
    assert len(seen) == 2
