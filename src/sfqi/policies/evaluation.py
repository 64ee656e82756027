"""How good a model's policies are, judged from logs."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from sfqi.learners.kernel import is_sequential
from sfqi.logs.columns import Columns
from sfqi.logs.errors import LogError, counted, warn
from sfqi.logs.log import Log
from sfqi.nuisance.simulator import Actor
from sfqi.ope.assessment import Assessment, Assessments, assess
from sfqi.ope.estimators import choose_estimator
from sfqi.policies.data import dataset_of
from sfqi.policies.model import Model
from sfqi.policies.recognition import training_rows
from sfqi.policies.training import Verdict
from sfqi.regression.arrays import Array
from sfqi.rl.batch import Batch

MOST_ROWS = 200_000
FITTED = "the model was fitted on these rows"
HIDDEN = "the model was fitted on some of these rows, which cannot be told from the rest"


def evaluate(
    model: Model,
    logs: Any,
    *,
    columns: Columns | None = None,
    estimator: str = "auto",
    seed: int = 0,
) -> pd.DataFrame:
    """Estimate each task's policy value, and whether it beats the policy that wrote the logs.

    One row for each task in `logs`: `value`, `low` and `high` (a 95% interval); the same for the
    logging policy, for the `gain` over it, and for `tailoring`, the gain over the best
    `single_action`; the share of rows where the two policies agree; `doubts`, the reasons to
    withhold a verdict; and a `verdict` of "better", "worse" or "unclear". `attrs["overall"]` has
    the same for the mean over the tasks. Rows that the model was fitted on are left out.

    Args:
        model: A fitted or loaded model.
        logs: Anything that `read_logs` takes.
        columns: How to read them, where that differs from the model's own logs.
        estimator: "aipw", "doubly_robust", "fqe" or "model_based". "auto" takes the first for one
            decision, and the second for sequences.
        seed: For the folds.
    """
    log = model.read(logs, columns)
    data = dataset_of(log, model.discount, model.clip, model.uses_step)
    check_estimator(estimator, data)
    prints = dict(zip(model.tasks, model.training.fingerprints, strict=False))
    seen, has_more = training_rows(log, model.training.digests, prints)
    notes = [f"{FITTED}, so they are not judged on: {counted(int(seen.sum()), 'row')}"]
    warn([*log.notes, *notes * bool(seen.any()), *[f"{HIDDEN}; give only new rows"] * has_more])
    data = data.take(~seen)
    # The policy may take an action that these logs lack. The verdict must then say so.
    data.known[:] = True
    by_task: dict[int, Assessment] = {}
    overall, rng = Assessment(doubts=(FITTED,)), np.random.default_rng(seed)
    if len(data) > MOST_ROWS:
        warn([f"the estimates use a random {MOST_ROWS:,} of the {len(data):,} rows"])
    if len(data):
        with threadpool_limits(1):
            sample = data.sample(MOST_ROWS, rng)
            by_task, overall = assess(sample, actor_of(model, log), rng, estimator)
    rows = [by_task.get(task, Assessment(doubts=(FITTED,))) for task in range(len(log.tasks))]
    if has_more:
        *rows, overall = (replace(row, doubts=(*row.doubts, HIDDEN)) for row in (*rows, overall))
    table, mean = as_verdicts((dict(enumerate(rows)), overall), log)
    frame = pd.DataFrame(table)
    frame.attrs["overall"] = mean
    return frame


def check_estimator(name: str, data: Batch) -> None:
    try:
        choose_estimator(name, is_sequential(data))
    except ValueError as error:
        raise LogError(str(error)) from None


def actor_of(model: Model, log: Log) -> Actor:
    """The model's policy, on the states and the tasks of that log's data set."""
    indices = np.array([model.tasks.index(name) for name in log.tasks])

    def actor(states: Array, tasks: Array, allowed: Array) -> Array:
        return model.choose(indices[tasks], states[:, :-1], allowed, states[:, -1].astype(int))

    return actor


def as_verdicts(assessments: Assessments, log: Log) -> tuple[list[Verdict], Verdict]:
    """In the log's own names."""
    by_task, overall = assessments
    rows = [_row(log.tasks[task], each, log.actions) for task, each in by_task.items()]
    return rows, _row("all", overall, log.actions)


def _row(task: str, found: Assessment, actions: list[str]) -> Verdict:
    policy, logging, gain, tailoring = found.policy, found.logging, found.gain, found.tailoring
    return Verdict(
        task=task,
        rows=found.rows,
        value=policy.value,
        low=policy.low,
        high=policy.high,
        logging_value=logging.value,
        logging_low=logging.low,
        logging_high=logging.high,
        agreement=found.agreement,
        doubts="; ".join(found.doubts),
        gain=gain.value,
        gain_low=gain.low,
        gain_high=gain.high,
        verdict=found.verdict,
        single_action=None if found.single_action is None else actions[found.single_action],
        tailoring=tailoring.value,
        tailoring_low=tailoring.low,
        tailoring_high=tailoring.high,
        estimator=found.estimator,
        adjusted_for=", ".join(found.adjustments),
    )
