"""Studies as rules of the workflow. Studies that have a run in common share its job."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import ImportString

from sfqi.domains.chain_walk import ChainDomain
from sfqi.domains.chain_walk.walk import draw_batch
from sfqi.domains.suite import locate
from sfqi.replication.plan import Rule
from sfqi.replication.runner import digest
from sfqi.replication.study.running import Draw, run_all
from sfqi.replication.study.study import Job, Study, collect

NAMING = ["method", "n_tasks", "seed", "key"]


@dataclass(frozen=True)
class Tables:
    """The files that `function` makes of some studies' `Results`, and of `arguments`.

    `plot` and `on_request` are those of `Rule`.
    """

    studies: Sequence[Study]
    function: Callable[..., Any]
    outputs: Sequence[str]
    arguments: Mapping[str, Any] = field(default_factory=dict)
    plot: Mapping[str, Any] | None = None
    on_request: bool = False


def study_rules(wanted: Sequence[Tables]) -> list[Rule]:
    """Batches, then runs, then one job for each `Tables`."""
    batches: list[dict[str, Any]] = []
    alone: list[dict[str, Any]] = []
    together: list[dict[str, Any]] = []
    stem = "T{n_tasks}_seed{seed}_{key}"
    draws = Rule("chain_batch", draw_batch, f"chain_walk/{stem}.npz", batches, labels=["key"])
    fits = Rule("study_fit", run_all, f"fits/{{method}}/{stem}.csv", alone, labels=NAMING)
    seeds = Rule("study_seed", run_all, f"fits/seeds/{stem}.csv", together, labels=NAMING[1:])

    def add(job: Job) -> str:
        draw = job.runs[0].draw
        named = {"runs": job.runs, "n_tasks": draw.n_tasks, "seed": draw.seed, "key": job.key}
        if len(job.runs) > 1:
            together.append(named)
            return seeds.file(**named)
        named["method"] = job.runs[0].method.rpartition(":")[2]
        if draw.domain == locate("chain_walk")[0]:
            batches.append(_batch(draw))
            named["inputs"] = [draws.file(**batches[-1])]
        alone.append(named)
        return fits.file(**named)

    summaries = [
        Rule(
            f"{Path(each.outputs[0]).stem}_table",
            tabulate,
            each.outputs,
            shared={"studies": each.studies, "table": each.function, "arguments": each.arguments}
            | {"inputs": list({add(job): None for study in each.studies for job in study.jobs})},
            on_request=each.on_request,
            plot=each.plot,
        )
        for each in wanted
    ]
    return [draws, fits, seeds, *summaries]


def _batch(draw: Draw) -> dict[str, Any]:
    """The chain walk's transitions are the same for every method and every kind of feature."""
    walk = ChainDomain(**draw.settings).walk
    key = digest(f"{asdict(walk)} {draw.n_rows}")
    return {
        "walk": walk,
        "n_tasks": draw.n_tasks,
        "n_rows": draw.n_rows,
        "seed": draw.seed,
        "key": key,
    }


def tabulate(
    inputs: list[Path], studies: list[Study], table: ImportString, arguments: dict[str, Any]
) -> Any:
    files = {path.stem.rpartition("_")[2]: path for path in inputs}
    outputs = [pd.read_csv(files[job.key]) for study in studies for job in study.jobs]
    return table(collect(studies, outputs), **arguments)
