"""Draw a figure from its table, in several formats, with the same bytes every time."""

import io
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from pydantic import ImportString

from sfqi.replication.settings import TEXT_WIDTH

METADATA = {"pdf": {"CreationDate": None}}
# Matplotlib writes this command into a PGF file, and leaves it to the document to define.
PGF_START = rb"\providecommand{\mathdefault}[1]{#1}%" + b"\n"
STYLE = Path(__file__).with_name("matplotlibrc")


def render(
    inputs: list[Path],
    draw: ImportString,
    formats: list[str],
    width: float = TEXT_WIDTH,
    options: dict[str, Any] | None = None,
) -> tuple[bytes, ...]:
    """`draw` gets the first input as a data frame, and the options."""
    files = []
    with matplotlib.rc_context({"figure.figsize": (width, 2.3)}, STYLE):
        figure = draw(pd.read_csv(inputs[0], dtype={"method": str}), **options or {})
        for extension in formats:
            file = io.BytesIO()
            metadata = {"metadata": METADATA[extension]} if extension in METADATA else {}
            figure.savefig(file, format=extension, **metadata)
            # The first layout serves every format, which spares pdflatex most measurements.
            figure.set_layout_engine("none")
            files.append(PGF_START * (extension == "pgf") + file.getvalue())
    return tuple(files)
