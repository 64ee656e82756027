import os
import shutil
import subprocess
import sys

from sfqi.regression.solvers.kernels import compiling

CALLEE = "from compiling import routine\n@routine\ndef value():\n    return {}\n"
CALLER = """
from callee import value
from compiling import kernel
call = kernel(lambda: value())
print(call(), len(call.stats.cache_hits))
"""


def test_a_kernel_is_cached_until_a_file_beside_it_changes(tmp_path):
    shutil.copy(compiling.__file__, tmp_path)
    (tmp_path / "caller.py").write_text(CALLER)
    printed = []
    for value in (1, 1, 2):
        (tmp_path / "callee.py").write_text(CALLEE.format(value))
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, tmp_path / "caller.py"]
        printed.append(subprocess.check_output(command, env=environment, text=True).strip())
    assert printed == ["1 0", "1 1", "2 0"]


def test_a_kernel_runs_where_no_cache_can_be_written_and_says_that_it_compiles(tmp_path):
    shutil.copy(compiling.__file__, tmp_path)
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(7))
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # Not even root can make a folder where a file is.
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    command = [sys.executable, tmp_path / "caller.py"]
    run = subprocess.run(command, env=os.environ | homes, text=True, capture_output=True)
    assert run.stdout == "7 0\n"
    assert run.stderr.count("compiling") == 1
