"""What in a log would spoil a fit, found before fitting."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from sfqi.features.basis import Basis, Rbf, extent, moments
from sfqi.features.outliers import without_wild_values
from sfqi.logs.columns import Columns
from sfqi.logs.encoding import TableEncoder
from sfqi.logs.errors import FEWEST_ROWS, AmbiguityError, LogError, counted, listing, option, quoted
from sfqi.logs.labels import NUMBER, spelling
from sfqi.logs.log import Log, read_logs
from sfqi.logs.roles import role_table
from sfqi.policies.data import FEWEST_AMOUNTS

WIDE_SCALES = 30
WIDER_THAN_BUMPS = 3


@dataclass(frozen=True)
class Check:
    """Transitions for each task (row) and action (column), and warnings in plain words."""

    counts: pd.DataFrame
    features: list[str]
    warnings: list[str]
    encoder: TableEncoder

    @property
    def roles(self) -> pd.DataFrame:
        """Each `column` of the logs, with its `role` and its `use`."""
        return role_table(self.encoder)


def check(
    logs: Any,
    *,
    columns: Columns | None = None,
    basis: Rbf | str | None = None,
    standardize: bool = False,
    discount: float | None = None,
) -> Check:
    """Read the logs as `fit` would with the same arguments, and say what would spoil the fit.

    The result has each column's role, the `counts` of rows by task and action, and `warnings`.
    """
    try:
        log = read_logs(logs, columns, discount=discount)
    except AmbiguityError as error:
        # With no discount given, a log that may be of single decisions gets the benefit of doubt.
        answers = [list(readings.values()) for readings in error.ambiguities.values()]
        if discount is not None or not all({"one_step": True} in each for each in answers):
            raise
        log = read_logs(logs, columns, discount=0)
        log.notes.append(f"each row is read as one decision, as with {option('discount', 0)}")
    log = without_wild_values(log)
    found = [*log_problems(log), *scale_problems(log, Basis.learn(log, basis, standardize))]
    return Check(log.counts(), log.features, found, log.encoder)


def log_problems(log: Log) -> list[str]:
    return [*log.notes, *_labels(log), *action_problems(log), *_rewards(log), *_features(log)]


def check_endings(log: Log, discount: float) -> None:
    tasks = zip(log.tasks, log.transitions, strict=True)
    if discount == 1 and (endless := [name for name, task in tasks if not task.terminal.any()]):
        raise LogError(
            f"{option('discount', 1)} needs terminal rows, or values have no bound; task "
            f"{listing(endless)} has none; if episodes end at their last rows, "
            f"use {option('Columns.last_is_terminal', True)} or {option('horizon')}"
        )


def action_problems(log: Log) -> Iterator[str]:
    counts = log.counts()
    if len(log.actions) == 1:
        yield f"only the action {quoted(log.actions[0])} was logged, so there is nothing to choose"
    if (never := counts == 0).any(axis=None):
        actions, tasks = _actions_and_tasks(never)
        fate = (
            "only the default fit can choose it"
            if log.amounts is not None and len(log.actions) >= FEWEST_AMOUNTS
            else "will never be chosen"
        )
        yield f"{actions} was never logged in {tasks}, and {fate} there"
    if (few := (counts > 0) & (counts < FEWEST_ROWS)).any(axis=None):
        actions, tasks = _actions_and_tasks(few)
        yield f"{actions} has under {FEWEST_ROWS} rows in {tasks}"
    forbidden, stuck = 0, 0
    for task, logged in zip(log.transitions, counts.to_numpy() > 0, strict=True):
        if task.allowed is not None and task.next_allowed is not None:
            forbidden += (~task.allowed[np.arange(len(task)), task.actions]).sum()
            stuck += (~(task.next_allowed & logged).any(axis=1) & ~task.terminal).sum()
    if forbidden:
        yield f"in {counted(forbidden, 'row')} the logged action is marked as not allowed"
    if stuck:
        yield f"in {counted(stuck, 'row')} the next state allows no logged action, and counts as 0"


def _actions_and_tasks(found: pd.DataFrame) -> tuple[str, str]:
    """In words, the columns and rows in which a tasks × actions table is true."""
    actions, tasks = found.columns[found.any()], found.index[found.any(axis=1)]
    in_all = found.loc[tasks, actions].all(axis=None)
    each = "action" if len(actions) == 1 else "each of the actions"
    return (
        f"{each} {listing(actions)}",
        f"{'task' if in_all else 'some of the tasks'} {listing(tasks)}",
    )


def _labels(log: Log) -> Iterator[str]:
    kinds = {"tasks": log.tasks, "actions": log.actions}
    kinds |= {f"values of {quoted(each.name)}": each.levels for each in log.encoder.variables}
    for kind, labels in kinds.items():
        spellings = defaultdict(list)
        for name in labels:
            spellings[Decimal(name) if NUMBER.fullmatch(name) else spelling(name)].append(name)
        if alike := [names for names in spellings.values() if len(names) > 1]:
            more = f" (likewise {counted(len(alike) - 1, 'other')})" if alike[1:] else ""
            yield f"{listing(alike[0])} look like one label, but are read as different {kind}{more}"


def _rewards(log: Log) -> Iterator[str]:
    silent = [
        name for name, t in zip(log.tasks, log.transitions, strict=True) if not t.rewards.any()
    ]
    if silent:
        yield f"every reward is 0 in task {listing(silent)}, so no action is better there"
    sizes = pd.Series([np.sqrt(np.mean(t.rewards**2)) for t in log.transitions], log.tasks)
    sizes = sizes[sizes > 0]
    if sizes.max() > WIDE_SCALES * sizes.min():
        yield (
            f"rewards are {sizes.max() / sizes.min():,.0f} times larger in task "
            f"{quoted(sizes.idxmax())} than in {quoted(sizes.idxmin())}; "
            "the larger will decide which features are kept"
        )


def _features(log: Log) -> Iterator[str]:
    names = np.array(log.features, dtype=object)
    low, high = extent(log)
    if (low == high).any() and log.encoder.inputs:
        yield f"feature {listing(names[low == high])} never varies, and cannot help"
    if (
        log.encoder.inputs
        and all(np.array_equal(task.features, task.next_features) for task in log.transitions)
        and not all(task.terminal.all() for task in log.transitions)
    ):
        yield "every next state equals its state; check that the next-state columns are right"


def scale_problems(log: Log, basis: Basis) -> Iterator[str]:
    """Only the penalties of the linear methods care about a feature's scale."""
    names, (low, high) = np.array(log.features, dtype=object), extent(log)
    # A rare category varies little, but that is no matter of units.
    numbers = [j for j in basis.linear if log.encoder.columns[j].kind == "number"]
    varying = [j for j in numbers if low[j] < high[j]]
    spreads = pd.Series((moments(log)[1] / basis.scales)[varying], names[varying])
    if basis.rbf and spreads.max() > WIDER_THAN_BUMPS * basis.bump_spread(log):
        yield (
            f"{quoted(spreads.idxmax())} varies much more widely than the RBFs, "
            f"and the penalty favours wide features; use {option('standardize', True)}"
        )
    elif spreads.max() > WIDE_SCALES * spreads.min() > 0:
        yield (
            f"{quoted(spreads.idxmax())} varies {spreads.max() / spreads.min():,.0f} times as "
            f"widely as {quoted(spreads.idxmin())}, and the penalty favours wide features; "
            f"if the units differ, use {option('standardize', True)}"
        )
