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
