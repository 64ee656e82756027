"""The flags for reading tables: one for each field of `Columns`."""

import argparse
from dataclasses import fields
from typing import Any

from sfqi.logs.columns import Columns

SCOPES = {
    "check": ("file", "names", "log", "fit"),
    "fit": ("file", "names", "log", "fit"),
    "evaluate": ("file", "names", "log"),
    "extend": ("file", "names", "log"),
    "report": ("file", "names", "log"),
    "predict": ("file", "names"),
}


def add_column_options(parser: argparse.ArgumentParser, command: str) -> None:
    group = parser.add_argument_group("reading tables")
    for each in fields(Columns):
        metavar, text, scope = (each.metadata[key] for key in ("metavar", "help", "scope"))
        if scope in SCOPES[command]:
            flag = "--" + each.name.replace("_", "-")
            group.add_argument(flag, help=text, default=argparse.SUPPRESS, **_parsing(metavar))


def columns_of(options: argparse.Namespace) -> Columns:
    given = {f.name: getattr(options, f.name) for f in fields(Columns) if f.name in options}
    return Columns(**given)


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _parsing(metavar: str) -> dict[str, Any]:
    if not metavar:
        return {"action": argparse.BooleanOptionalAction}
    kinds: dict[str, dict[str, Any]] = {
        "A,B*": {"type": names, "action": "extend"},
        "OLD=NEW": {"type": _pairs, "action": "extend"},
        "N": {"type": int},
    }
    return {"metavar": metavar, **kinds.get(metavar, {})}


def _pairs(text: str) -> list[tuple[str, str]]:
    pairs = [part.rpartition("=") for part in (names(text) if text.count("=") > 1 else [text])]
    if not all(old and new for old, _, new in pairs):
        raise argparse.ArgumentTypeError(f"expected OLD=NEW, not {text!r}")
    return [(old, new) for old, _, new in pairs]
