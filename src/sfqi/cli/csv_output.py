"""Tables as CSV that any reader, a spreadsheet too, takes for what they are."""

import csv
import re
from typing import TextIO

import pandas as pd

from sfqi.logs.labels import NUMBER


def write_csv(table: pd.DataFrame, file: TextIO) -> None:
    texts = [name for name in table if table[name].dtype.kind == "O"]
    labels = {name: {each: _as_text(each) for each in table[name].unique()} for name in texts}
    shown = table.assign(**{name: table[name].map(labels[name]) for name in texts})
    # The csv module leaves these bare, though some readers end a row or a cell at them.
    breaks = re.compile(r"[\r\t]|;\s*[-+=@]")
    risky = any(breaks.search(str(each)) for cells in (table, *labels.values()) for each in cells)
    quoting = csv.QUOTE_NONNUMERIC if risky else csv.QUOTE_MINIMAL
    shown.to_csv(file, index=False, lineterminator="\n", quoting=quoting)


def _as_text(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula, but not after an apostrophe."""
    if isinstance(cell, str) and re.match(r"[=@]|[-+].", cell, re.S) and not NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
