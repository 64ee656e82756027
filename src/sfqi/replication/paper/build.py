"""Fill the templates of `workflow/report/` from the tables, and let pandoc set the result."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import jinja2
import pandas as pd
import pypandoc

from sfqi.replication import catalogue
from sfqi.replication.paper import lookup, wording
from sfqi.replication.paper.findings import Findings

# Pandoc wraps the cells of a table whose lines are longer than this.
COLUMNS = 110


def figure(name: str, caller: Callable[[], str]) -> str:
    """For `{% call %}`, which gives the caption."""
    return f"\n![[Figure](#{name}). {' '.join(caller().split())}]({name}){{#{name}}}\n\n"


def table(
    label: str, columns: Mapping[str, Iterable[Any]], caller: Callable[[], str], digits: int = 2
) -> str:
    """A pipe table. Its dashes give the columns' shares of the line, should the cells wrap."""
    cells = [[str(wording.fixed(cell, digits)) for cell in column] for column in columns.values()]
    rule = [
        "-" * (min(max(map(len, [*column, *heading.split()])), 70) + 2)
        + ":" * all(re.match(r"[\d−–]|\$[\d-]|$", cell) for cell in column)
        for heading, column in zip(columns, cells, strict=True)
    ]
    lines = "".join(f"|{'|'.join(row)}|\n" for row in [columns, rule, *zip(*cells, strict=True)])
    return f"\n{lines}\n: [Table](#{label}). {' '.join(caller().split())} {{#{label}}}\n\n"


def write_source(inputs: list[Path], config: dict[str, Any]) -> str:
    """The paper in Markdown. The first input is its template, and those in CSV are the tables.

    `config` holds only what the run was given; the templates see every setting.
    """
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
        figure=figure,
        table=table,
    )
    text = environment.get_template(inputs[0].name).render()
    findings.raise_if_any_turned()
    for kind, start in (("Figure", "!\\["), ("Table", ": ")):
        for number, label in enumerate(re.findall(rf"^{start}\[{kind}\]\(#(\w+)", text, re.M), 1):
            text = text.replace(f"[{kind}](#{label})", f"[{kind}\u00a0{number}](#{label})")
    return text


def typeset(inputs: list[Path], to: str) -> bytes:
    """As "pdf" or "html". The inputs are the source, a template, a bibliography and the figures."""
    source, template, bibliography, *pictures = inputs
    options = [f"--template={template}", f"--bibliography={bibliography}", f"--columns={COLUMNS}"]
    options += ["--citeproc", "--number-sections", "--mathml", "--embed-resources"]
    options += [f"--default-image-extension={'pdf' if to == 'pdf' else 'png'}"]
    options += [f"--resource-path={os.pathsep.join(sorted({str(p.parent) for p in pictures}))}"]
    # With no date in the PDF, the same tables give the same bytes.
    os.environ.update(SOURCE_DATE_EPOCH="0", FORCE_SOURCE_DATE="1")
    with TemporaryDirectory() as folder:
        output = Path(folder, f"replication.{to}")
        pypandoc.convert_file(source, to, "markdown", options, outputfile=output)
        return output.read_bytes()
