"""Files as frames, indexed by the row numbers that a user sees."""

import math
import re
import zipfile
import zlib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow

from sfqi.logs.columns import ROLES, Columns, folded
from sfqi.logs.errors import LogError, quoted
from sfqi.logs.frames import frame_of_arrays, frame_of_arrow
from sfqi.logs.labels import in_order
from sfqi.logs.limits import LIMITS, check_limit, check_table_size
from sfqi.logs.sheets import COMPRESSED, read_csv, read_workbook

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
STATISTICAL = {".dta": "Stata", ".sas7bdat": "SAS", ".xpt": "SAS", ".sav": "SPSS", ".zsav": "SPSS"}
OTHER_FORMATS = {".json", ".jsonl", ".npy", ".pkl", ".h5", ".hdf5", ".tar", ".feather", ".arrow"}
OTHER_FORMATS |= {".rds", ".rda", ".rdata", ".mat", ".pt", ".db", ".sqlite", ".orc", ".pdf"}
# What Spark, Arrow and DuckDB call the pieces of one table.
PIECE = re.compile(r"(part|data|chunk|train)?[-_.]?\d.*|[0-9a-f]{32}.*")


def read_file(path: Path, columns: Columns, expected: Collection[str]) -> pd.DataFrame:
    """`expected` holds column names, by which a sheet's header is told from a title."""
    suffix = path.suffix.lower()
    if (inner := _uncompressed(path).suffix.lower()) in OTHER_FORMATS:
        raise LogError(f"{path}: {inner} files are not read; save it as CSV, Parquet or NPZ")
    try:
        if path.exists() and not (path.is_file() or path.is_dir()):
            raise LogError(f"{path}: this is a pipe or a device; name the files to read")
        check_limit(str(path), "bytes", path.stat().st_size)
        if path.is_dir() or suffix in PARQUET:
            frame = _numbered(_read_parquet(path, columns))
        elif suffix == ".npz":
            frame = _numbered(_read_npz(path, columns))
        elif suffix in STATISTICAL:
            frame = _numbered(_read_statistical(path, STATISTICAL[suffix], columns))
        elif suffix in WORKBOOKS:
            frame = read_workbook(path, columns, expected)
        else:
            frame = read_csv(path, columns, expected)
    except OSError as error:
        raise LogError(f"{path}: {error.strerror or error}") from None
    # A file taken from a folder task=a/ is of that task.
    for key, value in _partition(path.absolute() / "_" if path.is_dir() else path.absolute()):
        if folded(columns.renamed(key)) in ROLES and folded(key) not in map(folded, frame.columns):
            frame[key] = value
    return frame


def stem(path: Path) -> str:
    """'north' for north.csv and for north.csv.gz."""
    return _uncompressed(path).stem


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED else path


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _partition(path: Path) -> list[tuple[str, str]]:
    """The key=value folders directly above a file."""
    pairs = []
    for folder in path.parents:
        key, equals, value = folder.name.partition("=")
        if not equals:
            break
        pairs.append((key, unquote(value)))
    return pairs


