import re
from pathlib import Path


def test_the_examples_run():
    page = (Path(__file__).parents[1] / "docs/library.md").read_text("utf-8")
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.S)), names)
    assert names["result"].converged
    assert len(names["blocks"].support) % 5 == 0
