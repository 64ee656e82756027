"""CSV files and workbooks: rows of cells under a header, which may have a title above it."""

import bz2
import csv
import gzip
import io
import lzma
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow

from sfqi.logs.columns import SYNONYMS, Columns, folded, matches, rename_advice, words
from sfqi.logs.errors import LogError, listing, option, quoted
from sfqi.logs.limits import check_limit, check_table_size
from sfqi.logs.schema import is_personal

SEPARATORS = ",;\t|"
HEADER_WITHIN = 50
LABELS = {"task", "action", "episode", *SYNONYMS["action"]}
# NA and None are good labels.
CELLS: dict[str, Any] = {"keep_default_na": False, "na_values": [""]}
BLOCK, SAMPLE = 1 << 24, 4_000_000


def _only_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        members = [each for each in archive.infolist() if not each.is_dir()]
        members = [each for each in members if not each.filename.startswith("__MACOSX/")]
        if len(members) != 1 or members[0].flag_bits & 1:
            raise LogError(
                f"{path}: a ZIP file must hold one CSV file, with no password; unpack it"
            )
        check_limit(str(path), "bytes", members[0].file_size)
        return archive.open(members[0])


COMPRESSED: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
    ".zst": lambda path: pyarrow.input_stream(path, "zstd"),
}


def read_csv(path: Path, columns: Columns, expected: Collection[str]) -> pd.DataFrame:
    """The frame's `attrs` have its decimal mark, for the numbers that stand among text."""
    above = columns.skip_rows or 0
    try:
        n_lines = _count_lines(path, columns)
        file = io.TextIOWrapper(io.BytesIO(_text(path, columns).encode()), "utf-8", newline="")
        lines = file.readlines(SAMPLE)[above:]
        header, separator, names = _find_header(path, lines, columns, expected)
        above += header
        check_table_size(str(path), n_lines - above - 1, len(names))
        decimal = columns.decimal or _decimal_mark(lines[header + 1 :], separator)
        file.seek(0)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            warnings.simplefilter("error", pd.errors.ParserWarning)
            for _ in range(above + 1):
                file.readline()
            frame = pd.read_csv(
                file,
                sep=separator,
                names=range(len(names)),
                index_col=False,
                dtype={j: str for j, name in enumerate(names) if _holds_labels(name, columns)},
                decimal=decimal,
                skipinitialspace=True,
                skip_blank_lines=False,  # so that row numbers are those of a spreadsheet
                **CELLS,
            )
    except (UnicodeError, LookupError) as error:
        problem = "does not fit it" if isinstance(error, UnicodeError) else "is not a text encoding"
        raise LogError(
            f"{path}: {option('Columns.encoding', columns.encoding)} {problem}"
        ) from None
    except (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError) as error:
        raise LogError(f"{path}: it cannot be unpacked ({quoted(error)})") from None
    except pd.errors.ParserWarning:
        raise LogError(f"{path}, row {above + 2}: more cells than the header has") from None
    except (pd.errors.ParserError, csv.Error) as error:
        if found := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", str(error)):
            row = int(found[2]) + above + 1
            raise LogError(f"{path}, row {row}: {found[3]} cells, not {found[1]}") from None
        raise LogError(f"{path}: not valid CSV; is a quote left open?") from None
    frame.index += above + 2
    frame.attrs["decimal"] = decimal
    return _without_blank_rows(frame).set_axis(names, axis=1)


