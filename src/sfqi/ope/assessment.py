"""Is a policy better than the one that wrote the logs? The estimate, and the checks on it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from sfqi.kernels.ridge import by_label
from sfqi.learners.kernel import DRAFT, is_sequential
from sfqi.nuisance.simulator import Actor
from sfqi.ope.config import EvaluationConfig
from sfqi.ope.estimate import Estimate, Interval
from sfqi.ope.estimators import Target, choose_estimator, doubly_robust
from sfqi.ope.history import (
    MarkovTest,
    deal,
    markov_test,
    successors,
    units_of,
    with_history,
    with_time,
)
from sfqi.ope.nuisances import Decisions, Nuisances, Terms
from sfqi.regression.arrays import Array
from sfqi.rl.batch import Batch

DEFAULT = EvaluationConfig()
UNKNOWN = Interval(np.nan, np.nan, np.nan)


@dataclass(frozen=True)
class Assessment:
    """Of one task, or of the plain mean over the tasks.

    Attributes:
        rows: How many were judged on.
        agreement: The share of those in which the policy takes the logged action.
        policy: Its value.
        logging: That of the logging policy.
        gain: The first less the second.
        single_action: The one action that is best to take always, if the logs cover any.
        tailoring: The policy's gain over that action.
        estimator: Its name.
        adjustments: What was added to the state, or went into the units.
        doubts: The reasons to withhold the verdict.
    """

    rows: int = 0
    agreement: float = np.nan
    policy: Interval = UNKNOWN
    logging: Interval = UNKNOWN
    gain: Interval = UNKNOWN
    single_action: int | None = None
    tailoring: Interval = UNKNOWN
    estimator: str = ""
    adjustments: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()

    @property
    def verdict(self) -> str:
        # Only rounding can set a policy apart from logs that it follows, or that it equals.
        if (
            self.doubts
            or self.agreement == 1
            or abs(self.gain.value) <= 1e-12 * abs(self.policy[0])
        ):
            return "unclear"
        return "better" if self.gain.low > 0 else "worse" if self.gain.high < 0 else "unclear"


# For each task that has judged rows, and for them all.
Assessments = tuple[dict[int, Assessment], Assessment]


def assess(
    data: Batch,
    actor: Actor,
    rng: np.random.Generator,
    estimator: str = "auto",
    config: EvaluationConfig = DEFAULT,
) -> Assessments:
    """Judge a fixed policy, on rows that it was not learned from."""
    return _Evaluation(data, [actor], 0 * data.actions, estimator, config, rng).assessments()


def assess_learner(
    data: Batch,
    learn_policy: Callable[[Batch], Actor],
    rng: np.random.Generator,
    final: Actor | None = None,
    estimator: str = "auto",
    config: EvaluationConfig = DEFAULT,
) -> Assessments:
    """Sequential evaluation (Luedtke and van der Laan 2016; Shi et al. 2022).

    The units are put in a random order, and each block is judged under the policy that was learned
    from all before it. The errors then form a martingale, so the interval holds even if the policy
    is a matter of chance, as it is where no action matters. That of cross-fitting does not.

    `final` is the policy from all rows. Those rows flatter it, so they cannot vouch for it. But if
    even they show it no gain, or do not cover it, a verdict of "better" is withheld.
    """
    folds = deal(units_of(data, config), data.task_index, config.cuts[-1], rng)
    blocks = np.searchsorted(config.cuts, folds, side="right") - 1
    if blocks.max() < 0:
        return {}, Assessment(
            doubts=("the logs have too few episodes or clusters to hold any out",)
        )
    actors = [learn_policy(data.take(folds < cut)) for cut in config.cuts[: blocks.max() + 1]]
    return _Evaluation(data, actors, blocks, estimator, config, rng).assessments(final)


class _Evaluation:
    """A row is judged under the actor that `blocks` names. At −1 it serves only the nuisances."""

    def __init__(
        self,
        data: Batch,
        actors: list[Actor],
        blocks: Array,
        estimator: str,
        config: EvaluationConfig,
        rng: np.random.Generator,
    ) -> None:
        self.estimator = choose_estimator(estimator, is_sequential(data))
        self.data, self.config, self.judged = data, config, np.flatnonzero(blocks >= 0)
        self.units, self.following = units_of(data, config), successors(data)
        decisions = self._decisions(actors, blocks.clip(0))

        def fit(seen: Batch) -> tuple[Nuisances, Terms, list[MarkovTest]]:
            nuisances = Nuisances(seen, decisions, blocks >= 0, self.units, config, rng)
            [terms] = nuisances.terms([decisions])
            # The first show a hidden cost with less noise. The second show a hidden push too.
            both = terms.reward_residuals, terms.residuals
            tests = [markov_test(data, terms.ratios - 1, each, self.units, config) for each in both]
            return nuisances, terms, tests

        self.adjustments = tuple(n for n in ("clusters", "times") if data.column(n) is not None)
        self.nuisances, terms, self.markov = fit(with_time(data))
        if lags := max(test.lags for test in self.markov):
            self.nuisances, terms, self.markov = fit(with_history(with_time(data), lags))
            self.adjustments += ("history",)
        self.target = Target(actors, data.n_features, decisions, terms)

    def _decisions(self, actors: list[Actor], blocks: Array) -> Decisions:
        data = self.data
        now, ahead = decisions = Decisions(0 * data.actions, 0 * data.actions)
        for block, rows in by_label(blocks):
            actor, tasks = actors[block], data.task_index[rows]
            now[rows] = actor(data.states[rows], tasks, data.allowed[rows])
            if is_sequential(data):
                ahead[rows] = actor(data.next_states[rows], tasks, data.next_allowed[rows])
        return decisions

    def assessments(self, final: Actor | None = None) -> Assessments:
        data, nuisances, terms = self.data, self.nuisances, self.target.terms
        policy = self.estimator.estimate(self.target, nuisances)
        logging = doubly_robust(nuisances.logging, nuisances)
        action, single = self._best_single_action()
        estimates = [policy, logging, policy - logging]
        robust = doubly_robust(terms, nuisances)
        tailoring, gap = robust - single if single else None, policy - robust
        if final:
            [last] = nuisances.terms([self._decisions([final], 0 * data.actions)], DRAFT)
            flattered = doubly_robust(last, nuisances) - logging

        def assessment(rows: Array) -> Assessment:
            labels = rows, data.task_index, self.units, self.config.level
            value, logged, gain = (estimate.interval(*labels) for estimate in estimates)
            doubts = [*self._coverage_doubts(terms, rows), *self._markov_doubts(gain, rows)]
            # FQE and the model rest on one regression, whose bias their intervals do not show.
            if abs(gap.interval(*labels).value) > gain.high - gain.value:
                doubts.append("the doubly robust estimate lies outside this interval")
            if final and gain.low > 0 and not doubts:
                doubts = list(self._coverage_doubts(last, rows))
                if flattered.interval(*labels).value <= 0:
                    doubts.append("trial fits gain, but the fit to all rows does not")
            return Assessment(
                len(rows),
                float(np.mean(self.target.decisions.now[rows] == data.actions[rows])),
                value,
                logged,
                gain,
                action,
                tailoring.interval(*labels) if tailoring else UNKNOWN,
                self.estimator.name,
                self.adjustments,
                tuple(doubts),
            )

        groups = by_label(data.task_index[self.judged])
        by_task = {task: assessment(self.judged[rows]) for task, rows in groups}
        return by_task, assessment(self.judged)

    def _best_single_action(self) -> tuple[int | None, Estimate | None]:
        """The best on these very rows, which errs in its favour.

        Where it is not allowed, the policy acts in its place.
        """
        data, nuisances, (now, ahead) = self.data, self.nuisances, self.target.decisions
        actions = np.unique(data.actions)
        if nuisances.is_sequential:
            uses = np.bincount(now[now >= 0], minlength=data.n_actions)[actions]
            actions = actions[np.argsort(-uses, kind="stable")[: self.config.single_actions]]
        masks = zip(actions, data.allowed.T[actions], data.next_allowed.T[actions], strict=True)
        policies = [Decisions(np.where(x, a, now), np.where(y, a, ahead)) for a, x, y in masks]
        found = {
            action: doubly_robust(terms, nuisances)
            for action, terms in zip(
                actions.tolist(), nuisances.terms(policies, DRAFT), strict=True
            )
            if not any(self._coverage_doubts(terms, self.judged))
        }
        best = max(found, key=lambda action: found[action].values.sum(), default=None)
        return best, found.get(best)

    def _coverage_doubts(self, terms: Terms, rows: Array) -> Iterator[str]:
        weights, starts = terms.weights[rows], self.nuisances.starts[rows]
        onward = abs(weights) * (self.following[rows] >= 0)
        share = max(
            starts @ terms.uncovered[rows] / (starts.sum() or 1),
            onward @ terms.uncovered[self.following[rows]] / (onward.sum() or 1),
        )
        if share > self.config.most_uncovered:
            yield f"in {share:.0%} of its decisions it takes an action that the logs lack there"
        if weights.sum() ** 2 <= (self.config.fewest_matches - 1) * (weights @ weights):
            yield f"the estimate rests on fewer than {self.config.fewest_matches} of the rows"

    def _markov_doubts(self, gain: Interval, rows: Array) -> Iterator[str]:
        """If a delayed effect is certain and not small, or is likely and would turn the verdict."""
        n_tasks = len(np.unique(self.data.task_index[rows]))
        for test in self.markov:
            bias = test.effect * self.nuisances.logging.weights[rows].sum() / n_tasks
            is_large = abs(bias) > gain.high - gain.value
            turns = 0 < gain.low < -bias or 0 < -gain.high < bias
            if (test.is_certain and is_large) or (test.is_likely and turns):
                yield "actions have delayed effects that the state does not show"
                return
