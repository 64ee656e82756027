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
from pathlib import Path

import numpy as np
import pandas as pd
from cases import CASES, CELLS, PEERS
from contenders import CONTENDERS
from figure import draw_map
from scaling import scaling
from tables import milliseconds

HERE = Path(__file__).parent
QUICK, LONG = 0.5, 600  # seconds
# A peer may take this many seconds, but within these multiples of sfqi's time.
PEER_SECONDS, PEER_MULTIPLES = 2, np.array([10, 100])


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
        run = sorted(accurate, key=lambda run: sum(run["times"]))[(len(accurate) - 1) // 2]
        return {"status": "accurate", "seconds": sum(run["times"]), "tol": run["tol"]}
    if answer["exit"] == -signal.SIGPROF:
        return {"status": "limit", "seconds": limit}
    return {"status": "crash" if answer["exit"] else "inaccurate", "seconds": np.nan}


def take_turns(path: Path, first: dict[str, dict]) -> dict[str, dict]:
    """Time sfqi and then the best peer, and keep the round of median ratio.

    A shared machine's speed drifts, so only times from the same moment can be compared.
    """
    is_quick = sum(result["seconds"] for result in first.values()) < QUICK
    rounds = [
        {solver: measure(path, solver, LONG, result["tol"]) for solver, result in first.items()}
        for _ in range(3 if is_quick else 1)
    ]
    rounds.sort(key=lambda turn: np.divide(*(result["seconds"] for result in turn.values())))
    return rounds[len(rounds) // 2]


def race(name: str, patience: float) -> list[dict]:
    """Run a case. A peer is stopped once it cannot be the best, or is far behind sfqi."""
    case = (CASES | CELLS)[name]
    problem = case.pose()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "problem.pickle"
        path.write_bytes(pickle.dumps(problem))
        results, rival = {"sfqi": measure(path, "sfqi", LONG)}, None
        limit = patience * np.clip(PEER_SECONDS, *PEER_MULTIPLES * results["sfqi"]["seconds"])
        for peer in PEERS[case.penalty]:
            results[peer] = result = measure(path, peer, limit)
            if result["status"] == "accurate" and result["seconds"] < limit:
                limit, rival = result["seconds"], peer
        if rival:
            results |= take_turns(path, {solver: results[solver] for solver in ("sfqi", rival)})
    about = {"case": name} | vars(case)
    return [about | {"solver": s, "is_best_peer": s == rival} | r for s, r in results.items()]


def record(name: str, rows: list[dict]) -> None:
    """Replace these cases' rows in a table of results."""
    table, path = pd.DataFrame(rows), HERE / "results" / f"{name}.csv"
    if path.exists():
        others = pd.read_csv(path)
        table = pd.concat([others[~others["case"].isin(table["case"])], table])
    table.to_csv(path, index=False, float_format="%.5g")


def main() -> None:
    names = [*CELLS, *CASES, "scaling"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", nargs="+", choices=names, default=names, help="default: all")
    parser.add_argument("--patience", type=float, default=1, help="multiplies peers' time limits")
    arguments = parser.parse_args()
    for name in arguments.case:
        if name == "scaling":
            record(name, list(scaling()))
            continue
        rows = race(name, arguments.patience)
        record("map" if name in CELLS else "speed", rows)
        times = (f"{row['solver']} {milliseconds(row['status'], row['seconds'])}" for row in rows)
        print(f"{name}, in ms:", "; ".join(times), flush=True)
    draw_map(pd.read_csv(HERE / "results" / "map.csv"), HERE / "results" / "map.png")


if __name__ == "__main__":
    main()
