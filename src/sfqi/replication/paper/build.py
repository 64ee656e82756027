"""Fill the templates of `workflow/report/` from the tables."""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import jinja2
import pandas as pd

from sfqi.replication import catalogue
from sfqi.replication.paper import lookup, wording
from sfqi.replication.paper.findings import Findings
from sfqi.replication.paper.formats import Format, Html, Latex


def write_source(inputs: list[Path], config: dict[str, Any]) -> str:
    """The LaTeX source. The first input is its template, and those in CSV are the tables."""
    return _fill(Latex(), inputs, config)


def write_page(inputs: list[Path], config: dict[str, Any]) -> str:
    """The same as one HTML page, which holds the inputs that are PNG figures."""
    pictures = {path.stem: path for path in inputs if path.suffix == ".png"}
    return _fill(Html(pictures), inputs, config)


def _fill(output: Format, inputs: list[Path], config: dict[str, Any]) -> str:
    """`config` holds only what the run was given; the templates see every setting."""
    settings = catalogue.load(config)
    changed = catalogue.changed_keys(settings)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(inputs[0].parent),
        comment_start_string="<#",  # "{#" is common in LaTeX
        comment_end_string="#>",
        undefined=jinja2.StrictUndefined,
        finalize=wording.fixed,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    frames = {path.stem: pd.read_csv(path) for path in inputs if path.suffix == ".csv"}
    findings = Findings(binding=settings.scale == "paper" and not changed)
    environment.filters.update(wording.FILTERS)
    environment.globals.update(
        lookup.FUNCTIONS | wording.FILTERS,
        tables=SimpleNamespace(**frames),
        config=settings.model_dump(mode="json"),
        changed=changed,
        finding=findings.finding,
        require=findings.require,
        figure=output.figure,
        table=output.table,
        text=lambda name: output.convert(environment.get_template(f"{name}.md").render()),
    )
    document = environment.get_template(inputs[0].name).render()
    findings.raise_if_any_turned()
    return output.finish(document)


def typeset(inputs: list[Path]) -> bytes:
    """The PDF of the first input, with the figures among the others."""
    with TemporaryDirectory() as folder:
        for path in inputs:
            Path(folder, path.name).write_bytes(path.read_bytes())
        # With no date in the PDF, the same tables give the same bytes.
        variables = os.environ | {"SOURCE_DATE_EPOCH": "0", "FORCE_SOURCE_DATE": "1"}
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", inputs[0].name]
        for _ in ("references", "widths of long tables", "text"):
            run = subprocess.run(command, cwd=folder, env=variables, capture_output=True)
            if run.returncode:
                raise RuntimeError(run.stdout[-900:].decode(errors="replace"))
        return Path(folder, inputs[0].name).with_suffix(".pdf").read_bytes()
