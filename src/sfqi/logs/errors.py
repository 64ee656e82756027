"""What goes wrong with a user's input, and how it is put into words."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterable
from contextvars import ContextVar

ON_COMMAND_LINE = ContextVar("on_command_line", default=False)
# No stored figure stands for fewer rows than this, so that a model shows nobody's own data.
FEWEST_ROWS = 5


class LogError(ValueError):
    """Input that cannot be used. The message is one line that says where and why."""


class LogWarning(UserWarning):
    """Input that can be used, but may not give the result that the user expects."""


def warn(messages: Iterable[str]) -> list[str]:
    messages = list(messages)
    for message in messages:
        warnings.warn(message, LogWarning, stacklevel=3)
    return messages


def option(name: str, value: object = None) -> str:
    """An argument such as "lam", "Columns.decimal" or "Rbf.over", as this user would give it."""
    owner, _, key = name.rpartition(".")
    if not ON_COMMAND_LINE.get():
        if owner:
            return f"{owner}({key}={'...' if value is None else repr(value)})"
        return key if value is None else f"{key}={value!r}"
    flag = f"rbf_{key}" if owner == "Rbf" else {"discount": "gamma"}.get(key, key)
    flag = "--" + flag.replace("_", "-")
    if isinstance(value, dict):
        value = ",".join(f"{old}={new}" for old, new in value.items())
    if isinstance(value, str) and not re.fullmatch(r"[\w,.=-]+", value):
        value = repr(value)
    return flag if value is None or value is True else f"{flag} {value}"


def merged(notes: Iterable[tuple[str, str]]) -> list[str]:
    """One line for the notes, each with its source, that differ in nothing but their counts."""
    kinds = defaultdict(list)
    for _, text in notes:
        kinds[re.sub(r"(?<= )\d[\d,]* (last )?[a-z]+", "", text)].append(text)
    return [
        first + (f" (likewise in {counted(len(others), 'more table')})" if others else "")
        for first, *others in kinds.values()
    ]


def quoted(value: object) -> str:
    """A user's text for a message: short, on one line, with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(values: Iterable[object], most: int = 6) -> str:
    values = list(values)
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(quoted, values[:most])) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
