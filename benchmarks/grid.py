"""The CPU time of the pipeline beside release 0.1.0, on that release's grid.

    python benchmarks/grid.py RELEASE

RELEASE is a clone of that release, with its environment in `.venv`. Both projects are copied, and
each run's time includes Snakemake's own process. The quick scale starts with no kernel compiled.
The thesis's figures then run on one seed, with T = 100 at k = 2 and 4 standing for the many tasks,
and the sensitivity study's reference for all of its settings.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import yaml

ROOT = Path(__file__).parents[1]
GRID = ["fig_6_1", "fig_6_4", "sensitivity", "fig_6_2", "fig_6_3"]
SECTIONS = ["chain_walk", "fig_6_1", "fig_6_4", "sensitivity", "synthetic"]


def copy_project(project: Path, copy: Path) -> None:
    shutil.copytree(project / "src", copy / "src", ignore=shutil.ignore_patterns("*.nbi", "*.nbc"))
    shutil.copy(project / "Snakefile", copy)
    for part in ("config", "envs", "profiles", "workflow", "reports/outside"):
        shutil.copytree(project / part, copy / part)


def cpu_seconds(python: Path, project: Path, *arguments: str) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    command = [python, "-m", "snakemake", "--cores", "1", *arguments]
    subprocess.run(command, cwd=project, env=os.environ | {"PYTHONPATH": "src"}, check=True)
    return round(used() - before, 1)


def release_grid(release: Path, is_current: bool) -> dict:
    paper = yaml.safe_load((release / "config/paper.yaml").read_text())
    grid = {"seeds": 1} | {section: paper[section] for section in SECTIONS}
    grid["fig_6_4"]["many_tasks"].update(n_tasks=[100], log_noise=[2, 4])
    grid["sensitivity"]["changes"] = []
    if is_current:
        grid["fig_6_4"]["many_tasks"]["narrowed_lams"] = None
    return grid


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path)
    release = parser.parse_args().release.resolve()
    versions = {"release": (release, release / ".venv/bin/python"), "now": (ROOT, sys.executable)}
    seconds = {}
    for version, (project, python) in versions.items():
        with TemporaryDirectory() as folder:
            copy = Path(folder)
            copy_project(project, copy)
            (copy / "grid.yaml").write_text(yaml.dump(release_grid(release, version == "now")))
            # The release's own quick targets, as later ones would be no like for like.
            quick = [path.stem for path in sorted(release.glob("reports/tables/*.csv"))]
            tables = [f"results/paper/tables/{name}.csv" for name in GRID]
            seconds[version] = {
                "quick scale, cold": cpu_seconds(
                    python, copy, *quick, "notebooks", "--config", "scale=quick"
                ),
                "grid, one seed": cpu_seconds(python, copy, *tables, "--configfile", "grid.yaml"),
            }
    table = pd.DataFrame(seconds).rename_axis("work")
    table["share"] = (table["now"] / table["release"]).round(2)
    table.to_csv(ROOT / "benchmarks/results/grid.csv")
    print(table)


if __name__ == "__main__":
    main()
