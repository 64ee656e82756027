"""The pipeline as a user drives it, on a copy of the project with a tiny grid."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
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
TABLE = "reports/tables/fig_6_1.csv"


def command(*arguments):
    return [sys.executable, "-m", "snakemake", *arguments, "--configfile", "tiny.yaml"]


def snakemake(project, *arguments, succeeds=True, **options):
    run = subprocess.run(
        command(*arguments), cwd=project, capture_output=True, text=True, timeout=600, **options
    )
    assert (run.returncode == 0) == succeeds, run.stdout + run.stderr
    return run.stdout + run.stderr


def planned(project, *arguments):
    """How many jobs of each rule a dry run plans."""
    output = snakemake(project, "fig_6_1", "--dry-run", *arguments)
    counts = {rule: int(n) for rule, n in re.findall(r"^(\w+) +(\d+)$", output, re.MULTILINE)}
    return {rule: count for rule, count in counts.items() if rule not in ("total", "fig_6_1")}


def git(project, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", *identity, *arguments], cwd=project, check=True, capture_output=True)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Figure 6.1, built on one core by a machine with no TeX and a long TMPDIR, and committed."""
    project = tmp_path_factory.mktemp("project")
    for folder in ("config", "envs", "examples", "profiles", "src", "workflow"):
        shutil.copytree(ROOT / folder, project / folder)
    shutil.copy(ROOT / "Snakefile", project)
    (project / "tiny.yaml").write_text(TINY)
    tools = tmp_path_factory.mktemp("tools")
    for tool in ("bash", "cp", "mv", "tail", "which"):
        (tools / tool).symlink_to(shutil.which(tool))
    long_folder = tmp_path_factory.mktemp("temporary") / ("x" * 100)
    long_folder.mkdir()
    variables = os.environ | {"PATH": str(tools), "TMPDIR": str(long_folder)}
    output = snakemake(project, "fig_6_1", "--cores", "1", env=variables)
    (project / "first_run.txt").write_text(output)
    git(project, "init")
    git(project, "add", "reports/tables")
    git(project, "commit", "--message", "Tables")
    return project


@pytest.fixture
def project(built, tmp_path):
    return Path(shutil.copytree(built, tmp_path / "project"))


@pytest.fixture
def clone(project):
    """Committed reports and no results, as after `git clone`."""
    shutil.rmtree(project / "results")
    shutil.rmtree(project / ".snakemake")
    return project


def test_without_tex_the_figure_is_built_and_the_run_says_what_it_skipped(built):
    assert {path.suffix for path in built.glob("reports/figures/*")} == {".pdf", ".png"}
    assert "PGF figures and replication.pdf were skipped" in (built / "first_run.txt").read_text()


def test_a_run_warns_before_it_overwrites_and_ends_with_where_things_are(built):
    output = (built / "first_run.txt").read_text()
    warning, rest = output[output.index("This run changes") :].split("\n", 1)
    assert all(word in warning for word in ("fig_6_1.methods", "seeds", "run=NAME"))
    assert "8 of 8 jobs" in rest and "Figures: reports/figures/" in rest
    assert "rule chain_fit" not in output


def test_a_users_config_replaces_lists_and_may_write_exponents(built):
    table = pd.read_csv(built / TABLE)
    assert table[["method", "seeds"]].values.tolist() == [["gl", 2]]
    scores = pd.read_csv(built / "results/paper/fig_6_1/gl/T3_k2_seed0.csv")
    assert list(scores["lam"]) == [0.001, 1]


def test_a_run_records_its_config_versions_and_hardware(built):
    (record,) = (json.loads(path.read_text()) for path in built.glob("results/paper/runs/*"))
    assert (record["outcome"], record["config"]["seeds"]) == ("finished", 2)
    assert record["packages"]["pandas"] == pd.__version__
    assert record["hardware"]["cores"] == os.cpu_count()


def test_a_bad_setting_stops_the_run_and_is_named(built):
    output = snakemake(built, "--dry-run", "--config", "fig_6_1={n_task: [3]}", succeeds=False)
    assert "config.fig_6_1.n_task" in output
    assert "Traceback" not in output


def test_only_what_an_edit_affects_is_rerun(project):
    def edit(module):
        with (project / "src/sfqi" / module).open("a") as file:
            file.write("# edited\n")

    snakemake(project, "fig_6_1", "--cores", "1")
    edit("replication/figures/fig_6_1.py")
    assert planned(project) == {"draw_fig_6_1": 1}
    more = planned(project, "--config", "seeds=3")
    assert (more["chain_batch"], more["chain_fit"]) == (1, 1)
    edit("regression/solvers/kernels/newton.py")
    assert planned(project)["chain_fit"] == 2


def test_a_clone_recomputes_the_same_bytes_on_two_cores(built, clone):
    assert planned(clone)["chain_fit"] == 2
    snakemake(clone, "fig_6_1", "--cores", "2")
    for file in (TABLE, "reports/figures/fig_6_1.pdf"):
        assert (clone / file).read_bytes() == (built / file).read_bytes()


