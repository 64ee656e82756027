"""Each command: one call to the Python API, and its result put into words."""

import io
import os
import sys
import warnings
from argparse import Namespace
from pathlib import Path

from sfqi.cli import printing
from sfqi.features.basis import Rbf
from sfqi.logs.columns import Columns
from sfqi.logs.errors import LogError, LogWarning, listing
from sfqi.policies.checks import check
from sfqi.policies.evaluation import evaluate
from sfqi.policies.fitting import extend, fit
from sfqi.policies.model import Model
from sfqi.policies.report import write_report
from sfqi.policies.writing import check_writable


def run(options: Namespace) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", LogWarning)
            warnings.showwarning = lambda message, *_, **__: printing.tell("warning", message)
            COMMANDS[options.command](options)
        print(end="", flush=True)
    except BrokenPipeError:
        # The reader, such as head, has all it wants. Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError) as error:
        printing.tell("error", error)
        return 1
    except MemoryError:
        printing.tell("error", "out of memory; use fewer rows or features")
        return 1
    return 0


def _check(options: Namespace) -> None:
    basis, columns = _basis(options), _columns(options)
    printing.show_check(
        check(options.logs, columns=columns, basis=basis, standardize=options.standardize)
    )


def _fit(options: Namespace) -> None:
    _check_output(options.out, options.logs)
    with printing.progress_bar() as progress:
        model = fit(
            options.logs,
            discount=options.gamma,
            method=options.method,
            lam=options.lam,
            basis=_basis(options),
            standardize=options.standardize,
            shared_mean=options.shared_mean,
            clip=tuple(options.clip) if options.clip else True,
            columns=_columns(options),
            stability=options.stability,
            seed=options.seed,
            progress=progress,
        )
    model.save(options.out)
    printing.show_fit(model)
    print(f"wrote {options.out}")


def _predict(options: Namespace) -> None:
    predictions = Model.load(options.model).predict(options.states, columns=_columns(options))
    predictions.to_csv(sys.stdout, index=False, lineterminator="\n")


def _evaluate(options: Namespace) -> None:
    estimates = evaluate(Model.load(options.model), options.logs, columns=_columns(options))
    if options.csv:
        estimates.to_csv(sys.stdout, index=False, lineterminator="\n")
    else:
        printing.show_estimates(estimates)


def _extend(options: Namespace) -> None:
    _check_output(options.out, options.logs)
    model = Model.load(options.model)
    extended = extend(model, options.logs, columns=_columns(options))
    extended.save(options.out)
    print(f"added task {listing(extended.tasks[len(model.tasks) :])}\nwrote {options.out}")


def _report(options: Namespace) -> None:
    _check_output(options.out, [options.model], ".json")
    write_report(Model.load(options.model), options.out)
    print(f"wrote {options.out}")


def _columns(options: Namespace) -> Columns:
    return Columns(
        rename=dict(options.rename),
        features=getattr(options, "features", ()),
        ignore=options.ignore,
        next_name=options.next_name,
        decimal=options.decimal,
        encoding=options.encoding,
    )


def _basis(options: Namespace) -> Rbf | None:
    given = {
        name.removeprefix("rbf_"): value
        for name, value in vars(options).items()
        if name.startswith("rbf_") and value is not None
    }
    if given and options.basis != "rbf":
        raise LogError(f"--rbf-{next(iter(given))} needs --basis rbf")
    return Rbf(**given) if options.basis == "rbf" else None


def _check_output(out: str, inputs: list[str], *kept_suffixes: str) -> None:
    """Before any long work, and so that a slip on the command line costs no data."""
    check_writable(out)
    if Path(out).resolve() in [Path(name).resolve() for name in inputs]:
        raise LogError(f"{out}: --out would overwrite an input")
    kept = (".csv", ".tsv", ".parquet", ".pq", ".npz", *kept_suffixes)
    if Path(out).exists() and Path(out).suffix.lower() in kept:
        raise LogError(f"{out}: --out would overwrite what looks like a log or a model")


COMMANDS = {
    "check": _check,
    "fit": _fit,
    "predict": _predict,
    "evaluate": _evaluate,
    "extend": _extend,
    "report": _report,
}