def _read_parquet(path: Path, columns: Columns) -> pd.DataFrame:
    import pyarrow.dataset
    import pyarrow.parquet

    found = [path]
    if path.is_dir():
        found = [
            each
            for each in path.rglob("*")
            if each.suffix.lower() in PARQUET
            and each.is_file()
            and not any(part.startswith(("_", ".")) for part in each.relative_to(path).parts)
        ]
    if not found:
        raise LogError(f"{path}: this folder holds no Parquet files; name the files to read")
    # As text, or a folder task=007 would be the task 7.
    keys = {key for each in found for key, _ in _partition(each.relative_to(path))}
    partition = pyarrow.schema([(key, pyarrow.string()) for key in sorted(keys)])
    try:
        metadata = [pyarrow.parquet.read_metadata(each) for each in found]
        _check_parquet_size(str(path), metadata)
        schemas = [each.schema.to_arrow_schema() for each in metadata]
        stored = pyarrow.unify_schemas(schemas, promote_options="permissive")
        partition = pyarrow.schema([each for each in partition if each.name not in stored.names])
        table = pyarrow.dataset.dataset(
            in_order(map(str, found)),
            schema=pyarrow.schema([*stored, *partition], stored.metadata),
            # Reading ahead would hold the whole file beside the table.
            format=pyarrow.dataset.ParquetFileFormat(pre_buffer=False),
            partitioning=pyarrow.dataset.partitioning(partition, flavor="hive"),
            partition_base_dir=str(path),
        ).to_table(use_threads=False, batch_size=LIMITS["rows"])
        frame = frame_of_arrow(table, str(path), columns, consume=True)
    except pyarrow.ArrowException as error:
        raise LogError(f"{path}: not a readable Parquet file ({quoted(error)})") from None
    del table
    pyarrow.default_memory_pool().release_unused()
    has_task = "task" in (folded(columns.renamed(name)) for name in frame.columns)
    if found[1:] and not (has_task or keys or all(PIECE.fullmatch(each.stem) for each in found)):
        raise LogError(
            f"{path}: the files in this folder have no column 'task'; "
            "if each is a task, name the files and not the folder"
        )
    return frame


def _check_parquet_size(source: str, files: list["pyarrow.parquet.FileMetaData"]) -> None:
    """A list column counts with all of its entries, however well they are compressed."""
    n_rows = sum(file.num_rows for file in files)
    check_table_size(source, n_rows, max(file.num_columns for file in files))
    groups = [file.row_group(k) for file in files for k in range(file.num_row_groups)]
    cells = sum(group.column(j).num_values for group in groups for j in range(group.num_columns))
    check_limit(source, "cells", cells)
    check_limit(source, "columns", cells // max(n_rows, 1))
    check_limit(source, "bytes", sum(group.total_byte_size for group in groups))


def _read_statistical(path: Path, program: str, columns: Columns) -> pd.DataFrame:
    """A column whose codes all have labels is read by those, unless it must hold numbers."""
    try:
        if program == "SAS":
            frame = pd.read_sas(
                path, encoding="latin-1" if path.suffix.lower() == ".xpt" else "infer"
            )
            return frame.replace(16.0**-65, 0.0)  # as pandas reads the zero of a transport file
        read: Any = pd.read_stata if program == "Stata" else pd.read_spss
        frame = read(path, convert_categoricals=False)
        with suppress(ValueError):  # two codes have one label
            for name, column in read(path).select_dtypes("category").items():
                is_coded = folded(columns.renamed(name)) in {*ROLES} - {"task", "action"}
                if not is_coded and all(isinstance(each, str) for each in column.cat.categories):
                    frame[name] = column
    except ImportError:
        raise LogError(f"{path}: to read SPSS files, pip install 'sfqi[spss]'") from None
    except Exception as error:  # the readers raise many kinds
        raise LogError(f"{path}: not a readable {program} file ({quoted(error)})") from None
    return frame


def _read_npz(path: Path, columns: Columns) -> pd.DataFrame:
    try:
        with zipfile.ZipFile(path) as archive:
            _check_npz_size(str(path), archive, columns)
        with np.load(path, allow_pickle=False) as arrays:
            return frame_of_arrays(arrays, str(path), columns)
    except LogError:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise LogError(
            f"{path}: not an NPZ file of plain number and text arrays ({quoted(error)})"
        ) from None


def _check_npz_size(source: str, archive: zipfile.ZipFile, columns: Columns) -> None:
    members = archive.infolist()
    check_limit(source, "bytes", sum(member.file_size for member in members))
    check_limit(source, "columns", len(members))
    n_rows = n_columns = 0
    for member in members:
        if not columns.ignores(member.filename.removesuffix(".npy")):
            with archive.open(member) as file:
                if np.lib.format.read_magic(file) == (1, 0):
                    shape = np.lib.format.read_array_header_1_0(file)[0]
                else:
                    shape = np.lib.format.read_array_header_2_0(file)[0]
            n_rows, n_columns = max([n_rows, *shape[:1]]), n_columns + math.prod(shape[1:])
            check_table_size(source, n_rows, n_columns)
