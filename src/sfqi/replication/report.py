"""The paper: LaTeX templates filled from the tables, and set by pdflatex."""

import os
import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import jinja2
import numpy as np
import pandas as pd

SYMBOLS = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": "$<$", ">": "$>$", "|": "$|$", "§": r"\S", "λ": r"$\lambda$", "γ": r"$\gamma$",
    "ε": r"$\varepsilon$", "≤": r"$\le$", "≥": r"$\ge$", "×": r"$\times$", "−": "$-$",
    **{character: "\\" + character for character in "&%$#_{}"},
}  # fmt: skip


def escape(text: object) -> str:
    return re.sub("|".join(map(re.escape, SYMBOLS)), lambda match: SYMBOLS[match[0]], str(text))


def fixed(value: object, digits: int = 2) -> str:
    """A cell or a number in prose. Numbers too small for `digits` get an exponent."""
    if pd.isna(value):
        return "--"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, float | np.floating):
        return escape(value)
    if 0 < abs(float(value)) < 10.0 ** -(digits + 1):
        mantissa, exponent = f"{value:.1e}".split("e")
        return rf"\ensuremath{{{mantissa}\cdot 10^{{{int(exponent)}}}}}"
    return rf"\ensuremath{{{value:.{digits}f}}}"


def tabular(frame: pd.DataFrame, headings: dict[str, str], digits: int = 2) -> str:
    numeric = (pd.api.types.is_numeric_dtype(frame[column]) for column in headings)
    rows = (row.values() for row in frame[list(headings)].to_dict("records"))
    return "\n".join(
        [
            rf"\fitted{{\begin{{tabular}}{{{''.join('r' if n else 'l' for n in numeric)}}}",
            r"\toprule " + " & ".join(headings.values()) + r" \\ \midrule",
            *("{}" + " & ".join(fixed(cell, digits) for cell in row) + r" \\" for row in rows),
            r"\bottomrule \end{tabular}}",
        ]
    )


def figure(name: str, caption: str) -> str:
    return (
        rf"\begin{{figure}}[htbp]\centering\fitted{{\includegraphics{{{name}.pdf}}}}"
        rf"\caption{{{caption}}}\label{{fig:{name}}}\end{{figure}}"
    )


def write_source(inputs: list[Path], config: dict[str, Any]) -> str:
    """Fill in the first input, a template, from the inputs that are tables."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(inputs[0].parent),
        block_start_string=r"\BLOCK{",
        block_end_string="}",
        variable_start_string=r"\VAR{",
        variable_end_string="}",
        comment_start_string=r"\COMMENT{",
        comment_end_string="}",
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(tex=escape, fixed=fixed)
    frames = {path.stem: pd.read_csv(path) for path in inputs if path.suffix == ".csv"}
    return environment.get_template(inputs[0].name).render(
        tables=SimpleNamespace(**frames), config=config, tabular=tabular, figure=figure
    )


def typeset(inputs: list[Path]) -> bytes:
    """The PDF of the first input, with the figures among the others."""
    with TemporaryDirectory() as folder:
        for path in inputs:
            Path(folder, path.name).write_bytes(path.read_bytes())
        # With no date in the PDF, the same tables give the same bytes.
        variables = os.environ | {"SOURCE_DATE_EPOCH": "0", "FORCE_SOURCE_DATE": "1"}
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", inputs[0].name]
        for _ in ("references", "text"):
            run = subprocess.run(command, cwd=folder, env=variables, capture_output=True)
            if run.returncode:
                raise RuntimeError(run.stdout[-900:].decode(errors="replace"))
        return Path(folder, inputs[0].name).with_suffix(".pdf").read_bytes()
