"""Time solvers in this Python's environment. Each line of input is [PROBLEM, SOLVER, LIMIT, TOL].

A solver's tolerance is tightened from TOL until every solve is accurate. Each run prints JSON.
Runs happen in a fork, so that compiled code is kept when SIGPROF ends one after LIMIT seconds of
CPU time. The last line of each answer is the fork's exit code.
"""

import json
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

SECONDS_OF_REPEATS = 0.2


def attempt(problem: Problem, run: Run, tol: float, limit: float) -> dict:
    """Time each solve in turn, up to the first that is not accurate."""
    solves, times, errors = run(tol), [], []
    for step, optimum in enumerate(problem.optima):
        signal.setitimer(signal.ITIMER_PROF, max(limit - sum(times), 1e-3))
        start = time.thread_time()
        weights = next(solves)
        times.append(time.thread_time() - start)
        signal.setitimer(signal.ITIMER_PROF, 0)
        errors.append(problem.objective(step, weights) / optimum - 1)
        if not errors[-1] <= ACCURACY:
            break
    result = {"tol": tol, "times": times, "error": max(errors)}
    result["accurate"] = bool(errors[-1] <= ACCURACY)
    print(json.dumps(result), flush=True)
    return result


def search(problem: Problem, name: str, limit: float, loosest: float) -> None:
    set_up, tolerances, _ = CONTENDERS[name]
    run = set_up(problem)
    for tol in (tol for tol in tolerances if tol <= loosest):
        result = attempt(problem, run, tol, limit)
        if result["accurate"]:
            spent = sum(result["times"])
            while spent < SECONDS_OF_REPEATS:
                spent += sum(attempt(problem, run, tol, limit)["times"])
            return


def serve(path: str, name: str, limit: float, loosest: float) -> int:
    problem = pickle.loads(Path(path).read_bytes())
    list(CONTENDERS[name][0](problem.miniature())(1e-4))
    if fork := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1])
    try:
        search(problem, name, limit, loosest)
    except Exception:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # Accuracy is judged here, whatever a solver thinks of it.
    for line in sys.stdin:
        print(json.dumps({"exit": serve(*json.loads(line))}), flush=True)
