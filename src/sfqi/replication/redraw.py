"""Redraw figures from their tables, without running anything else."""

import argparse
import json
import shutil
from pathlib import Path

from sfqi.replication import catalogue
from sfqi.replication.runner import job_function, write


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", nargs="*", help="such as fig_6_1; by default, all")
    parser.add_argument("--reports", type=Path, default=Path("reports"), help="a run's folder")
    parser.add_argument("--width", type=float, help="in inches; it needs --out")
    parser.add_argument("--out", type=Path, help="the folder to write to, if not the run's")
    arguments = parser.parse_args()
    if arguments.width is not None and not arguments.out:
        parser.error("--width needs --out, so that the run's own figures stay as they are")
    saved = arguments.reports / "config.json"
    changes = json.loads(saved.read_text("utf-8")) if saved.exists() else {}
    resized = {} if arguments.width is None else {"figures": {"width": arguments.width}}
    try:
        config = catalogue.load(changes | resized)
    except ValueError as error:
        parser.error(str(error))
    drawn = catalogue.figures(config, catalogue.plan(config))
    known = [name for name in sorted(drawn) if (arguments.reports / f"tables/{name}.csv").exists()]
    if not known:
        parser.error(f"there are no tables in {arguments.reports}/tables")
    if unknown := set(arguments.figures) - set(known):
        parser.error(f"no figure {', '.join(sorted(unknown))}; there are {', '.join(known)}")
    formats = ["pdf", "png", "pgf"] if shutil.which("pdflatex") else ["pdf", "png"]
    render = job_function("sfqi.replication.figures.render:render")
    folder = arguments.out or arguments.reports / "figures"
    for name in arguments.figures or known:
        files = render([arguments.reports / f"tables/{name}.csv"], formats=formats, **drawn[name])
        for extension, file in zip(formats, files, strict=True):
            write(folder / f"{name}.{extension}", file)
        print(f"{folder / name}: {', '.join(formats)}")


if __name__ == "__main__":
    main()
