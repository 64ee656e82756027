import ast
import inspect
import subprocess
import sys

import pytest

import sfqi


def test_importing_the_library_loads_nothing_heavy():
    listing = "import sys, sfqi; print(*sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", listing], capture_output=True, text=True, check=True
    )
    assert "sfqi.rl.fqi" in run.stdout.split()
    assert not {"cvxpy", "matplotlib", "snakemake", "pandas", "sklearn"} & set(run.stdout.split())


@pytest.mark.parametrize("name", sfqi.__all__)
def test_a_public_name_has_a_docstring_in_its_source(name):
    # `__doc__` would not do: a dataclass makes one up, and a subclass may inherit one.
    [definition] = ast.parse(inspect.getsource(getattr(sfqi, name))).body
    assert ast.get_docstring(definition)
