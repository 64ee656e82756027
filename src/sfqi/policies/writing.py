"""Writing a file so that it is either whole or untouched."""

import os
import uuid
from pathlib import Path

from sfqi.logs.errors import LogError


def write_atomically(path: str | os.PathLike, text: str) -> None:
    target = Path(path).resolve()
    check_writable(path)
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


def check_writable(path: str | os.PathLike) -> None:
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise LogError(f"{path}: cannot be written: it is not an ordinary file")
    if target.exists() and not os.access(target, os.W_OK):
        raise LogError(f"{path}: cannot be written: it is read-only")
    if not target.parent.is_dir() or not os.access(target.parent, os.W_OK):
        raise LogError(f"{path}: cannot be written: its folder is missing or read-only")
