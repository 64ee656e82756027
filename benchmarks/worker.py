"""Time solvers in this Python's environment. Each line of input is [PROBLEM, SOLVER, LIMIT, TOL].

A solver's tolerance is tightened from TOL until every solve is accurate. Each run prints JSON.
Runs happen in a fork, so that compiled code is kept when SIGPROF ends one after LIMIT seconds of
CPU time. The last line of each answer is the fork's exit code.
"""

import functools
import json
import math
import os
import pickle
import signal
import sys
import time
import traceback
import warnings
from pathlib import Path

from contenders import CONTENDERS, Run
from problem import ACCURACY, Problem

SECONDS_OF_REPEATS = 0.1


def attempt(problem: Problem, run: Run, tol: float, limit: float) -> dict:
    """Time each solve in turn, up to the first that is not accurate."""
    solves, times, gaps = run(tol), [], []
    for step in range(len(problem.lams)):
        signal.setitimer(signal.ITIMER_PROF, max(limit - sum(times), 1e-3))
        start = time.thread_time()
        weights = next(solves)
        times.append(time.thread_time() - start)
        signal.setitimer(signal.ITIMER_PROF, 0)
        gaps.append(problem.gap(step, weights))
        if not gaps[-1] <= ACCURACY:
            break
    result = {"tol": tol, "times": times, "gap": gaps[-1], "accurate": bool(gaps[-1] <= ACCURACY)}
    print(json.dumps(result), flush=True)
    return result


def search(problem: Problem, run: Run, tolerances: list[float], limit: float) -> None:
    while tolerances:
        start, result = time.thread_time(), attempt(problem, run, tolerances[0], limit)
        if result["accurate"]:
            while time.thread_time() - start < SECONDS_OF_REPEATS:
                attempt(problem, run, tolerances[0], limit)
            return
        # A step is half a decade, and one is taken for each decade that the gap is too large.
        tolerances = tolerances[max(1, int(math.log10(min(1, result["gap"]) / ACCURACY))) :]


@functools.lru_cache(1)
def load(path: str) -> Problem:
    return pickle.loads(Path(path).read_bytes())


def serve(path: str, name: str, limit: float, loosest: float) -> int:
    problem, (set_up, tolerances, _) = load(path), CONTENDERS[name]
    # Which of sfqi's kernels are loaded depends on the problem.
    list(set_up(problem if name == "sfqi" else problem.miniature())(1e-6))
    run = set_up(problem)
    if fork := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1])
    try:
        search(problem, run, [tol for tol in tolerances if tol <= loosest], limit)
    except Exception:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # Accuracy is judged here, whatever a solver thinks of it.
    for line in sys.stdin:
        print(json.dumps({"exit": serve(*json.loads(line))}), flush=True)
