"""Each command: one call to the Python API, and its result put into words.

The API is reached through `sfqi`, which imports only what a command uses.
"""

import inspect
import io
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Callable
from typing import Any

import sfqi
from sfqi.cli import printing
from sfqi.cli.column_options import columns_of
from sfqi.cli.csv_output import write_csv
from sfqi.cli.inspecting import inspect_run
from sfqi.features.basis import Rbf
from sfqi.logs.errors import COMMAND, LogError, LogWarning, listing
from sfqi.logs.labels import typed
from sfqi.policies.model import Model
from sfqi.policies.writing import check_writable


def run(options: Namespace) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")
    before = COMMAND.set(options.typed)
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
    finally:
        COMMAND.reset(before)
    return 0


def _check(options: Namespace) -> None:
    printing.show_check(_call(sfqi.check, options))


def _fit(options: Namespace) -> None:
    check_writable(options.out, "model")
    with printing.progress_bar() as progress:
        model = _call(sfqi.fit, options, progress=progress)
    model.save(options.out)
    printing.show_fit(model)
    print(f"wrote {options.out}")


def _predict(options: Namespace) -> None:
    model = Model.load(options.model)
    predictions = model.predict(options.states, columns=columns_of(options))
    # Among amounts such as 0.5, the action 1 is printed as it was logged, and not as 1.0.
    labels = dict(zip(typed(model.actions, model.encoder.action_type), model.actions, strict=True))
    write_csv(predictions.assign(action=predictions["action"].map(labels)), sys.stdout)


def _evaluate(options: Namespace) -> None:
    estimates = _call(sfqi.evaluate, options, model=Model.load(options.model))
    if options.csv:
        write_csv(estimates, sys.stdout)
    else:
        printing.show_estimates(estimates)


def _extend(options: Namespace) -> None:
    check_writable(options.out, "model")
    model = Model.load(options.model)
    extended = sfqi.extend(model, options.logs, columns=columns_of(options))
    extended.save(options.out)
    print(f"added task {listing(extended.tasks[len(model.tasks) :])}\nwrote {options.out}")


def _report(options: Namespace) -> None:
    model = Model.load(options.model)
    sfqi.write_report(model, options.out, options.logs, columns=columns_of(options))
    print(f"wrote {options.out}")


def _call(function: Callable, options: Namespace, **more: Any) -> Any:
    """Pass on each option that the function has a parameter for."""
    given = vars(options) | {"columns": columns_of(options), "basis": _basis(options)} | more
    parameters = inspect.signature(function).parameters
    return function(**{name: value for name, value in given.items() if name in parameters})


def _basis(options: Namespace) -> Rbf | str | None:
    given = {
        name.removeprefix("rbf_"): value
        for name, value in vars(options).items()
        if name.startswith("rbf_") and value is not None
    }
    basis = getattr(options, "basis", None)
    if given and basis != "rbf":
        raise LogError(f"--rbf-{next(iter(given))} needs --basis rbf")
    return Rbf(**given) if basis == "rbf" else basis


COMMANDS = {
    "check": _check,
    "fit": _fit,
    "predict": _predict,
    "evaluate": _evaluate,
    "extend": _extend,
    "report": _report,
    "inspect": inspect_run,
}
