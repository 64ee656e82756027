"""Choose a method and its settings by alternating cross-validation and fitted Q iteration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from sfqi.learners.learner import Learner
from sfqi.learners.registry import resolve
from sfqi.learners.select_then_learn import JointGroupFitter, SelectThenLearn, strong_features
from sfqi.rl.batch import Batch, Targets
from sfqi.rl.fqi import FQIResult, run_fqi
from sfqi.rl.linear_q import LinearQ
from sfqi.tuning.validation import CrossValidation, Curve, loose_fit, loosened

Progress = Callable[[str, int, int], object]
# Shares of the largest weight norm below which "gl_then_fl" drops a feature.
THRESHOLDS = (0.2, 0.1, 0.02)
ROUNDS = 2
# How many candidates go on after the first round.
FINALISTS = 4
# The first targets come from a run at this share of the largest λ.
MIDDLING = 0.1
# The runs that only supply targets stop early.
DRAFT: dict[str, Any] = {"max_iterations": 30, "tol": 1e-2, "solver_tol": 1e-3, "stop_on": "change"}
FINAL: dict[str, Any] = {
    "max_iterations": 20_000,
    "tol": 1e-4,
    "solver_tol": 1e-5,
    "plain_iterations": 10,
}
USUAL_ITERATIONS = 100  # for the progress bar
# Multiples of λ to try when a run diverges. Bounded values still give a usable policy, often a
# better one than a much larger λ does, so only unbounded ones justify the later steps.
RETREATS = (1.4, 2.0, 4.0, 16.0, 64.0)


@dataclass(frozen=True)
class Choice:
    """A learner and its λ, with the frozen Bellman targets and the held-out errors behind them."""

    learner: Learner
    lam: float
    curve: Curve | None = None
    targets: Targets = field(default_factory=list, repr=False)

    @property
    def error(self) -> float:
        return self.curve.error if self.curve else np.inf


class FoldSelection:
    """The Group Lasso's features in each fold. Picked on all rows, they would look too good."""

    def __init__(self, validation: CrossValidation) -> None:
        self.validation, self.fitters = validation, validation.fitters(JointGroupFitter)

    def fit(self, targets: Targets, near: float | None) -> tuple[float, list[LinearQ]]:
        """The λ with the least held-out error, and each fold's fit there."""
        lam = self.validation.curve(self.fitters, targets, near).lam
        folds = zip(self.fitters, self.validation.training(targets), strict=True)
        return lam, [loose_fit(fitter, y, lam) for fitter, y in folds]


class Search:
    """The choice of a learner and its λ for one batch."""

    def __init__(self, batch: Batch, seed: int = 0, progress: Progress | None = None) -> None:
        self.batch, self.seed, self.progress = batch, seed, progress or (lambda *_: None)

    @cached_property
    def validation(self) -> CrossValidation:
        return CrossValidation(self.batch, self.seed)

    def choose(self, learners: Sequence[Learner]) -> tuple[Choice, list[Choice]]:
        """The winner, and every learner's result in the first round."""
        plain = len(learners) == 1 and not isinstance(learners[0], SelectThenLearn)
        rewards = self.batch.bellman_targets(self.batch.zero_q())
        best = self.middling(learners[0] if plain else resolve("gl"), rewards)
        if not len(self.validation.task):
            return self.middling(learners[0], self.targets_of(best)), []
        entrants = [Choice(learner, 0.0) for learner in learners]
        ranking: list[Choice] = []
        selection, selection_lam = None, None
        for number in range(1, ROUNDS + 1):
            targets, fold_fits = self.targets_of(best), None
            wide = len(entrants) == 1 and number == ROUNDS
            for index, earlier in enumerate(entrants):
                learner = earlier.learner
                text = f"round {number} of {ROUNDS}: cross-validating {learner.title}"
                self.progress(text, index, len(entrants))
                if not isinstance(learner, SelectThenLearn):
                    entrants[index] = self.tune(learner, targets, earlier.lam, wide)
                    continue
                if fold_fits is None:
                    selection = selection or FoldSelection(self.validation)
                    selection_lam, fold_fits = selection.fit(targets, selection_lam)
                learner = replace(learner, selection_lam=selection_lam or 0.0)
                entrants[index] = self._tune_selected(
                    learner, fold_fits, targets, earlier.lam, wide
                )
            entrants.sort(key=lambda choice: choice.error)
            best = self._selected_on_all_rows(entrants[0])
            ranking, entrants = ranking or entrants, entrants[:FINALISTS]
        return best, ranking

    def middling(self, learner: Learner, targets: Targets) -> Choice:
        """A guess that needs no held-out rows."""
        lam = learner.prepare(self.batch.designs).largest_lam(targets)
        return Choice(learner, MIDDLING * lam or 1.0)

    def targets_of(self, choice: Choice) -> Targets:
        """The Bellman targets after a short run with these settings."""
        return self.batch.bellman_targets(self.run_stable(choice, draft=True)[1].q)

    def tune(
        self, learner: Learner, targets: Targets, near: float | None = None, wide: bool = False
    ) -> Choice:
        """The λ with the least held-out error on these targets."""
        curve = self.validation.curve(self.validation.fitters(learner.prepare), targets, near, wide)
        return Choice(learner, curve.lam, curve, targets)

    def _tune_selected(
        self,
        learner: SelectThenLearn,
        fold_fits: list[LinearQ],
        targets: Targets,
        near: float,
        wide: bool,
    ) -> Choice:
        """The same for λ and the threshold together."""
        choices, seen = [], []
        for threshold in THRESHOLDS:
            columns = [strong_features(q, threshold) for q in fold_fits]
            if (sizes := [len(kept) for kept in columns]) not in seen:
                seen.append(sizes)
                folds = zip(self.validation.designs, columns, strict=True)
                fitters = [loosened(replace(learner, columns=kept).prepare(x)) for x, kept in folds]
                curve = self.validation.curve(fitters, targets, near, wide)
                near = curve.lam
                choices.append(Choice(replace(learner, threshold=threshold), near, curve, targets))
        return min(choices, key=lambda choice: choice.error)

    def _selected_on_all_rows(self, choice: Choice) -> Choice:
        if not isinstance(learner := choice.learner, SelectThenLearn):
            return choice
        fitter = loosened(JointGroupFitter(self.batch.designs))
        q = loose_fit(fitter, choice.targets, learner.selection_lam)
        columns = strong_features(q, learner.threshold)
        return replace(choice, learner=replace(learner, columns=columns))

    def run(self, choice: Choice, draft: bool = False) -> FQIResult:
        """Fitted Q iteration from zero."""
        text, stopping = f"fitting {choice.learner.title}", DRAFT if draft else FINAL
        usual = min(stopping["max_iterations"], USUAL_ITERATIONS)
        return run_fqi(
            self.batch,
            choice.learner.prepare(self.batch.designs),
            choice.lam,
            callback=lambda done, _: self.progress(text, done, max(usual, done)),
            **stopping,
        )

    def run_stable(self, choice: Choice, draft: bool = False) -> tuple[Choice, FQIResult]:
        """One step's error cannot see divergence, so raise λ a few times if the run diverges."""
        first = choice, self.run(choice, draft)
        if first[1].status == "diverged":
            bounded = self.batch.clips and np.isfinite(self.batch.bounds).all()
            for factor in RETREATS[:2] if bounded else RETREATS:
                safer = replace(choice, lam=choice.lam * factor)
                if (result := self.run(safer, draft)).status != "diverged":
                    return safer, result
        return first
