"""Compare freshly computed tables with those committed in git."""

import argparse
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import NonNegativeFloat

from sfqi.replication.settings import Settings

# These measure the machine. So does the verdict on this claim.
TIMINGS = {"fig_solvers", "iteration_times", "auto_times"}
TIMED_CLAIM = 10


class Verify(Settings):
    """`snakemake verify` accepts a number within absolute + relative × its committed size."""

    key = "verify"

    absolute: NonNegativeFloat = 0.001
    """The absolute tolerance."""
    relative: NonNegativeFloat = 0.01
    """The relative tolerance."""
    tables: list[str] = []
    """The tables to compare. None listed means all."""


def differences(
    fresh: pd.DataFrame, committed: pd.DataFrame, absolute: float, relative: float
) -> list[str]:
    """One line for each column that differs, with its first differing cell."""
    if list(fresh.columns) != list(committed.columns):
        return [f"has the columns {list(fresh.columns)}, not {list(committed.columns)}"]
    if len(fresh) != len(committed):
        return [f"has {len(fresh)} rows, not {len(committed)}"]
    timed = fresh["claim"] == TIMED_CLAIM if "claim" in fresh else np.zeros(len(fresh), bool)
    lines = []
    for column in fresh:
        new, old = fresh[column], committed[column]
        if new.dtype.kind in "if" and old.dtype.kind in "if":
            same = np.isclose(new, old, relative, absolute, equal_nan=True)
        else:
            same = (new == old) | (new.isna() & old.isna())
        if len(rows := np.flatnonzero(~(same | timed))):
            lines.append(
                f"{column} differs in {len(rows)} row(s); line {rows[0] + 2} has "
                f"{new[rows[0]]}, and git has {old[rows[0]]}"
            )
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--committed", required=True, help="the tables' folder in git")
    parser.add_argument("--absolute", type=float, required=True)
    parser.add_argument("--relative", type=float, required=True)
    arguments = parser.parse_args()
    tables = [path for path in arguments.tables if path.stem not in TIMINGS]
    faults = []
    for path in tables:
        name = f"{arguments.committed}/{path.name}"
        shown = subprocess.run(["git", "show", f"HEAD:./{name}"], capture_output=True)
        if shown.returncode:
            faults.append(f"{name}: is not committed")
            continue
        pair = pd.read_csv(path), pd.read_csv(io.BytesIO(shown.stdout))
        lines = differences(*pair, arguments.absolute, arguments.relative)
        faults += [f"{name}: {line}" for line in lines]
    if faults:
        sys.exit("\n".join(faults))
    print(f"All {len(tables)} tables agree with those in git.")


if __name__ == "__main__":
    main()
