"""The site builds, and the names in its pages exist."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import sfqi
from sfqi.cli.parser import build_parser

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def inline_code(page):
    prose = re.sub(r"```.*?```|<!--.*?-->", "", page.read_text("utf-8"), flags=re.S)
    return re.findall(r"`([^`]+)`", prose)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return folder


def test_every_public_name_has_one_entry(site):
    pages = "".join(page.read_text("utf-8") for page in site.glob("api/*.html"))
    assert sorted(re.findall(r'<h2 id="sfqi\.[\w.]*\.(\w+)"', pages)) == sorted(sfqi.__all__)


def test_the_site_has_its_pictures_and_loads_nothing_from_elsewhere(site):
    for page in site.rglob("*.html"):
        text = page.read_text("utf-8")
        for source in re.findall(r'(?:\ssrc|<link [^>]*href)="(?!data:|/)([^"]+)"', text):
            assert (page.parent / source).exists(), (page.name, source)


def test_the_links_of_the_readme_lead_somewhere():
    links = re.findall(r'(?:\]\(|src=")(?!http|#)([^)#"]+)', PAGES[0].read_text("utf-8"))
    assert links and [link for link in links if not (ROOT / link).exists()] == []


def test_the_diagram_has_every_package():
    diagram = (ROOT / "docs/images/architecture.svg").read_text("utf-8")
    packages = [path.parent.name for path in ROOT.glob("src/sfqi/*/__init__.py")]
    assert sorted(re.findall(r">(\w+)/<", diagram)) == sorted(packages)


def test_the_source_files_that_pages_name_exist():
    folders = ("src", "tests", "scripts", "workflow", "benchmarks", "examples")
    files = " ".join(f"{path} " for folder in folders for path in (ROOT / folder).rglob("*.*"))
    named = {code for page in PAGES for code in inline_code(page)}
    named = {code for code in named if re.fullmatch(r"[\w/]+\.(py|sh|smk)", code)}
    assert {code for code in named if f"/{code} " not in files} == set()


def test_the_flags_that_pages_name_exist(capsys):
    for command in ("check", "fit", "predict", "evaluate", "extend", "report"):
        with pytest.raises(SystemExit):
            build_parser().parse_args([command, "--help"])
    flags = re.compile(r"--[a-z][a-z-]+")
    pages = ["tutorial", "your-data", "logs", "fitting", "evaluating"]
    codes = [code for name in pages for code in inline_code(ROOT / f"docs/{name}.md")]
    ours = " ".join(code for code in codes if code.startswith(("--", "sfqi ")))
    assert set(flags.findall(ours)) <= set(flags.findall(capsys.readouterr().out))
