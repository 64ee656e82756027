"""What goes wrong with a user's input, and how it is put into words."""

import shlex
import warnings
from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import product
from typing import Any

# The command that is running, as it was typed. In Python there is none.
COMMAND = ContextVar("command", default="")
# No stored figure stands for fewer rows than this, so that a model shows nobody's own data.
FEWEST_ROWS = 5
MOST_COMMANDS = 24

# What each reading of a log means, and the fields of `Columns` that declare it.
Readings = dict[str, dict[str, Any]]


class LogError(ValueError):
    """Input that cannot be used. The message says where and why."""


class AmbiguityError(LogError):
    """A log with more than one reading. The message has a line for each."""

    ambiguities: dict[str, Readings]


class LogWarning(UserWarning):
    """Something to know about a result, which is right all the same."""


@dataclass
class Findings:
    """What reading a log turned up. A model stores the `notes`, so they hold no cell or path."""

    notes: list[str] = field(default_factory=list)
    ambiguities: dict[str, Readings] = field(default_factory=dict)

    def ask(self, problem: str, readings: Mapping[str, Any]) -> None:
        self.ambiguities[problem] = dict(readings)

    def offers(self, *names: str) -> bool:
        """Whether some reading so far declares one of these, as a field or as a column's role."""
        readings = [each for question in self.ambiguities.values() for each in question.values()]
        return any({*each, *each.get("rename", {}).values()} & {*names} for each in readings)

    def refuse(self, source: str) -> None:
        """Raise one error with every ambiguity, and on the command line what to run next."""
        if not self.ambiguities:
            return
        lines = [f"{source}: {counted(len(self.ambiguities), 'question')} to settle first"]
        choices: list[dict[str, str]] = []
        for number, (problem, readings) in enumerate(self.ambiguities.items(), 1):
            lines.append(f"{number}. {problem}")
            choices.append({})
            for letter, (meaning, fields) in zip("abcdefgh", readings.items(), strict=False):
                choices[-1][f"{number}{letter}"] = declaration(fields)
                lines.append(f"   {number}{letter}. if {meaning}, use {declaration(fields)}")
        if command := COMMAND.get():
            lines.append("Run the command for your answers:")
            if len(choices) < 6 and len(answers := list(product(*choices))) <= MOST_COMMANDS:
                for keys in answers:
                    flags = dict.fromkeys(map(dict.get, choices, keys))
                    lines.append(f"   {' '.join(keys)}: {command} {' '.join(map(str, flags))}")
            else:
                lines.append(f"   {command}, followed by the flags of one answer to each question")
        error = AmbiguityError("\n".join(map(printable, lines)))
        error.ambiguities = self.ambiguities
        raise error


def warn(messages: Iterable[str]) -> list[str]:
    messages = list(messages)
    for message in messages:
        warnings.warn(message, LogWarning, stacklevel=3)
    return messages


def declaration(fields: Mapping[str, Any]) -> str:
    """Fields of `Columns`, as this user would give them."""
    if COMMAND.get():
        return " ".join(option(name, value) for name, value in fields.items())
    return f"Columns({', '.join(option(name, value) for name, value in fields.items())})"


def option(name: str, value: object = None) -> str:
    """An argument such as "lam", "Columns.decimal" or "Rbf.over", as this user would give it."""
    owner, _, key = name.rpartition(".")
    if not COMMAND.get():
        if owner:
            return f"{owner}({key}={'...' if value is None else repr(value)})"
        return key if value is None else f"{key}={value!r}"
    flag = f"rbf_{key}" if owner == "Rbf" else {"discount": "gamma"}.get(key, key)
    flag = ("--no-" if value is False else "--") + flag.replace("_", "-")
    if isinstance(value, dict):
        value = [f"{old}={new}" for old, new in value.items()]
    if value is None or isinstance(value, bool):
        return flag
    text = ",".join(value) if isinstance(value, list) else str(value)
    return flag + ("=" if text.startswith("-") else " ") + shlex.quote(text)


def printable(value: object) -> str:
    """Labels must not break lines or send commands to the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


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
