"""Hand one job to the process of `warm.py`, or start the runner if there is none, as on a cluster.

The job is the same either way. This starts once a job, so it imports as little as it can.
"""

import os
import socket
import sys

FOLDER = "SFQI_WARM_FOLDER"


def submit(words: list[str]) -> None:
    if FOLDER not in os.environ:
        os.execv(sys.executable, [sys.executable, "-m", "sfqi.replication.runner", *words])
    os.chdir(os.environ[FOLDER])
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect("socket")
        connection.sendall("\0".join(words).encode())
        connection.shutdown(socket.SHUT_WR)
        answer = connection.makefile("rb").read()
    sys.stderr.buffer.write(answer.rstrip(b"\0"))
    sys.stderr.flush()
    os._exit(not answer.endswith(b"\0"))


if __name__ == "__main__":
    submit(sys.argv[1:])
