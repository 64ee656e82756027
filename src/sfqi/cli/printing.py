"""Results as text for a terminal. What predict does not need is imported where it is used."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from textwrap import fill
from typing import Any

import pandas as pd

from sfqi.learners.registry import learners
from sfqi.logs.errors import AmbiguityError, counted, listing, printable
from sfqi.logs.roles import grouped_roles, role_lines
from sfqi.policies.checks import Check
from sfqi.policies.model import Model
from sfqi.policies.numerals import number
from sfqi.policies.training import Training
from sfqi.policies.weights import ranked_features

STATUSES = {"converged": "converged", "diverged": "DIVERGED", "max_iterations": "had not settled"}
VERDICTS = {
    "better": "better than the logged behaviour",
    "worse": "worse than the logged behaviour",
    "unclear": "unclear; the logs cannot tell whether it beats the logged behaviour",
}
WIDTH = 100


def tell(kind: str, message: object) -> None:
    from tqdm import tqdm

    lines = str(message).split("\n") if isinstance(message, AmbiguityError) else [message]
    tqdm.write(f"sfqi: {kind}: " + "\n".join(map(printable, lines)), file=sys.stderr)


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
        print(f"warning: {printable(warning)}")
    if not check.warnings:
        print("nothing found that would spoil a fit")


def show_fit(model: Model) -> None:
    training = model.training
    for line in role_lines(model.encoder):
        print(printable(line))
    if model.basis.kind == "learned":
        picked = f" (picked from {len(training.trials)} candidates)" if training.trials else ""
        print(f"method: {training.method}{picked}")
        print(fill(printable(training.description), WIDTH))
        print(_status(training))
    else:
        _show_linear_fit(model)
    if training.overall:
        print(f"judged by trial fits, on {training.overall['rows']:,} rows that they never saw:")
        show_verdict(training.overall, [row["verdict"] for row in training.verdicts])
    else:
        print("verdict: none, as no rows were held out")


def show_verdict(overall: Mapping[str, Any], by_task: Sequence[str]) -> None:
    def estimate(name: str) -> str:
        return _with_interval(overall[name], overall[f"{name}_low"], overall[f"{name}_high"])

    print(f"verdict: {VERDICTS[overall['verdict']]}")
    if overall["doubts"]:
        print(f"withheld: {overall['doubts']}")
    if not overall["rows"]:
        return
    scope = ", over all tasks" * (len(by_task) > 1)
    print(
        f"gain: {estimate('gain')} on a logged value of {number(overall['logging_value'])}{scope}"
    )
    if (action := overall["single_action"]) is not None:
        print(f"gain over the best single action, {printable(action)}: {estimate('tailoring')}")
    adjusted = overall["adjusted_for"] and f", allowing for {overall['adjusted_for']}"
    print(f"estimator: {overall['estimator']}{adjusted}")
    if len(by_task) > 1:
        print("by task:", ", ".join(f"{by_task.count(v)} {v}" for v in VERDICTS if v in by_task))


def _status(training: Training) -> str:
    return f"{STATUSES[training.status]} after {counted(len(training.changes), 'iteration')}"


def _show_linear_fit(model: Model) -> None:
    training = model.training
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
    print(_status(training))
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
            _with_interval(row.gain, row.gain_low, row.gain_high),
            f"{row.verdict}: {row.doubts}" if row.doubts else row.verdict,
        )
        if row.rows
        else (row.task, 0, *"----", f"{row.verdict}: {row.doubts}")
        for row in estimates.itertuples()
    ]
    header = ["task", "rows", "policy value (95%)", "logging policy (95%)", "agree"]
    _show_table([*header, "gain (95%)", "verdict"], rows)
    print()
    show_verdict(estimates.attrs["overall"], estimates["verdict"].tolist())


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def _with_interval(value: float, low: float | None, high: float | None) -> str:
    return number(value) + ("" if pd.isna(low) else f" ({number(low)} to {number(high)})")


def _show_table(header: Sequence[object], rows: Sequence[Sequence[object]]) -> None:
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())
