"""Redraw figures from their tables, without running anything else."""

import argparse
import pkgutil
import shutil
from pathlib import Path

from sfqi.replication.figures.render import render
from sfqi.replication.runner import write


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", nargs="*", help="such as fig_6_1; by default, all")
    parser.add_argument("--reports", type=Path, default=Path("reports"))
    arguments = parser.parse_args()
    known = sorted(path.stem for path in arguments.reports.glob("tables/fig_*.csv"))
    known = [name for name in known if (Path(__file__).parent / f"figures/{name}.py").exists()]
    if not known:
        parser.error(f"there are no tables in {arguments.reports}/tables")
    if unknown := set(arguments.figures) - set(known):
        parser.error(f"no figure {', '.join(sorted(unknown))}; there are {', '.join(known)}")
    formats = ["pdf", "png", "pgf"] if shutil.which("pdflatex") else ["pdf", "png"]
    for name in arguments.figures or known:
        draw = pkgutil.resolve_name(f"sfqi.replication.figures.{name}:draw")
        files = render([arguments.reports / f"tables/{name}.csv"], draw, formats)
        for extension, file in zip(formats, files, strict=True):
            write(arguments.reports / f"figures/{name}.{extension}", file)
        print(f"{arguments.reports}/figures/{name}: {', '.join(formats)}")


if __name__ == "__main__":
    main()
