"""Compare policies by their cautious value in the learned model."""

from dataclasses import dataclass

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.rl.value.experience import Policy
from sfqi.rl.value.rollouts import Returns, roll_out
from sfqi.rl.value.world import World

# Simulated steps for each policy, for up to this many logged rows; then it grows with the rows.
STEPS, ROWS = 25_000, 5000
MOST_STEPS = 250
# Values this share of the range of returns apart are a tie.
TIE, CLEARLY = 0.015, 0.05


@dataclass(frozen=True, eq=False)
class Score:
    """Each rollout's return at the given discount, and over a horizon four times as long."""

    near: Array
    far: Array
    returns: Returns


class Judge:
    """Whatever follows a step outside the logs is taken to be as bad as `World.worst`."""

    def __init__(self, world: World) -> None:
        self.world, experience = world, world.experience
        self.discounts = experience.discount ** np.array([1, 0.25])
        self.limit = min(2 * experience.horizon, MOST_STEPS) if experience.is_sequential else 1
        self.worst = np.array([world.worst(each) for each in self.discounts])
        low, high = np.transpose([world.extremes(each) for each in self.discounts])
        # Logs in which nothing ever went wrong have no range of their own.
        self.spans = high - np.where(np.isclose(low, high), self.worst, low)
        self.starts = world.starts(STEPS * max(len(experience) / ROWS, 1) ** 0.5, self.limit)

    def score(self, policy: Policy) -> Score:
        returns = roll_out(self.world, policy, self.starts, self.discounts, self.limit)
        near, far = returns.completed(self.worst)
        return Score(near, far, returns)

    def pick(self, scores: list[Score]) -> int:
        """The best. Ties go to the longer horizon, and then to the earliest."""
        tied = self._tied([score.near for score in scores], TIE * self.spans[0])
        return tied[self._tied([scores[k].far for k in tied], TIE * self.spans[1] / 4, 0.5)[0]]

    def is_clearly_worse(self, score: Score, other: Score) -> bool:
        """By so much that it cannot be the model's liking for a policy fitted to its own rows."""
        pairs = [score.near, other.near], [score.far, other.far]
        margins = CLEARLY * self.spans
        return any(0 not in self._tied(*each) for each in zip(pairs, margins, strict=True))

    def _tied(self, returns: list[Array], margin: float, errors: float = 2.0) -> list[int]:
        shortfalls = max(returns, key=np.mean) - np.array(returns)
        noise = errors * shortfalls.std(axis=1) / np.sqrt(shortfalls.shape[1])
        return np.flatnonzero(shortfalls.mean(axis=1) <= np.maximum(noise, margin)).tolist()
