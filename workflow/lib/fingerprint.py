"""Hash the code behind a job, since Snakemake does not notice edits to imported modules."""

import ast
import hashlib
from functools import cache
from pathlib import Path


@cache
def _imports(file: Path) -> list[str]:
    names = []
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
    return [name for name in names if name.partition(".")[0] == "sfqi"]


@cache
def fingerprint(source: Path, *modules: str) -> str:
    """A hash of the modules and of every sfqi module that they import, however indirectly."""
    files: set[Path] = set()
    waiting = list(modules)
    while waiting:
        path = source.joinpath(*waiting.pop().split("."))
        for file in {path.with_suffix(".py"), path / "__init__.py"} - files:
            if file.exists():
                files.add(file)
                waiting += _imports(file)
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:16]
