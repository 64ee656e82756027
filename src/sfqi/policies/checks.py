"""What in a log would spoil a fit, found before fitting."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from sfqi.features.basis import Basis, Rbf, extent, moments
from sfqi.logs.columns import Columns, folded
from sfqi.logs.errors import counted, listing, quoted
from sfqi.logs.log import Log, read_logs

FEW_ROWS = 5
WIDE_SCALES = 30
WIDER_THAN_BUMPS = 3


@dataclass(frozen=True)
class Check:
    """Transitions for each task (row) and action (column), and warnings in plain words."""

    counts: pd.DataFrame
    features: list[str]
    warnings: list[str]


def check(
    logs: Any,
    *,
    columns: Columns | None = None,
    basis: Rbf | str | None = None,
    standardize: bool = False,
) -> Check:
    """Read the logs as `fit` would with the same options, and say what would spoil the fit."""
    log = read_logs(logs, columns)
    return Check(log.counts(), log.features, problems(log, Basis.learn(log, basis, standardize)))


def problems(log: Log, basis: Basis) -> list[str]:
    return [
        *log.notes,
        *_labels(log),
        *action_problems(log),
        *_rewards(log),
        *_features(log, basis),
    ]


def action_problems(log: Log) -> Iterator[str]:
    counts = log.counts()
    if len(log.actions) == 1:
        yield f"only the action {quoted(log.actions[0])} was logged, so there is nothing to choose"
    for action, column in counts.items():
        if len(tasks := counts.index[column == 0]):
            yield (
                f"action {quoted(action)} was never logged in task {listing(tasks)}, "
                "and will never be chosen there"
            )
        if len(tasks := counts.index[column.between(1, FEW_ROWS - 1)]):
            yield f"action {quoted(action)} has under {FEW_ROWS} rows in task {listing(tasks)}"
    forbidden, stuck = 0, 0
    for task, logged in zip(log.transitions, counts.to_numpy() > 0, strict=True):
        if task.allowed is not None:
            forbidden += int((~task.allowed[np.arange(len(task.actions)), task.actions]).sum())
        if task.next_allowed is not None:
            stuck += int((~(task.next_allowed & logged).any(axis=1) & ~task.terminal).sum())
    if forbidden:
        yield f"in {counted(forbidden, 'row')} the logged action is marked as not allowed"
    if stuck:
        yield f"in {counted(stuck, 'row')} the next state allows no logged action, and counts as 0"


def _labels(log: Log) -> Iterator[str]:
    for kind, labels in (("tasks", log.tasks), ("actions", log.actions)):
        spellings = defaultdict(list)
        for name in labels:
            visible = "".join(c for c in name if not unicodedata.category(c).startswith("C"))
            key = folded(visible).rstrip(".")
            is_number = re.fullmatch(r"[-+]?\d*\.?\d+(e[-+]?\d{1,3})?", key)
            spellings[Decimal(key) if is_number else key].append(name)
        for alike in spellings.values():
            if len(alike) > 1:
                yield f"{listing(alike)} look like one label, but are read as different {kind}"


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


def _features(log: Log, basis: Basis) -> Iterator[str]:
    names = np.array(log.features, dtype=object)
    low, high = extent(log)
    if (low == high).any():
        yield f"feature {listing(names[low == high])} never varies, and cannot help"
    if all(
        np.array_equal(task.features, task.next_features) for task in log.transitions
    ) and not all(task.terminal.all() for task in log.transitions):
        yield "every next state equals its state; check that the next-state columns are right"
    if suspects := [name for name in names if _is_bookkeeping(folded(name))]:
        yield (
            f"{listing(suspects)} is read as a feature of the state; "
            "if it is not one, use --ignore, --rename or --next-name"
        )
    varying = [j for j in basis.linear if low[j] < high[j]]
    spreads = pd.Series((moments(log)[1] / basis.scales)[varying], names[varying])
    if basis.rbf and spreads.max() > WIDER_THAN_BUMPS * basis.bump_spread(log):
        yield (
            f"{quoted(spreads.idxmax())} varies much more widely than the RBFs, "
            "and the penalty favours wide features; use --standardize"
        )
    elif spreads.max() > WIDE_SCALES * spreads.min() > 0:
        yield (
            f"{quoted(spreads.idxmax())} varies {spreads.max() / spreads.min():,.0f} times as "
            f"widely as {quoted(spreads.idxmin())}, and the penalty favours wide features; "
            "if the units differ, use --standardize"
        )


def _is_bookkeeping(name: str) -> bool:
    """Names that a step table would take for features, though they seldom are."""
    words = ("id", "index", "timestamp", "timestep", "return")
    return name in words or name.startswith(("unnamed:", "episode_")) or name.endswith("_next")
