"""Record what a run was made of."""

import json
import os
import platform
import shutil
import subprocess
import time
from datetime import UTC, datetime
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import pandas as pd

from sfqi.replication.runner import last_record, usage

PACKAGES = {"sfqi", "numpy", "scipy", "numba", "cvxpy", "clarabel", "scs", "pandas"}
PACKAGES |= {"matplotlib", "snakemake", "scikit-learn"}


def _output(*command: str) -> str:
    if not shutil.which(command[0]):
        return ""
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def describe(config: dict[str, Any], project: Path) -> dict[str, Any]:
    git = ("git", "-C", str(project))
    models = [line for line in _output("lscpu").splitlines() if line.startswith("Model name")]
    return {
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "commit": _output(*git, "rev-parse", "HEAD") or None,
        "uncommitted": _output(*git, "diff", "HEAD", "--name-only", "--", ":!reports").split(),
        "python": platform.python_version(),
        "packages": dict(
            sorted((d.name, d.version) for d in distributions() if d.name.lower() in PACKAGES)
        ),
        "hardware": {
            "system": f"{platform.system()} {platform.machine()}",
            "processor": models[0].partition(":")[2].strip() if models else platform.processor(),
            "cores": os.cpu_count(),
            "memory_gb": round(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9, 1),
        },
        "config": config,
    }


def save(run: dict[str, Any], outcome: str, path: Path) -> None:
    """Write the record, with the time and the memory that the run has used so far."""
    used, elapsed = usage(), datetime.now(UTC) - datetime.fromisoformat(run["started"])
    totals = {
        "outcome": outcome,
        "seconds": elapsed.total_seconds() // 1,
        "cpu_seconds": round(used["cpu_seconds"]),
        "job_cpu_seconds": round(used["cpu_seconds"] - time.process_time()),
        "largest_job_mb": used["peak_mb"],
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(totals | run, indent=1) + "\n")


def made_during(run: dict[str, Any], file: Path) -> bool:
    started = datetime.fromisoformat(run["started"]).timestamp()
    return file.exists() and file.stat().st_mtime >= started


def resources(logs: Path) -> pd.DataFrame:
    """Each rule's CPU time and peak memory, from the last line of its jobs' logs."""
    jobs = pd.DataFrame(filter(None, map(last_record, logs.rglob("*.log"))))
    table = jobs.groupby("rule", as_index=False).agg(
        jobs=("rule", "size"),
        cpu_seconds=("cpu_seconds", "sum"),
        longest_seconds=("cpu_seconds", "max"),
        peak_mb=("peak_mb", "max"),
    )
    return table.sort_values("cpu_seconds", ascending=False).round(1)
