"""Fill in the results that the README and docs/ quote, from the committed tables.

    python scripts/refresh_docs.py [PAGE...]

A comment holds a Python expression. After a number, it replaces that number, in the same format:

    0.21<!--= row(fig_6_1, method="gl", n_tasks=10, log_noise=2).relative_regret -->

On lines of its own, it replaces what stands before the closing comment with text, or a data frame:

    <!--= table(auto, problem="Problem", ratio="Ratio") -->
    ...
    <!-- end -->

Each CSV file in FOLDERS is a data frame of its name. `benchmarks` is benchmarks/tables.py.
"""

import re
import sys
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
FOLDERS = ["reports/tables", "reports/outside", "reports/policies", "benchmarks/results"]
COMMENT = r"<!--=((?:(?!-->).)*)-->"
BLOCK = re.compile(rf"^({COMMENT}\n)(?:(?!<!--).)*<!-- end -->", re.S | re.M)
NUMBER = re.compile(rf"((?:(?<!\w)[-−])?\d[\d,]*(?:\.\d+)?(?:e-?\d+)?%?)({COMMENT})", re.S)
CODE = re.compile(r"(^```.*?^```$)", re.S | re.M)


def rows(frame: pd.DataFrame, **values: object) -> pd.DataFrame:
    """The rows in which each named column has the value, or one of a list of values."""
    for column, value in values.items():
        frame = frame[frame[column].isin(value if isinstance(value, list) else [value])]
    if frame.empty:
        raise LookupError(f"no row has {values}")
    return frame


def row(frame: pd.DataFrame, **values: object) -> pd.Series:
    found = rows(frame, **values)
    if len(found) > 1:
        raise LookupError(f"{len(found)} rows have {values}")
    return found.iloc[0]


def cell(value: object, digits: int = 2) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        tiny = 0 < abs(value) < 10.0 ** -(digits + 2)
        return written_like("1.0e-1" if tiny else f"{1000:,.{digits}f}", value)
    return str(value).replace("|", r"\|")


def interval(frame: pd.DataFrame, value: str, low: str, high: str, digits: int = 2) -> list[str]:
    """A column of cells such as 0.13 [0.10, 0.16]."""
    cells = frame[[value, low, high]].map(cell, digits=digits).to_numpy()
    return [mean if low == high else f"{mean} [{low}, {high}]" for mean, low, high in cells]


def table(frame: pd.DataFrame, digits: int = 2, **headings: str) -> str:
    """The named columns under their headings, or else all, with a named index as columns."""
    frame = frame.reset_index(drop=not any(frame.index.names))
    if headings:
        frame = frame[list(headings)].rename(columns=headings)
    body = frame.map(cell, digits=digits).to_numpy()
    lines = [map(str, frame.columns), ["---"] * frame.shape[1], *body]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def written_like(example: str, value: float) -> str:
    """With the example's decimals, and its exponent or per cent sign."""
    if not np.isfinite(value):
        raise ValueError(f"the value is {value}")
    decimals = len(re.search(r"(?:\.(\d+))?(?:e.*|%)?$", example)[1] or "")
    kind = "e" if "e" in example else "%" if "%" in example else "f"
    text = re.sub(r"e\+?(-?)0?", r"e\1", f"{value:z,.{decimals}{kind}}")
    return re.sub("^-", "−", text)


@cache
def names() -> dict[str, object]:
    paths = [path for folder in FOLDERS for path in (ROOT / folder).glob("*.csv")]
    sys.path.insert(0, str(ROOT / "benchmarks"))
    modules = {"np": np, "pd": pd, "benchmarks": import_module("tables")}
    functions = {function.__name__: function for function in (row, rows, interval, table)}
    return {path.stem: pd.read_csv(path) for path in paths} | modules | functions


def value_of(expression: str) -> object:
    try:
        return eval(f"({expression})", dict(names()))
    except Exception as error:
        raise ValueError(f"{error!r} in <!--={expression}-->") from error


def _fill_block(match: re.Match) -> str:
    value = value_of(match[2])
    return f"{match[1]}{value if isinstance(value, str) else table(value)}\n<!-- end -->"


def _fill_prose(text: str) -> str:
    text, blocks = BLOCK.subn(_fill_block, text)
    text, numbers = NUMBER.subn(lambda at: written_like(at[1], value_of(at[3])) + at[2], text)
    if blocks + numbers != text.count("<!--="):
        raise ValueError("a comment neither follows a number nor has its <!-- end -->")
    return text


def filled(page: str) -> str:
    parts = CODE.split(page)
    parts[::2] = map(_fill_prose, parts[::2])
    return "".join(parts)


def main(pages: list[Path]) -> int:
    failed = False
    for path in pages:
        before = path.read_text("utf-8")
        try:
            after = filled(before)
        except ValueError as error:
            print(f"{path.name}: {error}", file=sys.stderr)
            failed = True
            continue
        if after != before:
            path.write_text(after, "utf-8")
            print(f"refreshed {path.name}; check that its words still fit the numbers")
    return failed


if __name__ == "__main__":
    sys.exit(main([Path(name) for name in sys.argv[1:]] or PAGES))
