"""Is a policy better than the one that wrote the logs? Three routes answer, and must agree.

An interval is the hull of the routes' intervals, so it is wrong only if all of them are.
"""

from dataclasses import dataclass, field

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.rl.value.experience import Experience, Policy
from sfqi.rl.value.fitted import FittedEvaluation, importance_weights, is_followed, logging_value
from sfqi.rl.value.intervals import Estimate, Interval, signs, unseen_chance
from sfqi.rl.value.rollouts import roll_out
from sfqi.rl.value.world import World

# Simulated steps, for up to this many logged rows; then it grows with the rows.
STEPS, ROWS = 100_000, 5000
MOST_STEPS = 400
LEAST_CHANCE = 0.01
MOST_LOST = 0.3
FEWEST_MATCHES = 10
# Fewer rows cannot measure their own noise, and get no interval.
FEWEST_ROWS = 8
# No route is exact, so an interval reaches at least this share of the range of returns each way.
LEAST_MARGIN = 0.01
DISAGREEMENT = 0.4


@dataclass(frozen=True)
class Assessment:
    """Of one task, or of the mean over tasks. `routes` has each route's estimate of the value."""

    rows: int
    agreement: float
    policy: Interval
    logging: Interval
    gain: Interval
    doubts: tuple[str, ...]
    routes: dict[str, Interval] = field(default_factory=dict)

    @property
    def verdict(self) -> str:
        if self.gain.low > 0 and not self.doubts:
            return "better"
        return "worse" if self.gain.high < 0 else "unclear"


def assess(experience: Experience, policy: Policy) -> tuple[dict[int, Assessment], Assessment]:
    """For each task that has rows, and for all of them together."""
    assessor, tasks = Assessor(World(experience), policy), np.unique(experience.points.tasks)
    return {int(t): assessor.assess([t]) for t in tasks}, assessor.assess(list(tasks))


