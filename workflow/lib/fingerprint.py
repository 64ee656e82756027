"""Hash the code behind a job, since Snakemake does not notice edits to imported modules.

Code is named as `module` or `module:name`. A module counts whole, with all that it imports. An
experiment's module counts definition by definition, so that editing a table reruns no fit. A
package from a registry counts by its version. Nothing is imported.
"""

import ast
import hashlib
import re
import sys
from functools import cache
from importlib.machinery import PathFinder
from importlib.metadata import Distribution, distributions, packages_distributions
from importlib.util import find_spec, resolve_name
from pathlib import Path

EXPERIMENTS = "sfqi.replication.experiments."
# Packages that do the arithmetic of the one that is imported, or whose names differ from it.
DISTRIBUTIONS = {
    "numpy": ["numpy", "scipy"],
    "sklearn": ["scikit-learn"],
    "cvxpy": ["cvxpy", "clarabel"],
    "pypandoc": ["pypandoc-binary"],
    "yaml": ["pyyaml"],
}
BLOCKS = ("body", "orelse", "handlers", "finalbody", "cases")
Folders = tuple[Path, ...]


@cache
def fingerprint(folders: Folders, *names: str) -> str:
    """A hash of the code that the names reach, looked for in `folders` and then as Python would."""
    texts: dict[str, bytes] = {}
    waiting = list(names)
    while waiting:
        if (name := waiting.pop()) not in texts:
            texts[name], reached = _read(folders, name)
            waiting += reached
    named = (name.encode() + text for name, text in sorted(texts.items()) if text)
    return hashlib.sha256(b"".join(named)).hexdigest()[:16]


@cache
def _read(folders: Folders, name: str) -> tuple[bytes, list[str]]:
    """The bytes that stand for a name, and the names that it uses."""
    module, _, attribute = name.partition(":")
    top = module.partition(".")[0]
    if not _is_source(folders, top):
        return (_versions(top), []) if name == top else (b"", [top])
    file = _file(folders, module)
    if file and attribute and module.startswith(EXPERIMENTS):
        return _definition(file, module, attribute)
    if attribute:
        return b"", [module, f"{module}.{attribute}"]
    # Importing a module runs its package first. sfqi's own only lists the public names.
    reached = [package for package in [module.rpartition(".")[0]] if package not in ("", "sfqi")]
    if file is None:
        return b"", reached
    text = file.read_bytes()
    if file.suffix == ".py":
        package = module if file.stem == "__init__" else module.rpartition(".")[0]
        reached += [source for _, source in _imports(_tree(file), package)]
        reached += map(bytes.decode, re.findall(rb"""import_module\(\s*["']([\w.]+)["']""", text))
        if package and (b"import_module(" in text or b"iter_modules(" in text):
            reached += _neighbours(file, package)
    return text, reached


def _definition(file: Path, module: str, name: str) -> tuple[bytes, list[str]]:
    text, reached, package = "", [], module.rpartition(".")[0]
    for node in _tree(file).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            reached += [source for bound, source in _imports(node, package) if bound == name]
        elif name in _defined(node):
            text += ast.dump(node)
            reached += [f"{module}:{n.id}" for n in ast.walk(node) if isinstance(n, ast.Name)]
            reached += [source for _, source in _imports(node, package)]
    return text.encode(), reached


@cache
def _defined(node: ast.stmt) -> set[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return {node.name}
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and type(n.ctx) is ast.Store}


@cache
def _imports(node: ast.AST, package: str) -> list[tuple[str, str]]:
    """Each name that the statement imports at any depth, and where it comes from."""
    if isinstance(node, ast.Import):
        return [(a.asname or a.name.partition(".")[0], a.name) for a in node.names]
    if isinstance(node, ast.ImportFrom) and node.level <= (package.count(".") + 1) * bool(package):
        module = resolve_name("." * node.level + (node.module or ""), package)
        return [(a.asname or a.name, f"{module}:{a.name}") for a in node.names]
    blocks = (child for name in BLOCKS for child in getattr(node, name, ()))
    return [found for child in blocks for found in _imports(child, package)]


def _neighbours(file: Path, package: str) -> list[str]:
    """A module that imports by name may use any other in its package, but for the experiments."""
    others = (path.relative_to(file.parent).with_suffix("") for path in file.parent.rglob("*.py"))
    names = [".".join([package, *other.parts]) for other in others]
    return [name for name in names if not name.startswith("sfqi.replication")]


@cache
def _tree(file: Path) -> ast.Module:
    return ast.parse(file.read_bytes(), file)


@cache
def _locate(folders: Folders, module: str) -> tuple[str | None, list[str]]:
    """The module's file, if it has one, and the folders of its submodules."""
    package, _, last = module.rpartition(".")
    places = _locate(folders, package)[1] if package else [str(f.resolve()) for f in folders]
    spec = PathFinder.find_spec(last, places)
    if not package and not (spec and spec.has_location):
        # A bare folder of that name yields to an installed package, as it does in an import.
        spec = find_spec(last) or spec
    if spec is None:
        return None, []
    if spec.has_location or not package:
        return spec.origin if spec.has_location else None, list(
            spec.submodule_search_locations or []
        )
    return None, [str(Path(place, last)) for place in places]


def _file(folders: Folders, module: str) -> Path | None:
    origin = _locate(folders, module)[0]
    return Path(origin) if origin else None


@cache
def _is_source(folders: Folders, package: str) -> bool:
    """Whether its files can change while its version stays, as those of an editable install do."""
    if package in sys.stdlib_module_names or not package.isidentifier() or package == "__main__":
        return False
    origin, places = _locate(folders, package)
    found = Path(origin or next(iter(places), "site-packages"))
    if {"site-packages", "dist-packages"}.isdisjoint(found.parts):
        return True
    installed = _installed(package) if origin or places else None
    return installed == [] or any(each.read_text("direct_url.json") for each in installed or [])


@cache
def _installed(package: str) -> list[Distribution]:
    def named(names: list[str]) -> list[Distribution]:
        return [each for name in names for each in distributions(name=name)]

    found = named(DISTRIBUTIONS.get(package, [package]))
    return found or named(_providers().get(package, []))


_providers = cache(packages_distributions)


def _versions(package: str) -> bytes:
    if package in sys.stdlib_module_names or not package.isidentifier() or not find_spec(package):
        return b""
    return " ".join(each.version for each in _installed(package)).encode()
