"""The pipeline as a user drives it, on a copy of the project with two of its experiments."""

import json
import multiprocessing
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
TINY = """
seeds: 2
chain_walk: {max_iterations: 5}
fig_6_1: {methods: [gl], n_tasks: [3], log_noise: [2], lams: {low: 1e-3, high: 1, count: 2}}
verify: {tables: [fig_6_1]}
"""
TABLE, FIGURE = "reports/custom/tables/fig_6_1.csv", "reports/custom/figures/fig_6_1"
EXPERIMENTS = "src/sfqi/replication/experiments"
CONFIG = ("--configfile", "tiny.yaml")


# Importing these is most of a short run, so each run is forked from one process that has them.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    ["snakemake.cli", "snakemake.workflow", "pandas", "pydantic.dataclasses", "scipy.special"]
)
MAIN = """
import os, runpy, sys
os.setsid(); os.chdir(folder); os.environ.update(variables)
for stream in (1, 2):
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream)
sys.argv = ["snakemake", *arguments]
runpy.run_module("snakemake", run_name="__main__")
"""
MACHINE = {}


def start(project, arguments, log=os.devnull):
    names = {"folder": project, "arguments": list(map(str, arguments)), "log": log}
    run = FORKS.Process(target=exec, args=(MAIN, names | {"variables": MACHINE}))
    run.start()
    return run


def snakemake(project, *arguments, config=CONFIG, succeeds=True):
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as log:
        (run := start(project, [*arguments, *config], log.name)).join()
        output = log.read()
    assert (run.exitcode == 0) == succeeds, output
    return output


def planned(project, *arguments, target="fig_6_1"):
    """How many jobs of each rule a dry run plans."""
    output = snakemake(project, target, "--dry-run", *arguments)
    counts = {rule: int(n) for rule, n in re.findall(r"^(\w+) +(\d+)$", output, re.MULTILINE)}
    return {rule: count for rule, count in counts.items() if rule not in ("total", target)}


