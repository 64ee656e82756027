"""What goes wrong with a user's input, and how it is put into words."""

import warnings
from collections.abc import Iterable


class LogError(ValueError):
    """Input that cannot be used. The message is one line that says where and why."""


class LogWarning(UserWarning):
    """Input that can be used, but may not give the result that the user expects."""


def warn(messages: Iterable[str]) -> list[str]:
    messages = list(messages)
    for message in messages:
        warnings.warn(message, LogWarning, stacklevel=3)
    return messages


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
