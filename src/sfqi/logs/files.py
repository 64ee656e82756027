"""CSV, Parquet and NPZ files as frames, indexed by the row numbers that a user sees."""

import csv
import re
import warnings
import zipfile
import zlib
from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet

from sfqi.logs.columns import SYNONYMS, Columns, folded
from sfqi.logs.errors import LogError, listing, quoted
from sfqi.logs.limits import check_limit, check_table_size

SEPARATORS = ",;\t|"
HEADER_WITHIN = 50
LABELS = {"task", "action", "episode", *SYNONYMS["action"]}
OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".json", ".jsonl", ".gz", ".zip", ".npy", ".pkl", ".h5"}


def read_file(path: Path, columns: Columns, expected: Collection[str]) -> pd.DataFrame:
    """`expected` holds column names, by which a CSV file's header is told from a title."""
    suffix = path.suffix.lower()
    if suffix in OTHER_FORMATS:
        raise LogError(f"{path}: {suffix} files are not read; save it as CSV, Parquet or NPZ")
    try:
        if path.exists() and not path.is_file():
            raise LogError(f"{path}: this is a folder or a pipe; name the files to read")
        check_limit(str(path), "bytes", path.stat().st_size)
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path, columns)
        if suffix == ".npz":
            return _read_npz(path, columns)
        return _read_csv(path, columns, expected)
    except OSError as error:
        raise LogError(f"{path}: {error.strerror or error}") from None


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
            "leave others out with --ignore"
        )
    return pd.DataFrame({name: v if v.ndim else v.item() for name, v in vectors.items()})


def spread_lists(frame: pd.DataFrame, source: str, columns: Columns) -> pd.DataFrame:
    """A column that holds a vector in each cell becomes one column for each entry."""
    parts, start = [], 0
    for j in np.flatnonzero(frame.dtypes == np.dtype(object)) if len(frame) else ():
        cells, name = frame.iloc[:, j], frame.columns[j]
        if isinstance(cells.iloc[0], list | tuple | np.ndarray) and not columns.ignores(name):
            vectors = [np.ravel(cell) for cell in cells]
            lengths = set(map(len, vectors))
            check_table_size(source, len(frame), max(lengths))
            # Short and missing vectors leave empty cells, which are reported if they are needed.
            entries = pd.DataFrame(np.array(vectors) if len(lengths) == 1 else vectors, frame.index)
            names = [f"{columns.renamed(name)}_{k}" for k in entries] if lengths != {1} else [name]
            parts += [frame.iloc[:, start:j], entries.set_axis(names, axis=1)]
            start = int(j) + 1
    return pd.concat([*parts, frame.iloc[:, start:]], axis=1) if parts else frame


def _read_parquet(path: Path, columns: Columns) -> pd.DataFrame:
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            check_table_size(str(path), file.metadata.num_rows, file.metadata.num_columns)
            frame = file.read().to_pandas(self_destruct=True, split_blocks=True)
    except pyarrow.ArrowException as error:
        raise LogError(f"{path}: not a readable Parquet file ({quoted(error)})") from None
    pyarrow.default_memory_pool().release_unused()
    frame = with_named_index(frame)
    return spread_lists(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), str(path), columns)


def with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Index levels such as task and episode count as columns."""
    levels = [name for name in frame.index.names if name and name not in frame.columns]
    return frame.reset_index(levels) if levels else frame


def _read_npz(path: Path, columns: Columns) -> pd.DataFrame:
    try:
        with zipfile.ZipFile(path) as archive:
            check_limit(str(path), "bytes", sum(item.file_size for item in archive.infolist()))
        with np.load(path, allow_pickle=False) as arrays:
            frame = frame_of_arrays(arrays, str(path), columns)
    except LogError:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise LogError(
            f"{path}: not an NPZ file of plain number and text arrays ({quoted(error)})"
        ) from None
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _read_csv(path: Path, columns: Columns, expected: Collection[str]) -> pd.DataFrame:
    try:
        with path.open(encoding=columns.encoding) as file:
            lines = file.readlines(1_000_000)[:HEADER_WITHIN]
        above, separator, names = _find_header(path, lines, columns, expected)
        check_table_size(str(path), _count_lines(path) - above - 1, len(names))
        as_text = {
            j: str for j, name in enumerate(names) if folded(columns.renamed(name)) in LABELS
        }
        with path.open(encoding=columns.encoding) as file, warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            warnings.simplefilter("error", pd.errors.ParserWarning)
            for _ in range(above + 1):
                file.readline()
            frame = pd.read_csv(
                file,
                sep=separator,
                names=range(len(names)),
                index_col=False,
                dtype=as_text,
                decimal=columns.decimal,
                skipinitialspace=True,
                skip_blank_lines=False,  # so that row numbers are those of a spreadsheet
                keep_default_na=False,  # NA and None are good labels
                na_values=[""],
            )
    except UnicodeError:
        raise LogError(
            f"{path}: not {columns.encoding} text; name its encoding, as in --encoding cp1252"
        ) from None
    except LookupError:
        raise LogError(f"--encoding {quoted(columns.encoding)} is not a text encoding") from None
    except pd.errors.ParserWarning:
        raise LogError(f"{path}, row {above + 2}: more cells than the header has") from None
    except (pd.errors.ParserError, csv.Error) as error:
        if found := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", str(error)):
            row = int(found[2]) + above + 1
            raise LogError(f"{path}, row {row}: {found[3]} cells, not {found[1]}") from None
        raise LogError(f"{path}: not valid CSV; is a quote left open?") from None
    frame.index += above + 2
    blank = frame.isna().all(axis=1)
    return (frame[~blank] if blank.any() else frame).set_axis(names, axis=1)


def _find_header(
    path: Path, lines: list[str], columns: Columns, expected: Collection[str]
) -> tuple[int, str, list[str]]:
    """The header is the line that names the most expected columns, split in the way that does."""
    if not "".join(lines).strip():
        raise LogError(f"{path}: the file is empty")
    if "\0" in lines[0]:
        raise LogError(f"{path}: not {columns.encoding} text; if it is CSV, try --encoding utf-16")
    wanted = {folded(name) for each in expected for name in (each, *SYNONYMS.get(each, ()))}
    wanted |= {folded(old) for old, new in columns.rename.items() if folded(new) in wanted}
    splits = [
        (number, separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
        for number, line in enumerate(line.lstrip("\ufeff#") for line in lines)
        for separator in [mark for mark in SEPARATORS if mark in line] or ","
    ]
    scores = [len(wanted.intersection(map(folded, cells))) for _, _, cells in splits]
    if not max(scores):
        raise LogError(
            f"{path}: none of the first {HEADER_WITHIN} lines is a header that names "
            f"{listing(expected)}; separate cells by commas, semicolons or tabs, "
            "and use --rename OLD=NEW for other names"
        )
    return splits[scores.index(max(scores))]


def _count_lines(path: Path) -> int:
    count = 0
    with path.open("rb") as file:
        for block in iter(partial(file.read, 1 << 22), b""):
            count += block.count(b"\n") or block.count(b"\r")
    return count
