"""Estimators of a policy's value in each task."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np

from sfqi.kernels.ridge import HierarchicalRidge
from sfqi.learners.kernel import inputs_of
from sfqi.nuisance.config import ModelConfig
from sfqi.nuisance.simulator import Actor, Simulator
from sfqi.ope.estimate import Estimate
from sfqi.ope.nuisances import TOLERANCE, Decisions, Nuisances, Terms, fitted_q
from sfqi.regression.arrays import Array
from sfqi.rl.fqi import horizon


class Target(NamedTuple):
    """The policy that is evaluated: an even mixture of `actors`, and what it does in the logs.

    The actors take the first `n_columns` of a state. The rest are the time and the history.
    """

    actors: list[Actor]
    n_columns: int
    decisions: Decisions
    terms: Terms


class Estimator(ABC):
    name: ClassVar[str]

    @abstractmethod
    def estimate(self, target: Target, nuisances: Nuisances) -> Estimate: ...


class DoublyRobust(Estimator):
    """Double reinforcement learning for Markov decision processes (Kallus and Uehara 2022).

    V̂ = mean V(s₀) + Σ w (r + γ V(s′) − Q(s, a)), where w holds marginal density ratios. Its bias
    is the product of the errors in Q and in w, and its variance attains the efficiency bound.
    """

    name = "doubly_robust"

    def estimate(self, target: Target, nuisances: Nuisances) -> Estimate:
        return doubly_robust(target.terms, nuisances)


class AIPW(DoublyRobust):
    """Augmented inverse propensity weighting (Robins et al. 1994), for one decision.

    V̂ = mean of Q(s, π(s)) + [a = π(s)] (r − Q(s, a)) / π_b(a|s), with Q and π_b cross-fitted
    (Chernozhukov et al. 2018). This is the doubly robust estimator where nothing follows a row.
    """

    name = "aipw"


class FittedQEvaluation(Estimator):
    """The mean of Q(s₀, π(s₀)), with Q fitted to the policy's own Bellman targets (Le et al. 2019).

    The regression is undersmoothed, so that its bias is small beside its noise. It is then
    efficient, and has the doubly robust estimator's sandwich variance (Hao et al. 2021).
    """

    name = "fqe"

    def estimate(self, target: Target, nuisances: Nuisances) -> Estimate:
        data, kernel, (now, ahead) = nuisances.data, nuisances.kernel, target.decisions
        kernel = replace(kernel, noise=kernel.noise * nuisances.config.undersmoothing)
        rows = data.take(nuisances.judged)
        ridge = HierarchicalRidge(kernel, nuisances.features, inputs_of(rows))
        q = fitted_q(rows, ridge, ahead[nuisances.judged], TOLERANCE / 10)
        values = nuisances.sums(nuisances.starts * q(data.states, now, data.task_index))
        return replace(doubly_robust(target.terms, nuisances), values=values)


class ModelBased(Estimator):
    """The mean return of rollouts in a model of the judged rows (Mannor et al. 2007).

    Its variance is the doubly robust estimator's, which a consistent model cannot beat, with the
    rollouts' own. It does not allow for the model's bias.
    """

    name = "model_based"

    def estimate(self, target: Target, nuisances: Nuisances) -> Estimate:
        config, rng, judged = nuisances.config, nuisances.rng, np.flatnonzero(nuisances.judged)
        data = nuisances.data.take(nuisances.judged)
        simulator = Simulator(data, config.kernels, ModelConfig(pessimism=False), rng)

        def mixture(states: Array, tasks: Array, allowed: Array) -> Array:
            each = [act(states[:, : target.n_columns], tasks, allowed) for act in target.actors]
            return np.choose(rng.integers(len(each), size=len(tasks)), each)

        starts = simulator.starts(config.n_rollouts, rng)
        n_steps = int(min(7 * horizon(data), config.longest_rollout))
        draws = rng.random((n_steps, len(starts)))
        rows, n_rows = judged[starts], len(nuisances.tasks)
        tasks, shares = nuisances.tasks[rows], 1 / np.bincount(nuisances.tasks[rows]).clip(1)
        # V is a control variate: the rollouts need only measure how far the model is from it.
        returns = simulator.returns(mixture, starts, draws, data.discounts[tasks].max())
        gaps = returns - target.terms.values[rows]
        shifts = nuisances.sums(np.bincount(rows, gaps * shares[tasks], n_rows))
        noise = np.bincount(rows, (gaps - shifts[tasks]) * shares[tasks], n_rows)
        robust = doubly_robust(target.terms, nuisances)
        values = nuisances.sums(nuisances.starts * target.terms.values) + shifts
        return Estimate(values, robust.influence + noise, robust.unseen)


def doubly_robust(terms: Terms, nuisances: Nuisances) -> Estimate:
    """The estimate, with its efficient influence function."""
    sums, tasks, weights = nuisances.sums, nuisances.tasks, terms.weights
    direct, correction = sums(nuisances.starts * terms.values), sums(weights * terms.residuals)
    influence = nuisances.starts * (terms.values - direct[tasks])
    influence += weights * terms.residuals - nuisances.shares * correction[tasks]
    # Rows without a rare outcome do not show its variance. One is added (Agresti and Coull 1998).
    is_count = len(np.unique(nuisances.data.rewards)) <= 3
    typical = sums(weights**2) / sums(abs(weights)).clip(1e-300)
    unseen = is_count * (typical * abs(terms.residuals).max()) ** 2
    return Estimate(direct + correction, influence, unseen)


ESTIMATORS = {each.name: each for each in (AIPW, DoublyRobust, FittedQEvaluation, ModelBased)}


def choose_estimator(name: str, is_sequential: bool) -> Estimator:
    """By name. "auto" is AIPW for one decision, and the doubly robust for sequences."""
    if name == "auto":
        return DoublyRobust() if is_sequential else AIPW()
    if name not in ESTIMATORS:
        raise ValueError(f"estimator must be auto or one of {', '.join(ESTIMATORS)}, not {name!r}")
    if name == AIPW.name and is_sequential:
        raise ValueError("the estimator aipw is for one decision; for sequences use doubly_robust")
    return ESTIMATORS[name]()
