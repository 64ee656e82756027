"""Compare freshly computed tables with those committed in git.

A run of FQI whose map is expansive magnifies rounding, so it ends elsewhere on another machine.
Tables of such runs are compared by their intervals. The others must agree number by number, and
among them `first_iterations` shows a small change to a method.
"""

import argparse
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import NonNegativeFloat

from sfqi.replication.claims.verdicts import INCONCLUSIVE
from sfqi.replication.settings import Settings

# These measure the machine. So does the verdict on this claim.
TIMINGS = {"fig_solvers", "iteration_times", "auto_times"}
TIMED_CLAIM = 10
# The starts of the names of tables that no long run of FQI enters.
STABLE = (
    *("first_iterations", "solver_claims", "audit"),
    *("fig_3_", "fig_5_", "fig_6_2", "fig_6_3", "fig_phases", "fig_rates"),
)
# The share of a table's rows that may differ, since rounding can break a tie between two λ.
STRAY = 0.05


class Verify(Settings):
    """Where `snakemake verify` compares numbers, they may differ by absolute + relative × size."""

    key = "verify"

    absolute: NonNegativeFloat = 0.001
    """The absolute tolerance."""
    relative: NonNegativeFloat = 0.01
    """The relative tolerance."""
    tables: list[str] = []
    """The tables to compare. None listed means all."""


def differences(
    fresh: pd.DataFrame, committed: pd.DataFrame, stable: bool, absolute: float, relative: float
) -> list[str]:
    """One line for each check that fails, with its first differing cell."""
    if list(fresh.columns) != list(committed.columns):
        return [f"has the columns {list(fresh.columns)}, not {list(committed.columns)}"]
    if len(fresh) != len(committed):
        return [f"has {len(fresh)} rows, not {len(committed)}"]

    def differs(column: str) -> pd.Series:
        new, old = fresh[column], committed[column]
        if new.dtype.kind in "if" and old.dtype.kind in "if":
            return pd.Series(~np.isclose(new, old, relative, absolute, equal_nan=True))
        return (new != old) & ~(new.isna() & old.isna())

    # For each column, the rows that differ, and the share of them that may.
    checks = {name: (differs(name), STRAY) for name in fresh if stable}
    for name in {"lam", "lam_share"}.intersection(fresh) - checks.keys():
        checks[name] = pd.Series(~np.isclose(fresh[name], committed[name], relative, 0, True)), 0.5
    for low, high in (("ci_low", "ci_high"), ("low", "high"), ("ratio_low", "ratio_high")):
        if low in fresh and not stable:
            gap = np.maximum(fresh[low] - committed[high], committed[low] - fresh[high])
            checks[low] = (gap > absolute) & (~differs("test") if "test" in fresh else True), STRAY
    if "verdict" in fresh:
        # An interval that ends at a threshold can cross it, but no verdict may be reversed.
        decided = (fresh["verdict"] != INCONCLUSIVE) & (committed["verdict"] != INCONCLUSIVE)
        checks["verdict"] = differs("verdict") & decided & (fresh["claim"] != TIMED_CLAIM), 0
    return [
        f"{column} differs in {rows.sum()} row(s); line {first + 2} has "
        f"{fresh[column][first]}, and git has {committed[column][first]}"
        for column, (rows, allowed) in checks.items()
        if rows.mean() > allowed
        for first in [rows.argmax()]
    ]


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
        lines = differences(
            *pair, path.stem.startswith(STABLE), arguments.absolute, arguments.relative
        )
        faults += [f"{name}: {line}" for line in lines]
    if faults:
        sys.exit("\n".join(faults))
    print(f"All {len(tables)} tables agree with those in git.")


if __name__ == "__main__":
    main()
