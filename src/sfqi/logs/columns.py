"""How a user's column names and labels are understood."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sfqi.logs.errors import LogError, quoted

ROLES = ("task", "action", "reward", "terminal", "truncated", "episode", "step")
# What Gymnasium, Minari and D4RL call the same things.
SYNONYMS = {
    "action": ("actions",),
    "reward": ("rewards",),
    "terminal": ("terminated", "terminals", "terminations"),
    "truncated": ("truncations", "timeouts"),
}
ALLOWED = "allowed_"


@dataclass(frozen=True, kw_only=True)
class Columns:
    """Where to find things in a table whose columns do not have the default names.

    rename: the name in the table -> the name to read it by, such as {"gain": "reward"}.
    features: the only features to use. ignore: columns to leave out. Both take * and ? wildcards.
    next_name: the name of a feature's next value, with {} for its name; next_{} by default.
    decimal, encoding: the decimal mark and the text encoding of CSV files.
    """

    rename: Mapping[str, str] = field(default_factory=dict)
    features: Sequence[str] = ()
    ignore: Sequence[str] = ()
    next_name: str | None = None
    decimal: str = "."
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        for name in ("features", "ignore"):
            value = getattr(self, name)
            object.__setattr__(self, name, (value,) if isinstance(value, str) else tuple(value))
        if self.next_of("{}").count("{}") != 1 or not self.next_of("").strip():
            raise LogError(f"--next-name must look like next_{{}}, not {quoted(self.next_name)}")
        if self.decimal not in (".", ","):
            raise LogError(f"--decimal must be '.' or ',', not {quoted(self.decimal)}")

    def with_changes(self, changes: "Columns | None") -> "Columns":
        """The names that a model remembers, with the options for another file on top."""
        changes = changes or Columns()
        return replace(
            changes,
            rename={**self.rename, **changes.rename},
            ignore=(*self.ignore, *changes.ignore),
            next_name=changes.next_name or self.next_name,
        )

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


def label(value: object) -> str:
    """A task's or an action's name as text. 1 and 1.0 are the same label; 007 is not 7."""
    value = value.decode(errors="backslashreplace") if isinstance(value, bytes) else value
    text = re.sub(r"^(-?\d+)\.0+$", r"\1", tidy(value))
    return "0" if text == "-0" else text  # rounding -0.2 gives -0.0


def in_order(names: Iterable[str]) -> list[str]:
    """Numbers by value and x2 before x10, so that the order in a file never changes a model."""

    def key(name: str) -> tuple:
        if re.fullmatch(r"-?\d+(\.\d+)?", name):
            return (0, float(name), name)
        return (1, re.sub(r"\d+", lambda digits: digits[0].zfill(20), folded(name)), name)

    return sorted(names, key=key)
