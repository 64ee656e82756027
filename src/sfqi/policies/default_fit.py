"""From a data set to a policy: list the candidates, choose one, and fit it to all rows."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sfqi.features.basis import Basis
from sfqi.features.stages import StagedBasis
from sfqi.kernels.config import KernelConfig
from sfqi.learners.kernel import KernelLearner
from sfqi.nuisance.simulator import Actor
from sfqi.policies.linear_fit import linear_policy
from sfqi.policies.policy_learners import POLICY_LEARNERS, Nuisances
from sfqi.policies.selection import PolicyLearner, best, cross_fitted_values
from sfqi.policies.settings import FitSettings
from sfqi.rl.batch import Batch

LINEAR = "linear"


@dataclass(frozen=True)
class Choice:
    """The winner's name, each candidate's value, and what the winner is fitted from."""

    name: str
    values: dict[str, float]
    learner: PolicyLearner
    nuisances: Nuisances


def learn_policy(data: Batch, settings: FitSettings, basis: Basis | StagedBasis) -> Actor:
    """What `fit` would learn from these rows, the choice among candidates included."""
    choice = choose(data, settings, basis)
    policy = choice.learner(choice.nuisances)
    return policy or choice.nuisances.greedy


def choose(data: Batch, settings: FitSettings, basis: Basis | StagedBasis) -> Choice:
    config, seed, learners = settings.config, settings.seed, candidates(data, settings, basis)
    if isinstance(named := settings.learner, KernelLearner):
        own = dict(vars(named.config).items() - vars(KernelConfig()).items())
        config = replace(config, kernels=replace(config.kernels, **own))
    rng, name, values = np.random.default_rng([seed, 2]), next(iter(learners)), {}
    if len(learners) > 1:
        total = 2 * len(learners) + 2
        done = iter(range(total))
        values = cross_fitted_values(
            data.sample(config.selection_rows, rng),
            learners,
            config,
            seed,
            settings.jobs,
            lambda text: settings.progress(text, next(done), total),
        )
        name = best(values, config.tie)
        settings.progress("fitting on all rows", total - 1, total)
    means = {name: float(each[0]) for name, each in values.items()}
    if name in POLICY_LEARNERS or isinstance(named, KernelLearner):
        data = data.sample(config.most_rows, rng)
    return Choice(name, means, learners[name], Nuisances(data, config, (seed, 3)))


def candidates(
    data: Batch, settings: FitSettings, basis: Basis | StagedBasis
) -> dict[str, PolicyLearner]:
    """The policy learners by name, in order of preference. A named method is a list of one."""
    config, n_variables = settings.config, len(set(data.schema.variables))  # type: ignore[arg-type]
    if isinstance(settings.learner, KernelLearner):
        return {settings.learner.name: POLICY_LEARNERS["fqi"]}
    linear: dict[str, PolicyLearner] = {LINEAR: partial(linear_policy, settings, basis)}
    if not settings.searches:
        return linear
    is_wide = n_variables >= config.many_variables
    is_thin = is_wide and len(data) < config.thin * n_variables
    methods = {name: name for name in config.linear if is_wide and not is_thin}
    others: dict[str, PolicyLearner] = {
        name: partial(linear_policy, settings.naming(method), basis)
        for name, method in (methods | settings.extra_learners).items()
    }
    if is_thin:
        return linear | others
    if len(data) < config.fewest_rows or settings.wants_bumps:
        own = {name: others[name] for name in settings.extra_learners}
        return {"fqi": POLICY_LEARNERS["fqi"]} | own
    return {name: POLICY_LEARNERS[name] for name in config.candidates} | others
