"""How good a model's policies are, judged from logs."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sfqi.features.basis import moments
from sfqi.logs.columns import Columns
from sfqi.logs.errors import listing, warn
from sfqi.policies.fitting import fingerprint
from sfqi.policies.model import Model
from sfqi.rl.evaluation import evaluate_logging_policy, evaluate_policy
from sfqi.rl.transitions import Transitions

# With this many rows for each weight, the judge uses all features and not only the model's.
ROWS_PER_WEIGHT = 5
MOST_FEATURES = 2000


def evaluate(model: Model, logs: Any, *, columns: Columns | None = None) -> pd.DataFrame:
    """Estimate each task's policy value by fitted Q evaluation, beside the logging policy's.

    One row for each task in `logs`: value, low and high (a 95% interval); the same for the
    logging policy; the share of rows where the two agree; and `doubts`, which is empty unless
    the logs cover the policy too thinly to trust the estimate.
    """
    log = model.read(logs, columns)
    indices = [model.tasks.index(name) for name in log.tasks]
    seen = [
        name
        for name, t, task in zip(log.tasks, indices, log.transitions, strict=True)
        if fingerprint(task) == model.training.fingerprints[t]
    ]
    warn(log.notes)
    if seen:
        warn([f"the model was fitted on these rows of task {listing(seen)}, which flatters it"])

    # The estimate must not depend on the variables' units.
    linear = model.basis.linear
    units = np.ones(model.basis.n_features)
    units[: len(linear)] = (moments(log)[1] / model.basis.scales)[linear]
    units[units == 0] = 1
    rows = []
    expanded = model.basis.transitions(log)
    for name, t, raw, task in zip(log.tasks, indices, log.transitions, expanded, strict=True):
        actions = _greedy(model.values(t, raw.features, raw.allowed))
        next_actions = _greedy(model.values(t, raw.next_features, raw.next_allowed))
        judged = _for_judging(model, task, units)
        ours = evaluate_policy(judged, actions, next_actions, model.discount)
        logged = evaluate_logging_policy(judged, model.discount)
        rows.append(
            {"task": name, "rows": len(actions)}
            | {key: getattr(ours, key) for key in ("value", "low", "high")}
            | {f"logging_{key}": getattr(logged, key) for key in ("value", "low", "high")}
            | {"agreement": np.mean(actions == task.actions), "doubts": "; ".join(ours.doubts)}
        )
    return pd.DataFrame(rows)


def _greedy(values: np.ndarray) -> np.ndarray:
    return np.where(np.isneginf(values).all(axis=1), -1, values.argmax(axis=1))


def _for_judging(model: Model, task: Transitions, units: np.ndarray) -> Transitions:
    """The task with the features that Q is estimated from, in units of their spread."""
    columns = np.arange(len(units))
    affordable = min(MOST_FEATURES, len(task.rewards) / (ROWS_PER_WEIGHT * len(model.actions)))
    if len(columns) > affordable and len(model.q.support):
        sizes = np.abs(model.q.coefficients).sum(axis=(0, 2)) * units[model.q.support]
        columns = model.q.support[np.argsort(-sizes)[:MOST_FEATURES]]
    elif len(columns) > affordable:
        columns = columns[:0]
    task = task.select(columns)
    return replace(
        task,
        features=task.features / units[columns],
        next_features=task.next_features / units[columns],
    )
