"""Markdown with mathematics, as LaTeX or as HTML. `[Figure](#label)` names a figure or table."""

import re
import textwrap
from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import mistune
from latex2mathml.converter import convert as mathml
from mistune.plugins.math import math

from sfqi.replication.paper.wording import fixed
from sfqi.replication.study.latex import SYMBOLS

# A column with a longer cell than this wraps, and a table with more rows may break across pages.
WIDEST_CELL, LONGEST_FLOAT = 44, 24


class Column(NamedTuple):
    heading: str
    cells: list[str]

    @property
    def width(self) -> int:
        return max(map(len, self.cells), default=0)

    @property
    def is_numeric(self) -> bool:
        return all(re.match(r"[\d−–]|\$[\d-]|$", cell) for cell in self.cells)


class Format(mistune.HTMLRenderer):
    """Templates give `figure` and `table` their captions through `{% call %}`."""

    def __init__(self) -> None:
        super().__init__()
        self.markdown = mistune.Markdown(self, plugins=[math])

    def convert(self, text: str) -> str:
        return str(self.markdown(text))

    def inline(self, text: str) -> str:
        tokens = self.markdown.inline(" ".join(text.split()), {})
        return self.render_tokens(tokens, mistune.BlockState())

    def block_code(self, code: str, info: str | None = None) -> str:
        """A fence holds a figure or a table that is already in this format."""
        return code

    def figure(self, name: str, caller: Callable[[], str]) -> str:
        return f"\n```\n{self.set_figure(name, self.inline(caller()))}\n```\n"

    def table(
        self,
        label: str,
        columns: Mapping[str, Iterable[Any]],
        caller: Callable[[], str],
        digits: int = 2,
    ) -> str:
        body = [Column(h, [fixed(cell, digits) for cell in cells]) for h, cells in columns.items()]
        return f"\n```\n{self.set_table(label, self.inline(caller()), body)}\n```\n"

    def rows(self, columns: list[Column]) -> Iterable[tuple[str, ...]]:
        return zip(*(map(self.inline, column.cells) for column in columns), strict=True)

    def set_figure(self, name: str, caption: str) -> str:
        raise NotImplementedError

    def set_table(self, label: str, caption: str, columns: list[Column]) -> str:
        raise NotImplementedError

    def finish(self, document: str) -> str:
        return document


class Html(Format):
    def __init__(self, pictures: Mapping[str, Path]) -> None:
        super().__init__()
        self.pictures = pictures
        self.labels: dict[str, list[str]] = {"Figure": [], "Table": []}

    def inline_math(self, text: str) -> str:
        return mathml(text)

    def block_math(self, text: str) -> str:
        return mathml(text, display="block")

    def heading(self, text: str, level: int, **attrs: Any) -> str:
        return super().heading(text, level + 1, **attrs)

    def _numbered(self, kind: str, label: str, caption: str) -> str:
        self.labels[kind].append(label)
        return f"<figcaption><b>{kind} {len(self.labels[kind])}.</b> {caption}</figcaption>"

    def set_figure(self, name: str, caption: str) -> str:
        data = b64encode(self.pictures[name].read_bytes()).decode()
        image = (
            f'<img alt="A plot, which the caption describes" src="data:image/png;base64,{data}">'
        )
        return f'<figure id="{name}">{image}\n{self._numbered("Figure", name, caption)}</figure>'

    def set_table(self, label: str, caption: str, columns: list[Column]) -> str:
        kinds = [' class="number"' * column.is_numeric for column in columns]

        def line(tag: str, cells: Iterable[str]) -> str:
            pairs = zip(kinds, cells, strict=True)
            return f"<tr>{''.join(f'<{tag}{kind}>{cell}</{tag}>' for kind, cell in pairs)}</tr>\n"

        head = line("th", (self.inline(column.heading) for column in columns))
        body = "".join(line("td", cells) for cells in self.rows(columns))
        return (
            f'<figure id="{label}">{self._numbered("Table", label, caption)}\n'
            f"<table><thead>{head}</thead><tbody>{body}</tbody></table></figure>"
        )

    def finish(self, document: str) -> str:
        """Number the references, now that every figure and table has its place."""
        return re.sub(
            r'(?<=<a href="#)(\w+)">(Figure|Table)',
            lambda match: f"{match[0]}&nbsp;{self.labels[match[2]].index(match[1]) + 1}",
            document,
        )