def git(project, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", *identity, *arguments], cwd=project, check=True, capture_output=True)


def append(file, text):
    file.write_text(file.read_text("utf-8") + text, "utf-8")


def scores(file):
    return pd.read_csv(file).drop(columns="seconds")


@pytest.fixture(scope="module", autouse=True)
def machine(tmp_path_factory):
    """It has no TeX, and a TMPDIR too long for a socket's path."""
    tools = tmp_path_factory.mktemp("tools")
    for tool in ("bash", "cp", "git", "mv", "tail", "tee", "which"):
        (tools / tool).symlink_to(shutil.which(tool))
    (long_folder := tmp_path_factory.mktemp("temporary") / ("x" * 100)).mkdir()
    MACHINE.update(PATH=str(tools), TMPDIR=str(long_folder))


@pytest.fixture(scope="module")
def built(tmp_path_factory, machine):
    """A small Figure 6.1, built on one core beside a stand-in for the committed table."""
    project = tmp_path_factory.mktemp("project")
    for folder in ("config", "envs", "examples", "profiles", "src", "workflow"):
        shutil.copytree(ROOT / folder, project / folder)
    shutil.copy(ROOT / "Snakefile", project)
    # The others would take most of each start-up.
    for module in (project / EXPERIMENTS).glob("*.py"):
        if module.stem not in ("__init__", "chain_walk", "compare"):
            module.unlink()
    (project / "tiny.yaml").write_text(TINY)
    (project / "reports/tables").mkdir(parents=True)
    (project / "reports/tables/fig_6_1.csv").write_text("published")
    (project / "first_run.txt").write_text(snakemake(project, "fig_6_1", "--cores", "1"))
    return project


@pytest.fixture
def project(built, tmp_path):
    return Path(shutil.copytree(built, tmp_path / "project"))


@pytest.fixture
def clone(project):
    """Reports and no results, as after `git clone`."""
    shutil.rmtree(project / "results")
    shutil.rmtree(project / ".snakemake")
    return project


def test_without_tex_the_figure_is_built_and_the_run_says_what_it_skipped(built):
    assert {path.suffix for path in built.glob(f"{FIGURE}.*")} == {".pdf", ".png"}
    assert "PGF figures and replication.pdf were skipped" in (built / "first_run.txt").read_text()


def test_changed_settings_leave_the_committed_reports_and_the_run_says_where_it_wrote(built):
    assert (built / "reports/tables/fig_6_1.csv").read_text() == "published"
    assert {path.name for path in built.glob("reports/*")} == {"tables", "custom"}
    output = (built / "first_run.txt").read_text()
    notice, rest = output[output.index("This run changes") :].split("\n", 1)
    assert all(word in notice for word in ("fig_6_1.methods", "seeds", "reports/custom/"))
    assert "9 of 9 jobs" in rest and "Figures: reports/custom/figures/" in rest
    assert "rule study_fit" not in output
    assert "rule study_fit" in next(built.glob(".snakemake/log/*")).read_text()


def test_a_users_config_replaces_lists_and_may_write_exponents(built):
    assert pd.read_csv(built / TABLE)[["method", "seeds"]].values.tolist() == [["gl", 2]]
    (job,) = built.glob("results/custom/fits/gl/T3_seed0_*.csv")
    assert list(scores(job)["lam"]) == [0.001, 1]


def test_a_run_records_its_config_versions_and_hardware(built):
    (record,) = (json.loads(path.read_text()) for path in built.glob("results/custom/runs/*.json"))
    assert (record["outcome"], record["config"]["seeds"]) == ("finished", 2)
    assert record["packages"]["pandas"] == pd.__version__
    assert record["hardware"]["cores"] == os.cpu_count()


def test_a_bad_setting_stops_the_run_and_is_named(built):
    output = snakemake(built, "--dry-run", "--config", "fig_6_1={n_task: [3]}", succeeds=False)
    assert "config.fig_6_1.n_task" in output
    assert "Traceback" not in output


def test_only_what_an_edit_affects_is_rerun(project):
    append(project / "src/sfqi/replication/figures/curves.py", "# edited\n")
    assert planned(project) == {"draw_fig_6_1": 1}
    more = planned(project, "--config", "seeds=3")
    assert (more["chain_batch"], more["study_fit"]) == (1, 1)
    append(project / "src/sfqi/learners/linear.py", "# edited\n")
    assert planned(project)["study_fit"] == 2


def test_results_stay_current_without_snakemakes_own_records(built, project):
    shutil.rmtree(project / ".snakemake")
    assert planned(project) == {}
    # With fewer seeds every job's file is there already, and only the table is out of date.
    snakemake(project, "fig_6_1", "--cores", "1", "--config", "seeds=1")
    assert list(pd.read_csv(project / TABLE)["seeds"]) == [1]
    assert (project / f"{FIGURE}.png").read_bytes() != (built / f"{FIGURE}.png").read_bytes()
    shutil.rmtree(project / ".snakemake/metadata")
    append(project / "src/sfqi/learners/linear.py", "# edited\n")
    assert planned(project)["study_fit"] == 2


def test_a_second_run_is_refused_and_a_killed_one_resumes_to_the_same_bytes(built, clone):
    run = start(clone, ["fig_6_1", "--cores", "1", *CONFIG])
    try:
        while run.is_alive() and not any(clone.glob("results/custom/logs/fits/gl/*")):
            time.sleep(0.01)
        os.killpg(run.pid, signal.SIGSTOP)
        second = snakemake(clone, "fig_6_1", "-c1", "--config", "seeds=3", succeeds=False)
    finally:
        os.killpg(run.pid, signal.SIGKILL)
    run.join()
    assert run.exitcode == -signal.SIGKILL
    assert "Another run is using results/custom/" in second and "Traceback" not in second
    assert not any(clone.glob("results/custom/*/*seed2*"))
    # Even a torn file under the job's own name must not count as done.
    (log,) = clone.glob("results/custom/logs/fits/gl/*")
    (clone / "results/custom/fits/gl" / log.stem).write_text("run,n_fea")
    for file in (TABLE, f"{FIGURE}.pdf"):
        (clone / file).unlink()
    snakemake(clone, "fig_6_1", "--cores", "2")
    for file in (TABLE, f"{FIGURE}.pdf"):
        assert (clone / file).read_bytes() == (built / file).read_bytes()


def test_a_clone_recomputes_its_reports_and_a_job_that_fails_shows_its_error(clone):
    failing = "def draw_batch(**settings: object):\n    raise ValueError('no batch today')\n"
    append(clone / "src/sfqi/domains/chain_walk/walk.py", failing)
    assert "no batch today" in snakemake(clone, "fig_6_1", "--cores", "1", succeeds=False)
    assert not any(clone.glob("results/custom/chain_walk/*"))


def test_a_job_ignores_the_rest_of_the_grid_and_snakemakes_threads_stay_few(built, project):
    count = "    import threading\n    print('threads', threading.active_count())\n"
    append(project / "Snakefile", f"onsuccess:\n    end_run('finished')\n{count}")
    wider = ["scale=quick", "fig_6_1={n_tasks: [2, 3], methods: [fl, gl]}", "seeds=6"]
    output = snakemake(project, "reports/quick/tables/fig_6_1.csv", "-c1", "--config", *wider)
    assert int(re.search(r"threads (\d+)", output)[1]) < 10
    (job,) = built.glob("results/custom/fits/gl/T3_seed0_*.csv")
    assert scores(project / "results/quick/fits/gl" / job.name).equals(scores(job))
    assert (project / TABLE).stat().st_mtime == (built / TABLE).stat().st_mtime


def test_verify_compares_with_git_and_names_what_differs(project):
    table, committed = pd.read_csv(project / TABLE), project / "reports/tables/fig_6_1.csv"
    git(project, "init")
    for factor in (1, 1.1):
        table.assign(lam=table["lam"] * factor).to_csv(committed, index=False)
        git(project, "add", "reports/tables")
        git(project, "commit", "--message", "Tables")
        table.to_csv(committed, index=False)
        output = snakemake(project, "verify", "--cores", "1", succeeds=factor == 1)
        assert ("agree" if factor == 1 else "fig_6_1.csv: lam differs in 1 row(s)") in output


def test_a_figure_is_redrawn_from_its_table_alone(built, clone):
    shutil.rmtree(clone / "reports/custom/figures")
    redraw = [sys.executable, "-m", "sfqi.replication.redraw", "--reports", "reports/custom"]
    subprocess.run(redraw, cwd=clone, check=True, env=os.environ | MACHINE | {"PYTHONPATH": "src"})
    assert (clone / f"{FIGURE}.png").read_bytes() == (built / f"{FIGURE}.png").read_bytes()
    assert not (clone / "results").exists()


def test_ones_own_method_and_domain_run_from_another_folder_and_are_reported(built, tmp_path):
    shutil.copytree(built / "examples", tmp_path / "examples")
    shutil.copy(built / "examples/own_research.yaml", tmp_path / "tiny.yaml")
    append(tmp_path / "examples/own_research.py", "from .scale import SCALE\n")
    (tmp_path / "examples/scale.py").write_text("SCALE = 1")
    small = ["seeds=2", "compare={n_tasks: [10], n_rows: [40], options: {n_features: 25}}"]
    small = ["-s", built / "Snakefile", "--config", *small]
    snakemake(tmp_path, "fig_compare", "-c", "1", *small)
    table = pd.read_csv(tmp_path / "reports/own/tables/fig_compare.csv").set_index("method")
    assert table.regret["examples.own_research:Thresholded"] < table.regret["lasso"]
    assert (table.ci_low < table.ci_high).all() and table.note.isna().all()
    git(tmp_path, "init")
    git(tmp_path, "check-ignore", "reports/own/tables/fig_compare_paired.tex")

    snakemake(tmp_path, "-s", built / "Snakefile", "--report", "report.html", config=())
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "fig_compare.png" in report and "fig_6_1.png" not in report

    (tmp_path / "examples/scale.py").write_text("SCALE = 20")
    assert planned(tmp_path, *small, target="fig_compare")["study_fit"] == 6


def test_the_experiment_of_the_docs_needs_only_its_module_and_is_published(project):
    page = (ROOT / "docs/extending.md").read_text("utf-8")
    module = re.search(r"```python\n# (\S+/experiments/\S+)\n(.*?)```", page, re.DOTALL)
    (project / module[1]).write_text(module[2])
    snakemake(project, "fig_slips", "--cores", "1", config=())
    table = pd.read_csv(project / "reports/tables/fig_slips.csv")
    assert len(table) == 4 and set(table["seeds"]) == {3}
    assert (project / "reports/figures/fig_slips.png").exists()


def test_a_job_run_by_itself_equals_the_forked_one(built, project):
    (job,) = (path.relative_to(built) for path in built.glob("results/custom/fits/gl/T3_seed1_*"))
    listing = snakemake(project, job, "--dry-run", "--force", "--printshellcmds")
    (project / job).unlink()
    shell = re.findall(r"PYTHONPATH=src.*", listing)[-1]
    subprocess.run(["bash", "-c", shell], cwd=project, check=True)
    assert scores(project / job).equals(scores(built / job))
