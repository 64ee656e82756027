"""Run one job: call a function, and write what it returns without ever leaving half a file."""

import argparse
import gc
import hashlib
import io
import json
import os
import pkgutil
import resource
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ConfigDict, validate_call

USAGE = "usage: "


def encode(value: Any, suffix: str) -> bytes:
    """Bytes and text stay as they are; arrays become .npz; rows or a data frame become .csv."""
    if isinstance(value, bytes | str):
        return value.encode() if isinstance(value, str) else value
    if suffix == ".npz":
        arrays = io.BytesIO()
        np.savez(arrays, **value)
        return arrays.getvalue()
    return pd.DataFrame(value).to_csv(index=False, float_format="%.10g").encode()


def write(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(encode(value, path.suffix))
    os.replace(partial, path)


@cache
def job_function(name: str) -> Callable[..., Any]:
    """The function, made to turn its arguments from JSON into the types that it declares."""
    checked = validate_call(config=ConfigDict(arbitrary_types_allowed=True))
    return checked(pkgutil.resolve_name(name))


def usage() -> dict[str, float]:
    """What this process and its finished children have used."""
    both = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    unit = 1e6 if sys.platform == "darwin" else 1e3
    return {
        "cpu_seconds": round(sum(each.ru_utime + each.ru_stime for each in both), 3),
        "peak_mb": round(max(each.ru_maxrss for each in both) / unit),
    }


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def last_record(log: Path) -> dict[str, Any]:
    """The rule, call and usage with which a job's log ends. A job that failed has none."""
    text = log.read_text("utf-8", "replace") if log.exists() else ""
    last = text.rstrip().rpartition("\n")[2]
    return json.loads(last[len(USAGE) :]) if last.startswith(USAGE) and last[-1] == "}" else {}


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("call", help="the rule, function and settings, as JSON")
    parser.add_argument("--inputs", type=Path, nargs="*")
    parser.add_argument("--outputs", type=Path, nargs="+", required=True)
    arguments = parser.parse_args(words)
    call = json.loads(arguments.call)
    inputs = {"inputs": arguments.inputs} if arguments.inputs else {}
    result = job_function(call["function"])(**inputs, **call["settings"])
    values = result if isinstance(result, tuple) else (result,)
    for path, value in zip(arguments.outputs, values, strict=True):
        write(path, value)
    record = {"rule": call["rule"], "call": digest(arguments.call), **usage()}
    print(f"\n{USAGE}{json.dumps(record)}", file=sys.stderr)


if __name__ == "__main__":
    # Imports make many objects and no garbage: collecting less often shortens a job's start.
    gc.set_threshold(200_000)
    main()
    # Everything is written. Tearing Numba down would add a fifth to a short job's time.
    print(end="", flush=True)
    os._exit(0)
