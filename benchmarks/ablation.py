"""The default fit on random problems, whole and with one part left out at a time.

    python benchmarks/ablation.py ablation    # development seeds, into results/ablation.csv
    python benchmarks/ablation.py candidates  # the families, into results/candidates.csv
    python benchmarks/ablation.py held_out    # the other seeds, into results/held_out.csv

A score is 0 for random actions and 1 for the problem's controller.
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

import sfqi
from sfqi.domains.families.logbook import LOGS, N_TASKS
from sfqi.domains.generated import FIRST_DEVELOPMENT_SEED
from sfqi.nuisance.config import ModelConfig

DEFAULT = sfqi.FitConfig()
FQI = replace(DEFAULT, candidates=("fqi",), linear=())
KERNEL_PARTS = ["select", "rotate", "group", "nonlinear"]
SEEDS = {"ablation": range(FIRST_DEVELOPMENT_SEED + 200, FIRST_DEVELOPMENT_SEED + 212)}
SEEDS["held_out"] = range(30)
# One development seed for each kind of log. ICU-Sepsis is slow, and tells methods apart least.
KINDS = [kind for name, kind in LOGS.items() if name != "sepsis"]
SEEDS["candidates"] = range(FIRST_DEVELOPMENT_SEED + 300, FIRST_DEVELOPMENT_SEED + 300 + len(KINDS))


def without(name: str) -> sfqi.FitConfig:
    lists = {field: getattr(DEFAULT, field) for field in ("candidates", "linear")}
    return replace(
        DEFAULT, **{k: tuple(x for x in names if x != name) for k, names in lists.items()}
    )


def variants(study: str, winner: str) -> Iterator[tuple[str, dict | None]]:
    """Each one's options. A candidate that did not win is taken to change nothing: None."""
    if study == "held_out":
        yield from ((name, {"method": name, "stability": False}) for name in ("gl", "fl"))
        return
    if study == "candidates":
        yield "fqi alone", {"config": FQI}
        return
    for name in (*DEFAULT.candidates, *DEFAULT.linear):
        yield f"no {name}", {"config": without(name)} if name == winner else None
    yield "no pessimism", {"config": replace(DEFAULT, model=ModelConfig(pessimism=False))}
    yield "fqi alone", {"config": FQI}
    for part in KERNEL_PARTS:
        config = replace(FQI, kernels=sfqi.KernelConfig(**{part: False}))
        yield f"fqi alone, no {part}", {"config": config}


def run(study: str, seed: int) -> list[dict]:
    if study == "candidates":
        kind, n_tasks = KINDS[SEEDS[study].index(seed)], N_TASKS
    else:
        kind, n_tasks = sfqi.random_problem(seed)
    log = kind.log(seed, n_tasks)

    def measure(**options) -> dict:
        started = time.process_time()
        try:
            model = sfqi.fit(log, discount=kind.family.discount, verdict=False, **options)
        except sfqi.LogError as error:
            return {"winner": f"refused: {type(error).__name__}"}
        seconds = time.process_time() - started
        score = kind.score(kind.family.policy_of(model), n_tasks)
        return {"score": score, "winner": model.training.method, "seconds": seconds}

    found = {"default": (default := measure())}
    found["logging"] = {"score": kind.score(kind.logging_policy, n_tasks)}
    for name, options in variants(study, default["winner"]):
        found[name] = measure(**options) if options else default
    problem = {"seed": seed, "problem": kind.label, "rows": len(log)}
    return [problem | {"variant": name} | row for name, row in found.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", choices=SEEDS)
    study, rows = parser.parse_args().study, []
    warnings.simplefilter("ignore", sfqi.LogWarning)
    for seed in SEEDS[study]:
        table = pd.DataFrame(rows := rows + run(study, seed)).round(3)
        table.to_csv(Path(__file__).with_name("results") / f"{study}.csv", index=False)
    print(table.groupby("variant", sort=False)[["score", "seconds"]].mean().round(2))


if __name__ == "__main__":
    main()
