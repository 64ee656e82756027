"""What one log tells of its environment and of the policy that wrote it."""

from functools import cached_property

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.rl.value.behaviour import Behaviour
from sfqi.rl.value.coverage import Coverage
from sfqi.rl.value.experience import Experience
from sfqi.rl.value.relevance import Relevance
from sfqi.rl.value.simulator import Simulator

# Steps × variables in one set of rollouts, so that very wide logs get fewer of them.
MOST_CELLS = 50_000_000


class World:
    """Each part is learned when it is first needed. If `staged`, the step is known to matter."""

    def __init__(self, experience: Experience, staged: bool = False) -> None:
        self.experience, self.relevance = experience, Relevance(experience, staged)

    @cached_property
    def behaviour(self) -> Behaviour:
        return Behaviour.learn(self.relevance)

    @cached_property
    def simulator(self) -> Simulator:
        return Simulator(self.relevance)

    @cached_property
    def coverage(self) -> Coverage:
        experience, points = self.experience, self.experience.points
        chances = self.behaviour.chances(points.states, points.tasks, experience.allowed)
        return Coverage(experience, self.relevance.for_judging, chances)

    def returns(self, discount: float) -> Array:
        """What followed each logged row."""
        experience = self.experience
        lasts = experience.firsts + experience.lengths - 1
        # What follows a cut-off is guessed from the mean reward and the rate of endings.
        fading = max(1 - discount * experience.survival.mean(), 1 / len(experience))
        returns = experience.rewards.copy()
        returns[lasts] += discount * experience.survival[lasts] * returns.mean() / fading
        for back in range(1, experience.lengths.max()):
            rows = lasts[experience.lengths > back] - back
            returns[rows] += discount * returns[rows + 1]
        return returns

    def extremes(self, discount: float) -> Array:
        """A bad and a good value: nearly the least and the most that followed a logged row."""
        return np.quantile(self.returns(discount), [0.01, 0.99])

    def worst(self, discount: float) -> float:
        """What may follow a step outside the logs. An expert's logs do not show how bad that is."""
        seen, possible = self.extremes(discount)[0], self.experience.possible(discount)[0]
        return float(seen + self.coverage.narrowness * min(possible - seen, 0))

    def starts(self, n_steps: float, limit: int) -> Array:
        """First rows of episodes, as many for each task, for rollouts of about `n_steps` in all."""
        firsts, rng = self.experience.firsts, np.random.default_rng(0)
        n_steps = min(n_steps, MOST_CELLS / self.experience.points.states.shape[1])
        # A good policy may last longer than the logging one, where episodes end at all.
        length = min(3 / max(1 - self.experience.survival.mean(), 1e-9), limit)
        count = int(np.clip(n_steps / length, 100, max(len(self.experience), 2000)))
        tasks = self.experience.points.tasks[firsts]
        groups = np.split(firsts, np.flatnonzero(np.diff(tasks)) + 1)
        each = max(count // len(groups), 2)
        return np.concatenate([np.resize(rng.permutation(rows), each) for rows in groups])
