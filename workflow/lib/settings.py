"""Check the config against its schema, and expand its grids."""

import json
import math
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import jsonschema
import yaml
from snakemake.exceptions import WorkflowError


def check(config: dict[str, Any], schema: Path) -> None:
    """Stop on a bad value or an unknown key, and name it."""
    validator = jsonschema.Draft202012Validator(yaml.safe_load(schema.read_text()))
    # YAML reads 1e-3 as text, and --config passes every nested value as text.
    for error in list(validator.iter_errors(config)):
        if error.validator == "type" and isinstance(error.instance, str):
            *parents, key = error.absolute_path
            reduce(getitem, parents, config)[key] = _number_or_flag(error.instance)
    faults = [
        f"config{error.json_path[1:]}: {error.message}" for error in validator.iter_errors(config)
    ]
    if faults:
        raise WorkflowError("\n".join(sorted(faults)))


def _number_or_flag(text: str) -> object:
    for parse in (int, float, lambda word: json.loads(word.lower())):
        try:
            value = parse(text)
        except ValueError:
            continue
        return value if not isinstance(value, float) or math.isfinite(value) else text
    return text


def log_grid(low: float, high: float, count: int) -> list[float]:
    """`count` values from `low` to `high` in equal ratios, rounded to be the same everywhere."""
    values = (low * (high / low) ** (i / max(count - 1, 1)) for i in range(count))
    return sorted({float(f"{value:.4g}") for value in values})
