"""Columns that tell the time, as numbers to sort rows by."""

import re
import warnings

import numpy as np
import pandas as pd

from sfqi.logs.labels import MISSING
from sfqi.logs.table import Table

MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
WRITTEN_TIME = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?[-/]\d\d?[-/]\d\d"
    rf"|(\w+,? )?(\d\d?[- ]?{MONTH}[- ,]*|{MONTH} \d\d?,? )\d\d(\d\d)?)([T ,:].*)?"
    r"|\d{4}-[01]\d|\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?",
    re.IGNORECASE,
)
# Seconds since 1970 passed this in 2001; no count of steps does.
EPOCH = 1e9
# The days by which spreadsheets count dates passed this in 1927.
SERIAL_DATE = 1e4


def holds_times(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.PeriodDtype):
        return True
    if column.dtype.kind in "fiubMm":
        return column.dtype.kind == "M"
    cells = [str(cell).strip() for cell in column.dropna().iloc[:100]]
    found = [WRITTEN_TIME.fullmatch(cell) for cell in cells if cell.lower() not in MISSING]
    return sum(map(bool, found)) > len(found) / 2


def read_times(table: Table, name: str, groups: np.ndarray) -> np.ndarray:
    """Numbers that order each group's rows by time. An order that is in doubt is an error."""
    column = table.column(name)
    if not holds_times(column):
        return table.numbers(name)
    readings = _readings(column)
    whole = [pd.factorize(times, sort=True)[0] for times in readings if times.notna().all()]
    if not whole:
        row = int(max(readings, key=pd.Series.count).isna().argmax())
        raise table.error(row, name, "not a time; write every time like 2024-01-31 09:30")
    orders = [np.lexsort((times, groups)) for times in whole] if whole[1:] else []
    if orders and (differ := orders[0] != orders[1]).any():
        as_given = np.argsort(groups, kind="stable")
        whole = [t for t, order in zip(whole, orders, strict=True) if (order == as_given).all()]
        if not whole:
            problem = "the day and the month cannot be told apart; write dates like 2024-01-31"
            raise table.error(orders[0][differ.argmax()], name, problem)
    return whole[0].astype(float)


def _readings(column: pd.Series) -> list[pd.Series]:
    """ISO dates have one reading; others are read with the month first and with the day first."""
    if column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype):
        return [column]
    text = column.astype(str).str.strip()
    if text.str.match(r"\d{4}\D").any():
        text = text.str.removesuffix(" UTC")
        return [pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # pandas says which format it inferred
        return [
            pd.to_datetime(text, dayfirst=dayfirst, errors="coerce", utc=True)
            for dayfirst in (False, True)
        ]
