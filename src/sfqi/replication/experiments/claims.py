"""The tables of verdicts: on each claim, on each of its parts, and under each of our settings."""

from math import inf, nan
from pathlib import Path

import pandas as pd

from sfqi.replication.claims.chain_walk import chain_walk_parts
from sfqi.replication.claims.regression import regression_parts
from sfqi.replication.claims.solvers import solver_parts
from sfqi.replication.claims.verdicts import Part, deciding_part

CLAIMS = {
    1: ("thesis §6.2", "GL-FQI has less regret than LASSO-FQI, and its lead grows with T"),
    2: ("thesis §6.2", "With 7 tasks, GL-FQI's regret stays level until log d / T is large"),
    3: ("thesis §6.3", "On rotated problems feature learning beats ridge, Lasso and Group Lasso"),
    4: ("thesis §6.3", "Feature learning's error falls with T, and rises with d faster than log d"),
    5: ("thesis §6.4", "With more tasks FL-FQI tolerates more noise features"),
    6: ("thesis §6.4", "Rotated, GL-FQI does worse even at small d and gains nothing from tasks"),
    7: ("thesis §4.1.2", "GL-FQI on a single task equals LASSO-FQI"),
    8: ("thesis §5.2", "MTFL-GL finds the global optimum, as MTFL does at the mapped penalty"),
    9: ("thesis §5.1.1", "MTFL finds the optimum even when it starts with no smoothing"),
    10: ("thesis §5.3", "An iteration of MTFL-GL costs 2 to 10 times one of MTFL"),
    11: ("talk; thesis (4.3.3)", "The weight error stays within a constant of each theorem's rate"),
    12: ("talk", "Group Lasso loses its lead over Lasso as the union of the supports grows"),
}
# Timings differ from run to run, and these tables must not.
TIMED_CLAIM = 10


def describe(claim: int, part: Part) -> dict:
    """The columns that every table of verdicts shares."""
    if part.below == inf:
        region = f"above {part.above:.3g}"
    elif part.above == -inf:
        region = f"below {part.below:.3g}"
    else:
        region = f"between {part.above:.3g} and {part.below:.3g}"
    numbers = {"effect": part.effect, "ci_low": part.ci_low, "ci_high": part.ci_high}
    if claim == TIMED_CLAIM:
        numbers = dict.fromkeys(numbers, nan)
    return {"test": f"{part.test}: {region}", **numbers, "verdict": part.verdict}


def verdicts(inputs: list[Path]) -> tuple[list[dict], list[dict]]:
    """The tables `claims` and `claim_parts`, from the per-seed tables, found by their names."""
    table = {path.stem: pd.read_csv(path) for path in inputs}
    parts = (
        chain_walk_parts(table["fig_6_1_seeds"], table["fig_6_4_seeds"])
        | regression_parts(table["fig_6_2_seeds"], table["fig_6_3_seeds"], table["fig_rates_seeds"])
        | solver_parts(table["solver_claims"], table["iteration_times"])
    )
    claims = [
        {"claim": claim, "source": source, "statement": statement}
        | describe(claim, deciding_part(parts[claim]))
        for claim, (source, statement) in CLAIMS.items()
    ]
    details = [
        {"claim": claim, "part": part.part, "either": part.either, "seeds": part.seeds}
        | describe(claim, part)
        for claim in CLAIMS
        for part in parts[claim]
    ]
    return claims, details


def sensitivity(inputs: list[Path]) -> list[dict]:
    """The chain walk's claims under each setting, with the part that decides each."""
    rows, settings = [], pd.read_csv(inputs[0]).groupby("setting")
    for setting, scores in sorted(settings, key=lambda group: group[0] != "reference"):
        rotated = scores["rotated"].astype(bool)
        for claim, parts in chain_walk_parts(scores[~rotated], scores[rotated]).items():
            part = deciding_part(parts)
            rows.append(
                {"setting": setting, "claim": claim, "part": part.part} | describe(claim, part)
            )
    return rows
