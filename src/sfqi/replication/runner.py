"""Run one job: call a function, and write what it returns without ever leaving half a file."""

import argparse
import csv
import gc
import io
import json
import os
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np


def _cell(value: object) -> object:
    if not isinstance(value, float | np.floating):
        return value
    return "" if np.isnan(value) else f"{value:.10g}"


def encode(value: Any, suffix: str) -> bytes:
    """Bytes and text stay as they are; arrays become .npz; rows or a data frame become .csv."""
    if isinstance(value, bytes | str):
        return value.encode() if isinstance(value, str) else value
    if suffix == ".npz":
        arrays = io.BytesIO()
        np.savez(arrays, **value)
        return arrays.getvalue()
    if hasattr(value, "columns"):
        columns, rows = list(value.columns), value.to_dict("records")
    else:
        columns, rows = list(dict.fromkeys(name for row in value for name in row)), value
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _cell(cell) for name, cell in row.items()} for row in rows)
    return text.getvalue().encode()


def write(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(encode(value, path.suffix))
    os.replace(partial, path)


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("call", type=json.loads, help="the function and its settings, as JSON")
    parser.add_argument("--inputs", type=Path, nargs="*")
    parser.add_argument("--outputs", type=Path, nargs="+", required=True)
    arguments = parser.parse_args(words)
    module, name = arguments.call["function"].rsplit(".", 1)
    inputs = {"inputs": arguments.inputs} if arguments.inputs else {}
    result = getattr(import_module(module), name)(**inputs, **arguments.call["settings"])
    values = result if isinstance(result, tuple) else (result,)
    for path, value in zip(arguments.outputs, values, strict=True):
        write(path, value)


if __name__ == "__main__":
    # Imports make many objects and no garbage: collecting less often shortens a job's start.
    gc.set_threshold(200_000)
    main()
    # Everything is written. Tearing Numba down would add a fifth to a short job's time.
    print(end="", flush=True)
    os._exit(0)
