"""Follow docs/extending.md in a copy of the source."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_recipes_work(tmp_path, frame):
    shutil.copytree(ROOT / "src", tmp_path / "src")
    frame.to_csv(tmp_path / "logs.csv", index=False)
    page = (ROOT / "docs/extending.md").read_text("utf-8")
    runs = {"python": [], "sh": [f'sfqi() {{ "{sys.executable}" -m sfqi.cli "$@"; }}\n']}
    for language, name, code in re.findall(r"```(\w+)\n(?:# (\S+)\n)?(.*?)```", page, re.S):
        if not name:
            runs[language].append(code)
        else:
            (tmp_path / name).write_text(code)
    assert [len(blocks) for blocks in runs.values()] == [3, 2]
    for program, blocks in zip(([sys.executable], ["bash", "-e"]), runs.values(), strict=True):
        run = subprocess.run(
            [*program, "-c", "".join(blocks)],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(tmp_path / "src")},
            capture_output=True,
            text=True,
        )
        assert run.returncode == 0, run.stdout + run.stderr
    assert '"method":"frobenius"' in (tmp_path / "frobenius.json").read_text()
