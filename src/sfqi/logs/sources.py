"""Everything that can stand for logs or states, turned into tables."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow

from sfqi.logs.columns import Columns
from sfqi.logs.environments import collect, frame_of_minari
from sfqi.logs.errors import LogError, quoted
from sfqi.logs.files import read_file, stem
from sfqi.logs.frames import frame_of_arrays, frame_of_arrow, spread_lists, with_named_index
from sfqi.logs.labels import label
from sfqi.logs.limits import check_table_size
from sfqi.logs.table import Table


def read_tables(
    sources: Any, columns: Columns, expected: Collection[str], known: Sequence[str] = ()
) -> Iterator[Table]:
    """Given a model's `known` tasks, every row must belong to one of them."""
    for index, (task, source) in enumerate(_with_tasks(sources, known)):
        name = str(source) if _is_path(source) else f"table {quoted(task)}" if task else "the table"
        table = Table(_frame(source, name, index, columns, expected), name, task, columns)
        table.read_tasks(known)
        yield table


def _frame(
    source: Any, name: str, index: int, columns: Columns, expected: Collection[str]
) -> pd.DataFrame:
    if _is_path(source):
        frame = read_file(Path(source), columns, expected)
    elif isinstance(source, pd.DataFrame):
        frame = spread_lists(with_named_index(source), name, columns)
    elif _is_arrow(source):
        frame = frame_of_arrow(pyarrow.table(source), name, columns)
    elif isinstance(source, Mapping):
        frame = frame_of_arrays(source, name, columns)
    elif hasattr(source, "iterate_episodes"):
        frame = frame_of_minari(source, name, columns)
    elif hasattr(source, "action_space"):
        frame = collect([source], seed=index).drop(columns="task")
    else:
        raise LogError(
            f"cannot read a {type(source).__name__}: pass paths, data frames, Arrow tables, "
            "dicts of arrays, Minari datasets or Gymnasium environments"
        )
    check_table_size(name, *frame.shape)
    return frame


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_arrow(source: Any) -> bool:
    """A table of Arrow's, or of a library such as polars; but not a lone column."""
    return hasattr(source, "__arrow_c_stream__") and hasattr(source, "columns")


def _is_record(source: Any) -> bool:
    return isinstance(source, Mapping) and all(map(pd.api.types.is_scalar, source.values()))


def _is_source(value: Any) -> bool:
    return (
        _is_path(value)
        or isinstance(value, pd.DataFrame | Mapping)
        or hasattr(value, "action_space")
        or _is_arrow(value)
    )


def _with_tasks(sources: Any, known: Sequence[str]) -> list[tuple[str, Any]]:
    """Each source with the task of its rows, for when it has no task column."""
    if isinstance(sources, Mapping) and sources and all(map(_is_source, sources.values())):
        return [(label(task), source) for task, source in sources.items()]
    if isinstance(sources, list) and sources and all(map(_is_record, sources)):
        sources = pd.DataFrame(sources)
    listed = isinstance(sources, list | tuple)
    sources = sources if listed else [sources]
    if not sources:
        raise LogError("there is nothing to read")
    paths = [Path(source) for source in sources if _is_path(source)]
    for path, count in Counter(path.resolve() for path in paths).items():
        if count > 1:
            raise LogError(f"{path}: the file is given {count} times")
    stems = Counter(map(stem, paths))

    def task_of(index: int, source: Any) -> str:
        if len(known) == 1:
            return known[0]
        if not _is_path(source):
            # A lone table has no place in a list, so it is not a model's task 0.
            return str(index) if listed or not known else ""
        # north.csv is the task north; north/log.csv beside south/log.csv is north/log.
        path = Path(source).absolute()
        longer = label(f"{path.parent.name}/{stem(path)}")
        return longer if stems[stem(path)] > 1 or longer in known else label(stem(path))

    return [(task_of(index, source), source) for index, source in enumerate(sources)]
