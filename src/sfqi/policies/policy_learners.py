"""The default fit's candidates: published ways to learn a policy, all on the one regressor."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from sfqi.features.constraint import constrained
from sfqi.kernels.kernel import Kernel
from sfqi.kernels.likelihood import maximise_likelihood
from sfqi.kernels.nystrom import Nystrom
from sfqi.kernels.ridge import HierarchicalRidge, KernelFit
from sfqi.kernels.structure import prepare
from sfqi.learners.kernel import (
    DRAFT,
    KernelLearner,
    KernelQ,
    initial_kernel,
    inputs_of,
    is_sequential,
    kernel_fqi,
)
from sfqi.nuisance.behaviour import behaviour_policy
from sfqi.nuisance.simulator import Actor, Simulator
from sfqi.policies.config import FitConfig
from sfqi.regression.arrays import Array
from sfqi.rl.batch import Batch
from sfqi.rl.fqi import FQIResult, horizon

# How often a run that does not settle is repeated, with this many times the noise.
RETREATS, RETREAT = 4, 8.0


@dataclass(frozen=True, eq=False)
class Policy:
    """The action with the best `q`, among those whose `scores` are `constrained` by `threshold`.

    With a threshold of 1 the scores decide alone, and `q` may be missing. `run` and `kernel`
    tell how `q` came about.
    """

    q: KernelFit | None = None
    scores: KernelFit | None = None
    threshold: float = 1.0
    run: FQIResult | None = field(default=None, repr=False)
    kernel: Kernel | None = field(default=None, repr=False)

    def __call__(self, states: Array, tasks: Array, allowed: Array) -> Array:
        allowed = self.open(states, tasks, allowed)
        values = self.q.values(states, tasks) if self.q else 0.0
        return np.where(allowed, values, -np.inf).argmax(axis=1)

    def open(self, states: Array, tasks: Array, allowed: Array) -> Array:
        if not self.scores:
            return allowed
        return constrained(self.scores.values(states, tasks), allowed, self.threshold)


class Nuisances:
    """What the policy learners share on one data set. Each part is fitted when it is first used.

    Each has its own stream of random numbers, so that none depends on what was used before.
    """

    def __init__(self, data: Batch, config: FitConfig, seed: tuple[int, ...]) -> None:
        self.data, self.config, self.seed = data, config, seed

    def rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([*self.seed, *purpose.encode()])

    @cached_property
    def ridge(self) -> HierarchicalRidge:
        """The regression for Q."""
        data, config, rng = self.data, self.config, self.rng("q")
        if len(data) < config.fewest_rows and _is_table(data):
            # So few rows cannot tell noise from signal, and a table is meant to be taken as it is.
            kernel = initial_kernel(data, config.kernels)
            features = kernel.features(data.states, config.kernels, rng)
            return HierarchicalRidge(replace(kernel, noise=1e-9), features, inputs_of(data), 1e-9)
        return KernelLearner(config=config.kernels).regression(data, rng)

    @cached_property
    def greedy(self) -> Policy:
        return fitted_q(self.data, self.ridge, self.config.tol)

    @cached_property
    def behaviour(self) -> KernelFit:
        return behaviour_policy(self.data, self.config.kernels, self.rng("behaviour"))

    @cached_property
    def simulator(self) -> Simulator:
        config, columns, rng = (
            self.config,
            self.behaviour.features.columns.tolist(),
            self.rng("model"),
        )
        # For one decision, Q is the expected reward.
        reward = None if is_sequential(self.data) else self.greedy.q
        return Simulator(self.data, config.kernels, config.model, rng, columns, reward)

    @cached_property
    def n_steps(self) -> int:
        """The length of a rollout."""
        if not is_sequential(self.data):
            return 1
        discounted = self.data.discounts.max() < 1
        # Only where episodes can end does a longer horizon tell more policies apart.
        horizons = 3 if self.data.continuation.all() else 6
        steps = (
            horizons * horizon(self.data) if discounted else np.bincount(self.data.episodes).max()
        )
        return int(min(steps, self.config.longest_rollout))

    def race(self, rivals: Callable[..., Array], count: int, n_starts: int, purpose: str) -> Array:
        """The penalised values of `count` policies at once, on the same starts and noise.

        `rivals` is an actor whose rows are those of each policy in turn.
        """
        rng, simulator = self.rng(purpose), self.simulator
        starts = rng.choice(simulator.starts(n_starts, rng), n_starts, replace=False)
        draws = np.tile(rng.random((self.n_steps, n_starts)), count)
        longer = self.data.discounts.max() ** 0.25
        returns = simulator.returns(rivals, np.tile(starts, count), draws, longer)
        return returns.reshape(count, -1).mean(axis=1)


def fitted_q(
    data: Batch, ridge: HierarchicalRidge, tol: float, like: Policy | None = None
) -> Policy:
    """FQI (Ernst et al. 2005), among the actions that the scores of `like` leave open."""
    like = like or Policy()
    if like.scores:
        masks = data.by_task(like.open(data.next_states, data.task_index, data.next_allowed))
        pairs = zip(data.tasks, masks, strict=True)
        data = data.with_tasks(
            [replace(t, next_allowed=m | ~m.any(1, keepdims=True)) for t, m in pairs]
        )
    for _ in range(RETREATS):
        if (run := kernel_fqi(data, ridge, tol)).converged:
            break
        noise = RETREAT * ridge.noise
        inputs = inputs_of(data, len(data) // ridge.n_rows)
        ridge = HierarchicalRidge(ridge.kernel, ridge.features, inputs, noise)
    q = KernelFit(ridge.features, run.q.weights.transpose(2, 0, 1))
    return replace(like, q=q, run=run, kernel=ridge.kernel)


def fqi(nuisances: Nuisances) -> Policy:
    return nuisances.greedy


def batch_constrained_fqi(nuisances: Nuisances) -> Policy | None:
    """Discrete BCQ (Fujimoto et al. 2019): keep a where π_b(a|s) / max π_b(·|s) ≥ threshold."""
    data, config = nuisances.data, nuisances.config
    constraint = Policy(scores=nuisances.behaviour, threshold=config.threshold)
    if (constraint.open(data.states, data.task_index, data.allowed) == data.allowed).all():
        return nuisances.greedy
    return fitted_q(data, nuisances.ridge, config.tol, constraint)


def behaviour_cloning(nuisances: Nuisances) -> Policy:
    """The behaviour policy's likeliest action (Pomerleau 1989)."""
    return Policy(scores=nuisances.behaviour)


