"""The CPU time of whole runs, beside release 0.1.0. See docs/benchmarks.md.

The release's source comes from this repository's history, and runs in this Python.
"""

import argparse
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

ROOT = Path(__file__).parents[1]
RECORD = ROOT / "benchmarks/results/release.csv"
RELEASE = "67ab802"
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def chain_tasks(n_tasks: int, n_features: int) -> list:
    from sfqi.domains.chain_walk import ChainFeatures, ChainWalk

    features = ChainFeatures(np.log(n_features - 17), 0)
    return features.transitions(ChainWalk().sample(n_tasks, 30, 0))


def fqi(method: str, tasks: list, lam: float = 0.1, **options: float) -> None:
    import sfqi

    fitted = sfqi.FittedQ(tasks, method, discount=0.9, bias="mean", **options)
    if not fitted.run(lam, max_iterations=30, tol=0, solver_tol=1e-4).solver_converged:
        raise SystemExit("a regression was not certified")


def learn(tasks: list) -> None:
    import sfqi

    sfqi.learn(tasks, "gl_then_fl", discount=0.9)


# What is run, T and d.
RUNS: dict[str, tuple[Callable[[list], None], int, int]] = {
    "fl_small": (partial(fqi, "fl"), 10, 72),
    "fl_100": (partial(fqi, "fl"), 100, 420),
    "fl_wide": (partial(fqi, "fl"), 30, 8000),
    "fl_wider": (partial(fqi, "fl"), 30, 32000),
    "fl_200": (partial(fqi, "fl"), 200, 2998),
    "sgl": (partial(fqi, "sgl"), 10, 3000),
    "gl_fl": (partial(fqi, "gl_fl"), 10, 3000),
    "gl_mean": (partial(fqi, "gl", shared_mean=1.0), 10, 1000),
    "gl_mean_wide": (partial(fqi, "gl", shared_mean=1.0), 10, 3000),
    "learn": (learn, 10, 1000),
}
# On the README's example. Each fit starts with no kernel compiled; the prediction follows it.
COMMANDS = {
    "first_fit": "fit demo/logs.csv --gamma 0.9 --out model.json",
    "predict": "predict model.json demo/states.csv",
}


def time_run(name: str) -> float:
    run, n_tasks, n_features = RUNS[name]
    run(chain_tasks(2, 600))  # loads or compiles the kernels
    tasks = chain_tasks(n_tasks, n_features)
    start = time.process_time()
    run(tasks)
    return time.process_time() - start


def measure(name: str, source: Path, folder: Path) -> float:
    """In a new process that imports sfqi from `source`, and keeps its files in `folder`."""
    kernels = folder / ("first kernels" if name in COMMANDS else "kernels")
    settings = ONE_THREAD | {"PYTHONPATH": str(source), "NUMBA_CACHE_DIR": str(kernels)}
    python = partial(subprocess.check_output, cwd=folder, env=os.environ | settings)
    if name in RUNS:
        return float(python([sys.executable, __file__, "--time", name]))
    python([sys.executable, "-m", "compileall", "-q", source])
    python([sys.executable, ROOT / "examples/greenhouses.py", "demo"])
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    python([sys.executable, "-m", "sfqi.cli", *COMMANDS[name].split()])
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def compare(names: list[str]) -> None:
    import pandas as pd

    table = pd.read_csv(RECORD, index_col="work") if RECORD.exists() else pd.DataFrame()
    with TemporaryDirectory() as old, TemporaryDirectory() as new:
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", old], input=archive, check=True)
        for name in names:
            release = measure(name, Path(old, "src"), Path(old))
            now = measure(name, ROOT / "src", Path(new))
            table.loc[name, ["release", "now", "speed_up"]] = release, now, release / now
            table.to_csv(RECORD, index_label="work", float_format="%.3g")
            print(f"{name}: {release:.3g} s, now {now:.3g} s, {release / now:.1f}×", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", nargs="+", choices=[*RUNS, "commands"], help="default: all")
    parser.add_argument("--time", choices=RUNS, help="time one run of the sfqi that is imported")
    arguments = parser.parse_args()
    if arguments.time:
        print(time_run(arguments.time))
    else:
        chosen = arguments.work or [*RUNS, "commands"]
        compare([name for work in chosen for name in (COMMANDS if work == "commands" else [work])])
