import subprocess
import sys

import sfqi


def test_importing_the_library_loads_nothing_heavy():
    listing = "import sys, sfqi; print(*sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", listing], capture_output=True, text=True, check=True
    )
    assert "sfqi.rl.fqi" in run.stdout.split()
    assert not {"cvxpy", "matplotlib", "snakemake", "pandas", "sklearn"} & set(run.stdout.split())


def test_every_public_name_exists_and_is_documented():
    assert all(getattr(sfqi, name).__doc__ for name in sfqi.__all__)
