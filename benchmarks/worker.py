"""Time solvers in this Python's environment. Each line of input is [PROBLEM, SOLVER, LIMIT].

A solver's tolerance is tightened until every solve is accurate, with a line of JSON for each run.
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


def search(problem: Problem, name: str, limit: float) -> None:
    set_up, tolerances, _ = CONTENDERS[name]
    run = set_up(problem)
    for tol in tolerances:
        result = attempt(problem, run, tol, limit)
        if result["accurate"]:
            for _ in range(min(10, int(1.5 / sum(result["times"])))):
                attempt(problem, run, tol, limit)
            return


def serve(path: str, name: str, limit: float) -> int:
    problem = pickle.loads(Path(path).read_bytes())
    list(CONTENDERS[name][0](problem.miniature())(1e-4))
    if fork := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1])
    try:
        search(problem, name, limit)
    except Exception:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # Accuracy is judged here, whatever a solver thinks of it.
    for line in sys.stdin:
        print(json.dumps({"exit": serve(*json.loads(line))}), flush=True)
