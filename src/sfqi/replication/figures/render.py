"""Draw a figure from its table, in several formats, with the same bytes every time."""

import io
from pathlib import Path

import matplotlib
import pandas as pd
from pydantic import ImportString

METADATA = {"pdf": {"CreationDate": None}}


def render(inputs: list[Path], draw: ImportString, formats: list[str]) -> tuple[bytes, ...]:
    files = []
    with matplotlib.rc_context(fname=Path(__file__).with_name("matplotlibrc")):
        figure = draw(pd.read_csv(inputs[0]))
        for extension in formats:
            file = io.BytesIO()
            options = {"metadata": METADATA[extension]} if extension in METADATA else {}
            figure.savefig(file, format=extension, **options)
            # The first layout serves every format, which spares pdflatex most measurements.
            figure.set_layout_engine("none")
            files.append(file.getvalue())
    return tuple(files)
