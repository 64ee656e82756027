"""Arrays, Arrow tables and nested data frames, as frames with one value in each cell."""

from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from sfqi.logs.columns import Columns
from sfqi.logs.errors import LogError, option, quoted
from sfqi.logs.limits import check_table_size


def frame_of_arrays(arrays: Mapping[Any, Any], source: str, columns: Columns) -> pd.DataFrame:
    """One column for each vector; a matrix `x` gives the columns x_0, x_1 and so on."""
    vectors: dict[str, np.ndarray] = {}
    for name in arrays:
        # An array that is left out is never loaded, so it may be of any length or type.
        array = np.asarray(0 if columns.ignores(name) else arrays[name])
        array = np.char.decode(array, "utf-8") if array.dtype.kind == "S" else array
        if array.ndim > 1:
            array = array.reshape(len(array), np.prod(array.shape[1:]))
            check_table_size(source, *array.shape)
        if array.ndim == 2 and array.shape[1] > 1:
            vectors |= {f"{columns.renamed(name)}_{j}": vector for j, vector in enumerate(array.T)}
        else:
            vectors[str(name)] = array.ravel() if array.ndim else array
    lengths = {len(vector): name for name, vector in vectors.items() if vector.ndim}
    if len(lengths) != 1:
        found = ", ".join(f"{quoted(name)} has {length}" for length, name in lengths.items())
        raise LogError(
            f"{source}: the arrays need the same number of rows ({found or 'no arrays'}); "
            f"leave others out with {option('Columns.ignore')}"
        )
    return pd.DataFrame({name: v if v.ndim else v.item() for name, v in vectors.items()})


def frame_of_arrow(
    table: pyarrow.Table, source: str, columns: Columns, consume: bool = False
) -> pd.DataFrame:
    """A struct `x` gives the columns x.a, x.b and so on. consume: free the table on the way."""
    check_table_size(source, *table.shape)
    while any(map(pyarrow.types.is_struct, table.schema.types)):
        table = table.flatten()
    frame = table.to_pandas(split_blocks=True, self_destruct=consume)
    return spread_lists(with_named_index(frame), source, columns)


def spread_lists(frame: pd.DataFrame, source: str, columns: Columns) -> pd.DataFrame:
    """A column that holds a vector in each cell becomes one column for each entry."""
    parts, start, width = [], 0, frame.shape[1]
    for j in np.flatnonzero([dtype.kind == "O" for dtype in frame.dtypes]):
        cells, name = frame.iloc[:, j], frame.columns[j]
        if isinstance(first_value(cells), list | tuple | np.ndarray) and not columns.ignores(name):
            vectors = [_vector(cell) for cell in cells]
            lengths = set(map(len, vectors))
            width += max(lengths) - 1
            check_table_size(source, len(frame), width)
            if len(lengths) == 1:
                entries = pd.DataFrame(np.array(vectors), frame.index)
            else:
                # Short and missing vectors leave empty cells.
                padded = zip_longest(*vectors, fillvalue=np.nan)
                entries = pd.DataFrame(dict(enumerate(map(list, padded))), frame.index)
            names = [f"{columns.renamed(name)}_{k}" for k in entries]
            parts += [
                frame.iloc[:, start:j],
                entries.set_axis(names if names[1:] else [name], axis=1),
            ]
            start = int(j) + 1
    if not parts:
        return frame
    spread = pd.concat([*parts, frame.iloc[:, start:]], axis=1, sort=False)
    spread.attrs = frame.attrs
    return spread


def first_value(column: pd.Series) -> Any:
    return next((cell for cell in column if pd.isna(cell) is not True), None)


def with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Index levels such as task and episode count as columns, and so does an index of times."""
    if isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex) and not frame.index.name:
        frame = frame.rename_axis("timestamp")
    levels = [name for name in frame.index.names if name and name not in frame.columns]
    return frame.reset_index(levels) if levels else frame


def _vector(cell: Any) -> np.ndarray:
    if isinstance(cell, np.ndarray) and cell.dtype != object and len(cell):
        return cell.ravel()
    if isinstance(cell, list | tuple | np.ndarray) and len(cell):
        nested = isinstance(cell[0], list | tuple | np.ndarray)
        return np.concatenate([_vector(each) for each in cell]) if nested else np.asarray(cell)
    return np.array([cell if pd.api.types.is_scalar(cell) and pd.notna(cell) else np.nan])
