"""The commands and code of each page, run in order in a scratch folder."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "config/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.S | re.M)
NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e-?\d+)?")
STAND_INS = Path(__file__).with_name("stand_ins.sh").read_text("utf-8")


def snippets(page):
    blocks = BLOCK.findall(page.read_text("utf-8"))
    languages = {language for language, _ in blocks}
    assert languages <= {"sh", "python", "yaml", "console", "text", "csv", "diff"}
    return [(language, code) for language, code in blocks if language in ("sh", "python", "yaml")]


def run(blocks, folder, done):
    program = "import subprocess\n"
    for language, code in blocks:
        if language == "yaml":  # its first line names its file
            program += f"open({code.split()[1]!r}, 'w').write({code!r})\n"
            continue
        in_shell = f"subprocess.run(['bash', '-c', STAND_INS + {code!r}], check=True)\n"
        program += code if language == "python" else in_shell
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        [sys.executable, "-c", f"STAND_INS = {STAND_INS!r}\n{program}"],
        cwd=folder,
        env=os.environ | {"PATH": path, "PROJECT": str(ROOT), "DONE": str(done)},
        capture_output=True,
        text=True,
    )
    return result.returncode, result.stderr


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    """The page with today's output, and the folder that its commands leave."""
    folder = tmp_path_factory.mktemp("tutorial")
    script = runpy.run_path(ROOT / "scripts/refresh_tutorial.py")
    return script["with_real_output"](script["PAGE"].read_text("utf-8"), folder), folder


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    return tmp_path_factory.mktemp("done")


@pytest.fixture
def folder(tutorial, tmp_path):
    """Enough of a clone, with the example's files and a model of them."""
    shutil.copytree(tutorial[1], tmp_path, dirs_exist_ok=True)
    shutil.copy(tmp_path / "demo/policy.json", tmp_path / "demo/model.json")
    shutil.copytree(ROOT / "reports/tables", tmp_path / "reports/tables")
    for name in ("benchmarks", "scripts"):
        (tmp_path / name).symlink_to(ROOT / name)
    return tmp_path


def test_the_tutorial_shows_the_real_output(tutorial):
    shown, real = (ROOT / "docs/tutorial.md").read_text("utf-8"), tutorial[0]
    advice = "run python scripts/refresh_tutorial.py"
    assert NUMBER.sub("0", shown).split() == NUMBER.sub("0", real).split(), advice
    # Another processor may round differently.
    shown, real = ([float(number) for number in NUMBER.findall(page)] for page in (shown, real))
    assert shown == pytest.approx(real, rel=0.02, abs=0.05), advice


# tests/test_recipes.py follows extending.md, which edits the source.
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if snippets(page) and page.name != "extending.md"],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_a_page_runs(page, folder, done):
    status, errors = run(snippets(page), folder, done)
    assert status == 0, errors


@pytest.mark.parametrize(
    "command",
    [
        "uv run sfqi check missing.csv | cat",
        "pip install '.[missing]'",
        "snakemake --cores 2 missing",
        "python benchmarks/logs.py --missing",
    ],
)
def test_a_wrong_command_fails(command, folder, done):
    assert run([("sh", f"{command}\ntrue")], folder, done)[0]
