"""Hash the code behind a job, since Snakemake does not notice edits to imported modules.

Code is named as `module` or `module:name`. A module counts whole, with all that it imports. An
experiment's module counts definition by definition, so that editing a table reruns no fit.
"""

import ast
import hashlib
import sys
from collections.abc import Iterator
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

EXPERIMENTS = "sfqi.replication.experiments."
# Packages that do the arithmetic of the one that is imported, or whose names differ from it.
DISTRIBUTIONS = {
    "numpy": ["numpy", "scipy"],
    "sklearn": ["scikit-learn"],
    "cvxpy": ["cvxpy", "clarabel"],
}


@cache
def fingerprint(folders: tuple[Path, ...], *names: str) -> str:
    """A hash of the code that the names reach in `folders`, and of other packages' versions."""
    texts: dict[str, str] = {}
    waiting = list(names)
    while waiting:
        if (name := waiting.pop()) not in texts:
            texts[name], reached = _read(folders, name)
            waiting += reached
    return hashlib.sha256("".join(sorted(set(texts.values()))).encode()).hexdigest()[:16]


@cache
def _read(folders: tuple[Path, ...], name: str) -> tuple[str, list[str]]:
    """The text that stands for a name, and the names that it uses."""
    module, _, attribute = name.partition(":")
    file = _file(folders, module)
    if file is None:
        return _versions(module.partition(".")[0]), []
    if attribute and module.startswith(EXPERIMENTS):
        return _definition(file, module, attribute)
    if attribute:
        return "", [module, f"{module}.{attribute}"]
    text = file.read_text("utf-8")
    reached = [source for _, source in _imports(_tree(file))]
    if "import_module(" in text or "iter_modules(" in text:
        reached += _neighbours(file, module)
    return text, reached


def _definition(file: Path, module: str, name: str) -> tuple[str, list[str]]:
    text, reached = "", []
    for node in _tree(file).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            reached += [source for bound, source in _imports(node) if bound == name]
        elif name in _defined(node):
            text += ast.dump(node)
            reached += [f"{module}:{n.id}" for n in ast.walk(node) if isinstance(n, ast.Name)]
            reached += [source for _, source in _imports(node)]
    return text, reached


@cache
def _defined(node: ast.stmt) -> set[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return {node.name}
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and type(n.ctx) is ast.Store}


def _imports(tree: ast.AST) -> Iterator[tuple[str, str]]:
    """Each imported name, and where it comes from."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((a.asname or a.name.partition(".")[0], a.name) for a in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((a.asname or a.name, f"{node.module}:{a.name}") for a in node.names)


def _neighbours(file: Path, module: str) -> list[str]:
    """A module that imports by name may use any other in its package, but for the experiments."""
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    others = (path.relative_to(file.parent).with_suffix("") for path in file.parent.rglob("*.py"))
    names = [".".join([package, *other.parts]) for other in others] if package else []
    return [name for name in names if not name.startswith("sfqi.replication")]


@cache
def _tree(file: Path) -> ast.Module:
    return ast.parse(file.read_bytes())


@cache
def _file(folders: tuple[Path, ...], module: str) -> Path | None:
    paths = (folder.joinpath(*module.split(".")) for folder in folders)
    files = (file for path in paths for file in (path.with_suffix(".py"), path / "__init__.py"))
    return next((file for file in files if file.is_file()), None)


@cache
def _versions(package: str) -> str:
    if package == "sfqi" or package in sys.stdlib_module_names:
        return ""
    try:
        return " ".join(name + version(name) for name in DISTRIBUTIONS.get(package, [package]))
    except PackageNotFoundError:
        return ""
