"""Build the candidates, each from the best so far, and score them."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace

import numpy as np

from sfqi.features.guide import supported
from sfqi.nonlinear.averages import grow_regions
from sfqi.nonlinear.bumps import Bumps
from sfqi.nonlinear.choice import n_centres, refocused
from sfqi.policies.search.habit import fitted_value
from sfqi.policies.search.judge import Judge, Score
from sfqi.policies.search.recipes import SUPPORT, Candidate, Recipe
from sfqi.policies.search.rules import PROMISING, RuleSearch
from sfqi.policies.workers import Workers
from sfqi.rl.value.world import World

# The plainest and most cautious first, which is who wins a tie.
PREFERENCE = ("copy", "rule", "table", "linear", "smooth", "planned", "forest")
ROWS_AN_ACTION_IN_A_LEAF = 5
SHORT_EPISODE = 10
MOST_STEPS = 8
# As a share of the range of returns, the least difference that the second estimator can show.
MARGIN = 0.02
MOST_CHECKS = 3


class Contest:
    """`only_bumps` keeps to smooth candidates on the logged steps."""

    def __init__(
        self, world: World, workers: Workers, progress: Callable[[str], None], only_bumps: bool
    ) -> None:
        self.world, self.workers, self.progress = world, workers, progress
        self.only_bumps, self.judge, self.points = only_bumps, Judge(world), world.experience.points
        self.variables = world.relevance.of_values or world.relevance.for_judging
        self._scoring: list[tuple[Candidate, Future]] = []
        allowed = world.experience.allowed
        chances = world.behaviour.chances(self.points.states, self.points.tasks, allowed)
        # Logs of nearly uniform actions support everything, and hold no habit to copy.
        self.is_selective = supported(chances, allowed, SUPPORT).sum() < 0.98 * allowed.sum()
        self.has_habit = supported(chances, allowed, 0.8).sum() < 0.9 * allowed.sum()

    @property
    def entries(self) -> list[tuple[Candidate, Score]]:
        """In order of preference."""
        ranked = sorted(self._scoring, key=lambda entry: _rank(entry[0].recipe))
        return [(candidate, scoring.result()) for candidate, scoring in ranked]

    @property
    def best(self) -> tuple[Candidate, Score]:
        entries = self.entries
        return entries[self.judge.pick([score for _, score in entries])]

    def winner(self) -> tuple[Candidate, Score]:
        """The best that a second estimator does not rate below copying the logs.

        If the judge rates it below the logged returns, that estimator must rate it higher.
        """
        (copy, _), *_ = entries = self.entries
        if copy.recipe.name != "copy" or self.best[0] is copy:
            return self.best
        self.progress("checking the best against the logged behaviour")
        experience, margin = self.world.experience, MARGIN * self.judge.spans[0]
        logged = self.world.returns(experience.discount)[experience.firsts].mean()
        to_beat = fitted_value(self.world, copy.act)
        for _ in range(MOST_CHECKS):
            candidate, score = entries.pop(self.judge.pick([score for _, score in entries]))
            lead = -margin if score.near.mean() > logged else margin
            if candidate is copy or fitted_value(self.world, candidate.act) >= to_beat + lead:
                return candidate, score
        return entries[0]

    def run(self) -> None:
        smooth = self._enter_smooth()
        if self.only_bumps:
            return
        wider = self.world.relevance.for_judging
        self._enter(Recipe("linear", Bumps.cover(self.points, wider, 0)), support=False)
        regions = self._enter(self._regions(smooth))
        is_table = regions.recipe.kind == "table"
        if self.has_habit or self.is_selective:
            self.progress("copying the logging policy")
            self._score((regions if is_table else smooth).led_by(self.world))
        motion = self.world.simulator.motion
        if motion and (motion.smooth or not is_table or self.world.coverage.counts_rows):
            self.progress("planning in a model of the logs")
            self._score(smooth.led_by(self.world, visited=self.best[1].returns.visited))
            if not is_table and self.world.experience.lengths.max() > SHORT_EPISODE:
                self._enter_rule(smooth)

    def _enter_smooth(self) -> Candidate:
        """Bumps that are alike in all directions, then bumps in the metric that those suggest."""
        points, variables, count = self.points, self.variables, n_centres(len(self.points))
        even = Recipe("smooth", Bumps.cover(points, variables, count))
        first = self._enter(even, support=len(variables) == 1)
        if len(variables) == 1:
            return first
        return self._enter(Recipe("smooth", refocused(first.point.surface, points, count)), first)

    def _regions(self, smooth: Candidate) -> Recipe:
        points = self.points
        # Splits should follow the value, and also how the actions differ.
        targets = smooth.point.targets
        level = smooth.point.surface.values(points.states, points.tasks).mean(axis=1)
        taken = np.eye(points.n_actions)[points.actions]
        outputs = np.hstack([targets, (targets - level) * (taken - taken.mean(axis=0))])
        # A table that can hold all the variables need not trust the selection.
        wider = self.world.relevance.for_judging
        variables = wider if points.repeats(wider) else self.variables
        leaves = grow_regions(points, variables, outputs, ROWS_AN_ACTION_IN_A_LEAF)
        return Recipe("table" if len(leaves.roots) == 1 else "forest", leaves)

    def _enter(
        self, recipe: Recipe, like: Candidate | None = None, support: bool = True
    ) -> Candidate:
        self.progress(f"trying {recipe.name}")
        bellman = recipe.prepare(self.world.experience)
        self._score(free := recipe.solve(bellman, None, like.point.surface if like else None))
        if support and self.is_selective:
            held = replace(recipe, share=SUPPORT)
            self._score(held.solve(bellman, held.guide(self.world), free.point.surface))
        return free

    def _enter_rule(self, smooth: Candidate) -> None:
        search = RuleSearch(self.judge, self.variables)
        if not search.is_small:
            return
        self.progress("tuning a linear rule")

        def candidate(weights: np.ndarray) -> Candidate:
            return smooth.led_by(self.world, rule=search.surface(weights))

        values = [score.far.mean() for _, score in self.entries]
        weights = search.imitate(self.best[0].act)
        start = self.judge.score(candidate(weights).act).far.mean()
        if start >= min(values) + PROMISING * np.ptp(values):
            self._score(candidate(search.improve(weights)))

    def _score(self, candidate: Candidate) -> None:
        self._scoring.append((candidate, self.workers.submit(self.judge.score, candidate.act)))


def _rank(recipe: Recipe) -> tuple[int, float]:
    name = recipe.name if recipe.share == 1 else recipe.kind
    return PREFERENCE.index(name), -recipe.share
