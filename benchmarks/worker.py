"""Time one solver on one pickled problem: `worker.py PROBLEM SOLVER LIMIT`.

It tightens the solver's tolerance until every solve is accurate, and prints a line of JSON for each
run. A run that uses LIMIT seconds of CPU is ended by SIGPROF, which also interrupts compiled code.
"""

import json
import pickle
import signal
import sys
import time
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


def main(path: str, name: str, limit: str) -> None:
    warnings.simplefilter("ignore")  # Accuracy is judged here, whatever a solver thinks of it.
    problem = pickle.loads(Path(path).read_bytes())
    set_up, tolerances, _ = CONTENDERS[name]
    list(set_up(problem.miniature())(1e-4))
    run = set_up(problem)
    for tol in tolerances:
        result = attempt(problem, run, tol, float(limit))
        if result["accurate"]:
            for _ in range(min(10, int(1.5 / sum(result["times"])))):
                attempt(problem, run, tol, float(limit))
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
