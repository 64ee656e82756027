"""A policy's returns in the learned model, with an account of where it leaves the logs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.rl.value.experience import Policy
from sfqi.rl.value.world import World

# The chance that the model is wrong about all that follows a step wholly outside the logs.
# In long episodes a few such steps may pass; in short ones, a single step is all there is.
LEAST_HAZARD, SHORT = 0.25, 3
# As a `Policy`, but also told which of several rivals each state belongs to.
Rivals = Callable[[Array, Array, Array, Array], Array]


@dataclass(frozen=True, eq=False)
class Returns:
    """Discounts × rollouts: the return; the return until the model goes wrong; and the discounted
    chance that it does. `visited` has a sample of the states, and their tasks."""

    values: Array
    trusted: Array
    lost: Array
    visited: tuple[Array, Array]
    n_steps: int

    def completed(self, values: Array) -> Array:
        """The returns if what follows the model's going wrong is worth `values`, one a discount."""
        return self.trusted + self.lost * values[:, None]


def hazards(world: World, nearest: Array, strangeness: Array, actions: Array) -> Array:
    coverage = world.coverage
    hazard = np.clip(SHORT / world.experience.duration, LEAST_HAZARD, 1)
    # If the state all but fixes the logged action, the model cannot tell their effects apart.
    untried = max(hazard, coverage.narrowness) * coverage.untried[nearest, actions]
    return np.where(actions < 0, 1, np.maximum(hazard * strangeness, untried))


def roll_out(world: World, policy: Policy, starts: Array, discounts: Array, limit: int) -> Returns:
    """From the states of the rows `starts`, for at most `limit` steps.

    All policies meet the same luck, so that their differences are precise.
    """
    return race(world, lambda *seen: policy(*seen[:3]), 1, starts, discounts, limit)


def race(
    world: World,
    rivals: Rivals,
    n_rivals: int,
    starts: Array,
    discounts: Array,
    limit: int,
    seed: int = 0,
) -> Returns:
    """As `roll_out`, for several policies at once. Rollout i belongs to rival i % `n_rivals`."""
    experience, rng = world.experience, np.random.default_rng(seed)
    nearest = starts.repeat(n_rivals)
    states, tasks = experience.points.states[nearest], experience.points.tasks[nearest]
    alive, trust, strangeness = np.arange(len(tasks)), np.ones(len(tasks)), np.zeros(len(tasks))
    values, trusted, lost = np.zeros((3, len(discounts), len(tasks)))
    recent, visited, n_steps = np.zeros(len(tasks)), [], 0
    for step in range(limit):
        actions = rivals(states, tasks, experience.allowed[nearest], alive % n_rivals)
        hazard = hazards(world, nearest, strangeness, actions)
        luck, fate = rng.random((2, len(starts)))[:, alive // n_rivals]
        outcome = world.simulator.step(states, actions.clip(0), tasks, luck)
        weights = discounts[:, None] ** step
        lost[:, alive] += weights * trust * hazard
        trust = trust * (1 - hazard)
        values[:, alive] += weights * outcome.rewards
        trusted[:, alive] += weights * trust * outcome.rewards
        recent[alive] += (outcome.rewards - recent[alive]) / min(step + 1, 20)
        # A view would keep every state of the step alive.
        visited.append((states[step % 5 :: 5].copy(), tasks[step % 5 :: 5]))
        n_steps += len(alive)
        going = fate < outcome.survival
        states, tasks, alive, trust = (x[going] for x in (outcome.next_states, tasks, alive, trust))
        if not len(alive):
            break
        nearest, strangeness = world.coverage.locate(states)
    # Rollouts that are still going keep earning what they lately did.
    rest = (discounts**limit / np.where(discounts < 1, 1 - discounts, np.inf))[:, None]
    values[:, alive] += rest * recent[alive]
    trusted[:, alive] += rest * trust * recent[alive]
    seen_states, seen_tasks = map(np.concatenate, zip(*visited, strict=True))
    return Returns(values, trusted, lost, (seen_states, seen_tasks), n_steps)
