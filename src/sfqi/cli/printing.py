"""Results as text for a terminal. What predict does not need is imported where it is used."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import pandas as pd

from sfqi.learners.registry import learners
from sfqi.logs.errors import counted, listing
from sfqi.logs.roles import grouped_roles, role_lines
from sfqi.policies.checks import Check
from sfqi.policies.model import Model

STATUSES = {"converged": "converged", "diverged": "DIVERGED", "max_iterations": "had not settled"}


def tell(kind: str, message: object) -> None:
    from tqdm import tqdm

    tqdm.write(f"sfqi: {kind}: {_printable(message)}", file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Shown on a terminal only."""
    from tqdm import tqdm

    layout = "{desc} |{bar:25}| {n_fmt}/{total_fmt} [{elapsed}]"
    with tqdm(desc="reading", total=1, disable=None, leave=False, bar_format=layout) as bar:

        def progress(text: str, done: int, total: int) -> None:
            bar.total, bar.n = max(total, done), done
            bar.set_description_str(text)

        yield progress


def show_check(check: Check) -> None:
    counts = check.counts
    print(
        f"{counted(counts.to_numpy().sum(), 'transition')}, {counted(len(counts), 'task')}, "
        f"{counted(counts.shape[1], 'action')}, {counted(len(check.features), 'feature')}: "
        f"{listing(check.features)}\n"
    )
    _show_table(["column", "role", "use"], grouped_roles(check.encoder))
    print()
    rows = [(task, *row, row.sum()) for task, row in counts.iterrows()]
    _show_table(["task", *counts.columns, "total"], rows)
    print()
    for warning in check.warnings:
        print(f"warning: {_printable(warning)}")
    if not check.warnings:
        print("nothing found that would spoil a fit")


def show_fit(model: Model) -> None:
    from sfqi.policies.report import ranked_features

    training = model.training
    for line in role_lines(model.encoder):
        print(_printable(line))
    learner = learners().get(training.method)
    described = f" ({learner.description})" if learner else ""
    picked = f", picked from {len(training.candidates)} candidates" if training.candidates else ""
    print(f"method: {training.method}{described}{picked}")
    if not learner or learner.takes_lam:
        print(f"lambda: {training.lam:.6g}{', chosen from the logs' if training.curve else ''}")
    if shared_mean := training.settings.get("shared_mean"):
        print(f"shared mean: {shared_mean:g}")
    kept = [feature["name"] for feature in ranked_features(model)]
    names = f": {listing(kept)}" if kept else ""
    print(f"kept {len(kept):,} of {counted(model.basis.n_features, 'feature')}{names}")
    print(f"{STATUSES[training.status]} after {counted(len(training.changes), 'iteration')}")
    if training.transfer:
        rows = [
            (
                task,
                row["verdict"] + ("; uses its own fit" if row["fell_back"] else ""),
                "{} ({} to {})".format(*map(_percent, [row["effect"], *row["interval"]])),
            )
            for task, row in zip(model.tasks, training.transfer, strict=True)
        ]
        print()
        _show_table(["task", "sharing", "cut in held-out error (95%)"], rows)
        print()
    elif len(model.tasks) > 1 and (shared_mean or (learner and learner.shares)):
        print("whether sharing helped each task is tested only when lambda is chosen from the logs")


def show_estimates(estimates: pd.DataFrame) -> None:
    rows = [
        (
            row.task,
            row.rows,
            _with_interval(row.value, row.low, row.high),
            _with_interval(row.logging_value, row.logging_low, row.logging_high),
            f"{row.agreement:.0%}",
            f"too thin: {row.doubts}" if row.doubts else "ok",
        )
        for row in estimates.itertuples()
    ]
    header = ["task", "rows", "policy value (95%)", "logging policy (95%)", "agree", "coverage"]
    _show_table(header, rows)


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def _with_interval(value: float, low: float, high: float) -> str:
    from sfqi.policies.report import number

    return number(value) + ("" if pd.isna(low) else f" ({number(low)} to {number(high)})")


def _show_table(header: Sequence[object], rows: Sequence[Sequence[object]]) -> None:
    lines = [[_printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def _printable(value: object) -> str:
    """Labels must not break lines or send commands to the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))
