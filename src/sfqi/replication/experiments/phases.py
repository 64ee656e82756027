"""The thesis's open question (§7.2): which problems each penalty recovers, and from how much."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from sfqi.domains.structures import STRUCTURES
from sfqi.domains.synthetic import Rows, gaussian_rows
from sfqi.replication.experiments.synthetic import best_on_path
from sfqi.replication.plan import Rule, combinations, gather, tables
from sfqi.replication.settings import Config, Count, LogGrid, Penalty, Positive, Settings, Several
from sfqi.replication.statistics import mean_interval, read_all, with_intervals
from sfqi.replication.theorems import weight_error

CELL = ["structure", "level", "n_tasks", "n_rows"]
SOLVER_TOL = 1e-3
# Weights count as recovered when their squared error is under this share of their squared norm.
RECOVERED = 0.1

Structure = Literal["sparsity", "runs", "rank", "overlap", "clusters"]


class Phases(Settings):
    """The map of the winning penalty, on regressions with known weights."""

    key = "fig_phases"
    quick = {
        "levels": {
            "sparsity": [2],
            "runs": [1],
            "rank": [1, 8],
            "overlap": [4, 0],
            "clusters": [4],
        },
        "n_features": 24,
        "n_rows": [6, 24],
        "n_tasks": [8],
        "base_rows": 6,
        "base_tasks": 8,
        "lams": {"low": 0.03, "high": 2, "count": 4},
    }
    extended = {"max_seeds": 50}

    max_seeds: Count = 6
    """Seeds of each cell."""
    penalties: Several[Penalty] = [
        *("ridge", "lasso", "group", "trace"),
        *("sparse_group", "group_trace", "graph", "relations"),
    ]
    """The penalties. One ridge on the rows of all tasks, `pooled`, always joins them."""
    levels: dict[Structure, Several[Annotated[int, Field(ge=0)]]] = {
        "sparsity": [2, 6, 16, 48],
        "runs": [1, 2, 4, 8],
        "rank": [1, 2, 4, 16],
        "overlap": [4, 3, 2, 0],
        "clusters": [1, 2, 4, 8],
    }
    """Features in use; runs that 8 lie in; the rank; how many of 4 a task shares; clusters."""
    n_features: Annotated[int, Field(ge=8)] = 48
    """d."""
    sigma: Positive = 0.2
    """The standard deviation of the noise. The signal's is 1."""
    n_rows: Several[Count] = [6, 12, 24, 48]
    """Rows a task, with `base_tasks` tasks."""
    base_tasks: Count = 16
    """T, while the rows vary."""
    n_tasks: Several[Count] = [4, 16, 64]
    """Tasks, with `base_rows` rows each."""
    base_rows: Count = 12
    """Rows a task, while T varies."""
    lams: LogGrid = LogGrid(low=1 / 128, high=4, count=10)
    """The oracle picks λ / √(nT) among these."""


def rules(config: Config) -> list[Rule]:
    setup = config[Phases]
    sizes = {(setup.base_tasks, n_rows) for n_rows in setup.n_rows}
    sizes |= {(n_tasks, setup.base_rows) for n_tasks in setup.n_tasks}
    jobs = combinations(structure=setup.levels, seed=config.seed_range(setup.max_seeds))
    fits = Rule(
        "phases_fit",
        scores,
        "fig_phases/{structure}_seed{seed}.csv",
        [job | {"levels": setup.levels[job["structure"]]} for job in jobs],
        setup.pick("penalties", "n_features", "sigma")
        | {"sizes": sorted(sizes), "lams": setup.lams.values},
    )
    base = setup.pick("base_tasks", "base_rows")
    return [fits, gather("phases_table", summarise, fits.files(), tables("fig_phases"), **base)]


def scores(
    structure: str,
    levels: list[int],
    sizes: list[tuple[int, int]],
    penalties: list[str],
    n_features: int,
    sigma: float,
    lams: list[float],
    seed: int,
) -> list[dict[str, Any]]:
    """Each method's ‖Ŵ − W‖² / ‖W‖² at its best λ, on the same rows."""
    table = []
    for cell in combinations(level=levels, size=sizes):
        level, (n_tasks, n_rows) = cell.values()
        rng = np.random.default_rng([seed, level, n_tasks, n_rows])
        weights = STRUCTURES[structure](n_features, n_tasks, level, rng)
        weights *= np.sqrt(n_tasks) / np.linalg.norm(weights)
        rows = gaussian_rows(weights, n_rows, sigma, rng)
        together = Rows(rows.designs.reshape(1, -1, n_features), rows.targets.reshape(1, -1))
        path = [lam * np.sqrt(n_rows * n_tasks) for lam in lams]
        # Where the tasks differ, a pooled fit does best with next to no weights.
        longer = np.geomspace(min(path), together.designs.size, 2 * len(path)).tolist()
        problems = {name: (name, rows, path) for name in penalties}
        problems["pooled"] = ("ridge", together, longer)
        error = partial(weight_error, truth=weights)
        for method, (penalty, train, grid) in problems.items():
            best = best_on_path(penalty, train, grid, error, SOLVER_TOL)
            table.append(
                dict(zip(CELL, (structure, level, n_tasks, n_rows), strict=True))
                | {"method": method, "seed": seed, "error": error(best.weights)}
                | {"on_edge": best.lam in (min(grid), max(grid))}
            )
    return table


def summarise(inputs: list[Path], base_tasks: int, base_rows: int) -> pd.DataFrame:
    """One row per cell and method. `tied` marks the winner and all within its paired interval."""
    runs = read_all(inputs)
    table = with_intervals(runs, [*CELL, "method"], "error", {"on_edge": "mean", "seed": "count"})
    errors = runs.pivot(index=[*CELL, "seed"], columns="method", values="error")
    ranks = []
    for _, cell in errors.groupby(CELL):
        winner = cell.mean().idxmin()
        ranks += [
            dict(zip(CELL, cell.index[0], strict=False))
            | {"method": method, "wins": method == winner}
            | {"tied": not mean_interval(cell[method] - cell[winner]).low > 0}
            for method in cell
        ]
    return (
        table.merge(pd.DataFrame(ranks))
        .rename(columns={"seed": "seeds"})
        .assign(
            recovered=lambda rows: rows["error"] < RECOVERED,
            in_rows_sweep=lambda rows: rows["n_tasks"] == base_tasks,
            in_tasks_sweep=lambda rows: rows["n_rows"] == base_rows,
        )
    )
