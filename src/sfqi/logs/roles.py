"""The roles that a log's columns were given, for people to read."""

from collections import defaultdict

import pandas as pd

from sfqi.logs.columns import ROLES
from sfqi.logs.encoding import TableEncoder, Variable
from sfqi.logs.errors import counted, listing

# Any other role leaves its column out.
USES = {
    "episode": "tells episodes apart",
    "cluster": "the unit that recurs; no feature",
    "step": "orders the rows",
    "time": "may order the rows; no feature",
    "propensity": "the chance of the logged action; no feature",
    "mask": "says what is allowed",
} | dict.fromkeys(("task", "action", "reward", "terminal", "truncated"), "")


def role_table(encoder: TableEncoder) -> pd.DataFrame:
    """Each column's `role`, and its `use` in words. Next values go with their present ones."""
    variables = {variable.name: variable for variable in encoder.variables}
    rows = [
        (name, role, _use(variables[name]) if name in variables else USES.get(role, "left out"))
        for name, role in encoder.roles.items()
    ]
    return pd.DataFrame(rows, columns=["column", "role", "use"])


def grouped_roles(encoder: TableEncoder) -> list[tuple[str, str, str]]:
    """The rows of `role_table`; many of one role and use share a row."""
    groups = defaultdict(list)
    for name, role, use in role_table(encoder).itertuples(index=False):
        groups[role, use].append(name)
    return [
        (name, role, use)
        for (role, use), names in groups.items()
        for name in (names if len(names) <= 25 else [listing(names, 3)])
    ]


def role_lines(encoder: TableEncoder) -> list[str]:
    """A line for each role, but for the columns whose name says it."""
    groups = defaultdict(list)
    for name, role in encoder.roles.items():
        if role not in ROLES or name.lower() != role:
            used = role in (*USES, "number", "category")
            groups[role if used else f"left out ({role})"].append(name)
    return [f"{role}: {listing(names)}" for role, names in groups.items()]


def _use(variable: Variable) -> str:
    use = "feature"
    if variable.kind == "category":
        use += f" with {counted(len(variable.levels), 'value')}: {listing(variable.levels, 4)}"
    use += "; rare values are one more" * variable.others
    return use + "; missing values are marked" * variable.marked
