"""Unseen chain-walk tasks, fitted in a learned representation and from scratch."""

from collections.abc import Callable
from dataclasses import astuple
from pathlib import Path
from typing import Annotated

from pydantic import (
    Field,
)

from sfqi.domains.chain_walk import ChainFeatures, ChainSample, ChainWalk
from sfqi.replication.experiments.beyond import Rows, chain_problem, regret_interval
from sfqi.replication.experiments.chain_walk import LogNoise, Walk
from sfqi.replication.plan import Rule, combinations, gather, tables
from sfqi.replication.settings import (
    Config,
    Count,
    Settings,
    Several,
)
from sfqi.replication.statistics import read_all
from sfqi.rl.linear_q import LinearQ
from sfqi.rl.transitions import Transitions
from sfqi.tuning.learn import learn
from sfqi.tuning.new_task import fit_new_task


class NewTasks(Settings):
    """A model of some chain-walk tasks meets new goals."""

    key = "new_tasks"
    quick = {"n_tasks": 5, "log_noise": 2, "n_new": 2, "samples": [4, 16], "max_seeds": 1}
    extended = {"max_seeds": 50}

    n_tasks: Count = 10
    """The old tasks."""
    log_noise: LogNoise = 6
    """k."""
    n_new: Count = 4
    """The new tasks."""
    samples: Several[Annotated[int, Field(ge=2)]] = [2, 4, 8, 16, 32, 64]
    """Transitions of each new task."""
    max_seeds: Count = 6
    """Seeds of each point."""


def rules(config: Config) -> list[Rule]:
    setup, walk = config[NewTasks], config[Walk]
    seeds = combinations(seed=config.seed_range(setup.max_seeds))
    shared = {"chain": walk.domain, "n_rows": walk.n_rows} | setup.model_dump(exclude={"max_seeds"})
    fits = Rule("new_tasks_fit", scores, "new_tasks/seed{seed}.csv", seeds, shared)
    return [fits, gather("new_tasks_table", summarise, fits.files(), tables("fig_new_tasks"))]


def scores(
    chain: ChainWalk,
    n_tasks: int,
    n_rows: int,
    log_noise: int,
    n_new: int,
    samples: list[int],
    seed: int,
) -> Rows:
    """Regret on unseen goals, from the first few rows of their batches."""
    features = ChainFeatures(log_noise, seed)
    old = features.transitions(chain.sample(n_tasks, n_rows, seed))
    model = learn(old, "gl_then_fl", discount=chain.discount).q
    # Tasks are numbered, so those after the model's own have new goals and new noise.
    everyone = chain.sample(n_tasks + n_new, max(samples), seed)
    unseen = features.transitions(everyone)[n_tasks:]
    _, score = chain_problem(
        chain, ChainSample(*(part[n_tasks:] for part in astuple(everyone))), features
    )
    average = LinearQ.from_weights(
        model.weights.mean(axis=2, keepdims=True), model.biases.mean(axis=1, keepdims=True)
    )
    learners: dict[str, Callable[[Transitions], LinearQ]] = {
        "representation": lambda task: fit_new_task(model, task, discount=chain.discount),
        "scratch": lambda task: learn([task], discount=chain.discount).q,
        "average": lambda _: average,
    }
    rows = []
    for size in samples:
        for name, learner in learners.items():
            q = LinearQ.join([learner(task.take(slice(size))) for task in unseen])
            rows.append(
                {"method": name, "samples": size, "seed": seed, "relative_regret": score(q)}
            )
    return rows


def summarise(inputs: list[Path]) -> Rows:
    return [
        {"method": method, "samples": samples} | regret_interval(runs["relative_regret"])
        for (method, samples), runs in read_all(inputs).groupby(["method", "samples"])
    ]
