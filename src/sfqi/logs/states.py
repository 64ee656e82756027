"""The states that a model is asked about: a table of them, or one at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sfqi.logs.actions import action_mask, check_masks
from sfqi.logs.columns import ALLOWED, Columns, folded
from sfqi.logs.errors import LogError, listing, quoted
from sfqi.logs.labels import FLAGS, label, positions, typed, unknown_task
from sfqi.logs.log import Terms
from sfqi.logs.schema import mask_columns
from sfqi.logs.sources import read_tables
from sfqi.logs.steps import step_counts


@dataclass(frozen=True)
class States:
    """Arguments for `Model.values`, with the `source` and its row numbers for messages."""

    tasks: np.ndarray
    features: np.ndarray
    allowed: np.ndarray | None
    steps: np.ndarray | None
    source: str = ""
    rows: Any = None


def read_states(states: Any, columns: Columns, terms: Terms) -> Iterator[States]:
    """Each table of `states`. It must have all that the policy uses."""
    encoder = terms.encoder
    if not encoder.inputs:  # no name tells the header from a title
        columns = replace(columns, skip_rows=columns.skip_rows or 0)
    for table in read_tables(states, columns, ("task", *encoder.inputs), terms.tasks):
        flags = {action: table.allows(name) for action, name in mask_columns(table).items()}
        terms.check_columns(table, is_log=False)
        check_masks(flags, terms.actions, table.source)
        if terms.uses_step and step_counts(table) is None:
            raise LogError(f"{table.source}: the policy depends on the step; add a column 'step'")
        steps = encoder.step_scale.steps(table) if terms.uses_step else None
        allowed = action_mask(flags, terms.actions, len(table))
        features, tasks = encoder.transform(table, terms.used), positions(table.tasks, terms.tasks)
        yield States(tasks, features, allowed, steps, table.source, table.rows)


def read_state(
    task: Any, state: Any, allowed: ArrayLike | None, step: int | None, terms: Terms
) -> States:
    """The arguments of `Model.act`."""
    features = terms.encoder.observe(state, terms.used)
    tasks = positions([label(task)], terms.tasks)
    if tasks[0] < 0:
        raise LogError(unknown_task(task, terms.tasks))
    if terms.uses_step and step is None:
        raise LogError("the policy depends on the step; give step=, counted from 0")
    steps = None if step is None else np.array([step])
    return States(tasks, features, _mask(state, allowed, terms), steps)


def _mask(state: Any, allowed: ArrayLike | None, terms: Terms) -> np.ndarray | None:
    named = dict(state.items()) if isinstance(state, Mapping | pd.Series) else {}
    allowed = named.get("action_mask") if allowed is None else allowed
    if allowed is None:
        return _named_mask(named, terms)
    given, codes = np.ravel(allowed), typed(terms.actions)
    if all(each in (0, 1) for each in given.tolist()):  # actions or words would count as true
        if len(given) == len(codes):
            return given[None].astype(bool)
        # An environment's mask also has the actions that were never logged.
        if codes.dtype.kind == "i" and codes.min() >= 0 and codes.max() < len(given):
            return given[None, codes].astype(bool)
    raise LogError(f"allowed is one flag for each of {listing(terms.actions)}")


def _named_mask(state: Mapping, terms: Terms) -> np.ndarray | None:
    """From a state's own entries allowed_<action>."""
    given = {folded(name): value for name, value in state.items()}
    mask = np.ones((1, len(terms.actions)), dtype=bool)
    for index, action in enumerate(terms.actions):
        answer = label(given.get(folded(ALLOWED + action), "")).casefold()
        if answer and answer in FLAGS:
            mask[0, index] = FLAGS[answer]
        elif answer or action in terms.encoder.restricted:
            raise LogError(
                f"the action {quoted(action)} is not always allowed; give allowed=, with one flag "
                f"for each of {listing(terms.actions)}"
            )
    return mask
