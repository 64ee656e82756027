"""The tables of verdicts: on each claim, and on each of its parts."""

from math import inf, nan
from pathlib import Path

import pandas as pd

from sfqi.replication.claims.verdicts import Claim, Part, deciding_part
from sfqi.replication.plan import Rule, Target, gather, tables
from sfqi.replication.verify import TIMED_CLAIM


def describe(claim: int, part: Part) -> dict:
    """The columns that every table of verdicts shares."""
    if part.below == inf:
        region = f"above {part.above:.3g}"
    elif part.above == -inf:
        region = f"below {part.below:.3g}"
    else:
        region = f"between {part.above:.3g} and {part.below:.3g}"
    numbers = {"effect": part.effect, "ci_low": part.ci_low, "ci_high": part.ci_high}
    # Timings differ from run to run, and these tables must not.
    if claim == TIMED_CLAIM:
        numbers = dict.fromkeys(numbers, nan)
    return {"test": f"{part.test}: {region}", **numbers, "verdict": part.verdict}


def verdict(claim: Claim, part: Part) -> dict:
    """A claim's columns, given the part that decides it."""
    return describe(claim.number, part) | {"reading": claim.reading, "seeds": part.seeds}


def verdicts(inputs: list[Path], claims: list[Claim]) -> tuple[list[dict], list[dict]]:
    """The tables `claims` and `claim_parts`."""
    table = {path.stem: pd.read_csv(path) for path in inputs}
    summary, details = [], []
    for claim in claims:
        parts = claim.test(*(table[name] for name in claim.tables))
        summary.append(
            {"claim": claim.number, "source": claim.source, "statement": claim.statement}
            | verdict(claim, deciding_part(parts))
        )
        details += [
            {"claim": claim.number, "part": part.part, "either": claim.reading, "seeds": part.seeds}
            | describe(claim.number, part)
            | {
                "decides": part.decides,
                "spread": nan if claim.number == TIMED_CLAIM else part.spread,
            }
            for part in parts
        ]
    return summary, details


def verdict_rules(claims: list[Claim]) -> list[Rule | Target]:
    evidence = tables(*sorted({name for claim in claims for name in claim.tables}))
    outputs = tables("claims", "claim_parts")
    in_order = sorted(claims, key=lambda claim: claim.number)
    return [
        gather("judge_claims", verdicts, evidence, outputs, claims=in_order),
        Target("claims", outputs),
    ]
