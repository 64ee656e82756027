"""Which variables matter: those that drive rewards or endings, and those that drive them in turn.

This is the sparse MDP of the sources. Its one-step targets are far less noisy than Bellman ones.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sfqi.nonlinear.neighbours import held_out_squares
from sfqi.nonlinear.points import Points
from sfqi.nonlinear.screening import Screening
from sfqi.regression.arrays import Array
from sfqi.rl.value.experience import Experience

# So few variables need no selecting, and a judge takes them all.
FEW = 8
MOST_SELECTED = 24
MOST_SCREENED = 150
# The step is a variable if it explains this share of what the others leave of a target,
# this share of all of it, and by this many standard errors.
STEP_SHARE, STEP_SHARE_OF_ALL, STEP_SCORE = 0.1, 0.02, 3.5


@dataclass(frozen=True, eq=False)
class Relevance:
    """Lists of variables, the most important first."""

    experience: Experience
    staged: bool = False

    @cached_property
    def varying(self) -> list[int]:
        states = self.experience.points.states[:, :-1]
        return np.flatnonzero(np.ptp(states, axis=0) > 0).tolist()

    @cached_property
    def persistence(self) -> Array:
        """The slope of each variable's next value on its present one."""
        rows = self.experience.survival > 0
        now, then = self.experience.points.states[rows], self.experience.next_states[rows]
        if len(now) < 2:
            return np.zeros(now.shape[1])
        now = now - now.mean(axis=0)
        squares = (now**2).sum(axis=0)
        products = (now * (then - then.mean(axis=0))).sum(axis=0)
        slopes = np.divide(products, squares, np.ones(len(squares)), where=squares > 0)
        return slopes.clip(-1, 1)

    @cached_property
    def of_rewards(self) -> list[int]:
        return self.of(self.experience.rewards)

    @cached_property
    def of_values(self) -> list[int]:
        ends = self.of(self.experience.survival) if self.experience.discount else []
        return self._closed([*self.of_rewards, *ends, *[self.experience.step] * self.staged])

    @cached_property
    def of_behaviour(self) -> list[int]:
        return self.of_actions(self.experience.points.actions)

    @cached_property
    def for_judging(self) -> list[int]:
        """A wider choice, so that a variable that a policy lacks cannot fool its judge too."""
        if len(self.varying) <= FEW:
            return _unique([*self.of_values, *self.varying]) or [0]
        wider = [*self.of_values, *self.of_behaviour, *self._controlled(), *self._hinted()]
        return self._closed(wider) or self.varying[:1]

    def of(self, target: Array, screenings: list[Screening] | None = None) -> list[int]:
        plain, *with_step = screenings or self._screenings
        shares, residual = plain.explain(target)
        if with_step and np.ptp(target) and residual.var() > STEP_SHARE_OF_ALL:
            staged, rest = with_step[0].explain(target)
            if self.experience.step in staged and _is_material(residual**2, rest**2):
                # The step may only stand in for what simple terms miss. Trees miss less.
                others = [j for j in _unique([*shares, *staged]) if j != self.experience.step]
                column = (target / target.std())[:, None]
                rough = held_out_squares(plain.points, others or self._shortlist[:FEW], column)
                if _is_material(rough[:, 0], rest**2):
                    return list(staged)
        return list(shares)

    def of_actions(self, actions: Array) -> list[int]:
        """The variables that a policy goes by, given its action in each logged state."""
        common = np.argsort(-np.bincount(actions + 1), kind="stable")[:4] - 1
        targets = [actions == action for action in common[: max(len(np.unique(actions)) - 1, 0)]]
        found = [self.of(target.astype(float), self._blind_screenings) for target in targets]
        return _unique([j for variables in found for j in variables])[:MOST_SELECTED]

    def _closed(self, variables: list[int]) -> list[int]:
        """The variables, then whatever drives their changes."""
        closed = _unique(variables)
        for variable in closed if self.experience.is_sequential else ():
            if len(closed) < MOST_SELECTED and variable != self.experience.step:
                closed += [j for j in self._drivers(variable) if j not in closed]
        return closed[:MOST_SELECTED]

    def _drivers(self, variable: int) -> list[int]:
        if variable not in self._known_drivers:
            self._known_drivers[variable] = self.of(self._changes[:, variable])
        return self._known_drivers[variable]

    @cached_property
    def _known_drivers(self) -> dict[int, list[int]]:
        return {}

    @cached_property
    def _changes(self) -> Array:
        experience = self.experience
        changes = experience.next_states - self.persistence * experience.points.states
        # Many logs have no next state for a terminal row.
        going_on = experience.survival[:, None]
        changes = going_on * (changes - (going_on * changes).sum(axis=0) / max(going_on.sum(), 1))
        # What is left of a variable that never changes is rounding.
        return changes * (changes.std(axis=0) > 1e-9 * experience.points.states.std(axis=0))

    def _controlled(self) -> list[int]:
        """The variables whose change depends on the action."""
        actions = self.experience.points.actions
        indicators = np.column_stack([actions == action for action in np.unique(actions)])
        scores = _scores(self._changes[:, :-1], indicators)
        return [int(j) for j in np.argsort(-scores)[:FEW] if scores[j] > 4.5]

    def _hinted(self) -> list[int]:
        """The variables that go with the reward, in some action, on weaker evidence."""
        scores = _scores(self.experience.points.states[:, self.varying], self._rewards_by_action)
        enough = np.sqrt(2 * np.log(2 * len(scores) * self.experience.points.n_actions))
        return [self.varying[j] for j in np.argsort(-scores)[:FEW] if scores[j] > enough]

    @cached_property
    def _rewards_by_action(self) -> Array:
        points, rewards = self.experience.points, self.experience.rewards
        centred = (rewards - rewards.mean())[:, None]
        return np.hstack([centred, np.eye(points.n_actions)[points.actions] * centred])

    @cached_property
    def _shortlist(self) -> list[int]:
        """Of very many variables, those that go with the rewards, the actions or their own past."""
        if len(self.varying) <= MOST_SCREENED:
            return self.varying
        experience, states = self.experience, self.experience.points.states[:, self.varying]
        taken = np.eye(experience.points.n_actions)[experience.points.actions]
        outcomes = np.column_stack([self._rewards_by_action, taken, experience.survival])
        scores = _scores(states, outcomes)
        # Variables that carry over are a state's usual kind, unless nearly all do.
        scores += np.minimum(np.abs(self.persistence[self.varying]) * np.sqrt(len(states)), 4) / 2
        return np.sort(np.array(self.varying)[np.argsort(-scores)[:MOST_SCREENED]]).tolist()

    @cached_property
    def _screenings(self) -> list[Screening]:
        return self._screenings_of(self.experience.points)

    @cached_property
    def _blind_screenings(self) -> list[Screening]:
        return self._screenings_of(self.experience.points.without_actions())

    def _screenings_of(self, points: Points) -> list[Screening]:
        screenings = [Screening(points, self._shortlist)]
        if np.ptp(points.states[:, -1]):
            screenings.append(
                Screening(points, [*self._shortlist, self.experience.step], staged=True)
            )
        return screenings


def _is_material(without: Array, with_step: Array) -> bool:
    """Given each row's squared error, for a target of unit variance."""
    gains = without - with_step
    noise = STEP_SCORE * gains.std() / np.sqrt(len(gains))
    return gains.mean() > max(STEP_SHARE * without.mean(), STEP_SHARE_OF_ALL, noise)


def _scores(columns: Array, outcomes: Array) -> Array:
    """For each column, its strongest correlation with an outcome, in standard errors."""
    columns, outcomes = columns - columns.mean(axis=0), outcomes - outcomes.mean(axis=0)
    noise = np.sqrt((columns**2).T @ outcomes**2)
    return np.abs(columns.T @ outcomes / np.where(noise > 0, noise, np.inf)).max(axis=1)


def _unique(variables: list[int]) -> list[int]:
    return list(dict.fromkeys(variables))
