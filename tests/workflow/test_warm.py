"""The process that jobs are forked from."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

LIBRARY = Path(__file__).parents[2] / "workflow/lib"
JOB = """
import sys

def greet():
    sys.stdout.reconfigure(encoding="utf-8")
    print("λ in the log")
    return "done"
"""


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere each job starts afresh")
def test_a_job_owns_its_output_when_snakemake_writes_to_a_file(tmp_path, monkeypatch, capfd):
    (tmp_path / "job.py").write_text(JOB, "utf-8")
    monkeypatch.syspath_prepend(LIBRARY)
    monkeypatch.setenv("SFQI_WARM_FOLDER", "")
    from warm import Server

    # Under capfd, the standard output that the server inherits is a file.
    server = Server(os.pathsep.join([str(tmp_path), *sys.path]))
    call = json.dumps({"rule": "greet", "function": "job:greet", "settings": {}})
    command = [sys.executable, LIBRARY / "submit.py", call, "--outputs", tmp_path / "out.txt"]
    job = subprocess.run(command, capture_output=True, encoding="utf-8")
    server.stop()
    assert job.returncode == 0, job.stderr
    assert "λ in the log" in job.stderr
    assert (tmp_path / "out.txt").read_text() == "done"
