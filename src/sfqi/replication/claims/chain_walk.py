"""The tests of claims 1, 2, 5 and 6, on per-seed relative regrets of the chain walk."""

import pandas as pd

from sfqi.replication.claims.grids import at, change, grid, largest, levels, per_seed, smallest
from sfqi.replication.claims.verdicts import Part, mean_test

# A change in regret under this share of the random policy's counts as none.
NEGLIGIBLE = 0.05
FLAT_TASKS = 7


def regrets(table: pd.DataFrame, method: str) -> pd.Series:
    return at(grid(table, "relative_regret", "method", "n_tasks", "log_noise"), method=method)


def group_beats_lasso(plain: pd.DataFrame) -> list[Part]:
    lead = regrets(plain, "lasso") - regrets(plain, "gl")
    return [
        mean_test("beats", "regret of LASSO-FQI minus GL-FQI's", per_seed(lead), above=0),
        mean_test(
            "by more",
            "growth of GL-FQI's lead from the fewest tasks to the most",
            per_seed(change(lead, "n_tasks")),
            above=0,
        ),
    ]


def flat_then_rises(plain: pd.DataFrame) -> list[Part]:
    curve = at(regrets(plain, "gl"), n_tasks=FLAT_TASKS)
    noise = curve.index.get_level_values("log_noise")
    bend = max(levels(curve[noise <= FLAT_TASKS], "log_noise"), default=float("inf"))
    return [
        mean_test(
            "flat",
            "change in regret over the range of k up to T",
            change(curve[noise <= bend], "log_noise"),
            above=-NEGLIGIBLE,
            below=NEGLIGIBLE,
        ),
        mean_test(
            "rises",
            "change in regret from the last k up to T to the largest k",
            change(curve[noise >= bend], "log_noise"),
            above=0,
        ),
    ]


def tasks_offset_noise(rotated: pd.DataFrame) -> list[Part]:
    gain = -change(regrets(rotated, "fl"), "n_tasks")
    return [
        mean_test(
            "lower",
            "fall in regret from the fewest tasks to the most, at the largest k",
            largest(gain, "log_noise"),
            above=0,
        ),
        mean_test(
            "flatter",
            "fall in regret with tasks at the largest k, minus that at the smallest",
            change(gain, "log_noise"),
            above=0,
        ),
    ]


def rotation_defeats_group(plain: pd.DataFrame, rotated: pd.DataFrame) -> list[Part]:
    group = regrets(rotated, "gl")
    rivals = {"FL-FQI": regrets(rotated, "fl"), "unrotated": regrets(plain, "gl")}
    readings = [
        mean_test(
            f"worse than {name}",
            f"regret of rotated GL-FQI minus {name}, at the smallest k",
            per_seed(smallest(group - rival, "log_noise")),
            above=0,
            either="worse",
        )
        for name, rival in rivals.items()
    ]
    no_help = mean_test(
        "no help",
        "fall in rotated GL-FQI's regret from the fewest tasks to the most",
        per_seed(-change(group, "n_tasks")),
        below=NEGLIGIBLE,
    )
    return [*readings, no_help]


def chain_walk_parts(plain: pd.DataFrame, rotated: pd.DataFrame) -> dict[int, list[Part]]:
    return {
        1: group_beats_lasso(plain),
        2: flat_then_rises(plain),
        5: tasks_offset_noise(rotated),
        6: rotation_defeats_group(plain, rotated),
    }
