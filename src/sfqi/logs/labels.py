"""The names of tasks, actions and categories: their text, their order, and which are the same."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from sfqi.logs.columns import folded, tidy
from sfqi.logs.errors import listing, quoted

# Excel writes true and false in its user's language.
TRUE = ("1", "true", "t", "yes", "y", "wahr", "vrai", "verdadero", "vero", "waar")
FALSE = ("0", "false", "f", "no", "n", "", "falsch", "faux", "falso", "onwaar")
FLAGS = dict.fromkeys(TRUE, True) | dict.fromkeys(FALSE, False)
# How R, pandas, SQL, SAS, Stata, spreadsheets and people write that there is no value.
MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", r"\n", ".", "?", "-"}
MISSING |= {"--", "–", "—", "missing", "unknown"}
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?")


def label(value: object) -> str:
    """A task's or an action's name as text. 1 and 1.0 are the same label; 007 is not 7."""
    value = value.decode(errors="backslashreplace") if isinstance(value, bytes) else value
    text = tidy(value).encode(errors="backslashreplace").decode()  # a file's name may be no text
    if text.endswith("0"):
        text = re.sub(r"^(-?\d+)\.0+$", r"\1", text)
    return "0" if text == "-0" else text  # rounding -0.2 gives -0.0


def in_order(names: Iterable[str]) -> list[str]:
    """Numbers by value and x2 before x10, so that the order in a file never changes a model."""

    def key(name: str) -> tuple:
        if re.fullmatch(r"-?\d+(\.\d+)?", name):
            return (0, float(name), name)
        return (1, re.sub(r"\d+", lambda digits: digits[0].zfill(20), folded(name)), name)

    return sorted(names, key=key)


def spelling(name: str) -> str:
    """What is left of a label without its letter case, width, spacing and final full stop."""
    visible = "".join(c for c in name if not unicodedata.category(c).startswith("C"))
    return folded(visible).rstrip(".")


def unified(labels: np.ndarray, notes: list[str]) -> np.ndarray:
    """Words that differ only in `spelling` take the commonest. A and a, or AA and Aa, stay."""
    codes, names = pd.factorize(labels)
    if len(names) > 10_000:  # amounts, or past any limit
        return labels
    commonest: dict[str, str] = {}
    for j in np.argsort(-np.bincount(codes), kind="stable"):
        if sum(map(str.isalpha, key := spelling(names[j]))) > 2:
            if (usual := commonest.setdefault(key, names[j])) != names[j]:
                notes.append(f"{listing([names[j], usual])} look like one label, and are read so")
            names[j] = usual
    return names[codes]


def amounts(labels: Sequence[str]) -> np.ndarray | None:
    """The labels as numbers, if all of them are."""
    return np.array(labels, dtype=float) if all(map(NUMBER.fullmatch, labels)) else None


def typed(labels: Sequence[str], logged_as: str | None = None) -> np.ndarray:
    """Labels as they were logged: as "text", as a "flag", or else as numbers if all of them are."""
    if logged_as == "flag":
        return np.array([FLAGS[each.casefold()] for each in labels])
    if logged_as is None and not any(re.match(r"\+|-?0\d|-?\d{19}", each) for each in labels):
        if all(re.fullmatch(r"-?[0-9]+", each) for each in labels):
            return np.array([int(each) for each in labels])
        numbers = amounts(labels)
        if numbers is not None and len(set(numbers)) == len(labels):
            return numbers
    return np.array(labels, dtype=object)


def positions(labels: np.ndarray | Sequence[str], known: Sequence[str]) -> np.ndarray:
    """Each label's place among the `known` ones, or -1.

    A label that another reader has retyped, such as 7 for 007, matches if only one known one fits.
    """
    codes, distinct = pd.factorize(np.asarray(labels, dtype=object))
    exact = {name: place for place, name in enumerate(known)}
    places = np.array([exact.get(name, -1) for name in distinct], dtype=np.intp)
    if (places < 0).any():
        alike = defaultdict(list)
        for name, place in exact.items():
            alike[_retyped(name)].append(place)
        for j in np.flatnonzero(places < 0):
            fitting = alike[_retyped(distinct[j])]
            places[j] = fitting[0] if len(fitting) == 1 else -1
    return places[codes]


def unknown_task(task: object, known: Sequence[str]) -> str:
    return f"the model has no task {quoted(task)}, only {listing(known)}; extend adds tasks"


def _retyped(text: str) -> object:
    """What is left of a label once a reader has guessed its type."""
    text = " ".join(text.removeprefix("'").split()).casefold()
    text = {"true": "1", "yes": "1", "false": "0", "no": "0"}.get(text, text)
    if re.fullmatch(r"[-+]?\d{1,100}", text):
        return int(text)
    if NUMBER.fullmatch(text):
        number = float(text)
        return number if number.is_integer() else f"{number:.6g}"  # as much as a float32 keeps
    if text in ("", "na", "n/a", "nan", "null", "none"):
        return None
    return re.sub(r"(?<=\d{4}-\d\d-\d\d)[t ]00:00:00(\.0+)?$", "", text)
