"""The default fit on simulated logs, whole and with one part left out at a time.

    python benchmarks/ablation.py ablation    # development seeds of the random problems
    python benchmarks/ablation.py candidates  # the families
    python benchmarks/ablation.py held_out    # other seeds of the random problems
    python benchmarks/ablation.py narrow      # other seeds, of logs with few random actions

Each writes results/STUDY.csv. A score is 0 for random actions and 1 for the problem's controller.
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

import sfqi
from sfqi.domains.families.logbook import LOGS, N_TASKS, LogKind
from sfqi.domains.generated import FIRST_DEVELOPMENT_SEED
from sfqi.nuisance.config import ModelConfig

DEFAULT = sfqi.FitConfig()
FQI = {"config": replace(DEFAULT, candidates=("fqi",), linear=())}
NO_PESSIMISM = {"config": replace(DEFAULT, model=ModelConfig(pessimism=False))}
KERNEL_PARTS = ["select", "rotate", "group", "nonlinear"]
# For each study, the options of `fit` that are compared with none.
VARIANTS: dict[str, dict[str, dict]] = {
    "ablation": {"no pessimism": NO_PESSIMISM, "fqi alone": FQI}
    | {
        f"no {part}": {"config": replace(DEFAULT, kernels=sfqi.KernelConfig(**{part: False}))}
        for part in KERNEL_PARTS
    },
    "candidates": {"fqi alone": FQI},
    "held_out": {name: {"method": name, "stability": False} for name in ("gl", "fl")},
    "narrow": {"no pessimism": NO_PESSIMISM},
}


def problems(study: str) -> Iterator[tuple[int, LogKind, int]]:
    """Each log's seed, kind and number of tasks."""
    if study == "candidates":
        # ICU-Sepsis is slow, and tells methods apart least.
        kinds = [kind for name, kind in LOGS.items() if name != "sepsis"]
        for seed, kind in enumerate(kinds, FIRST_DEVELOPMENT_SEED + 300):
            yield seed, kind, N_TASKS
    elif study == "narrow":
        shop = LOGS["inventory"]
        expert = replace(shop, label="Inventory, controller", rule=shop.family.controller)
        for seed in range(30, 35):
            yield from ((seed, replace(kind, randomness=0.1), N_TASKS) for kind in (expert, shop))
        for seed in range(60, 70):
            kind, n_tasks = sfqi.random_problem(seed)
            expert = replace(kind, label="Random problems, controller", rule=kind.family.controller)
            yield seed, replace(expert, randomness=0.1), n_tasks
    else:
        first, count = (30, 30) if study == "held_out" else (FIRST_DEVELOPMENT_SEED + 200, 12)
        yield from ((seed, *sfqi.random_problem(seed)) for seed in range(first, first + count))


def run(study: str, seed: int, kind: LogKind, n_tasks: int) -> list[dict]:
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

    found = {"default": measure(), "logging": {"score": kind.score(kind.logging_policy, n_tasks)}}
    found |= {name: measure(**options) for name, options in VARIANTS[study].items()}
    problem = {"seed": seed, "problem": kind.label, "rows": len(log)}
    return [problem | {"variant": name} | row for name, row in found.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", choices=VARIANTS)
    study, rows = parser.parse_args().study, []
    warnings.simplefilter("ignore", sfqi.LogWarning)
    for problem in problems(study):
        table = pd.DataFrame(rows := rows + run(study, *problem)).round(3)
        table.to_csv(Path(__file__).with_name("results") / f"{study}.csv", index=False)
    print(table.groupby("variant", sort=False)[["score", "seconds"]].mean().round(2))


if __name__ == "__main__":
    main()
