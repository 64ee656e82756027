"""Tell, for each task, whether sharing helped or hurt, and mend the tasks that it hurt."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from sfqi.learners.registry import resolve
from sfqi.regression.arrays import Array
from sfqi.rl.batch import Batch
from sfqi.rl.fqi import FQIResult
from sfqi.rl.linear_q import LinearQ
from sfqi.tuning.search import Choice, Search

OWN = (resolve("ridge"), resolve("lasso"))
CONFIDENCE = 0.95


def judge_transfer(search: Search, shared: Choice) -> list[dict[str, Any]]:
    """Compare the shared fit with each task's own, on that task's held-out rows.

    `effect` is the share of the larger of the two errors that sharing removes, so it lies in
    [−1, 1] and is negative where sharing hurts.
    """
    assert shared.curve is not None
    validation = search.validation
    curves = [search.tune(learner, shared.targets).curve for learner in OWN]
    own_squares = np.vstack([curve.squares for curve in curves if curve])
    verdicts = []
    for task in range(len(search.batch.tasks)):
        rows = validation.task == task
        verdict, effect, interval = "unclear", 0.0, [-1.0, 1.0]
        gains = np.zeros(len(rows))
        if rows.any():
            together = shared.curve.squares[shared.curve.best, rows]
            alone = _best_on_other_rows(own_squares[:, rows], validation.unit[rows])
            gains[rows] = (alone - together) / (max(alone.mean(), together.mean()) or 1)
            error, n_units = validation.standard_error(gains, rows)
            effect = float(gains[rows].mean())
            if n_units > 2:
                half = float(stdtrit(n_units - 1, (1 + CONFIDENCE) / 2)) * error
                interval = [max(effect - half, -1.0), min(effect + half, 1.0)]
                verdict = "helped" if interval[0] > 0 else "hurt" if interval[1] < 0 else "unclear"
        verdicts.append(
            {"verdict": verdict, "effect": effect, "interval": interval, "fell_back": False}
        )
    return verdicts


def _best_on_other_rows(squares: Array, units: Array) -> Array:
    """Each row's error under the setting that is best without its unit, so with no optimism."""
    _, units = np.unique(units, return_inverse=True)
    totals = np.array([np.bincount(units, setting) for setting in squares])
    picks = (totals.sum(axis=1, keepdims=True) - totals).argmin(axis=0)
    return squares[picks[units], np.arange(len(units))]


def own_fit(search: Search, task: int) -> tuple[Choice, FQIResult]:
    """The better of ridge and Lasso on one task's rows alone."""
    batch = search.batch
    own = Batch([batch.tasks[task]], batch.discounts[task], batch.n_actions, batch.clip)
    alone = Search(own, search.seed)
    return alone.run_stable(alone.choose(OWN)[0])


def fall_back(
    search: Search, result: FQIResult, verdicts: list[dict[str, Any]]
) -> tuple[FQIResult, list[dict[str, Any]]]:
    """Give each task that sharing hurt its own fit, unless that one diverges."""
    parts, verdicts = [result.q.take([task]) for task in range(len(verdicts))], list(verdicts)
    hurt = [task for task, row in enumerate(verdicts) if row["verdict"] == "hurt"]
    for done, task in enumerate(hurt):
        search.progress("refitting the tasks that sharing hurt", done, len(hurt))
        choice, own = own_fit(search, task)
        if own.status != "diverged":
            parts[task] = own.q
            settings = {"own_method": choice.learner.name, "own_lam": choice.lam}
            verdicts[task] = {**verdicts[task], "fell_back": True, **settings}
    return replace(result, q=LinearQ.join(parts)), verdicts
