"""The options for reading a table, and how its column names are understood."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields, replace
from typing import Any

from sfqi.logs.errors import LogError, option, quoted

ROLES = ("task", "action", "reward", "terminal", "truncated", "episode", "step")
# What Gymnasium, Minari and D4RL call the same things.
SYNONYMS = {
    "action": ("actions",),
    "reward": ("rewards",),
    "terminal": ("terminated", "terminals", "terminations"),
    "truncated": ("truncations", "timeouts"),
}
ALLOWED = "allowed_"


def _option(default: Any, metavar: str, text: str, scope: str = "log") -> Any:
    """A field that is also a flag of the command.

    scope: "fit" shapes a new model; "file" is about one file; the model remembers the others,
    which are about the "names" in any table or the layout of a "log".
    """
    given = {"default_factory": dict} if default is MISSING else {"default": default}
    return field(**given, metadata={"metavar": metavar, "help": text, "scope": scope})


@dataclass(frozen=True, kw_only=True)
class Columns:
    """How to read a table. Each field is a flag of the command too; docs/logs.md has examples.

    `rename` maps the name in the table to the name to read it by, such as {"gain": "reward"}.
    `features`, `categorical`, `ignore` and `keep` take * and ? wildcards.
    """

    rename: Mapping[str, str] = _option(MISSING, "OLD=NEW", "read column OLD as NEW", "names")
    features: Sequence[str] = _option((), "A,B*", "use only these features", "fit")
    categorical: Sequence[str] = _option((), "A,B*", "read these columns as categories", "fit")
    ignore: Sequence[str] = _option((), "A,B*", "leave these columns out", "names")
    keep: Sequence[str] = _option((), "A,B*", "these are features, whatever they look like", "fit")
    next_name: str | None = _option(
        None, "PATTERN", "how next values are named, such as {}_next (default: next_{})", "names"
    )
    propensity: str | None = _option(None, "COLUMN", "the probability of the logged action")
    cluster: str | None = _option(None, "COLUMN", "the unit that recurs, such as a school")
    minimize: bool | None = _option(None, "", "the reward column holds a cost, so less is better")
    skip_blank: bool | None = _option(None, "", "skip rows whose reward or action is blank")
    action_grid: int | None = _option(None, "N", "round actions to at most N amounts", "fit")
    terminal: str | None = _option(None, "COLUMN=A,B", "nothing follows rows with these values")
    truncated: str | None = _option(None, "COLUMN=A,B", "rows with these values were cut off")
    one_step: bool | None = _option(None, "", "each row is one decision, and nothing follows it")
    arrival: bool | None = _option(None, "", "a row holds the action and reward that led to it")
    last_is_terminal: bool | None = _option(None, "", "nothing follows an episode's last row")
    drop_cut_off: bool | None = _option(None, "", "drop last rows that are not terminal")
    autoreset: bool | None = _option(None, "", "the row after an episode's end only resets it")
    sort: bool | None = _option(None, "", "order rows by step or time, and not as in the file")
    decimal: str | None = _option(None, "MARK", "the decimal mark in CSV files", "file")
    encoding: str | None = _option(None, "NAME", "of CSV files, if not Unicode or cp1252", "file")
    sep: str | None = _option(None, "MARK", "between CSV cells, or tab or space", "file")
    skip_rows: int | None = _option(None, "N", "the number of rows above the header", "file")
    sheet: str | None = _option(None, "NAME", "the sheet of a workbook", "file")

    def __post_init__(self) -> None:
        for name in ("features", "categorical", "ignore", "keep"):
            value = getattr(self, name)
            object.__setattr__(self, name, (value,) if isinstance(value, str) else tuple(value))
        object.__setattr__(self, "rename", dict(self.rename))
        pattern_is_valid = self.next_of("{}").count("{}") == 1 and self.next_of("").strip()
        rules = {
            "next_name": (pattern_is_valid, "look like next_{}"),
            "decimal": (self.decimal in (None, ".", ","), "be '.' or ','"),
            "terminal": ("=" in (self.terminal or "="), "look like status=died"),
            "truncated": ("=" in (self.truncated or "="), "look like status=timeout"),
            "sep": (len(self.separator or ",") == 1, "be one character, tab or space"),
            "skip_rows": (0 <= (self.skip_rows or 0) <= 10_000, "be from 0 to 10,000"),
            "action_grid": (self.action_grid in (None, *range(2, 101)), "be from 2 to 100"),
        }
        for name, (holds, rule) in rules.items():
            if not holds:
                given = quoted(getattr(self, name))
                raise LogError(f"{option(f'Columns.{name}')} must {rule}, not {given}")

    @property
    def separator(self) -> str | None:
        return {"tab": "\t", r"\t": "\t", "space": " "}.get(self.sep or "", self.sep)

    def remembered(self) -> "Columns":
        """The options that hold for later tables too, which a model keeps."""
        kept = (each.name for each in fields(self) if each.metadata["scope"] in ("names", "log"))
        return Columns(categorical=self.categorical, **{name: getattr(self, name) for name in kept})

    def with_changes(self, changes: "Columns | None") -> "Columns":
        """The options that a model remembers, with those for another file on top."""
        changes = changes or Columns()
        given = {name: value for name, value in vars(changes).items() if value is not None}
        given["rename"] = {**self.rename, **changes.rename}
        given["ignore"] = (*self.ignore, *changes.ignore)
        given["categorical"] = (*self.categorical, *changes.categorical)
        return replace(self.remembered(), **given)

    def next_of(self, name: str) -> str:
        return (self.next_name or "next_{}").replace("{}", name)

    def present_of(self, name: str) -> str | None:
        """'x' for 'next_x'; None if the name is not that of a next value."""
        before, after = self.next_of("{}").split("{}")
        present = name[len(before) : len(name) - len(after)]
        return present if present and folded(self.next_of(present)) == folded(name) else None

    def ignores(self, name: object) -> bool:
        """A column that is left out takes its next value with it."""
        return matches(str(name), [*self.ignore, *map(self.next_of, self.ignore)])

    def renamed(self, name: object) -> str:
        new_names = (new for old, new in self.rename.items() if folded(old) == folded(name))
        return tidy(next(new_names, name))


def tidy(text: object) -> str:
    return unicodedata.normalize("NFC", str(text)).strip().strip("\ufeff")


def folded(name: object) -> str:
    """A form in which 'Next Speed' and 'next_speed' are the same name."""
    return "_".join(unicodedata.normalize("NFKC", tidy(name)).casefold().split())


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Only * and ? are wildcards, since brackets are common in names such as 'speed [m/s]'."""
    return any(
        re.fullmatch(re.escape(folded(each)).replace(r"\*", ".*").replace(r"\?", "."), folded(name))
        for each in patterns
    )


def words(name: str) -> str:
    """'patient_id' for 'PatientID', 'Patient Id' and 'patient.id'."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return "_".join(re.findall(r"[^\W_]+", folded(spaced)))


def rename_advice(old: str = "OLD", new: str = "NEW") -> str:
    return option("Columns.rename", {old: new})
