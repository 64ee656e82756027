"""Unseen chain-walk tasks, fitted in a learned representation and from scratch."""

from collections.abc import Iterator
from dataclasses import astuple, replace
from functools import lru_cache, partial
from typing import Annotated

import pandas as pd
from pydantic import Field
from pydantic.dataclasses import dataclass

from sfqi.domains.chain_walk import ChainDomain, ChainSample
from sfqi.domains.domain import CHECKED, Problem
from sfqi.replication.plan import tables
from sfqi.replication.settings import Config, Count, Settings, Several
from sfqi.replication.study.results import Results, laid_out
from sfqi.replication.study.running import Fit, Procedure, Run
from sfqi.replication.study.workflow import Tables
from sfqi.replication.walk_settings import LogNoise, Walk
from sfqi.rl.linear_q import LinearQ
from sfqi.tuning.learn import learn
from sfqi.tuning.new_task import fit_new_task

STYLES = {
    "average": {"label": "The old tasks' mean, with no samples", "color": "#777777", "marker": ""},
    "representation": {"label": "In the learned representation", "color": "#E69F00"},
    "scratch": {"label": "From scratch", "color": "#D55E00", "marker": "s"},
}
PLOT = {
    "x": "samples",
    "rename": {"regret": "relative_regret"},
    "labels": {"samples": "Samples of the new task"},
    "styles": STYLES,
}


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


def rules(config: Config) -> list[Tables]:
    setup, walk = config[NewTasks], config[Walk]
    old = {"old_tasks": setup.n_tasks, "old_rows": walk.n_rows, "most_rows": max(setup.samples)}
    study = walk.study(
        [{"method": f"{__name__}:{name}", "label": name} for name in STYLES],
        {"n_rows": setup.samples},
        config.seed_range(setup.max_seeds),
        domain=f"{__name__}:UnseenGoals",
        settings={"n_tasks": setup.n_new, "log_noise": setup.log_noise, **old},
        together=True,
    )
    return [Tables([study], summarise, tables("fig_new_tasks"), plot=PLOT)]


@dataclass(frozen=True, config=CHECKED)
class UnseenGoals(ChainDomain):
    """The first rows of tasks that an old model has not seen. `simulator()` gives that model."""

    old_tasks: Count = 10
    old_rows: Count = 30
    most_rows: Count = 64

    def draw(self, n_tasks: int, n_rows: int, seed: int) -> Problem:
        # Tasks are numbered, so those after the model's own have new goals and new noise.
        everyone = self.walk.sample(self.old_tasks + n_tasks, self.most_rows, seed)
        unseen = self.features(seed).transitions(everyone)[self.old_tasks :]
        judged = self.problem(ChainSample(*(x[self.old_tasks :] for x in astuple(everyone))), seed)
        tasks = [task.take(slice(n_rows)) for task in unseen]
        return replace(judged, tasks=tasks, optimum=None, simulator=partial(_old_model, self, seed))


@lru_cache(maxsize=1)
def _old_model(domain: UnseenGoals, seed: int) -> LinearQ:
    old = ChainDomain.draw(domain, domain.old_tasks, domain.old_rows, seed)
    return learn(old.tasks, "gl_then_fl", discount=old.discount).q


@Procedure
def representation(problem: Problem, run: Run) -> Iterator[Fit]:
    fit = partial(fit_new_task, problem.simulator(), discount=problem.discount)
    yield Fit(LinearQ.join(list(map(fit, problem.tasks))))


@Procedure
def scratch(problem: Problem, run: Run) -> Iterator[Fit]:
    yield Fit(LinearQ.join([learn([task], discount=problem.discount).q for task in problem.tasks]))


@Procedure
def average(problem: Problem, run: Run) -> Iterator[Fit]:
    old = problem.simulator()
    mean = LinearQ.from_weights(
        *(x.mean(axis=-1, keepdims=True) for x in (old.weights, old.biases))
    )
    yield Fit(LinearQ.join([mean] * len(problem.tasks)))


def summarise(results: Results) -> pd.DataFrame:
    points = results.points().rename(columns={"n_rows": "samples", "regret": "relative_regret"})
    return laid_out(
        points, ["method", "samples"], ["relative_regret", "ci_low", "ci_high", "seeds"]
    )
