"""A model of one step: its reward, whether the episode goes on, and the next state."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from sfqi.kernels.config import KernelConfig
from sfqi.kernels.kernel import Inputs, Kernel
from sfqi.kernels.ridge import KernelFit, by_label
from sfqi.kernels.structure import regress
from sfqi.nuisance.config import ModelConfig
from sfqi.nuisance.coverage import APART, GOLDEN
from sfqi.regression.arrays import Array
from sfqi.rl.batch import Batch

SCORED_ROWS = 1000


class Outcome(NamedTuple):
    """The expected reward, the probability that the episode goes on, and a next state if so."""

    rewards: Array
    continuation: Array
    next_states: Array


class TransitionModel:
    """Kernel regressions for the means, and logged residuals for the noise around them.

    The variables that matter are those that predict the reward or the end, then those that predict
    these variables' changes, and so on: the thesis's sparse MDP (§4.2). A next state is its
    predicted mean plus the residual of a donor, a logged row with a like state, action and mean.
    These are the local residual draws of Schenker and Taylor (1996). They reproduce walls, resets
    and discrete moves, which no smooth regression does. A reward may depend on the next
    state too, which often leaves no noise in it at all.

    `columns` are modelled whether or not they matter. For one decision, the `reward` may be given.

    Attributes:
        columns: The columns of a state that matter, in the order that they were found.
        units: For each column, a distance within which states are alike.
    """

    def __init__(
        self,
        data: Batch,
        kernels: KernelConfig,
        config: ModelConfig,
        rng: np.random.Generator,
        columns: Sequence[int] = (),
        reward: KernelFit | None = None,
    ) -> None:
        self.data, self.kernels, self.config, self.rng = data, kernels, config, rng
        self.going = (data.continuation > 0) & bool(data.discounts.any())
        states, following = data.states[self.going], data.next_states[self.going]
        every = np.vstack([data.states, following])
        self.range, self.is_whole = (every.min(axis=0), every.max(axis=0)), ~(every % 1).any(axis=0)
        self.is_flag = self.is_whole & (np.ptp(every, axis=0) <= 1)
        self.units = np.maximum(every.std(axis=0) / 4, np.where(self.is_whole, 1, 1e-300))
        self.inputs = self._inputs(data.states, data.actions, data.task_index)
        self.columns: list[int] = reward.features.columns.tolist() if reward else []
        self.changes: dict[int, KernelFit] = {}
        if not self.going.all():
            ending = self.inputs.take(~self.going)
            self.last_reward = reward or self._regress(ending, data.rewards[~self.going], kernels)
        if self.going.any():
            inputs = self.inputs.take(self.going)
            changes = self._changes(states, inputs.actions, following)
            jumps = _jumps(changes, inputs.actions, config.far_out)
            # A donor's jump lands only roughly where it should, which could change the reward. In a
            # whole number, what looks like a jump is mostly the tail of a count.
            is_exact = self.is_whole | ~jumps.any(axis=0)
            self._learn_reward(inputs, following, changes * is_exact)
            self.continuation = self._regress(self.inputs, 1.0 * self.going, kernels.auxiliary())
            self.columns += [j for j in columns if j not in self.columns]
            self._learn_dynamics(inputs, changes, jumps)

    def step(self, states: Array, actions: Array, tasks: Array, draws: Array) -> Outcome:
        """`draws` are uniform on [0, 1], one for each row. Equal draws give like noise."""
        inputs, following = self._inputs(states, actions, tasks), states
        rewards, continuation = np.zeros((2, len(states)))
        if self.going.any():
            means, places = self._locate(inputs)
            places = np.column_stack([places, self.reach * draws])
            following = self._next_states(means, self.donors.query(places, eps=0.5)[1], draws)
            continuation = self.continuation.predict(*inputs).clip(0, 1)
            rewards = continuation * self.reward.predict(*_with_next(inputs, following))
        if not self.going.all():
            rewards += (1 - continuation) * self.last_reward.predict(*inputs)
        logged = self.data.rewards
        return Outcome(rewards.clip(logged.min(), logged.max()), continuation, following)

    def _inputs(self, states: Array, actions: Array, tasks: Array) -> Inputs:
        """An amount is a last variable, since it often acts through its sum with another."""
        amounts = self.data.schema.amounts
        last = np.zeros(len(states)) if amounts is None else amounts[actions]
        return Inputs(np.column_stack([states, last]), actions, tasks)

    def _regress(self, inputs: Inputs, targets: Array, config: KernelConfig) -> KernelFit:
        """Also notes the columns that the fit depends on."""
        data, (variables, amounts) = self.data, self.data.schema
        d = data.n_features
        if variables is not None:
            variables = np.r_[variables, -1, variables + variables.max() + 1]
        kernel = Kernel.initial(inputs.states, data.n_actions, len(data.tasks), variables, amounts)
        config = replace(config, n_steps=2 * config.n_steps)
        ridge = regress(kernel, inputs, targets, config, self.rng)
        fit, kernel = ridge.fit(targets), ridge.kernel
        signals = kernel.signals().sum(axis=0)
        signals = signals if kernel.axes is None else kernel.axes**2 @ signals
        found = dict.fromkeys((kernel.columns[np.argsort(-signals)] % (d + 1)).tolist())
        self.columns += [j for j in found if j < d and j not in self.columns]
        return fit

    def _learn_reward(self, inputs: Inputs, following: Array, changes: Array) -> None:
        """With those next values as inputs whose `changes` explain much of what else is left."""
        rewards = self.data.rewards[self.going]
        self.reward = self._regress(inputs, rewards, self.kernels)
        left, surprises = rewards - self.reward.predict(*inputs), _centred(changes, inputs.actions)
        explained = (left @ surprises) ** 2 / np.maximum((surprises**2).sum(axis=0), 1e-300)
        if (pays := explained > (0.02 + 20 / len(left)) * (left @ left)).any():
            self.reward = self._regress(_with_next(inputs, following * pays), rewards, self.kernels)

    def _changes(self, states: Array, actions: Array, following: Array) -> Array:
        """The next states, less what each variable keeps of itself.

        That is a slope at a fixed action, since a logging policy that steers a variable hides it.
        """
        now, then = _centred(states, actions), _centred(following, actions)
        slopes = (now * then).sum(axis=0) / np.maximum((now**2).sum(axis=0), 1e-300)
        is_fixed = np.ptp(following - states, axis=0) == 0
        # A whole number moves by whole steps, or is drawn afresh. A flag is copied from the donor.
        is_steady = is_fixed | (~self.is_flag & (slopes > 0.5))
        self.persistence = np.where(self.is_whole | is_steady, is_steady, slopes)
        return following - self.persistence * states

    def _learn_dynamics(self, inputs: Inputs, changes: Array, jumps: Array) -> None:
        cheaper = self.kernels.auxiliary()
        for j in self.columns:  # which grows as the regressions find more
            if len(self.changes) < self.config.most_regressions and np.ptp(changes[:, j]):
                usual = ~jumps[:, j]
                self.changes[j] = self._regress(inputs.take(usual), changes[usual, j], cheaper)
        means, places = self._locate(inputs)
        self.residuals = changes + self.persistence * inputs.states[:, :-1] - means
        # Draws are spread evenly over alike rows, so that each is a donor as often.
        draws = np.argsort(np.lexsort(places.T)) * GOLDEN % 1
        trees = {r: KDTree(np.column_stack([places, r * draws])) for r in self.config.donor_ranges}
        rows = self.rng.permutation(len(places))[:SCORED_ROWS]
        trials = self.rng.random((4, len(rows)))

        def energy_scores(reach: float) -> Array:
            """Of some rows' next states, from other donors (Gneiting and Raftery 2007)."""
            drawn = []
            for trial in trials:
                nearest = trees[reach].query(np.column_stack([places[rows], reach * trial]), 2)[1]
                donors = np.where(nearest[:, 0] == rows, nearest[:, 1], nearest[:, 0]) % len(places)
                drawn.append(self._next_states(means[rows], donors, trial)[:, self.columns])
            truth, units = (means + self.residuals)[rows][:, self.columns], self.units[self.columns]
            misses, spreads = (
                np.linalg.norm((np.array(drawn) - other) / units, axis=2).mean(axis=0)
                for other in (truth, np.roll(drawn, 1, axis=0))
            )
            return misses - spreads / 2

        # Few donors make the mean noisy, which the score barely shows. So the widest range within
        # two standard errors of the best is taken.
        scores = np.array([energy_scores(reach) for reach in trees])
        behind = scores - scores[scores.mean(axis=1).argmin()]
        is_close = behind.mean(axis=1) <= 2 * behind.std(axis=1) / np.sqrt(len(rows))
        self.reach = np.compress(is_close, list(trees)).max()
        self.donors = trees[self.reach]

    def _next_states(self, means: Array, donors: Array, draws: Array) -> Array:
        """Whole numbers are rounded up or down at random, which keeps their mean."""
        following = np.clip(means + self.residuals[donors], *self.range)
        # The late digits of a square look random, even for draws that are evenly spaced.
        offsets = np.outer(draws**2, 1e6 * np.sqrt(GOLDEN + np.arange(self.is_whole.sum()))) % 1
        following[:, self.is_whole] = np.floor(following[:, self.is_whole] + offsets)
        return following

    def _locate(self, inputs: Inputs) -> tuple[Array, Array]:
        """The mean next states, and the coordinates in which a donor is near.

        For a whole number, the donor's expected change must be close to the row's. A flag is copied
        from the donor. For other whole numbers, a difference is rounded into an extra step.
        """
        means, shifted, close = self.persistence * inputs.states[:, :-1], [], []
        for j, fit in self.changes.items():
            change = fit.predict(*inputs)
            if not self.is_flag[j]:
                means[:, j] += change
                shifted.append(j)
            if self.is_whole[j]:
                close.append(change / (self.config.caliper * self.units[j]))
        seen = [j for j in self.columns if self.is_whole[j] or j not in shifted]
        pairs = (inputs.states, seen), (means, shifted)
        parts = (each[:, j] / self.units[j] for each, j in pairs)
        apart = 1 if self.data.schema.amounts is not None else APART
        return means, np.column_stack([*parts, *close, apart * inputs.actions])


def _with_next(inputs: Inputs, following: Array) -> Inputs:
    return inputs._replace(states=np.hstack([inputs.states, following]))


def _centred(columns: Array, actions: Array) -> Array:
    """Less the mean of the rows with the same action."""
    centred = columns.copy()
    for _, rows in by_label(actions):
        centred[rows] -= columns[rows].mean(axis=0)
    return centred


def _jumps(changes: Array, actions: Array, far_out: float) -> Array:
    """Rows × columns: a reset, or an angle that wraps round. It would bend a smooth fit."""
    sizes = np.empty(changes.shape)
    for _, rows in by_label(actions):
        sizes[rows] = np.abs(changes[rows] - np.median(changes[rows], axis=0))
    usual = np.quantile(sizes, 0.8, axis=0)
    return (sizes > far_out * usual) & (usual > 0)
