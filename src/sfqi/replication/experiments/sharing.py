"""When sharing works: the noise's scale, realistic distractors, and related and unrelated tasks."""

from dataclasses import replace
from itertools import product
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from pydantic.dataclasses import dataclass

from sfqi.domains.chain_walk import CENTRES, ChainDomain
from sfqi.domains.domain import CHECKED, Problem
from sfqi.learners.pooled import Pooled
from sfqi.replication.experiments.compare import summarise
from sfqi.replication.plan import tables
from sfqi.replication.settings import Config, Count, LogGrid, Positive, Settings, Several, Share
from sfqi.replication.study.methods import Methods
from sfqi.replication.study.study import Study
from sfqi.replication.study.workflow import Tables
from sfqi.replication.walk_settings import LogNoise, Walk
from sfqi.rl.linear_q import LinearQ

# How far the goals spread, and the share of the radial features that the tasks have in common.
RELATIONS = {
    "Identical tasks": (0, 1),
    "Same features": (2, 1),
    "Half the features": (2, 0.5),
    "No common feature": (2, 0),
}
POOLED_LASSO = Pooled("pooled_lasso", "lasso", "one Lasso on the rows of all tasks")


class Question(Settings):
    """A study of the chain walk with both tunings, whose methods are paired with the first."""

    quick = {"log_noise": 3, "lam_shares": {"low": 0.1, "high": 0.3, "count": 2}}
    extended = {"max_seeds": 50}

    methods: Methods = ["lasso", "gl"]
    """The others are paired with the first."""
    log_noise: LogNoise = 6
    """k."""
    max_seeds: Count = 10
    """Seeds of each point."""
    lam_shares: LogGrid = LogGrid(low=0.01, high=0.3, count=5)
    """The oracle picks λ among these shares of the first iteration's λ_max."""

    def study(self, config: Config, tags: dict[str, Any], **settings: Any) -> Study:
        others = {name: settings.pop(name) for name in ("domain", "fqi") if name in settings}
        return config[Walk].study(
            self.methods,
            {},
            config.seed_range(self.max_seeds),
            lams=self.lam_shares.values,
            relative_lams=True,
            tuning=["oracle", "logs"],
            tags=tags,
            settings={"n_tasks": 10, "log_noise": self.log_noise} | settings,
            **others,
        )

    def tables(self, name: str, studies: list[Study], **plot: Any) -> Tables:
        outputs = tables(name, f"{name}_seeds", f"{name}_paired")
        baseline = studies[0].jobs[0].labels[0]["method"]
        return Tables(studies, summarise, outputs, {"baseline": baseline, "latex": False}, plot)


class Scale(Question):
    """GL-FQI's lead as the noise features grow to the size of the useful ones, and past it."""

    key = "fig_scale"
    quick = Question.quick | {"noise_scale": [0.25, 0.5], "n_tasks": [3]}

    log_noise: LogNoise = 8
    """k."""
    noise_scale: Several[Positive] = [0.25, 0.375, 0.5]
    """The raw noise is uniform on plus and minus these. Normalised columns are one more case."""
    n_tasks: Several[Count] = [3, 10, 30]
    """The values of T."""


class Distractors(Question):
    """Irrelevant features that persist over time, or that correlate with the state."""

    key = "fig_distractors"
    quick = Question.quick | {"strengths": [0.9]}

    strengths: Several[Annotated[float, Field(gt=0, le=1)]] = [0.5, 0.9]
    """The correlation with the last step's value, or with a function of the state, besides 0."""


class Sharing(Question):
    """A fixed budget of rows, spread over more tasks or fewer. Every method fits an intercept."""

    key = "fig_sharing"
    quick = Question.quick | {"budget": 80, "n_tasks": [4]}

    methods: Methods = ["lasso", "gl", {"method": f"{__name__}:POOLED_LASSO", "label": "pooled"}]
    """The others are paired with the first."""
    log_noise: LogNoise = 5
    """k."""
    budget: Annotated[int, Field(ge=2)] = 240
    """The rows of all tasks together."""
    n_tasks: Several[Count] = [2, 6, 16]
    """The values of T."""


def rules(config: Config) -> list[Tables]:
    scale, distractors, sharing = config[Scale], config[Distractors], config[Sharing]
    columns: dict[str, dict[str, Any]] = {f"{s:g}": {"noise_scale": s} for s in scale.noise_scale}
    titles = {name: rf"Noise on $\pm {name}$" for name in columns} | {"normalised": "Normalised"}
    scaled = [
        scale.study(config, {"columns": name, "n_tasks": n_tasks}, n_tasks=n_tasks, **settings)
        for name, settings in (columns | {"normalised": {"normalised": True}}).items()
        for n_tasks in scale.n_tasks
    ]
    kinds = {"persistence": "With the last step's value", "correlation": "With the state"}
    distracted = [
        distractors.study(config, {"kind": kind, "strength": value}, **{f"noise_{kind}": value})
        for kind, value in product(kinds, [0.0, *distractors.strengths])
    ]
    shared = [
        sharing.study(
            config,
            {"relation": name, "n_tasks": n_tasks},
            domain=f"{__name__}:MovedFeatures",
            fqi={"bias": "intercept"},
            n_tasks=n_tasks,
            n_rows=max(sharing.budget // n_tasks, 2),
            goal_spread=spread,
            overlap=overlap,
        )
        for (name, (spread, overlap)), n_tasks in product(RELATIONS.items(), sharing.n_tasks)
    ]
    return [
        scale.tables(scale.key, scaled, x="n_tasks", panels=["columns"], labels=titles),
        distractors.tables(
            distractors.key,
            distracted,
            x="strength",
            panels=["kind"],
            labels=kinds | {"strength": "Correlation of a noise feature"},
        ),
        sharing.tables(
            sharing.key,
            shared,
            x="n_tasks",
            panels=["relation"],
            labels={name: name for name in RELATIONS},
            styles={"pooled": {"label": "One pooled Lasso"}},
        ),
    ]


@dataclass(frozen=True, config=CHECKED)
class MovedFeatures(ChainDomain):
    """A share `overlap` of the radial features keep their columns in every task.

    Each task shuffles the others among its noise features, which one task alone cannot notice.
    """

    overlap: Share = 1.0

    def draw(self, n_tasks: int, n_rows: int, seed: int) -> Problem:
        plain, rng = ChainDomain.draw(self, n_tasks, n_rows, seed), np.random.default_rng([seed, 6])
        orders = np.tile(np.arange(self.features(seed).n_features), (n_tasks, 1))
        kept = rng.permutation(len(CENTRES))[: round(self.overlap * len(CENTRES))]
        moved = np.delete(orders[0], kept)
        orders[:, moved] = rng.permuted(orders[:, moved], axis=1)
        tasks = [
            replace(task, features=task.features[:, at], next_features=task.next_features[:, at])
            for task, at in zip(plain.tasks, orders, strict=True)
        ]

        def measures(q: LinearQ) -> dict[str, Any]:
            weights = np.take_along_axis(q.weights, orders.argsort().T[None], axis=1)
            return plain.score(LinearQ.from_weights(weights, q.biases, q.known))

        return Problem.measured(tasks, self.discount, measures)
