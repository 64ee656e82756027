"""Time and memory of `sfqi fit` at a given λ, from the file to the saved model.

    python benchmarks/logs.py [--cases tall wide] [--formats csv parquet]

The tall CSV file takes 0.7 GB of temporary disk.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.csv
import pyarrow.parquet

# Rows, features and λ.
CASES = {"tall": (1_000_000, 50, 4000), "wide": (3_000, 5_000, 150)}
FORMATS = ["csv", "parquet"]


def write_log(path: Path, n_rows: int, n_features: int) -> None:
    """Ten tasks and two actions. Five features drive the reward, and all of them persist."""
    rng = np.random.default_rng(0)
    tasks, actions = rng.integers(10, size=n_rows), rng.integers(2, size=n_rows)
    weights = rng.normal(size=(10, 2, 5))
    states = rng.normal(size=(n_features, n_rows))
    rewards = (weights[tasks, actions] * states[:5].T).sum(axis=1) + rng.normal(size=n_rows)
    columns = {"task": tasks, "action": actions, "reward": rewards.round(4)}
    for j, state in enumerate(states):
        columns[f"x{j}"] = state.round(4)
        columns[f"next_x{j}"] = (0.6 * state + 0.8 * rng.normal(size=n_rows)).round(4)
    write = pyarrow.csv.write_csv if path.suffix == ".csv" else pyarrow.parquet.write_table
    write(pyarrow.table(columns), path)


def measure(case: str, suffix: str, folder: Path) -> dict:
    n_rows, n_features, lam = CASES[case]
    log = folder / f"{case}.{suffix}"
    # In a process of its own, since a child starts with its parent's peak memory.
    writer = multiprocessing.Process(target=write_log, args=(log, n_rows, n_features))
    writer.start()
    writer.join()
    command = [sys.executable, "-m", "sfqi.cli", "fit", str(log), "--gamma", "0.9"]
    started = time.perf_counter()
    with subprocess.Popen([*command, "--lam", str(lam), "--out", folder / "model.json"]) as fit:
        _, status, usage = os.wait4(fit.pid, 0)
    wall = time.perf_counter() - started
    if status:
        raise SystemExit(f"the fit of {log.name} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    sizes = {"rows": n_rows, "features": n_features, "format": suffix}
    return sizes | {"cpu_seconds": sum(usage[:2]), "wall_seconds": wall, "peak_gb": peak}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    options, rows = parser.parse_args(), []
    for case in options.cases:
        for suffix in options.formats:
            with tempfile.TemporaryDirectory() as scratch:
                rows.append(measure(case, suffix, Path(scratch)))
    table = pd.DataFrame(rows).round(2)
    print(table.to_string(index=False))
