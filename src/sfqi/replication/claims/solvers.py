"""The tests of claims 7 to 10, on the errors and iteration times of the thesis's algorithms."""

from math import log

import numpy as np
import pandas as pd

from sfqi.replication.claims.grids import at, grid
from sfqi.replication.claims.verdicts import Part, mean_test, worst_case_test

Q_TOLERANCE = 1e-4
OBJECTIVE_TOLERANCE = 1e-5  # the audit's, for the thesis's algorithms
OBJECTIVE = "largest relative objective error"

IDENTITIES = {
    7: {
        "fast": "largest relative difference in Q, fast solver",
        "block_coordinate": "largest relative difference in Q, Algorithm 5.3",
    },
    8: {
        "optimum_diagonal": f"{OBJECTIVE} of MTFL-GL, diagonal D",
        "optimum_full": f"{OBJECTIVE} of MTFL-GL, full D",
        "mapping_diagonal": f"{OBJECTIVE} of MTFL by (5.2.1), diagonal D",
        "mapping_full": f"{OBJECTIVE} of MTFL by (5.2.1), full D",
    },
    9: {
        "diagonal": f"{OBJECTIVE}, diagonal D",
        "full_few_features": f"{OBJECTIVE}, full D, fewer features than tasks",
        "full_many_features": f"{OBJECTIVE}, full D, more features than tasks",
    },
}


def identities(errors: pd.DataFrame, claim: int) -> list[Part]:
    values = grid(errors, "value", "claim", "variant")
    tolerance = Q_TOLERANCE if claim == 7 else OBJECTIVE_TOLERANCE
    return [
        worst_case_test(
            variant.replace("_", " "), test, at(values, claim=claim, variant=variant), tolerance
        )
        for variant, test in IDENTITIES[claim].items()
    ]


def iteration_cost(times: pd.DataFrame) -> list[Part]:
    seconds = grid(times, "seconds", "method", "variant")
    ratio = np.log(at(seconds, method="mtfl_gl") / at(seconds, method="mtfl"))
    return [
        mean_test(
            variant,
            "log of the CPU time of an MTFL-GL iteration over an MTFL one",
            at(ratio, variant=variant),
            above=log(2),
            below=log(10),
        )
        for variant in ("diagonal", "full")
    ]


def solver_parts(errors: pd.DataFrame, times: pd.DataFrame) -> dict[int, list[Part]]:
    return {claim: identities(errors, claim) for claim in IDENTITIES} | {10: iteration_cost(times)}
