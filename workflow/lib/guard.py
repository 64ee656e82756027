"""Keep a results folder to one run at a time, and its results to the calls that made them."""

import fcntl
import time
from pathlib import Path
from typing import IO

from sfqi.replication.runner import digest, last_record

# Taken before Snakemake looks at any result.
PLANNED = time.time()


def lock(results: Path) -> IO[str]:
    """Hold the folder until this process ends, however it ends."""
    results.mkdir(parents=True, exist_ok=True)
    file = (results / ".lock").open("a")
    advice = "Wait for it to end, or add run=NAME to --config to work in another folder."
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise RuntimeError(f"Another run is using {results}/. {advice}") from None
    if any(PLANNED < run.stat().st_mtime < time.time() for run in results.glob("runs/*.json")):
        raise RuntimeError(f"Another run changed {results}/ while this one started. Run it again.")
    return file


def is_current(log: Path, call: str) -> bool:
    """Whether the job's last run, which wrote this log, succeeded with this very call."""
    return last_record(log).get("call") == digest(call)


def outdate(outputs: list[Path], marker: Path) -> None:
    """Make the marker, which is an input of their job, newer than those outputs that exist."""
    if any(o.exists() and o.stat().st_mtime >= marker.stat().st_mtime for o in outputs):
        marker.touch()
