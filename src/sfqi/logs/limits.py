"""Size limits. Files are measured before they are parsed, so a refusal is quick."""

from sfqi.logs.errors import LogError

LIMITS = {
    "bytes": 4_000_000_000,
    "rows": 5_000_000,
    "columns": 60_000,
    "cells": 220_000_000,
    "features": 25_000,
    "feature values": 100_000_000,
    "tasks": 1_000,
    "actions": 100,
}


def check_limit(source: str, what: str, count: int, advice: str = "") -> None:
    if count > LIMITS[what]:
        raise LogError(f"{source}: {count:,} {what}, over the limit of {LIMITS[what]:,}{advice}")


def check_table_size(source: str, n_rows: int, n_columns: int) -> None:
    check_limit(source, "rows", n_rows)
    check_limit(source, "columns", n_columns)
    check_limit(source, "cells", n_rows * n_columns)