class Latex(Format):
    def text(self, text: str) -> str:
        return "".join(SYMBOLS.get(character, character) for character in text)

    def inline_html(self, html: str) -> str:
        return self.text(html)

    def emphasis(self, text: str) -> str:
        return rf"\emph{{{text}}}"

    def strong(self, text: str) -> str:
        return rf"\textbf{{{text}}}"

    def codespan(self, text: str) -> str:
        return rf"\texttt{{{self.text(text)}}}"

    def link(self, text: str, url: str, title: str | None = None) -> str:
        return rf"{text}~\ref{{{url.removeprefix('#')}}}"

    def inline_math(self, text: str) -> str:
        return f"${text}$"

    def block_math(self, text: str) -> str:
        return f"\\[{text}\\]\n"

    def paragraph(self, text: str) -> str:
        return f"{text}\n\n"

    def heading(self, text: str, level: int, **attrs: Any) -> str:
        return f"\\{'sub' * (level - 1)}section{{{text}}}\n"

    def list_item(self, text: str) -> str:
        return f"\\item {text}\n"

    def set_figure(self, name: str, caption: str) -> str:
        return (
            rf"\begin{{figure}}[tbp]\centering\fitted{{\includegraphics{{{name}.pdf}}}}"
            rf"\caption{{{caption}}}\label{{{name}}}\end{{figure}}"
        )

    def _stacked(self, column: Column) -> str:
        lines = textwrap.wrap(column.heading, max(column.width, 10), break_long_words=False)
        side, stack = "r" if column.is_numeric else "l", r"\\".join(map(self.inline, lines))
        return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{stack}\end{{tabular}}"

    def set_table(self, label: str, caption: str, columns: list[Column]) -> str:
        layout, caption = _layout(columns), rf"\caption{{{caption}}}\label{{{label}}}"
        head = rf"\toprule {' & '.join(map(self._stacked, columns))} \\ \midrule"
        wraps = any(column.width > WIDEST_CELL for column in columns)
        end = r" \\[2pt]" if wraps else r" \\"
        body = "".join(" & ".join(cells) + end + "\n" for cells in self.rows(columns))
        if len(columns[0].cells) > LONGEST_FLOAT:
            return (
                rf"{{\footnotesize\begin{{longtable}}{{{layout}}}{caption}\\"
                f"\n{head} \\endfirsthead\n{head} \\endhead\n\\bottomrule \\endfoot\n"
                rf"{body}\end{{longtable}}}}"
            )
        return (
            rf"\begin{{table}}[htbp]\centering\footnotesize{caption}\smallskip"
            f"\n\\fitted{{\\begin{{tabular}}{{{layout}}}\n{head}\n"
            rf"{body}\bottomrule\end{{tabular}}}}\end{{table}}"
        )

    # Last, because its name hides the built-in type from the annotations above.
    def list(self, text: str, ordered: bool, **attrs: Any) -> str:
        return f"\\begin{{itemize}}\n{text}\\end{{itemize}}\n\n"


def _layout(columns: list[Column]) -> str:
    """The columns that wrap share what the others leave of the line, at about ½ em a character."""
    widths = [max(column.width, 3) for column in columns if column.width <= WIDEST_CELL]
    taken = 0.45 * sum(min(width, 26) for width in widths) + 1.5 * (len(columns) - 1)
    share = rf"\dimexpr(\linewidth-{taken:.1f}em)/{max(len(columns) - len(widths), 1)}\relax"
    wrapped = rf">{{\raggedright\arraybackslash}}p{{{share}}}"
    kinds = (wrapped if c.width > WIDEST_CELL else "r" if c.is_numeric else "l" for c in columns)
    return f"@{{}}{''.join(kinds)}@{{}}"