def read_workbook(path: Path, columns: Columns, expected: Collection[str]) -> pd.DataFrame:
    """The sheet that is named, or else the only one with a header."""
    try:
        from python_calamine import CalamineError
    except ImportError:
        raise LogError(f"{path}: to read workbooks, pip install 'sfqi[excel]'") from None
    try:
        _check_workbook_size(path)
        sheets = pd.read_excel(
            path, columns.sheet, header=None, dtype=object, engine="calamine", **CELLS
        )
    except LogError:
        raise
    except (CalamineError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise LogError(f"{path}: not a readable workbook ({quoted(error)})") from None
    first, found = columns.skip_rows or 0, {}
    for name, sheet in ({columns.sheet: sheets} if columns.sheet else sheets).items():
        top = sheet.iloc[first : first + (HEADER_WITHIN if columns.skip_rows is None else 1)]
        scores = _scores(top.fillna("").to_numpy().tolist(), columns, expected)
        if any(scores):
            found[name] = (max(scores), first + scores.index(max(scores)), sheet)
    if not found:
        raise LogError(_no_header(path, columns, expected))
    best = [name for name in found if found[name][0] == max(each[0] for each in found.values())]
    if len(best) > 1:
        raise LogError(
            f"{path}: the sheets {listing(best)} each hold a table; "
            f"choose one with {option('Columns.sheet')}"
        )
    _, above, sheet = found[best[0]]
    frame = _without_blank_rows(sheet.iloc[above + 1 :]).infer_objects()
    return frame.set_axis(frame.index + 1).set_axis(sheet.iloc[above].fillna("").tolist(), axis=1)


def _check_workbook_size(path: Path) -> None:
    """An XLSX sheet begins with the range of its cells, all of which a reader would hold."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        check_limit(str(path), "bytes", sum(each.file_size for each in archive.infolist()))
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            with archive.open(name) as file:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', file.read(4096))
            if corner:
                width = sum((c - ord("A") + 1) * 26**k for k, c in enumerate(corner[1][::-1]))
                check_table_size(str(path), int(corner[2]), width)


def _open(path: Path) -> Any:
    return COMPRESSED.get(path.suffix.lower(), partial(open, mode="rb"))(path)


def _text(path: Path, columns: Columns) -> str:
    from bs4 import UnicodeDammit

    with _open(path) as file:
        if columns.encoding:
            return file.read().decode(columns.encoding)
        return UnicodeDammit(file.read(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def _decimal_mark(lines: list[str], separator: str) -> str:
    """A comma, if some number needs it to be one and none a point. 1,234 could be either."""
    rows = csv.reader(lines[:5000], delimiter=separator)
    numbers = (re.fullmatch(r"[-+−]?(\d*)([.,])(\d+)", c.strip()) for row in rows for c in row)
    marks = {n[2] for n in numbers if n and not (len(n[3]) == 3 and 0 < float(n[1] or 0) < 1000)}
    return "," if marks == {","} else "."


def _count_lines(path: Path, columns: Columns) -> int:
    """A packed file is unpacked no further than the limits."""
    n_lines = n_bytes = 0
    with _open(path) as file:
        for block in iter(partial(file.read, BLOCK), b""):
            if not (n_bytes or columns.encoding) and re.match(rb"[^\xfe\xff\0][^\0]*\0|\0", block):
                raise LogError(
                    f"{path}: this is a binary file, of a format that is not read; save it as CSV "
                    f"or Parquet, or if it is text, use {option('Columns.encoding', 'utf-16-le')}"
                )
            ends = block.count(b"\n") or block.count(b"\r")
            if not ends and len(block) == BLOCK:
                raise LogError(f"{path}: not a table, since a line is longer than {BLOCK:,} bytes")
            n_lines, n_bytes = n_lines + ends, n_bytes + len(block)
            check_limit(str(path), "bytes", n_bytes)
            if len(block) == BLOCK:
                check_limit(str(path), "rows", n_lines - HEADER_WITHIN)
    if not n_bytes:
        raise LogError(f"{path}: the file is empty")
    return n_lines


def _holds_labels(name: str, columns: Columns) -> bool:
    """Such a column is read as text, in which 007 is not 7."""
    name = columns.renamed(name)
    name = columns.present_of(name) or name
    return folded(name) in LABELS or matches(name, columns.categorical) or is_personal(words(name))


def _without_blank_rows(frame: pd.DataFrame) -> pd.DataFrame:
    if frame.empty or frame.iloc[:, 0].notna().all():
        return frame
    blank = frame.isna().all(axis=1)
    return frame[~blank] if blank.any() else frame


def _find_header(
    path: Path, lines: list[str], columns: Columns, expected: Collection[str]
) -> tuple[int, str, list[str]]:
    """The header is the line that names the most expected columns, split in the way that does."""
    lines = lines[: HEADER_WITHIN if columns.skip_rows is None else 1]
    splits = [
        (number, separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
        for number, line in enumerate(line.lstrip("\ufeff#") for line in lines)
        for separator in columns.separator or [mark for mark in SEPARATORS if mark in line] or ","
    ]
    scores = _scores([cells for _, _, cells in splits], columns, expected)
    if not (any(scores) or (splits and columns.skip_rows is not None)):
        advice = f"{option('Columns.sep')} for a separator other than a comma, semicolon or tab"
        raise LogError(f"{_no_header(path, columns, expected)}, and {advice}")
    return splits[scores.index(max(scores))]


def _scores(rows: Sequence[Sequence], columns: Columns, expected: Collection[str]) -> list[int]:
    """How many of the expected columns each row names."""
    wanted = {folded(name) for each in expected for name in (each, *SYNONYMS.get(each, ()))}
    wanted |= {folded(old) for old, new in columns.rename.items() if folded(new) in wanted}
    return [len(wanted.intersection(map(folded, cells))) for cells in rows]


def _no_header(path: Path, columns: Columns, expected: Collection[str]) -> str:
    place = f"none of the first {HEADER_WITHIN} lines is"
    place = place if columns.skip_rows is None else f"line {columns.skip_rows + 1} is not"
    return (
        f"{path}: {place} a header with any of {listing(expected)}; use {rename_advice()} for "
        f"other names, {option('Columns.skip_rows')} for the lines above the header"
    )
