"""The chain walk as a `Domain`."""

from collections.abc import Mapping
from dataclasses import fields
from functools import lru_cache, partial
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, model_validator
from pydantic.dataclasses import dataclass

from sfqi.domains.chain_walk.features import CENTRES, ChainFeatures
from sfqi.domains.chain_walk.judge import ChainJudge
from sfqi.domains.chain_walk.walk import ChainSample, ChainWalk
from sfqi.domains.domain import CHECKED, Count, Optimum, Positive, Problem, Share
from sfqi.regression.arrays import Array
from sfqi.rl.linear_q import LinearQ
from sfqi.rl.q_function import QFunction

Step = Annotated[float, Field(ge=0.1, le=2)]
# The judge's grid has a spacing of 0.02.
StepNoise = Annotated[float, Field(ge=0.02, le=2)]
# A rotation takes 8 d² bytes.
MOST_LOG_NOISE, MOST_ROTATED_LOG_NOISE = 12, 9


@dataclass(frozen=True, config=CHECKED)
class ChainDomain:
    """The settings are those of `ChainFeatures` and `ChainWalk`."""

    relative: ClassVar[bool] = True
    # The first rows of a batch are its rewarded transitions, one for each action.
    fewest_rows: ClassVar[int] = 2

    log_noise: Annotated[float, Field(ge=0, le=MOST_LOG_NOISE)] = 3
    rotated: bool = False
    noise_scale: Positive = 0.25
    noise_persistence: Share = 0.0
    noise_correlation: Share = 0.0
    normalised: bool = False
    goal_spread: Annotated[float, Field(ge=0, le=3)] = 2.0
    step: Step = 1.0
    step_noise: StepNoise = 0.1
    discount: Share = 0.9
    terminal_goal: bool = False
    horizon: Count = 50

    @model_validator(mode="after")
    def _can_be_judged(self) -> Any:
        if self.rotated and self.log_noise > MOST_ROTATED_LOG_NOISE:
            raise ValueError(f"rotated features allow a log_noise of {MOST_ROTATED_LOG_NOISE}")
        if self.noise_persistence and self.noise_correlation:
            raise ValueError("noise may persist or correlate with the state, but not both")
        return self

    @property
    def walk(self) -> ChainWalk:
        return ChainWalk(**{field.name: getattr(self, field.name) for field in fields(ChainWalk)})

    def features(self, seed: int) -> ChainFeatures:
        noise = self.noise_scale, self.noise_persistence, self.normalised, self.noise_correlation
        return ChainFeatures(self.log_noise, seed, self.rotated, *noise)

    def draw(self, n_tasks: int, n_rows: int, seed: int) -> Problem:
        return self.problem(self.walk.sample(n_tasks, n_rows, seed), seed)

    def restore(self, batch: Mapping[str, Array], seed: int) -> Problem:
        """From the arrays of `draw_batch`."""
        return self.problem(ChainSample(**batch), seed)

    def problem(self, sample: ChainSample, seed: int, starts: ChainSample | None = None) -> Problem:
        """A batch that is already drawn. Regret counts from its states, or those of `starts`."""
        judge = ChainJudge(self.walk, starts or sample, self.features(seed))
        return Problem.measured(
            judge.features.transitions(sample),
            self.discount,
            partial(measures, judge, sample),
            optimum=partial(optimum, judge, sample),
            simulator=judge,
        )


def measures(judge: ChainJudge, sample: ChainSample, q: QFunction | Array) -> dict[str, Any]:
    """Of a Q, or of the chances of stepping right at each task's grid points."""
    regrets = judge.policy_regrets(q) if isinstance(q, np.ndarray) else judge.regrets(q)
    return {
        "regret": regrets.mean() / judge.random_regrets.mean(),
        "absolute_regret": regrets.mean(),
        "random_regret": judge.random_regrets.mean(),
        "rewarded": sample.rewards.sum(axis=1).mean(),
        **recovery(judge.features, q),
    }


def optimum(judge: ChainJudge, sample: ChainSample) -> Optimum:
    features, states = judge.features, judge.grid[::5]
    draws = int(np.clip(200_000 // features.n_features, 1, 32))
    visits = features.draw(states.repeat(draws), np.random.default_rng([features.seed, 3]))
    return Optimum(states, features.rotate(visits), judge.optimal_q()[:, ::5], list(sample.states))


@lru_cache(maxsize=1)
def _true_directions(features: ChainFeatures) -> Array:
    return features.rotate(np.eye(len(CENTRES), features.n_features))


def recovery(features: ChainFeatures, q: object) -> dict[str, float]:
    """How many features Q keeps and, under rotation, how much of its subspace is the true one.

    Each action's learned features are D ∝ (WWᵀ)^½. `true_share` is the share of their traces that
    lies in the span of the rotated radial features: 17 / d by chance, and 0 if W is zero.
    """
    if not isinstance(q, LinearQ):
        return {"kept_features": np.nan, "true_share": np.nan}
    share = np.nan
    if features.rotated:
        directions, sizes, _ = np.linalg.svd(q.coefficients, full_matrices=False)
        inside = ((_true_directions(features)[:, q.support] @ directions) ** 2).sum(axis=1)
        share = (sizes * inside).sum() / (sizes.sum() or 1)
    return {"kept_features": len(q.support), "true_share": share}
