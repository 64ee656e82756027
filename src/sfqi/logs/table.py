"""One table of a user's, read column by column. Every complaint names the file, row and column."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from sfqi.logs.columns import SYNONYMS, Columns, folded, label, tidy
from sfqi.logs.errors import LogError, listing, quoted

FLAGS = dict.fromkeys(("1", "true", "t", "yes", "y"), True) | dict.fromkeys(
    ("0", "false", "f", "no", "n", ""), False
)
# Beyond this, the solvers' products of squares overflow.
LARGEST = 1e50


class Table:
    """A frame whose index holds the row numbers that the user sees.

    `default_task` is the task of every row if there is no task column.
    """

    def __init__(
        self, frame: pd.DataFrame, source: str, default_task: str, columns: Columns
    ) -> None:
        self.source, self.default_task, self.columns = source, default_task, columns
        self.original_names = [tidy(name) for name in frame.columns]
        self.frame = frame
        present = set(map(folded, self.original_names))
        taken = {folded(new) for old, new in columns.rename.items() if folded(old) in present}
        self._positions: dict[str, list[int]] = defaultdict(list)
        self._spellings: dict[str, list[str]] = defaultdict(list)
        for position, original in enumerate(self.original_names):
            name = columns.renamed(original)
            displaced = (
                name == original and folded(name) in taken and original not in columns.rename
            )
            if name and not displaced and not columns.ignores(original):
                if name not in self._positions:
                    self._spellings[folded(name)].append(name)
                self._positions[name].append(position)
        if frame.empty:
            raise LogError(f"{source}: there are no rows of data")

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def names(self) -> list[str]:
        return list(self._positions)

    def find(self, name: str) -> str | None:
        """The table's own spelling of a name. Letter case counts only where it has to."""
        if name in self._positions:
            return name
        for wanted in (name, *SYNONYMS.get(name, ())):
            spellings = self._spellings.get(folded(wanted), [])
            if len(spellings) > 1:
                raise LogError(f"{self.source}: {listing(spellings)} could each be {quoted(name)}")
            if spellings:
                return spellings[0]
        return None

    def column(self, name: str) -> pd.Series:
        found = self.find(name)
        if found is None:
            raise LogError(
                f"{self.source}: no column {quoted(name)} among {listing(self.names, 10)}; "
                "if it has another name, use --rename OLD=NEW"
            )
        if len(self._positions[found]) > 1:
            raise LogError(f"{self.source}: more than one column is named {quoted(found)}")
        return self.frame.iloc[:, self._positions[found][0]]

    def error(self, row: int, name: str, problem: str) -> LogError:
        original = self.original_names[self._positions[self.find(name) or name][0]]
        place = f"row {self.frame.index[row]}, column {quoted(original)}"
        return LogError(f"{self.source}, {place}: {problem}")

    def labels(self, name: str, needed: np.ndarray | bool = True) -> np.ndarray:
        """Text labels; an empty cell, where one is not `needed`, gives ''."""
        column = self.column(name)
        try:
            codes, values = pd.factorize(column)
        except TypeError:
            raise self.error(0, name, "expected one label in a cell, not a list") from None
        names = [label(value) for value in values.to_numpy()]
        if self.columns.decimal == ",":
            names = [label(re.sub(r"^(-?\d+),(\d+)$", r"\1.\2", each)) for each in names]
        labels = np.array([*names, ""], dtype=object)[codes]
        if (missing := (labels == "") & needed).any():
            row = int(missing.argmax())
            outer = row in (0, len(self) - 1) and missing.sum() == 1
            hint = "; if this row holds units, totals or a note, remove it" if outer else ""
            raise self.error(row, name, f"the cell is empty{hint}")
        return labels

    def holds_words(self, name: str) -> bool:
        """True if no cell could be meant as a number, however it is written."""
        column = self.column(name).dropna()
        return column.empty or (
            column.dtype.kind not in "fiub"
            and not column.astype(str).str.contains(r"(?i)\d|^\s*(?:true|false)\s*$").any()
        )

    def tasks(self) -> np.ndarray:
        if self.find("task"):
            return self.labels("task")
        return np.full(len(self), self.default_task, dtype=object)

    def allows(self, name: str, needed: np.ndarray | bool = True) -> np.ndarray:
        """An allowed-action column. An empty cell could mean either; no column means always."""
        return self.flags(name, needed) if self.find(name) else np.ones(len(self), dtype=bool)

    def flags(self, name: str, needed: np.ndarray | bool = False) -> np.ndarray:
        """True or false for each row; false for an empty cell or if there is no such column."""
        if not self.find(name):
            return np.zeros(len(self), dtype=bool)
        codes, words = pd.factorize(self.labels(name, needed))
        keys = [word.casefold() for word in words]
        for code, key in enumerate(keys):
            if key not in FLAGS:
                problem = f"{quoted(words[code])} is not true, false, 1 or 0"
                raise self.error(int((codes == code).argmax()), name, problem)
        return np.array([FLAGS[key] for key in keys])[codes]

    def numbers(self, name: str, needed: np.ndarray | bool = True) -> np.ndarray:
        """Finite numbers in the `needed` rows; the other rows may hold anything."""
        column = self.column(name)
        if column.dtype.kind in "fiub":
            values = column.to_numpy(dtype=float, na_value=np.nan)
        else:
            text = column.astype(str).str.strip().str.lower().replace({"true": "1", "false": "0"})
            if self.columns.decimal == ",":
                # Cells that the reader has already parsed are numbers, not text with a point.
                is_text = column.map(lambda cell: isinstance(cell, str)).astype(bool)
                text = text.mask(is_text, text.str.replace(".", "?").str.replace(",", "."))
            values = pd.to_numeric(text, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        if (bad := ~(np.abs(values) < LARGEST) & needed).any():
            row = int(bad.argmax())
            raise self.error(row, name, self._not_a_number(column.iloc[row], values))
        return values

    def matrix(self, names: Sequence[str], needed: np.ndarray | bool = True) -> np.ndarray:
        matrix = np.empty((len(self), len(names)), order="F")
        for j, name in enumerate(names):
            matrix[:, j] = self.numbers(name, needed)
        return matrix

    def _not_a_number(self, cell: object, values: np.ndarray) -> str:
        if pd.isna(cell) is True or not tidy(cell):
            return "the cell is empty or NaN, and a number is needed"
        text = tidy(cell)
        problem = f"{quoted(text)} is not a finite number"
        if isinstance(cell, float) and np.isfinite(cell):
            return f"{quoted(text)} is too large; the limit is {LARGEST:g}"
        if self.columns.decimal == "." and re.fullmatch(r"[-+]?\d*,\d+([eE][-+]?\d+)?", text):
            return f"{problem}; if the comma is a decimal mark, use --decimal ,"
        if self.columns.decimal == "," and re.fullmatch(r"[-+]?\d*\.\d+([eE][-+]?\d+)?", text):
            return f"{problem} with --decimal ,; use one decimal mark and no thousands separators"
        if re.fullmatch(r"[-+]?\d{1,3}([.,'\s]\d{3})+([.,]\d+)?", text):
            return f"{problem}; save the file without thousands separators"
        if np.isnan(values).all():
            return f"{problem}; write numbers like -12.5, or leave the column out with --ignore"
        return f"{problem}; write numbers like -12.5"
