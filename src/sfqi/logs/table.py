"""A user's table, read column by column. Every complaint names the file, row and column."""

import copy
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from sfqi.logs.columns import ROLES, SYNONYMS, Columns, folded, rename_advice, tidy
from sfqi.logs.errors import Findings, LogError, listing, option, quoted
from sfqi.logs.labels import FLAGS, MISSING, label, positions, unknown_task
from sfqi.logs.limits import check_table_size

# Beyond this, the solvers' products of squares overflow.
LARGEST = 1e50


class Table:
    """The columns of one frame or several, under the names that `columns` gives them.

    For each row, `tasks` has its task, `files` its place in `sources`, and `rows` the number that
    the user sees. `lacking` has, for a column that is not in all sources, one that lacks it.
    `found` gathers the notes and questions of every stage of reading.
    """

    def __init__(self, frame: pd.DataFrame, source: str, task: str, columns: Columns) -> None:
        if frame.empty:
            raise LogError(f"{source}: there are no rows of data")
        self.source, self.sources, self.columns = source, [source], columns
        self.rows, self.files, self.attrs = frame.index, np.zeros(len(frame), int), frame.attrs
        self.found = Findings()
        self.headers = [tidy(name) for name in frame.columns]
        self.decimal = frame.attrs.get("decimal", columns.decimal or ".")
        self.tasks = np.full(len(frame), task, dtype=object)
        self.cells: dict[str, pd.Series] = {}
        self.originals: dict[str, str] = {}
        self.lacking: dict[str, str] = {}
        self.repeated: set[str] = set()
        self._spellings: dict[str, list[str]] = defaultdict(list)
        self._labels: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        present = set(map(folded, self.headers))
        renamed = {folded(a): folded(b) for a, b in columns.rename.items() if folded(a) in present}
        parts = [old for old, new in renamed.items() if new == "action"]
        for header, (_, cells) in zip(self.headers, frame.items(), strict=True):
            name, key = columns.renamed(header), folded(header)
            if len(parts) > 1 and key in parts:
                name = f"action_{parts.index(key)}"  # a part of a joint action
            displaced = key in renamed.values() and key not in renamed
            if name and not displaced and not columns.ignores(header):
                self._add(name, header, cells)

    def _add(self, name: str, header: str, cells: pd.Series) -> None:
        if name in self.cells:
            self.repeated.add(name)
        else:
            self.cells[name], self.originals[name] = cells, header
            self._spellings[folded(name)].append(name)

    @classmethod
    def concat(cls, tables: Sequence["Table"]) -> "Table":
        """One table with the rows of all, which gives up their cells."""
        whole, others = tables[0], tables[1:]
        if not others:
            return whole
        whole.source += f" and {len(others)} more"
        check_table_size(whole.source, sum(map(len, tables)), max(len(t.cells) for t in tables))
        found: dict[str, dict[int, pd.Series]] = defaultdict(dict)
        for index, table in enumerate(tables):
            roles = {table.find(role): whole.find(role) for role in ROLES}
            for name, cells in table.cells.items():
                if not (known := roles.get(name) or whole.find(name)):
                    whole._add(known := name, table.originals[name], cells)
                found[known][index] = cells
                whole.repeated |= {known} if name in table.repeated else set()
        for table in others:
            table.cells.clear()
        for name in list(found):
            parts = found.pop(name)
            for index in set(range(len(tables))) - set(parts):
                whole.lacking[name] = tables[index].sources[0]
                parts[index] = pd.Series(np.nan, range(len(tables[index])))
            whole.cells[name] = pd.concat([parts[k] for k in sorted(parts)], ignore_index=True)
        whole.files = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
        whole.sources = [table.sources[0] for table in tables]
        whole.headers = [header for table in tables for header in table.headers]
        whole.decimal = min(table.decimal for table in tables)
        whole.tasks = np.concatenate([table.tasks for table in tables])
        whole.rows, whole._labels = whole.rows.append([table.rows for table in others]), {}
        return whole

    def take(self, rows: np.ndarray) -> "Table":
        taken = copy.copy(self)
        taken.cells = {name: cells.iloc[rows] for name, cells in self.cells.items()}
        taken.rows, taken.files, taken.tasks = self.rows[rows], self.files[rows], self.tasks[rows]
        taken._labels = {}
        return taken

    def __len__(self) -> int:
        return len(self.rows)

    def find(self, name: str) -> str | None:
        """The table's own spelling of a name. Letter case counts only where it has to."""
        if name in self.cells:
            return name
        for wanted in (name, *SYNONYMS.get(name, ())):
            spellings = self._spellings.get(folded(wanted), [])
            if len(spellings) > 1:
                raise LogError(f"{self.source}: {listing(spellings)} could each be {quoted(name)}")
            if spellings:
                return spellings[0]
        return None

    def require(self, name: str) -> str:
        """As `find`, for a column that must be there, once."""
        if (found := self.find(name)) is None:
            raise LogError(
                f"{self.source}: no column {quoted(name)} among {listing(self.cells, 10)}; "
                f"if it has another name, use {rename_advice(new=name)}"
            )
        if found in self.repeated:
            raise LogError(f"{self.source}: more than one column is named {quoted(found)}")
        return found

    def column(self, name: str) -> pd.Series:
        return self.cells[self.require(name)]

    def original(self, name: str) -> str:
        """What the user's table calls a column, before any renaming."""
        return self.originals[self.require(name)]

    def place(self, row: int, name: str) -> str:
        source, header = self.sources[self.files[row]], quoted(self.original(name))
        return f"{source}, row {self.rows[row]}, column {header}"

    def error(self, row: int, name: str, problem: str) -> LogError:
        if len(self) > 3 and row in (0, len(self) - 1):
            problem += "; if this row holds units, totals or a note, remove it"
        return LogError(f"{self.place(row, name)}: {problem}")

    def read_tasks(self, known: Sequence[str] = ()) -> None:
        """Set `tasks`. If a model's are `known`, they become its labels, and any other an error."""
        if named := self.find("task"):
            self.tasks = self.labels("task", needed=not known)
        if not known:
            return
        places = positions(self.tasks, known) if named or self.tasks[0] else np.array([-1])
        if (unknown := places < 0).any() and named:
            self.labels("task", needed=unknown)
            row = int(unknown.argmax())
            raise LogError(f"{self.place(row, 'task')}: {unknown_task(self.tasks[row], known)}")
        if unknown.any():
            raise LogError(
                f"{self.source}: no column 'task', and it is not named after one of the model's "
                f"tasks, {listing(known)}; if the column has another name, "
                f"use {rename_advice(new='task')}"
            )
        self.tasks = np.array(known, dtype=object)[places]

    def labels(self, name: str, needed: np.ndarray | bool = False) -> np.ndarray:
        """Text labels; an empty cell, where one is not `needed`, gives ''."""
        codes, labels = self.coded(name, needed)
        return labels[codes]

    def coded(self, name: str, needed: np.ndarray | bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Each row's place among a column's distinct labels, and those."""
        if name not in self._labels:
            codes, values = self._factorized(name)
            names = [label(value) for value in values]
            if self.decimal == ",":
                names = [label(re.sub(r"^(-?\d+),(\d+)$", r"\1.\2", each)) for each in names]
            merged, distinct = pd.factorize(np.array([*names, ""], dtype=object))
            self._labels[name] = merged.astype(np.int32)[codes], distinct
        codes, labels = self._labels[name]
        if (missing := (labels == "")[codes] & needed).any():
            raise self.error(int(missing.argmax()), name, "the cell is empty")
        return codes, labels

    def flags(self, name: str, needed: np.ndarray | bool = False) -> np.ndarray:
        """True or false for each row; false for an empty cell or if there is no such column."""
        if not self.find(name):
            return np.zeros(len(self), dtype=bool)
        codes, words = self.coded(name, needed)
        keys = [word.casefold() for word in words]
        if (bad := np.array([key not in FLAGS for key in keys])[codes]).any():
            row = int(bad.argmax())
            raise self.error(row, name, f"{quoted(words[codes[row]])} is not true, false, 1 or 0")
        return np.array([FLAGS[key] for key in keys])[codes]

    def allows(self, name: str, needed: np.ndarray | bool = True) -> np.ndarray:
        """An allowed-action column. An empty cell could mean either; no column means always."""
        if not self.find(name):
            return np.ones(len(self), dtype=bool)
        absent = np.bincount(self.files, self.column(name).notna())[self.files] == 0
        absent &= self.require(name) in self.lacking
        return self.flags(name, needed & ~absent) | absent

    def numbers(
        self, name: str, needed: np.ndarray | bool = False, may_be_missing: bool = False
    ) -> np.ndarray:
        """Finite numbers in the `needed` rows, or NaN where that is allowed for a missing one.

        The other rows may hold anything, and give NaN if it is no number.
        """
        column, missing = self.column(name), None
        if column.dtype.kind == "m":
            column = column.dt.total_seconds()
        if column.dtype.kind in "fiub":
            values = column.to_numpy(dtype=float, na_value=np.nan)
        else:
            values, missing = self._parsed(name)
        if values.min() > -LARGEST and values.max() < LARGEST:
            return values
        unusable = ~(np.abs(values) < LARGEST)
        bad = unusable & needed
        if may_be_missing:
            bad &= ~(np.isnan(values) if missing is None else missing)
        if bad.any():
            row = int(bad.argmax())
            raise self.error(row, name, self._not_a_number(name, column.iloc[row]))
        return np.where(unusable, np.nan, values)

    def _factorized(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        try:
            codes, values = pd.factorize(self.column(name))
        except TypeError:
            raise self.error(0, name, "expected one value in a cell, not a list") from None
        return codes, values.to_numpy()

    def _parsed(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The numbers in a column of text, and which cells say that there is none."""
        codes, distinct = self._factorized(name)
        cells = pd.Series(distinct, dtype=object)
        text = cells.map(str).astype(str).str.strip().str.lower().str.replace("−", "-")
        missing = text.isin(MISSING).to_numpy()
        text = text.replace({"true": "1", "false": "0", "yes": "1", "no": "0"})
        if self.decimal == ",":
            # Cells that the reader has already parsed are numbers, not text with a point.
            is_text = cells.map(lambda cell: isinstance(cell, str)).astype(bool)
            text = text.mask(is_text, text.str.replace(".", "?").str.replace(",", "."))
        values = pd.to_numeric(text, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        return np.append(values, np.nan)[codes], np.append(missing, True)[codes]

    def _not_a_number(self, name: str, cell: object) -> str:
        if pd.isna(cell) is True or not (text := tidy(cell)):
            return "the cell is empty or NaN, and a number is needed"
        if isinstance(cell, float) and np.isfinite(cell):
            return f"{quoted(text)} is too large; the limit is {LARGEST:g}"
        advice = "write numbers like -12.5"
        if re.fullmatch(r"[-+]?[\d.,'\s]*\d([eE][-+]?\d+)?", text):
            advice = "use one decimal mark and no thousands separators"
            if self.decimal == "." and "," in text and "." not in text:
                advice += f"; if the comma is a decimal mark, use {option('Columns.decimal', ',')}"
        elif folded(name) not in ROLES and not isinstance(cell, float):
            flags = option("Columns.categorical"), option("Columns.ignore")
            advice += f", or name the column in {' or '.join(flags)}"
        return f"{quoted(text)} is not a finite number; {advice}"
