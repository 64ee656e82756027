"""Choose a method and its settings by alternating cross-validation and fitted Q iteration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.rl.batch import Batch, Clip
from sfqi.rl.fqi import FittedQ, FQIResult, Targets
from sfqi.rl.transitions import Transitions
from sfqi.tuning.fits import ActionFits, Candidate, JointGroupFit, strong_features
from sfqi.tuning.validation import CrossValidation, Curve

Progress = Callable[[str, int, int], object]
# Shares of the largest weight norm below which "gl_then_fl" drops a feature.
THRESHOLDS = (0.2, 0.1, 0.02)
ROUNDS = 2
# How many candidates go on after the first round.
FINALISTS = 4
# The first targets come from a run at this share of the largest λ.
MIDDLING = 0.1
# The runs that only supply targets stop early.
DRAFT_ITERATIONS, MAX_ITERATIONS = 30, 1000
DRAFT: dict[str, Any] = {"tol": 1e-2, "solver_tol": 1e-3}
FINAL: dict[str, Any] = {"tol": 1e-4, "solver_tol": 1e-5}
# Multiples of λ to try when a run diverges. Bounded values still give a usable policy, often a
# better one than a much larger λ does, so only unbounded ones justify the later steps.
RETREATS = (1.4, 2.0, 4.0, 16.0, 64.0)


@dataclass(frozen=True)
class Choice:
    """A candidate with its settings. `selection_lam` and `threshold` are for "gl_then_fl"."""

    candidate: Candidate
    lam: float
    curve: Curve | None = None
    selection_lam: float = 0.0
    threshold: float = 0.0

    @property
    def error(self) -> float:
        return self.curve.error if self.curve else np.inf


def iteration_limit(discount: float) -> int:
    """Twice as many iterations as a γ-contraction needs. A run that takes more may be cycling."""
    needed = np.log(FINAL["tol"]) / np.log(np.clip(discount, 0.9, 0.999))
    return min(int(2 * needed), MAX_ITERATIONS)


def _is_closing_in(result: FQIResult) -> bool:
    """Whether an unfinished run is slow rather than cycling, and so worth more iterations."""
    if result.status != "max_iterations" or result.iterations >= MAX_ITERATIONS:
        return False
    *_, earlier, latest = np.array_split(result.changes, 4)
    return latest.max() < 0.7 * earlier.max()


def _joined(first: FQIResult, rest: FQIResult) -> FQIResult:
    return replace(
        rest,
        iterations=first.iterations + rest.iterations,
        changes=first.changes + rest.changes,
        solver_converged=first.solver_converged and rest.solver_converged,
        max_gap=max(first.max_gap, rest.max_gap),
    )


class Search:
    """One set of logs. `targets` are the frozen Bellman targets that candidates are judged on."""

    def __init__(
        self,
        tasks: Sequence[Transitions],
        discount: float | Array,
        n_actions: int | None,
        clip: Clip,
        seed: int,
        progress: Progress | None = None,
    ) -> None:
        self.batch = Batch(tasks, discount, n_actions, clip)
        self.clip, self.seed, self.progress = clip, seed, progress or (lambda *_: None)
        self._selection: tuple[float, list[Array]] | None = None
        self._selection_lam: float | None = None
        self._selectors: list[JointGroupFit] = []
        self.targets: Targets = []

    @cached_property
    def validation(self) -> CrossValidation:
        return CrossValidation(self.batch, self.seed)

    def choose(self, candidates: Sequence[Candidate]) -> tuple[Choice, list[Choice]]:
        """The winner, and every candidate's result in the first round."""
        self.targets = self.batch.bellman_targets(self.batch.zero_q())
        self._selectors, self._selection_lam = [], None
        plain = len(candidates) == 1 and not candidates[0].selects
        best = self.middling(candidates[0] if plain else Candidate("gl"))
        field = [Choice(candidate, 0.0) for candidate in candidates]
        if not len(self.validation.task):
            self.freeze(best)
            return self.middling(candidates[0]), []
        ranking: list[Choice] = []
        for number in range(1, ROUNDS + 1):
            self.freeze(best)
            for index, earlier in enumerate(field):
                text = f"round {number} of {ROUNDS}: cross-validating {earlier.candidate.name}"
                self.progress(text, index, len(field))
                field[index] = self.tune(
                    earlier.candidate, earlier.lam, len(field) == 1 and number == ROUNDS
                )
            field.sort(key=lambda choice: choice.error)
            best, ranking, field = field[0], ranking or field, field[:FINALISTS]
        return best, ranking

    def middling(self, candidate: Candidate) -> Choice:
        """A guess that needs no held-out rows."""
        lam = ActionFits(self.batch.designs, candidate).largest_lam(self.targets)
        return Choice(candidate, MIDDLING * lam or 1.0)

    def freeze(self, choice: Choice) -> None:
        """Take the targets from a run with these settings."""
        self.targets = self.batch.bellman_targets(self.run_stable(choice, draft=True)[1].q)
        self._selection = None

    def tune(self, candidate: Candidate, near: float | None = None, wide: bool = False) -> Choice:
        """The settings with the least held-out error on the frozen targets."""
        validation = self.validation
        if not candidate.selects:
            fits = [ActionFits(designs, candidate) for designs in validation.designs]
            curve = validation.curve(fits, self.targets, near, wide)
            return Choice(candidate, curve.lam, curve)
        # Each fold selects for itself. Features picked on all rows would look better than they are.
        selection_lam, strengths = self._select_in_folds()
        choices, seen = [], []
        for threshold in THRESHOLDS:
            columns = [strong_features(fold, threshold) for fold in strengths]
            if (sizes := [len(kept) for kept in columns]) not in seen:
                seen.append(sizes)
                folds = zip(validation.designs, columns, strict=True)
                fits = [ActionFits(designs, candidate, kept) for designs, kept in folds]
                curve = validation.curve(fits, self.targets, near, wide)
                choices.append(Choice(candidate, curve.lam, curve, selection_lam, threshold))
                near = curve.lam
        return min(choices, key=lambda choice: choice.error)

    def _select_in_folds(self) -> tuple[float, list[Array]]:
        if self._selection is None:
            self._selectors = self._selectors or list(map(JointGroupFit, self.validation.designs))
            lam = self.validation.curve(self._selectors, self.targets, self._selection_lam).lam
            folds = zip(self._selectors, self.validation.training(self.targets), strict=True)
            self._selection = lam, [selector.strengths(y, lam) for selector, y in folds]
            self._selection_lam = lam
        return self._selection

    def run(self, choice: Choice, draft: bool = False) -> FQIResult:
        """Fitted Q iteration from zero. The result's `q` takes all features."""
        batch, candidate = self.batch, choice.candidate
        tasks, columns = batch.tasks, np.arange(batch.n_features)
        if choice.threshold:
            strengths = JointGroupFit(batch.designs).strengths(self.targets, choice.selection_lam)
            columns = strong_features(strengths, choice.threshold)
            tasks = [task.select(columns) for task in tasks]
        fitted = FittedQ(
            tasks,
            candidate.regression,
            discount=batch.discounts,
            n_actions=batch.n_actions,
            clip=self.clip,
            **candidate.options,
        )

        def iterate(limit: int, start: FQIResult | None = None) -> FQIResult:
            text, before = f"fitting {candidate.name}", start.iterations if start else 0
            return fitted.run(
                choice.lam,
                max_iterations=limit - before,
                start=start.q if start else None,
                callback=lambda done, _: self.progress(text, before + done, limit),
                **(DRAFT if draft else FINAL),
            )

        result = iterate(DRAFT_ITERATIONS if draft else iteration_limit(batch.discounts.max()))
        if not draft and _is_closing_in(result):
            result = _joined(result, iterate(MAX_ITERATIONS, result))
        q = replace(result.q, support=columns[result.q.support], n_features=batch.n_features)
        return replace(result, q=q)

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
