"""Columns that tell the time: as seconds, and whether they or the file give the rows' order."""

import re
import warnings

import numpy as np
import pandas as pd

from sfqi.logs.labels import MISSING
from sfqi.logs.table import Table

MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
CLOCK_TIME = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?"
WRITTEN_TIME = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d"
    rf"|(\w+,? )?(\d\d?[- ]?{MONTH}[- ,]*|{MONTH} \d\d?,? )\d\d(\d\d)?)([T ,:].*)?"
    rf"|\d{{4}}-[01]\d|{CLOCK_TIME}",
    re.IGNORECASE,
)
# Seconds since 1970 passed this in 2001; no count of steps does.
EPOCH = 1e9
HOUR, DAY = 3600, 86_400


def holds_times(column: pd.Series, pattern: re.Pattern | str = WRITTEN_TIME) -> bool:
    if column.dtype.kind in "fiubMm" or isinstance(column.dtype, pd.PeriodDtype):
        return column.dtype.kind in "MO" and pattern is WRITTEN_TIME
    cells = [str(cell).strip().lower() for cell in column.dropna().iloc[:100]]
    found = [re.fullmatch(pattern, cell) for cell in cells if cell not in MISSING]
    return sum(map(bool, found)) > len(found) / 2


def read_times(table: Table, names: list[str], groups: np.ndarray) -> tuple[list[np.ndarray], bool]:
    """The ways to read each row's time, and whether it is only a time of day.

    Of several columns, such as a date of birth beside a visit's, the one that varies most within
    `groups` tells the time. A time of day is added to a date. Where the file's order is one that
    the times allow, as over midnight, they are made to rise along it, and are the only reading.
    """

    def variety(name: str) -> tuple[int, int]:
        codes = pd.factorize(table.column(name))[0]
        return len(pd.unique(groups * (len(table) + 1) + codes)), codes.max()

    names = sorted(names, key=variety, reverse=True) if names[1:] else names
    clocks = [name for name in names if holds_times(table.column(name), CLOCK_TIME)]
    dates = [name for name in names if name not in clocks]
    readings = _readings(table, dates[0]) if dates else [np.zeros(len(table))]
    if has_clock := bool(clocks) and not (readings[0] % DAY).any():
        readings = [days + _readings(table, clocks[0])[0] % DAY for days in readings]
    order = np.argsort(groups, kind="stable")
    within = np.append(False, np.diff(groups[order]) == 0)
    fitting = []
    for times in readings:
        now = times[order]
        falls = np.where(within, -np.diff(now, prepend=0), 0)
        past_midnight = has_clock & (falls > DAY / 2) & (falls < DAY)
        # Summer time ends on a Sunday night. The first of January 1970 was a Thursday.
        set_back = (now > EPOCH) & (falls <= HOUR) & ((now - 3 * DAY) % (7 * DAY) < 4 * HOUR)
        if ((falls <= 0) | past_midnight | set_back).all():
            late = np.cumsum((falls > 0) * np.where(past_midnight, DAY, HOUR))
            fitting.append(np.empty(len(table)))
            fitting[-1][order] = now + late - np.maximum.accumulate(np.where(within, 0, late))
    return sorted(fitting, key=np.ptp)[:1] or sorted(readings, key=np.ptp), not dates


def _readings(table: Table, name: str) -> list[np.ndarray]:
    """ISO dates have one reading. Others may begin with the month, the day or the year."""
    column = table.column(name)
    if not holds_times(column):
        return [table.numbers(name, needed=True)]
    codes, values = pd.factorize(column)
    forms: list[dict] = [{}]
    if isinstance(values, pd.PeriodIndex):
        values = values.to_timestamp()
    elif values.dtype.kind != "M":
        values = values.astype(str).str.strip().str.removesuffix(" UTC")
        if values.str.match(r"\d{4}\D").any():
            forms = [{"format": "ISO8601"}]
        elif not holds_times(column, CLOCK_TIME):
            forms = [{}, {"dayfirst": True}, {"yearfirst": True}]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # pandas says which format it inferred
        parsed = [pd.to_datetime(values, errors="coerce", utc=True, **form) for form in forms]
    since = [(each - pd.Timestamp(0, tz="UTC")).total_seconds() for each in parsed]
    readings = [np.append(seconds, np.nan)[codes] for seconds in since]
    if whole := [times for times in readings if not np.isnan(times).any()]:
        return whole
    row = int(min(map(np.isnan, readings), key=np.sum).argmax())
    raise table.error(row, name, "not a time; write every time like 2024-01-31 09:30")
