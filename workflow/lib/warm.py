"""Fork jobs from one process that has imported their code and loaded the solvers.

That takes longer than most jobs, of which there are thousands. `submit.py` is the other end.
"""

import contextlib
import gc
import inspect
import os
import pkgutil
import re
import select
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from functools import cache

from submit import FOLDER


class Server:
    """Snakemake's end: it lasts until `stop`, or until Snakemake dies."""

    def __init__(self, python_path: str) -> None:
        self.folder = tempfile.TemporaryDirectory()
        os.environ[FOLDER] = self.folder.name
        threads = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")}
        with socket.socket(socket.AF_UNIX) as listener:
            # A socket's path may have only 108 bytes.
            with contextlib.chdir(self.folder.name):
                listener.bind("socket")
            listener.listen(1024)
            self.process = subprocess.Popen(
                [sys.executable, __file__, str(listener.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[listener.fileno()],
                env=os.environ | threads | {"PYTHONPATH": python_path},
            )

    def stop(self) -> None:
        self.process.communicate()
        self.folder.cleanup()


def serve(listener: socket.socket) -> None:
    jobs: set[int] = set()
    # Snakemake holds the other end of the standard input.
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as connection:
            # What fails here fails again in the job, which reports it.
            with contextlib.suppress(Exception):
                words = connection.makefile("rb").read().decode().split("\0")
                for name in re.findall(r'"((?:sfqi|sklearn)\.[\w.]+:\w+)"', words[0]):
                    load(name)
            if (job := os.fork()) == 0:
                run_job(connection, words)
        jobs = {each for each in {*jobs, job} if not os.waitpid(each, os.WNOHANG)[0]}
    # A job that outlived Snakemake could write into the results of the next run.
    for job in jobs:
        os.kill(job, signal.SIGKILL)
        os.waitpid(job, 0)


@cache
def load(name: str) -> None:
    """A user's own modules are left to the job, as they may start threads, which a fork loses."""
    from sfqi.replication.runner import job_function

    if inspect.isfunction(pkgutil.resolve_name(name)):
        job_function(name)
    if ".experiments." in name or ".running:" in name:
        load_solvers()
    if ".figures." in name:
        load_matplotlib()
    # Otherwise a job's first collection would copy every page that holds an object.
    gc.freeze()


@cache
def load_solvers() -> None:
    """Load or compile the Numba kernels that most jobs use."""
    import numpy as np

    import sfqi

    for penalty in ("lasso", "group", "trace"):
        sfqi.solve([np.eye(2, 5000)] * 2, [np.ones(2)] * 2, penalty, 1)


def load_matplotlib() -> None:
    pkgutil.resolve_name("sfqi.replication.figures.style")
    for backend in ("agg", "pdf", "pgf"):
        pkgutil.resolve_name(f"matplotlib.backends.backend_{backend}")


def run_job(connection: socket.socket, words: list[str]) -> None:
    """Send back what the job prints, and then a zero byte if it succeeded."""
    for stream in (sys.stdout, sys.stderr):
        os.dup2(connection.fileno(), stream.fileno())
    # The old streams remember whether the server's were a terminal or a seekable file.
    sys.stdout = sys.stderr = connection.makefile("w", buffering=1, encoding="utf-8")
    try:
        from sfqi.replication import runner

        runner.main(words)
        print("\0", end="", file=sys.stderr)
    except SystemExit as message:
        print(message, file=sys.stderr)
    except Exception:
        traceback.print_exc()
    finally:
        sys.stderr.flush()
        os._exit(0)


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
