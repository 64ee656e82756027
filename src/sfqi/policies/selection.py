"""Choose a policy learner by cross-fitting."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np

from sfqi.learners.kernel import is_sequential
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
    """For each learner that suits the data, its value over the given and a longer horizon.

    Each half of the episodes fits every learner's policy, which is rolled out in the model of the
    other half. So no policy is judged on rows that it, or anything that it used, was tuned on.
    """
    folds = _halves(data, np.random.default_rng([seed, 0]))
    trial = replace(config, n_draws=config.trial_draws)
    halves = [Nuisances(data.take(folds == fold), trial, (seed, 1, fold)) for fold in (0, 1)]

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
        returns: dict[str, list[Array]] = {name: [] for name in names}
        for number in range(config.rounds):
            entrants = ([each[name] for name in names] for each in policies)
            found = zip(*pool.map(partial(_returns, number), halves[::-1], entrants), strict=True)
            for name, by_fold in zip(names, found, strict=True):
                returns[name].append(np.hstack(by_fold))
            names = _contenders({name: np.hstack(returns[name])[0] for name in names}, config.tie)
            if len(names) == 1 or not is_sequential(data):
                break
    # A candidate that dropped out is placed by how far it was behind on the rollouts that it had.
    leader = np.hstack(returns[names[0]])
    own = {name: np.hstack(rounds) for name, rounds in returns.items()}
    return {name: leader.mean(1) + (x - leader[:, : x.shape[1]]).mean(1) for name, x in own.items()}


def best(values: Mapping[str, Array], tie: float) -> str:
    """The highest mean value. Ties go to the longer horizon, and then to the earliest."""
    means = np.array(list(values.values()))
    tied = np.ones(len(means), dtype=bool)
    for column in means.T:
        tied &= column >= column[tied].max() - tie * np.ptp(column)
    return list(values)[tied.argmax()]


def _halves(data: Batch, rng: np.random.Generator) -> Array:
    """Each row's half. Every task is in both, so one with few episodes is cut into runs of rows."""
    halves: list[Array] = []
    for episodes in data.by_task(data.episodes):
        units = np.unique(episodes, return_inverse=True)[1]
        if np.bincount(units).max(initial=0) > len(units) / 3:
            units = np.arange(len(units)) * 4 // len(units)
        halves.append((rng.permutation(units.max(initial=0) + 1) + len(halves))[units] % 2)
    return np.concatenate(halves)


def _contenders(returns: dict[str, Array], tie: float) -> list[str]:
    """Those within a tie and two paired standard errors of the best, which comes first."""
    names = sorted(returns, key=lambda name: -returns[name].mean())
    behind = returns[names[0]] - np.array([returns[name] for name in names])
    errors = behind.std(axis=1) / np.sqrt(behind.shape[1])
    close = behind.mean(axis=1) <= 2 * errors + tie * behind[-1].mean()
    # One that acts just as the best does needs no more rollouts to be placed.
    return names[:1] + np.compress(close & (errors > 0), names).tolist()


def _returns(number: int, judge: Nuisances, policies: list[Actor]) -> list[Array]:
    """For each policy, (given, longer) horizon × rollouts, in the model with its pessimism."""
    rng, simulator, discount = (
        judge.rng(f"round {number}"),
        judge.simulator,
        judge.data.discounts.max(),
    )
    starts = simulator.starts(judge.config.rollout_steps // judge.n_steps, rng)
    draws = rng.random((judge.n_steps, len(starts)))
    both = discount, discount if judge.data.continuation.all() else discount**0.25
    found = {each: simulator.returns(each, starts, draws, both) for each in dict.fromkeys(policies)}
    return [found[each] for each in policies]
