"""Choose a policy on the training rows, then make it again from all rows."""

from dataclasses import replace

import numpy as np

from sfqi.features.basis import Basis
from sfqi.features.stages import StagedBasis
from sfqi.logs.log import Log
from sfqi.policies.linear_fit import as_trial, fit_linear
from sfqi.policies.model import Model
from sfqi.policies.sampling import layout_of, n_rows, sampled
from sfqi.policies.search.contest import MOST_STEPS, Contest
from sfqi.policies.search.judge import Score
from sfqi.policies.search.recipes import Candidate
from sfqi.policies.search.storing import REFIT_ROWS, as_model, known_actions, restricted
from sfqi.policies.settings import FitSettings
from sfqi.policies.training import Trial
from sfqi.policies.workers import Workers
from sfqi.regression.arrays import Array
from sfqi.rl.value.relevance import MOST_SELECTED
from sfqi.rl.value.world import World

# The sources' methods enter where a task's rows for an action are under this many a variable.
THIN = 3
# Where all rows together are under this many a variable, nothing else can be fitted or judged.
TOO_THIN, MANY_VARIABLES = 2, 20
MOST_STAGES = 5
# The lead, in standard errors, that it takes to displace them: more if the judge's own model has
# few rows for each of its variables.
LEAD, WIDE_LEAD, ROWS_A_VARIABLE = 0.4, 4.0, 50
# Beyond this many rows × features, one sparse method stands for all.
ALL_METHODS_UP_TO = 15_000


class DefaultFit:
    def __init__(
        self, log: Log, training: Log, settings: FitSettings, plain: Basis, workers: Workers
    ) -> None:
        self.log, self.training, self.settings, self.workers = log, training, settings, workers
        self.refit_log = sampled(log, REFIT_ROWS, settings.seed)
        self.layout, self.known = layout_of(self.refit_log), known_actions(log)
        self.world, self.n_steps = self._world(training), 0
        self.sparse_basis: Basis | StagedBasis = plain
        if settings.horizon:
            self.sparse_basis = StagedBasis(plain, settings.horizon)
        self.sparse_settings = settings
        self.winner: Candidate | None = None
        self.trials: list[Trial] = []

    def choose(self) -> Model:
        """The best candidate, as it was fitted on the training rows."""
        n_variables, settings = len(self.layout.widths), self.settings
        is_wide = n_variables >= MANY_VARIABLES and n_rows(self.log) < TOO_THIN * n_variables
        if is_wide and not settings.wants_bumps:
            return self._sparse_trial()
        self._progress("finding the variables that matter")
        self.contest = contest = Contest(
            self.world, self.workers, self._progress, settings.wants_bumps
        )
        sparse = self.workers.submit(self._sparse_trial) if self._prepare_sparse() else None
        contest.run()
        self.winner, self.score = contest.winner()
        self.trials = [_trial(each.recipe.name, score) for each, score in contest.entries]
        if sparse and (model := sparse.result()).training.status != "diverged":
            score = contest.judge.score(lambda *seen: self._act(model, *seen))
            self.trials.append(_trial(model.training.method, score))
            # They select with guarantees, so they stay unless the others win by more than noise.
            if score.near.mean() + self._lead() * self._noise() >= self.score.near.mean():
                self.winner = None
                return model
        return as_model(self.winner, self.log, settings, self.layout, self.world.experience.points)

    def finish(self) -> Model:
        self._progress("fitting on all rows")
        if self.winner is None:
            model = fit_linear(self.log, self.sparse_settings, self.sparse_basis)
        else:
            world = self.world if self.training is self.log else self._world(self.refit_log)
            final = self._refit(self.winner, world)
            model = as_model(final, self.log, self.settings, self.layout, world.experience.points)
        return replace(model, training=replace(model.training, trials=self.trials))

    def _refit(self, winner: Candidate, world: World) -> Candidate:
        """Iterated to a bound on its error. An unlucky refit must not lose what was chosen."""
        judge, recipe, start = self.contest.judge, winner.recipe, winner.point.surface
        bellman = recipe.prepare(world.experience)

        def is_worse(candidate: Candidate) -> bool:
            return judge.is_clearly_worse(judge.score(candidate.act), self.score)

        if recipe.share == 1:
            guide = recipe.guide(world, start)
            if guide is not winner.guide and is_worse(replace(winner, guide=guide)):
                guide = winner.guide
            return recipe.solve(
                bellman.strictly(), guide, recipe.solve(bellman, guide, start).point.surface
            )
        draft = recipe.solve(bellman, recipe.guide(world), start)
        if not is_worse(
            final := recipe.solve(bellman.strictly(), draft.guide, draft.point.surface)
        ):
            return final
        return _unsettled(winner if is_worse(draft) else draft)

    def _world(self, log: Log) -> World:
        settings = self.settings
        experience = restricted(log, self.layout, settings.discount, settings.clip, self.known)
        return World(experience, staged=bool(settings.horizon))

    def _prepare_sparse(self) -> bool:
        """Settle the basis and the method of the sparse candidate, and say whether it enters."""
        experience, relevant = self.world.experience, self.world.relevance.of_values
        points, basis = experience.points, self.sparse_basis
        if experience.step in relevant and isinstance(basis, Basis):
            n_stages = int(points.states[:, -1].max()) + 1
            self.sparse_basis = StagedBasis(basis, n_stages) if n_stages <= MOST_STAGES else basis
        n_variables = len(self.layout.widths)
        is_thin = len(points) < THIN * points.n_tasks * points.n_actions * n_variables
        is_table = points.repeats(self.world.relevance.varying)
        is_dense = len(relevant) == MOST_SELECTED
        is_open = not (is_table or points.is_ordered or self.settings.wants_bumps)
        if len(points) * self.sparse_basis.n_features > ALL_METHODS_UP_TO and points.n_tasks > 1:
            self.sparse_settings = replace(self.settings, method="gl_then_fl")
        return is_open and (is_thin or is_dense)

    def _sparse_trial(self) -> Model:
        return fit_linear(self.training, as_trial(self.sparse_settings, 1), self.sparse_basis)

    def _act(self, model: Model, states: Array, tasks: Array, allowed: Array) -> Array:
        encoded, steps = self.layout.unpack(states)
        return model.choose(tasks, encoded, allowed, steps)

    def _lead(self) -> float:
        needed = ROWS_A_VARIABLE * len(self.world.relevance.for_judging)
        return LEAD if len(self.world.experience) >= needed else WIDE_LEAD

    def _noise(self) -> float:
        """About one standard error of a value: of the mean Bellman error, times a horizon."""
        assert self.winner
        experience, points = self.world.experience, self.world.experience.points
        surface = self.winner.point.surface
        ahead = surface.values(experience.next_states, points.tasks)[:, :, 0].max(axis=1)
        errors = experience.rewards + experience.discount * experience.survival * ahead
        errors -= surface.predict(points.states, points.actions, points.tasks)[:, 0]
        return float(errors.std() * experience.duration * np.sqrt(points.n_actions / len(points)))

    def _progress(self, text: str) -> None:
        self.settings.progress(text, self.n_steps, MOST_STEPS + 2)
        self.n_steps += 1


def _trial(name: str, score: Score) -> Trial:
    return Trial(name=name, value=float(score.near.mean()))


def _unsettled(candidate: Candidate) -> Candidate:
    return replace(candidate, point=replace(candidate.point, settled=False))
