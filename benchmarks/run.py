"""Time sfqi's solvers against their peers. See docs/benchmarks.md."""

import os

# BLAS reads these as it loads, here and in every worker.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import argparse
import functools
import json
import pickle
import signal
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from cases import CASES, certify
from contenders import CONTENDERS
from problem import Problem
from scaling import scaling
from tables import scaling_table, speed_tables

HERE = Path(__file__).parent
OURS = ("sfqi", "sfqi_certified")
FEWEST_ROUNDS, MOST_ROUNDS, SECONDS_OF_ROUNDS = 3, 15, 30
LONG = 600  # seconds


def interpreter(environment: str | None) -> str:
    """The Python of a peer's environment, which uv builds on first use."""
    if environment is None:
        return sys.executable
    folder = HERE / ".environments" / environment
    requirements = HERE / "environments" / f"{environment}.txt"
    subprocess.run(["uv", "venv", "-q", "--allow-existing", "-p", "3.11", folder], check=True)
    subprocess.run(["uv", "pip", "install", "-q", "-p", folder, "-r", requirements], check=True)
    return str(folder / "bin" / "python")


@functools.cache
def worker(environment: str | None) -> subprocess.Popen:
    """It ends when this process does, and its input closes."""
    command = [interpreter(environment), HERE / "worker.py"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def measure(path: Path, solver: str, limit: float, loosest: float = 1.0) -> dict:
    """The median accurate run of a solver, or a lower bound on its time."""
    process, runs = worker(CONTENDERS[solver][2]), []
    print(json.dumps([str(path), solver, limit, loosest]), file=process.stdin, flush=True)
    answers = (json.loads(line) for line in process.stdout if line.startswith("{"))
    while "exit" not in (answer := next(answers, {"exit": 1})):
        runs.append(answer)
    if accurate := [run for run in runs if run["accurate"]]:
        # Not the fastest: a short run finds a quiet moment more easily than a long one.
        accurate.sort(key=lambda run: sum(run["times"]))
        status, run = "accurate", accurate[(len(accurate) - 1) // 2]
    elif answer["exit"]:
        status, seconds = (
            ("limit", limit) if answer["exit"] == -signal.SIGPROF else ("crash", np.nan)
        )
        return {
            "status": status,
            "seconds": seconds,
            "tol": np.nan,
            "error": np.nan,
            "warm": np.nan,
        }
    else:
        status, run = "inaccurate", runs[-1]
    times = run["times"]
    result = {"status": status, "seconds": sum(times), "tol": run["tol"], "error": run["error"]}
    return result | {"warm": np.mean(times[1:] or np.nan)}


def one_pass(problem: Problem) -> float:
    """Seconds to compute Xᵀy for every task."""
    tasks = list(zip(problem.designs, problem.sequence[0], strict=True))
    return min(timeit.repeat(lambda: [y @ x for x, y in tasks], "", time.thread_time, 20, 1))


def take_turns(run: Callable[..., dict], first: dict[str, dict]) -> dict[str, dict]:
    """Time sfqi and then the best peer, the last of `first`, and keep the round of median ratio.

    A shared machine's speed drifts, so only times from the same moment can be compared.
    """
    rival = list(first)[-1]
    affordable = int(SECONDS_OF_ROUNDS / sum(result["seconds"] for result in first.values()))
    rounds = [
        {solver: run(solver, LONG, result["tol"]) for solver, result in first.items()}
        for _ in range(int(np.clip(affordable, FEWEST_ROUNDS, MOST_ROUNDS)))
    ]
    ratios = [turn[rival]["seconds"] / turn["sfqi"]["seconds"] for turn in rounds]
    median = rounds[np.argsort(ratios)[(len(rounds) - 1) // 2]]
    median["sfqi"] |= {"least_ratio": min(ratios), "most_ratio": max(ratios)}
    return median


def race(name: str, solvers: list[str], patience: float) -> Iterator[dict]:
    """Run a case. A peer is stopped once it cannot be the best, or is far behind sfqi."""
    case = CASES[name]
    problem = case.pose()
    certify(problem)
    pass_seconds = one_pass(problem)
    ours, best_peer, rival = 0.0, np.inf, None
    results: dict[str, dict] = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "problem.pickle"
        path.write_bytes(pickle.dumps(problem))

        def run(solver: str, limit: float, loosest: float = 1.0) -> dict:
            result = measure(path, solver, limit, loosest)
            print(name, solver, result["status"], f"{result['seconds']:.4f} s", file=sys.stderr)
            return result

        for solver in filter(solvers.__contains__, (*OURS, *case.peers)):
            limit = min(max(25, 1.25 * case.lead * ours), max(1.5, 1.5 * best_peer))
            results[solver] = result = run(solver, LONG if solver in OURS else patience * limit)
            if solver == "sfqi" and result["status"] == "accurate":
                ours = result["seconds"]
            elif solver not in OURS and result["status"] == "accurate":
                best_peer, rival = min((best_peer, rival), (result["seconds"], solver))
        if rival and ours:
            results |= take_turns(
                run, {s: results[s] for s in (*OURS[::-1], rival) if s in results}
            )
    for solver, result in results.items():
        result["warm_passes"] = result.pop("warm") / pass_seconds
        yield {"case": name, "solver": solver} | result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", nargs="+", choices=[*CASES, "scaling"], help="default: all")
    parser.add_argument("--solver", nargs="+", choices=list(CONTENDERS), help="default: all")
    parser.add_argument("--patience", type=float, default=1, help="multiplies peers' time limits")
    arguments = parser.parse_args()
    names, solvers = arguments.case or [*CASES, "scaling"], arguments.solver or list(CONTENDERS)

    def publish(rows: list[dict], name: str, render) -> None:
        if not rows:
            return
        table = pd.DataFrame(rows)
        print(render(table), end="\n\n", flush=True)
        if arguments.solver:  # Only a whole case can replace its record.
            return
        record = HERE / "results" / f"{name}.csv"
        if record.exists():
            others = pd.read_csv(record)
            table = pd.concat([others[~others["case"].isin(table["case"])], table])
        table.to_csv(record, index=False, float_format="%.4g")

    races = [race(name, solvers, arguments.patience) for name in names if name in CASES]
    publish([row for rows in races for row in rows], "speed", speed_tables)
    publish(list(scaling()) if "scaling" in names else [], "scaling", scaling_table)


if __name__ == "__main__":
    main()
