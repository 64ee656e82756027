"""One table of a user's, read column by column. Every complaint names the file, row and column."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from sfqi.logs.columns import ROLES, SYNONYMS, Columns, folded, rename_advice, tidy
from sfqi.logs.errors import LogError, listing, option, quoted
from sfqi.logs.labels import FLAGS, MISSING, label, positions, unknown_task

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
        self._series = [column for _, column in frame.items()]
        self._labels: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        self._tasks: np.ndarray | None = None
        present = set(map(folded, self.original_names))
        taken = {folded(new) for old, new in columns.rename.items() if folded(old) in present}
        self._positions: dict[str, list[int]] = defaultdict(list)
        self._spellings: dict[str, list[str]] = defaultdict(list)
        parts = [old for old, new in columns.rename.items() if folded(new) == "action"]
        parts = [folded(old) for old in parts if folded(old) in present]
        for position, original in enumerate(self.original_names):
            name = columns.renamed(original)
            if len(parts) > 1 and folded(original) in parts:
                name = f"action_{parts.index(folded(original))}"  # a part of a joint action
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
                f"if it has another name, use {rename_advice(new=name)}"
            )
        if self.is_repeated(found):
            raise LogError(f"{self.source}: more than one column is named {quoted(found)}")
        return self._series[self._positions[found][0]]

    def is_repeated(self, name: str) -> bool:
        return len(self._positions[name]) > 1

    def original(self, name: str) -> str:
        """What the user's table calls a column, before any renaming."""
        return self.original_names[self._positions[self.find(name) or name][0]]

    def error(self, row: int, name: str, problem: str) -> LogError:
        place = f"row {self.frame.index[row]}, column {quoted(self.original(name))}"
        if row in (0, len(self) - 1) and self._stands_out(row):
            problem += "; if this row holds units, totals or a note, remove it"
        return LogError(f"{self.source}, {place}: {problem}")

    def _stands_out(self, row: int) -> bool:
        """Whether a row leaves empty a column that the other rows all fill."""
        empty = np.flatnonzero(self.frame.iloc[row].isna())[:20]
        return len(self) > 3 and any(self._series[j].isna().sum() == 1 for j in empty)

    def labels(self, name: str, needed: np.ndarray | bool = True) -> np.ndarray:
        """Text labels; an empty cell, where one is not `needed`, gives ''."""
        codes, names = self._coded(name, needed)
        return names[codes]

    def _coded(self, name: str, needed: np.ndarray | bool) -> tuple[np.ndarray, np.ndarray]:
        """Each row's place among a column's labels."""
        if name not in self._labels:
            try:
                codes, values = pd.factorize(self.column(name))
            except TypeError:
                raise self.error(0, name, "expected one label in a cell, not a list") from None
            names = [label(value) for value in values.to_numpy()]
            if self.columns.decimal == ",":
                names = [label(re.sub(r"^(-?\d+),(\d+)$", r"\1.\2", each)) for each in names]
            self._labels[name] = codes.astype(np.int32), np.array([*names, ""], dtype=object)
        codes, labels = self._labels[name]
        if (missing := (labels == "")[codes] & needed).any():
            raise self.error(int(missing.argmax()), name, "the cell is empty")
        return codes, labels

    def tasks(self) -> np.ndarray:
        if self._tasks is None:
            named = self.find("task")
            self._tasks = (
                self.labels("task") if named else np.full(len(self), self.default_task, "O")
            )
        return self._tasks

    def match_tasks(self, known: Sequence[str]) -> None:
        """From now on `tasks` gives a model's own labels. Any other task is an error."""
        named = self.find("task")
        tasks = self.labels("task", needed=False) if named else self.tasks()
        places = positions(tasks, known) if named or self.default_task else np.full(len(self), -1)
        if (unknown := places < 0).any():
            if named:
                self.labels("task", needed=unknown)
                row = int(unknown.argmax())
                raise self.error(row, "task", unknown_task(tasks[row], known))
            raise LogError(
                f"{self.source}: no column 'task', and it is not named after one of the model's "
                f"tasks, {listing(known)}; if the column has another name, "
                f"use {rename_advice(new='task')}"
            )
        self._tasks = np.array(known, dtype=object)[places]

    def allows(self, name: str, needed: np.ndarray | bool = True) -> np.ndarray:
        """An allowed-action column. An empty cell could mean either; no column means always."""
        return self.flags(name, needed) if self.find(name) else np.ones(len(self), dtype=bool)

    def flags(self, name: str, needed: np.ndarray | bool = False) -> np.ndarray:
        """True or false for each row; false for an empty cell or if there is no such column."""
        if not self.find(name):
            return np.zeros(len(self), dtype=bool)
        codes, words = self._coded(name, needed)
        keys = [word.casefold() for word in words]
        if (bad := np.array([key not in FLAGS for key in keys])[codes]).any():
            row = int(bad.argmax())
            raise self.error(row, name, f"{quoted(words[codes[row]])} is not true, false, 1 or 0")
        return np.array([FLAGS[key] for key in keys])[codes]

    def numbers(
        self, name: str, needed: np.ndarray | bool = True, may_be_missing: bool = False
    ) -> np.ndarray:
        """Finite numbers in the `needed` rows, or NaN where that is allowed for a missing one.

        The other rows may hold anything.
        """
        column, missing = self.column(name), None
        if column.dtype.kind in "fiub":
            values = column.to_numpy(dtype=float, na_value=np.nan)
        elif column.dtype.kind == "m":
            values = column.dt.total_seconds().to_numpy(dtype=float, na_value=np.nan)
        else:
            values, missing = self._parsed(name)
        if values.min() > -LARGEST and values.max() < LARGEST:
            return values
        bad = ~(np.abs(values) < LARGEST) & needed
        if may_be_missing:
            bad &= ~(np.isnan(values) if missing is None else missing)
        if bad.any():
            row = int(bad.argmax())
            raise self.error(row, name, self._not_a_number(name, column.iloc[row]))
        return values

    def _parsed(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The numbers in a column of text, and which cells say that there is none."""
        try:
            codes, distinct = pd.factorize(self.column(name))
        except TypeError:
            raise self.error(0, name, "expected one number in a cell, not a list") from None
        cells = pd.Series(np.asarray(distinct, dtype=object), dtype=object)
        text = cells.map(str).astype(str).str.strip().str.lower().str.replace("−", "-")
        missing = text.isin(MISSING).to_numpy()
        text = text.replace({"true": "1", "false": "0", "yes": "1", "no": "0"})
        if self.columns.decimal == ",":
            # Cells that the reader has already parsed are numbers, not text with a point.
            is_text = cells.map(lambda cell: isinstance(cell, str)).astype(bool)
            text = text.mask(is_text, text.str.replace(".", "?").str.replace(",", "."))
        values = pd.to_numeric(text, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        return np.append(values, np.nan)[codes], np.append(missing, True)[codes]

    def _not_a_number(self, name: str, cell: object) -> str:
        if pd.isna(cell) is True or not tidy(cell):
            return "the cell is empty or NaN, and a number is needed"
        text, commas = tidy(cell), option("Columns.decimal", ",")
        problem = f"{quoted(text)} is not a finite number"
        if isinstance(cell, float) and np.isfinite(cell):
            return f"{quoted(text)} is too large; the limit is {LARGEST:g}"
        if self.columns.decimal == "." and re.fullmatch(r"[-+]?\d*,\d+([eE][-+]?\d+)?", text):
            return f"{problem}; if the comma is a decimal mark, use {commas}"
        if self.columns.decimal == "," and re.fullmatch(r"[-+]?\d*\.\d+([eE][-+]?\d+)?", text):
            return f"{problem} with {commas}; use one decimal mark and no thousands separators"
        if re.fullmatch(r"[-+]?\d{1,3}([.,'\s]\d{3})+([.,]\d+)?", text):
            return f"{problem}; save the file without thousands separators"
        if name in ROLES or isinstance(cell, float):
            return f"{problem}; write numbers like -12.5"
        return (
            f"{problem}; write numbers like -12.5, or name the column in "
            f"{option('Columns.categorical')} or {option('Columns.ignore')}"
        )