def single_action(nuisances: Nuisances) -> Policy:
    """The one action that does best in the model, or where that is not allowed the next best."""
    data, n_starts = nuisances.data, max(1000 // nuisances.n_steps, 10)
    favourites = np.eye(data.n_actions).repeat(n_starts, axis=0)

    def rivals(states: Array, tasks: Array, allowed: Array) -> Array:
        return (allowed * (1 + favourites)).argmax(axis=1)

    ranks = nuisances.race(rivals, data.n_actions, n_starts, "single").argsort().argsort()
    return _rule(data, _linear_features(data, []), ranks[None] + 1.0)


def planning(nuisances: Nuisances) -> Policy | None:
    """FQI on the model's steps (Sutton 1990), penalised where the logs end (Yu et al. 2020).

    Logs show one action in a state, so the errors of Q differ between actions, and can swamp their
    true differences. The model shows all actions in the same states, where those errors cancel.
    Each target is the mean over several next states (Munos and Szepesvári 2008).
    """
    data, config, rng = nuisances.data, nuisances.config, nuisances.rng("planning")
    if not is_sequential(data):
        return None
    simulator, n_pairs = nuisances.simulator, max(config.synthetic_rows, len(data))
    count = n_pairs // data.n_actions
    n_draws = max(config.n_draws * config.synthetic_rows // n_pairs, 1)
    # Besides logged states it needs those that other policies reach, so each walk has a bias.
    n_steps = min(nuisances.n_steps, 10)
    rows = rng.integers(len(data), size=count // 2 // n_steps + 1)
    biases = np.eye(data.n_actions)[rng.integers(data.n_actions, size=len(rows))]

    def biased(states: Array, tasks: Array, allowed: Array) -> Array:
        return (allowed * (1 + biases * 0.5 + rng.random(allowed.shape))).argmax(axis=1)

    walks = simulator.walk(biased, rows, rng.random((n_steps, len(rows))))
    logged = np.resize(rng.permutation(len(data)), count // 2)
    states = np.vstack([data.states[logged], *(outcome.next_states for outcome in walks)])
    tasks = data.task_index[np.concatenate([logged, np.tile(rows, n_steps)])]
    columns = np.sort(simulator.model.columns or [data.n_features - 1])
    synthetic = simulator.synthesise(states, tasks, columns, n_draws, rng)
    inputs = inputs_of(synthetic, n_draws)
    # The model knows no more detail than the logs, so their size sets the number of centres.
    per_root = config.kernels.centres_per_root * (len(data) / len(inputs.tasks)) ** 0.5
    kernels = replace(config.kernels, centres_per_root=per_root, n_steps=2 * config.kernels.n_steps)
    kernel = initial_kernel(synthetic, kernels)
    draft = prepare(replace(kernel, noise=kernel.noise / 50), inputs, kernels.draft(), rng)
    q = KernelQ(draft.features, kernel_fqi(synthetic, draft, DRAFT).q)
    targets = synthetic.as_column(synthetic.bellman_targets(q)).reshape(-1, n_draws).mean(axis=1)
    kernel = maximise_likelihood(kernel, inputs, targets, kernels, rng)
    policy = fitted_q(synthetic, prepare(kernel, inputs, kernels, rng), config.tol)
    assert policy.q
    features = replace(policy.q.features, columns=columns[policy.q.features.columns])
    return Policy(KernelFit(features, policy.q.weights), run=policy.run)


def policy_search(nuisances: Nuisances) -> Policy | None:
    """One linear rule for all tasks, tuned in the model by the cross-entropy method.

    Where episodes can end, many policies last out the discount's horizon. Q cannot tell them apart,
    and its greedy policy follows the errors of the fit. A small rule can be tuned on whole
    rollouts (Mannor et al. 2003). It starts from the least-squares imitation of FQI's policy.
    """
    data, config, rng = nuisances.data, nuisances.config, nuisances.rng("search")
    if not is_sequential(data) or data.continuation.all():
        return None
    room = max(config.most_parameters // max(data.n_actions - 1, 1) - 1, 0)
    if not (columns := nuisances.simulator.model.columns[:room]):
        return None
    features = _linear_features(data, columns)
    taken = np.eye(data.n_actions)[nuisances.greedy(data.states, data.task_index, data.allowed)]
    mean = np.linalg.lstsq(features.transform(data.states), taken - 1 / data.n_actions, 1e-3)[0]
    mean, spread = mean / (np.linalg.norm(mean) or 1), np.full(mean.shape, mean.size**-0.5)
    for generation in range(config.generations):
        population = mean + spread * rng.standard_normal((config.population, *mean.shape))
        values = nuisances.race(_rules(features, population), len(population), 8, f"{generation}")
        elite = population[np.argsort(-values)[: config.population // 5]]
        mean, spread = elite.mean(axis=0), 0.7 * elite.std(axis=0) + 0.3 * spread
    return _rule(data, features, mean)


def _is_table(data: Batch) -> bool:
    """Whether the logs lead only to states that they also leave."""
    ahead = set(map(tuple, data.next_states[data.continuation > 0]))
    return is_sequential(data) and ahead <= set(map(tuple, data.states))


def _linear_features(data: Batch, columns: list[int]) -> Nystrom:
    chosen, none = data.states[:, columns], np.zeros((len(columns), 0))
    spreads = np.where(np.ptp(chosen, axis=0) > 0, chosen.std(axis=0), 1)
    return Nystrom(np.array(columns, dtype=int), chosen.mean(axis=0), spreads, none, none[:0])


def _rule(data: Batch, features: Nystrom, weights: Array) -> Policy:
    """The same features × actions weights in every task."""
    return Policy(scores=KernelFit(features, np.tile(weights.T, (len(data.tasks), 1, 1))))


def _rules(features: Nystrom, population: Array) -> Actor:
    def rivals(states: Array, tasks: Array, allowed: Array) -> Array:
        scores = features.transform(states).reshape(len(population), -1, features.n_features)
        return np.where(allowed, (scores @ population).reshape(allowed.shape), -np.inf).argmax(
            axis=1
        )

    return rivals


POLICY_LEARNERS: dict[str, Callable[[Nuisances], Policy | None]] = {
    "single": single_action,
    "cloning": behaviour_cloning,
    "search": policy_search,
    "constrained": batch_constrained_fqi,
    "fqi": fqi,
    "planning": planning,
}
