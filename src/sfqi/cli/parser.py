"""The commands and their options. An option of fit or check is passed on to the function of that
name if it has a parameter named like the option's `dest`.
"""

import argparse
import re
import shlex
from collections.abc import Sequence
from importlib.metadata import PackageNotFoundError, version
from typing import Any, NoReturn

from sfqi.cli.column_options import SCOPES, add_column_options, names
from sfqi.cli.inspecting import add_inspect_options
from sfqi.learners.registry import learners

NEGATIVE_NUMBER = re.compile(r"-\.?\d[\d._]*([eE][-+]?\d+)?")
DISCOUNT: dict[str, Any] = {"dest": "discount", "type": float, "metavar": "G"}
LOG_HELP = "CSV, Parquet, Excel, NPZ, Stata, SAS or SPSS: with a task column, or one for each task"


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    # Before Python 3.14, argparse takes the -1e3 of --clip -1e3 0 for an option, but not " -1e3".
    spaced = [f" {each}" if NEGATIVE_NUMBER.fullmatch(each) else each for each in arguments]
    typed = argparse.Namespace(typed=shlex.join(["sfqi", *arguments]))
    return build_parser().parse_args(spaced, typed)


def build_parser() -> Parser:
    parser = Parser(prog="sfqi", description="From logged transitions to one policy per task.")
    parser.add_argument("--version", action="version", version=f"sfqi {_version()}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, text: str, model: bool, logs: bool) -> Parser:
        added = commands.add_parser(name, help=text, description=text, allow_abbrev=False)
        if model:
            added.add_argument("model", metavar="MODEL", help="a file written by sfqi fit")
        if logs:
            added.add_argument("logs", metavar="LOG", nargs="+", help=LOG_HELP)
        return added

    check = command("check", "count the rows and find what would spoil a fit", False, True)
    check.add_argument("--gamma", **DISCOUNT, help="as for fit: 0 needs no next states")
    fit = command("fit", "learn one policy for each task", False, True)
    _add_fit_options(fit)
    predict = command("predict", "print the best action and each Q, as CSV", True, False)
    predict.add_argument("states", metavar="STATES", help="a table of tasks and features")
    evaluate = command("evaluate", "say whether each policy beats the logged behaviour", True, True)
    evaluate.add_argument("--csv", action="store_true", help="print CSV, at full precision")
    evaluate.add_argument("--seed", type=int, default=0, help="for folds (default: 0)")
    for each in (fit, evaluate):
        each.add_argument(
            "--estimator",
            default="auto",
            metavar="E",
            help="for the verdict: aipw, doubly_robust, fqe or model_based (default: the first "
            "for one decision, and the second for sequences)",
        )
    extend = command("extend", "fit new tasks in a model's representation", True, True)
    extend.add_argument("--out", required=True, metavar="MODEL2", help="the model file to write")
    report = command("report", "describe a model in one HTML page", True, False)
    report.add_argument("--out", required=True, metavar="PAGE", help="the HTML file to write")
    report.add_argument("--logs", nargs="+", metavar="LOG", help="evaluate the policy on these too")
    add_inspect_options(command("inspect", "open one run of the replication", False, False))
    for name in SCOPES:
        add_column_options(commands.choices[name], name)
    for each in (check, fit):
        _add_basis_options(each)
    return parser


def _add_fit_options(parser: Parser) -> None:
    add, switch = parser.add_argument, argparse.BooleanOptionalAction
    add("--gamma", **DISCOUNT, required=True, help="the discount, from 0 to 1")
    add("--out", required=True, metavar="MODEL", help="the model file to write")
    text = f"auto (the default: the best of many), {', '.join(learners())}, or module:Name"
    add("--method", default="auto", type=method_name, metavar="M", help=text)
    text = "a linear method or module:Name that competes in the default fit; may be repeated"
    add("--candidate", dest="candidates", action="append", default=[], metavar="M", help=text)
    text = "the penalty's weight (default: chosen from the logs); with no --method, means gl"
    add("--lam", type=float, metavar="L", help=text)
    text = "shrink tasks towards common weights, which are penalised RHO times as much"
    add("--shared-mean", type=float, metavar="RHO", help=text)
    text = "known bounds on Q (default: what the rewards could add up to)"
    add("--clip", nargs=2, default=True, type=float, metavar=("LOW", "HIGH"), help=text)
    text = "measure how often resamples keep each feature (default: unless the logs are large)"
    add("--stability", action=switch, help=text)
    add("--horizon", type=int, metavar="H", help="episodes last H steps, and Q depends on the step")
    add("--jobs", type=int, default=1, metavar="N", help="threads to use (default: 1)")
    text = "judge trial fits on unseen rows (default: yes)"
    add("--verdict", action=switch, default=True, help=text)
    add("--seed", type=int, default=0, help="for folds and resamples (default: 0)")


def _add_basis_options(parser: Parser) -> None:
    add = parser.add_argument_group("features").add_argument
    add("--standardize", action="store_true", help="scale the features to equal variance")
    add("--basis", choices=["linear", "rbf"], help="the raw variables, or bumps (default: chosen)")
    add("--rbf-over", type=names, metavar="A,B*", help="the variables to expand (default: all)")
    text = "centres along each variable; several sizes give several grids (default: up to 10)"
    add("--rbf-grid", type=grid_sizes, metavar="N,M", help=text)
    add("--rbf-width", type=float, metavar="W", help="in grid spacings (default: 0.5)")
    add("--rbf-normalize", action="store_true", default=None, help="make each grid sum to 1")


def _version() -> str:
    try:
        return version("sfqi")
    except PackageNotFoundError:
        return "(not installed)"


def method_name(name: str) -> str:
    return name if ":" in name else name.lower()


def grid_sizes(text: str) -> list[int]:
    return [int(size) for size in names(text)]