def test_a_job_ignores_the_rest_of_the_grid_and_other_scales_leave_the_reports(built, project):
    wider = ["--config", "scale=quick", "fig_6_1={n_tasks: [2, 3], methods: [fl, gl]}", "seeds=1"]
    snakemake(project, "reports/quick/tables/fig_6_1.csv", "--cores", "2", *wider)
    job = "fig_6_1/gl/T3_k2_seed0.csv"
    assert (project / "results/quick" / job).read_text() == (
        built / "results/paper" / job
    ).read_text()
    assert (project / TABLE).stat().st_mtime == (built / TABLE).stat().st_mtime


def test_a_killed_run_resumes_to_the_same_table(built, clone):
    arguments = command("fig_6_1", "--cores", "1")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    run = subprocess.Popen(arguments, cwd=clone, start_new_session=True, **quiet)
    while run.poll() is None and not any(clone.glob("results/paper/logs/fig_6_1/gl/*")):
        time.sleep(0.01)
    os.killpg(run.pid, signal.SIGKILL)
    assert run.wait() == -signal.SIGKILL
    # Even a torn file under the job's own name must not count as done.
    (log,) = clone.glob("results/paper/logs/fig_6_1/gl/*")
    (clone / "results/paper/fig_6_1/gl" / log.with_suffix(".csv").name).write_text("method,n_ta")
    (clone / TABLE).unlink()
    snakemake(clone, TABLE, "--cores", "1")
    assert (clone / TABLE).read_bytes() == (built / TABLE).read_bytes()


def test_verify_compares_with_git_and_names_what_differs(project):
    assert "agree" in snakemake(project, "verify", "--cores", "1")
    table = pd.read_csv(project / TABLE)
    table.assign(regret=table["regret"] * 1.1).to_csv(project / TABLE, index=False)
    git(project, "commit", "--all", "--message", "Wrong")
    table.to_csv(project / TABLE, index=False)
    output = snakemake(project, "verify", "--cores", "1", succeeds=False)
    assert "fig_6_1.csv: regret differs in 1 row(s)" in output


def test_a_figure_is_redrawn_from_its_table_alone(built, clone):
    shutil.rmtree(clone / "reports/figures")
    subprocess.run([sys.executable, "-m", "sfqi.replication.redraw"], cwd=clone, check=True)
    picture = "reports/figures/fig_6_1.png"
    assert (clone / picture).read_bytes() == (built / picture).read_bytes()
    assert not (clone / "results").exists()


def test_a_forked_job_that_fails_stops_the_run_with_its_error(clone):
    with (clone / "src/sfqi/replication/experiments/chain_walk.py").open("a") as file:
        file.write("def draw_batch(**settings: object):\n    raise ValueError('no batch today')\n")
    assert "no batch today" in snakemake(clone, "fig_6_1", "--cores", "1", succeeds=False)
    assert not any(clone.glob("results/paper/chain_walk/*"))


def test_a_method_and_a_domain_of_ones_own_run_from_another_folder(built, tmp_path):
    shutil.copytree(built / "examples", tmp_path / "examples")
    shutil.copy(built / "examples/own_research.yaml", tmp_path / "tiny.yaml")
    small = ["seeds=2", "compare={n_tasks: [10], n_rows: [40], options: {n_features: 25}}"]
    snakemake(tmp_path, "fig_compare", "-s", built / "Snakefile", "-c", "1", "--config", *small)
    table = pd.read_csv(tmp_path / "reports/own/tables/fig_compare.csv").set_index("method")
    assert table.regret["examples.own_research:Thresholded"] < table.regret["lasso"]
    assert (table.ci_low < table.ci_high).all()
    assert (tmp_path / "reports/own/figures/fig_compare.png").exists()
    git(tmp_path, "init")
    git(tmp_path, "check-ignore", "reports/own/tables/fig_compare.csv")


def test_the_experiment_of_the_docs_needs_only_its_module_and_its_figure(project):
    page = (ROOT / "docs/running.md").read_text("utf-8")
    package = project / "src/sfqi/replication"
    module = re.search(r"## Adding an experiment.*?```python\n(.*?)```", page, re.DOTALL)[1]
    (package / "experiments/coins.py").write_text(module)
    (package / "figures/fig_coins.py").write_text("def draw(table): return table.plot().figure")
    snakemake(project, "fig_coins", "--cores", "1", "--config", "scale=quick", "coins={flips: 4}")
    assert set(pd.read_csv(project / "reports/quick/tables/fig_coins.csv").heads * 4) <= set(
        range(5)
    )
    assert (project / "reports/quick/figures/fig_coins.png").exists()


def test_snakemakes_threads_stay_few_over_many_jobs(project):
    with (project / "Snakefile").open("a") as file:
        file.write("onsuccess:\n    end_run('finished')\n    import threading\n")
        file.write("    print('threads', threading.active_count())\n")
    batches = [f"results/paper/chain_walk/T3_seed{seed}.npz" for seed in range(40)]
    output = snakemake(project, *batches, "--cores", "1", "--config", "seeds=40")
    assert int(re.search(r"threads (\d+)", output)[1]) < 10


def test_a_job_run_by_itself_equals_the_forked_one(built, project):
    job = "results/paper/fig_6_1/gl/T3_k2_seed1.csv"
    listing = snakemake(project, job, "--dry-run", "--force", "--printshellcmds")
    (project / job).unlink()
    shell = re.findall(r"PYTHONPATH=src.*", listing)[-1]
    subprocess.run(["bash", "-c", shell], cwd=project, check=True)
    assert (project / job).read_bytes() == (built / job).read_bytes()
