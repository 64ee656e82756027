"""Fork the chain walk's jobs from one process that has loaded the solvers.

Importing NumPy, SciPy and Numba takes longer than most of those jobs, of which there are 1,500.
Run as a script, this file hands one job to that process, or starts the runner itself if there is
none, as on a cluster. The job is the same either way.
"""

import json
import os
import socket
import sys

ADDRESS = "SFQI_WARM_SOCKET"
RUNNER = "sfqi.replication.runner"


class Server:
    """Snakemake's end: it lasts until `stop`, or until Snakemake dies."""

    def __init__(self) -> None:
        import subprocess
        import tempfile

        self.folder = tempfile.TemporaryDirectory()
        os.environ[ADDRESS] = os.path.join(self.folder.name, "socket")
        threads = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")}
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(os.environ[ADDRESS])
            listener.listen(1024)
            self.process = subprocess.Popen(
                [sys.executable, __file__, "--serve", str(listener.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[listener.fileno()],
                env=os.environ | threads | {"PYTHONPATH": "src"},
            )

    def stop(self) -> None:
        self.process.communicate()
        self.folder.cleanup()


def serve(listener: socket.socket) -> None:
    import contextlib
    import select

    # Snakemake holds the other end of the standard input.
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        from sfqi.replication.experiments import chain_walk

        chain_walk.load_solvers()
        with listener.accept()[0] as connection:
            if os.fork() == 0:
                run_job(connection)
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    with contextlib.suppress(ChildProcessError):
        while os.wait():
            pass


def run_job(connection: socket.socket) -> None:
    """Send back what the job prints as errors, and then a zero byte if it succeeded."""
    import traceback

    from sfqi.replication import runner

    os.dup2(connection.fileno(), sys.stderr.fileno())
    try:
        runner.main(json.loads(connection.makefile().readline()))
        print("\0", end="", file=sys.stderr)
    except Exception:
        traceback.print_exc()
    finally:
        sys.stderr.flush()
        os._exit(0)


def submit(arguments: list[str]) -> None:
    if ADDRESS not in os.environ:
        os.execv(sys.executable, [sys.executable, "-m", RUNNER, *arguments])
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(os.environ[ADDRESS])
        connection.sendall(json.dumps(arguments).encode() + b"\n")
        answer = connection.makefile("rb").read()
    sys.stderr.buffer.write(answer.rstrip(b"\0"))
    sys.exit(not answer.endswith(b"\0"))


if __name__ == "__main__":
    if sys.argv[1] == "--serve":
        serve(socket.socket(fileno=int(sys.argv[2])))
    else:
        submit(sys.argv[1:])
