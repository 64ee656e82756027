"""Choose a policy learner by cross-fitting."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from sfqi.nuisance.simulator import Actor
from sfqi.policies.config import FitConfig
from sfqi.policies.policy_learners import Nuisances
from sfqi.regression.arrays import Array
from sfqi.rl.batch import Batch

PolicyLearner = Callable[[Nuisances], Actor | None]


def cross_fitted_values(
    data: Batch,
    learners: Mapping[str, PolicyLearner],
    config: FitConfig,
    seed: int,
    jobs: int = 1,
    progress: Callable[[str], object] = lambda text: None,
) -> dict[str, Array]:
    """For each learner that suits the data, its values: folds × (given, longer) horizon.

    Each half of the episodes fits every learner's policy, which is rolled out in the model of the
    other half. So no policy is judged on rows that it, or anything that it used, was tuned on.
    """
    folds = data.split(2, np.random.default_rng([seed, 0]))
    halves = [Nuisances(data.take(folds == fold), config, (seed, 1, fold)) for fold in (0, 1)]

    def learn(half: Nuisances) -> dict[str, Actor | None]:
        policies = {}
        for name, learner in learners.items():
            progress(f"trying {name}")
            policies[name] = learner(half)
        return policies

    with ThreadPoolExecutor(jobs) as pool:
        policies = list(pool.map(learn, halves))
        names = [name for name in learners if all(each[name] for each in policies)]
        progress("judging the candidates")
        values = pool.map(_judge, halves[::-1], ([each[n] for n in names] for each in policies))
        return dict(zip(names, np.stack(list(values), axis=1), strict=True))


def best(values: Mapping[str, Array], tie: float) -> str:
    """The highest mean value. Ties go to the longer horizon, and then to the earliest."""
    means = np.array([each.mean(axis=0) for each in values.values()])
    tied = np.ones(len(means), dtype=bool)
    for column in means.T:
        tied &= column >= column[tied].max() - tie * np.ptp(column)
    return list(values)[tied.argmax()]


def _judge(judge: Nuisances, policies: list[Actor]) -> Array:
    """Policies × (given, longer) horizon: the penalised value in the model (Yu et al. 2020)."""
    rng, simulator, discount = judge.rng("judge"), judge.simulator, judge.data.discounts.max()
    starts = simulator.starts(min(judge.config.rollout_steps // judge.n_steps, 3000), rng)
    draws = rng.random((judge.n_steps, len(starts)))
    values = {}
    for policy in dict.fromkeys(policies):
        rollouts = simulator.roll_out(policy, starts, draws)
        discounts = discount, discount**0.25
        values[policy] = [rollouts.returns(each).mean() for each in discounts]
    return np.array([values[policy] for policy in policies])
