"""How the templates read the tables. Asking for what a run lacks raises `LookupError`."""

from typing import Any

import pandas as pd

from sfqi.replication.claims.verdicts import INCONCLUSIVE
from sfqi.replication.paper.wording import name


def rows(table: pd.DataFrame, **where: Any) -> pd.DataFrame:
    """The rows with these values. A list stands for any of its values."""
    for column, value in where.items():
        table = table[table[column].isin(value if isinstance(value, list) else [value])]
    if table.empty:
        raise LookupError(f"no row has {where}")
    return table


def row(table: pd.DataFrame, **where: Any) -> dict[Any, Any]:
    found = rows(table, **where)
    if len(found) > 1:
        raise LookupError(f"{len(found)} rows have {where}")
    return found.to_dict("records")[0]


def judged(table: pd.DataFrame, **where: Any) -> dict[Any, Any]:
    """A row of verdicts whose test the run's grid allows."""
    found = row(table, **where)
    if found["verdict"] == INCONCLUSIVE and pd.isna(found["effect"]):
        raise LookupError(f"the grid lacks the points that {where} needs")
    return found


def series(table: pd.DataFrame, value: str, index: str | list[str], **where: Any) -> pd.Series:
    return rows(table, **where).set_index(index)[value].sort_index()


def spread_out(
    table: pd.DataFrame, keys: dict[str, str], across: str, value: str, heading: str = "{}"
) -> dict[str, pd.Series]:
    """Columns for the paper: `keys` by heading, then `value` for each value of `across`."""
    wide = table.pivot(index=list(keys.values()), columns=across, values=value)
    labels = wide.index.to_frame()
    return {title: labels[key].map(name) for title, key in keys.items()} | {
        heading.format(name(level)): wide[level] for level in wide
    }


FUNCTIONS = {function.__name__: function for function in (rows, row, judged, series, spread_out)}
