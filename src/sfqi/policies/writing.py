"""Writing a file so that it is either whole or untouched, and replaces only its own kind."""

import os
import re
import uuid
from pathlib import Path

from sfqi.logs.errors import LogError

# How a file of each kind begins, and what it then holds.
SIGNATURES = {
    "model": (b"{", rb'"format"\s*:\s*"sfqi-model"'),
    "report": (b"<!doctype html>", rb"<title>sfqi policy report</title>"),
    "run page": (b"<!doctype html>", rb'<meta name="generator" content="sfqi inspect">'),
}


def write_atomically(path: str | os.PathLike, text: str, kind: str) -> None:
    target = Path(path).resolve()
    check_writable(path, kind)
    scratch = target.with_name(f".sfqi-{uuid.uuid4().hex}.tmp")
    try:
        with scratch.open("x", encoding="utf-8", newline="\n") as file:
            if target.exists():
                scratch.chmod(target.stat().st_mode)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(target)
    except OSError as error:
        raise LogError(f"{path}: cannot be written: {error.strerror}") from None
    finally:
        scratch.unlink(missing_ok=True)


def check_writable(path: str | os.PathLike, kind: str) -> None:
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise LogError(f"{path}: cannot be written: it is not an ordinary file")
    if target.exists() and not os.access(target, os.W_OK):
        raise LogError(f"{path}: cannot be written: it is read-only")
    if not target.parent.is_dir() or not os.access(target.parent, os.W_OK):
        raise LogError(f"{path}: cannot be written: its folder is missing or read-only")
    if target.exists() and target.stat().st_size and not _is_of_kind(target, kind):
        raise LogError(
            f"{path}: this is not an sfqi {kind}, and would be overwritten; "
            "choose another name, or remove the file"
        )


def _is_of_kind(path: Path, kind: str) -> bool:
    start, mark = SIGNATURES[kind]
    with path.open("rb") as file:
        head = file.read(100)
        return head.lstrip().startswith(start) and bool(re.search(mark, head + file.read()))
