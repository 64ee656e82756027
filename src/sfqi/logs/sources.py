"""Everything that can stand for logs or states, turned into tables."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from sfqi.logs.columns import Columns, label
from sfqi.logs.environments import collect, frame_of_minari
from sfqi.logs.errors import LogError, quoted
from sfqi.logs.files import frame_of_arrays, read_file, spread_lists, with_named_index
from sfqi.logs.limits import check_table_size
from sfqi.logs.table import Table


def read_tables(sources: Any, columns: Columns, expected: Collection[str]) -> Iterator[Table]:
    """One table at a time, so that only one is in memory beside the numbers taken from it."""
    for index, (task, source) in enumerate(_with_tasks(sources)):
        name = str(source) if _is_path(source) else f"table {quoted(task)}"
        yield Table(_frame(source, name, task, index, columns, expected), name, task, columns)


def _frame(
    source: Any, name: str, task: str, index: int, columns: Columns, expected: Collection[str]
) -> pd.DataFrame:
    if _is_path(source):
        frame = read_file(Path(source), columns, expected)
    elif isinstance(source, pd.DataFrame):
        frame = spread_lists(with_named_index(source), name)
    elif isinstance(source, Mapping):
        frame = frame_of_arrays(source, name)
    elif hasattr(source, "iterate_episodes"):
        frame = frame_of_minari(source, name)
    elif hasattr(source, "action_space"):
        frame = collect({task: source}, seed=index)
    else:
        raise LogError(
            f"cannot read a {type(source).__name__}: pass paths, data frames, dicts of arrays, "
            "Minari datasets or Gymnasium environments"
        )
    check_table_size(name, *frame.shape)
    return frame


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_source(value: Any) -> bool:
    return (
        _is_path(value)
        or isinstance(value, pd.DataFrame | Mapping)
        or hasattr(value, "action_space")
    )


def _with_tasks(sources: Any) -> list[tuple[str, Any]]:
    """Each source with the task of its rows, for when it has no task column."""
    if isinstance(sources, Mapping) and all(map(_is_source, sources.values())):
        named = [(label(task), source) for task, source in sources.items()]
    else:
        sources = sources if isinstance(sources, list | tuple) else [sources]
        paths = [Path(source) for source in sources if _is_path(source)]
        for path, count in Counter(path.resolve() for path in paths).items():
            if count > 1:
                raise LogError(f"{path}: the file is given {count} times")
        stems = Counter(path.stem for path in paths)
        named = [
            (label(_file_task(Path(source), stems) if _is_path(source) else index), source)
            for index, source in enumerate(sources)
        ]
    if not named:
        raise LogError("there is nothing to read")
    return named


def _file_task(path: Path, stems: Counter[str]) -> str:
    """north.csv is the task north; north/log.csv beside south/log.csv is north/log."""
    return path.stem if stems[path.stem] == 1 else f"{path.absolute().parent.name}/{path.stem}"
