"""How good a model's policies are, judged from logs."""

from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from sfqi.logs.columns import Columns
from sfqi.logs.errors import listing, warn
from sfqi.logs.log import Log
from sfqi.policies.model import Model
from sfqi.policies.sampling import experience_of, layout_of, n_rows, sampled
from sfqi.policies.training import Verdict, fingerprint
from sfqi.rl.value.assessment import Assessment, assess

MOST_ROWS = 50_000


def evaluate(model: Model, logs: Any, *, columns: Columns | None = None) -> pd.DataFrame:
    """Estimate each task's policy value, and whether it beats the policy that wrote the logs.

    One row for each task in `logs`: `value`, `low` and `high` (a 95% interval); the same for the
    logging policy, and for the `gain` over it; the share of rows where the two agree; `doubts`,
    which is empty unless the logs cover the policy too thinly; and a `verdict` of "better",
    "worse" or "unclear". `attrs["overall"]` has the same for the mean over the tasks.
    """
    log = model.read(logs, columns)
    fingerprints = dict(zip(model.tasks, model.training.fingerprints, strict=True))
    tasks = zip(log.tasks, log.transitions, strict=True)
    notes = list(log.notes)
    if seen := [name for name, task in tasks if fingerprint(task) == fingerprints[name]]:
        notes.append(
            f"the model was fitted on these rows of task {listing(seen)}, which flatters it"
        )
    sample = sampled(log, MOST_ROWS)
    if n_rows(sample) < n_rows(log):
        notes.append(f"the estimates use a random {n_rows(sample):,} of the {n_rows(log):,} rows")
    warn(notes)
    with threadpool_limits(1):
        by_task, overall = verdicts(model, sample)
    frame = pd.DataFrame(by_task)
    frame.attrs["overall"] = overall
    return frame


def verdicts(model: Model, log: Log) -> tuple[list[Verdict], Verdict]:
    """For each task of the log that has rows, and for all together."""
    layout, indices = layout_of(log), np.array([model.tasks.index(name) for name in log.tasks])

    def policy(states: np.ndarray, tasks: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        encoded, steps = layout.unpack(states)
        return model.choose(indices[tasks], encoded, allowed, steps)

    by_task, overall = assess(experience_of(log, layout, model.discount, model.clip), policy)
    return [_row(log.tasks[t], each) for t, each in by_task.items()], _row("all", overall)


def _row(task: str, assessment: Assessment) -> Verdict:
    policy, logging, gain = assessment.policy, assessment.logging, assessment.gain
    return Verdict(
        task=task,
        rows=assessment.rows,
        value=policy.value,
        low=policy.low,
        high=policy.high,
        logging_value=logging.value,
        logging_low=logging.low,
        logging_high=logging.high,
        agreement=assessment.agreement,
        doubts="; ".join(assessment.doubts),
        gain=gain.value,
        gain_low=gain.low,
        gain_high=gain.high,
        verdict=assessment.verdict,
    )