class Assessor:
    def __init__(self, world: World, policy: Policy) -> None:
        self.world, self.experience = world, world.experience
        experience, points = self.experience, self.experience.points
        self.actions = policy(points.states, points.tasks, experience.allowed)
        next_actions = policy(experience.next_states, points.tasks, experience.next_allowed)
        self.agrees = self.actions == points.actions
        self.episode_tasks = points.tasks[experience.firsts]
        self.worst, self.best = world.extremes(experience.discount)
        if np.isclose(self.worst, self.best):
            # Logs with one outcome give no scale. Take a success that they never saw to pay 1.
            self.best += abs(self.best) or 1.0

        counts = np.unique(experience.rewards, return_counts=True)[1]
        self.has_rare_outcomes = 2 * counts.max() >= len(points)

        variables = world.relevance.for_judging
        self.logging = logging_value(experience, variables)
        fitted = FittedEvaluation(
            experience, self._with_own(variables), self.actions.clip(0), next_actions.clip(0)
        )
        values, errors = fitted.cross_fitted()
        starts, noise = values[experience.firsts], fitted.perturbed()[0][experience.firsts]
        self.weights = importance_weights(experience, self.agrees, self._logged_chances())
        discounts = experience.discount**experience.ages
        self.corrections = experience.in_episodes(discounts * self.weights * errors)
        self.is_followed_overall = is_followed(experience, self.weights, np.arange(len(points)))
        self.routes = {"fitted": Estimate(starts, noise)}
        self._simulate(policy)

    def assess(self, tasks: list[int]) -> Assessment:
        groups = [np.flatnonzero(self.episode_tasks == task) for task in tasks]
        rows = np.flatnonzero(np.isin(self.experience.points.tasks, tasks))
        used = self.routes | self._corrected(rows)
        routes = {name: route.interval(groups) for name, route in used.items()}
        gains = [(route - self.logging).interval(groups) for route in used.values()]
        simulated, fitted = routes["simulated"].value, routes["fitted"].value
        value = float(np.median([route.value for route in routes.values()]))
        if "doubly_robust" in routes:
            value = float(np.clip(value, *routes["doubly_robust"][1:]))
        logging = self.logging.interval(groups)
        # Two models that differ by some amount may both be out by a part of it.
        slack = DISAGREEMENT * abs(simulated - fitted)
        policy = _hull(value, list(routes.values()), slack)
        gain = _hull(value - logging.value, gains, slack)

        # Episodes, or stretches of a long one, are trials that may all have missed something rare.
        trials = max(sum(map(len, groups)), len(rows) / (1 + self.experience.lookahead))
        agreement = float(self.agrees[rows].mean())
        below, above = self._unseen(value, trials * agreement)
        under, over = self._unseen(logging.value, trials)
        lost, down, up = np.mean([self.outside[:, group].mean(axis=1) for group in groups], axis=0)
        below, above = max(below, value - simulated + down), max(above, simulated + up - value)
        policy = self._possible(policy.reaching(below, above))
        logging = self._possible(logging.reaching(under, over))
        gain = gain.reaching(max(below, over), max(above, under))
        if len(rows) < FEWEST_ROWS:
            policy, logging, gain = (
                Interval(x.value, np.nan, np.nan) for x in (policy, logging, gain)
            )
        doubts = self._doubts(rows, float(lost), gains)
        return Assessment(len(rows), agreement, policy, logging, gain, doubts, routes)

    def _corrected(self, rows: Array) -> dict[str, Estimate]:
        """The doubly robust route, if enough episodes follow the policy: here, or overall."""
        fitted, corrections = self.routes["fitted"], self.corrections
        if is_followed(self.experience, self.weights, rows):
            return {"doubly_robust": Estimate(fitted.values + corrections, fitted.noise / 2)}
        if not self.is_followed_overall:
            return {}
        error = corrections.std() / np.sqrt(len(corrections))
        return {
            "pooled": Estimate(fitted.values + corrections.mean(), fitted.noise + error * signs(1))
        }

    def _unseen(self, value: float, trials: float) -> tuple[float, float]:
        """How far a value would fall, and rise, if the worst or the best were missed by chance."""
        chance = unseen_chance(trials) if self.has_rare_outcomes else 0.0
        least = LEAST_MARGIN * max(self.best - self.worst, abs(value - self.worst))
        return max(chance * (value - self.worst), least), max(chance * (self.best - value), least)

    def _possible(self, interval: Interval) -> Interval:
        low, high = self.experience.bounds
        if not np.ptp(self.experience.rewards):
            # One reward for all rows does not show the limits, but its sign is a fair guess.
            low, high = (0 if low == 0 else -np.inf), (0 if low < 0 else np.inf)
        return Interval(*np.clip(interval, low, high).tolist())

    def _doubts(self, rows: Array, lost: float, gains: list[Interval]) -> tuple[str, ...]:
        doubts, points = [], self.experience.points
        if not (points.is_ordered or np.isin(self.actions[rows], points.actions).all()):
            doubts.append("it takes an action that these logs lack")
        elif lost > MOST_LOST:
            doubts.append(f"{lost:.0%} of its return lies beyond what the logs cover")
        alike = self.agrees[rows] | points.is_ordered & (
            abs(self.actions - points.actions)[rows] == 1
        )
        if (matches := int(alike.sum())) < FEWEST_MATCHES:
            doubts.append(f"the estimate rests on about {matches} of the rows")
        if max(gain.low for gain in gains) > 0 > min(gain.high for gain in gains):
            doubts.append("the estimators disagree on whether it gains or loses")
        return tuple(doubts)

    def _with_own(self, variables: list[int]) -> list[int]:
        """A lasting variable that the policy goes by changes its Q, even if it drives nothing."""
        relevance = self.world.relevance
        used = relevance.of_actions(self.actions) if self.experience.is_sequential else []
        own = [j for j in used if relevance.persistence[j] > 0.3 and j not in variables]
        return [*variables, *own[:4]]

    def _logged_chances(self) -> Array:
        experience = self.experience
        if experience.propensities is not None:
            return np.maximum(experience.propensities, 1e-6)
        taken = self.world.behaviour.held_out[np.arange(len(experience)), experience.points.actions]
        return np.maximum(taken, LEAST_CHANCE)

    def _simulate(self, policy: Policy) -> None:
        """Rollouts shift the fitted values, task by task, and take over their noise."""
        experience, fitted = self.experience, self.routes["fitted"]
        limit = min(experience.horizon + 1, MOST_STEPS) if experience.is_sequential else 1
        starts = self.world.starts(STEPS * max(len(experience) / ROWS, 1) ** 0.5, limit)
        returns = roll_out(self.world, policy, starts, np.array([experience.discount]), limit)
        values, tasks = returns.values[0], experience.points.tasks[starts]

        def by_task(column: Array) -> Array:
            return (np.bincount(tasks, column) / np.bincount(tasks).clip(1))[self.episode_tasks]

        shifts = values - fitted.values[experience.firsts.searchsorted(starts)]
        variances = np.maximum(by_task(shifts**2) - by_task(shifts) ** 2, 0)
        errors = np.sqrt(variances / np.bincount(tasks)[self.episode_tasks])
        luck = errors[:, None] * signs(2 * experience.points.n_tasks)[::-1][self.episode_tasks]
        self.routes["simulated"] = Estimate(fitted.values + by_task(shifts), fitted.noise + luck)
        down = values - returns.completed(np.array([self.world.worst(experience.discount)]))[0]
        up = returns.completed(np.array([self.best]))[0] - values
        self.outside = np.array([by_task(each) for each in (returns.lost[0], down, up)])


def _hull(value: float, intervals: list[Interval], slack: float) -> Interval:
    _, lows, highs = np.transpose(intervals)
    return Interval(value, float(lows.min() - slack), float(highs.max() + slack))
