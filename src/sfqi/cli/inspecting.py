"""The command that opens one run of the replication."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

import sfqi


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals) or name == "config":
        raise ArgumentTypeError(f"write an axis as NAME=VALUE, such as seed=0, not {text!r}")
    return name, value


def add_inspect_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("study", metavar="STUDY", help="a table of the replication, such as fig_6_1")
    add("where", metavar="NAME=VALUE", nargs="*", type=_setting, help="the method, seed and point")
    add("--configfile", metavar="FILE", help="the settings that the pipeline was given")
    add("--task", type=int, default=0, metavar="N", help="the task whose data and Q are drawn")
    add("--out", metavar="PAGE", help="the HTML file to write; without it, only scores are printed")


def inspect_run(options: Namespace) -> None:
    from sfqi.policies.writing import check_writable

    if options.out:
        check_writable(options.out, "run page")
    try:
        found = sfqi.inspect(options.study, options.configfile, **dict(options.where))
    except ModuleNotFoundError as error:
        raise ValueError(f"{error}: inspect needs pip install 'sfqi[replication]'") from None
    table = found.table.filter(["lam", "setting", "regret", "status", "iterations"])
    print(found.name, table.to_string(index=False), sep="\n")
    if options.out:
        found.write(options.out, options.task)
        print(f"wrote {options.out}")
