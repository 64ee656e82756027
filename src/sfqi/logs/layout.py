"""Which columns of a table are features, which mark allowed actions, and which are left over."""

from collections.abc import Sequence
from dataclasses import dataclass

from sfqi.logs.columns import ALLOWED, ROLES, folded, in_order, matches
from sfqi.logs.errors import LogError, listing, quoted
from sfqi.logs.limits import check_limit
from sfqi.logs.table import Table


@dataclass(frozen=True)
class Layout:
    features: list[str]
    has_next: bool
    unused: list[str]


def find_layout(table: Table, features: Sequence[str] | None = None) -> Layout:
    """Features are the columns with a next value; in a step table, all that have no other role."""
    columns = table.columns
    before, after = map(folded, columns.next_name.split("{}"))
    roles = {table.find(role) for role in ROLES}
    # A next action or reward, as in SARSA logs, is not a feature's next value.
    roles |= {table.find(columns.next_of(role)) for role in ROLES}
    masks = (ALLOWED, before + ALLOWED)
    free = [n for n in table.names if n not in roles and not folded(n).startswith(masks)]
    nexts = {n for n in free if folded(n).startswith(before) and folded(n).endswith(after)}
    twins = {name: table.find(columns.next_of(name)) for name in free}
    has_next = any(twins.values())
    if features is None:
        features = [n for n in free if (twins[n] if has_next else not table.holds_words(n))]
        if columns.features:
            for pattern in columns.features:
                if not any(matches(name, [pattern]) for name in free):
                    raise LogError(f"{table.source}: no feature column matches {quoted(pattern)}")
            chosen = [name for name in free if matches(name, columns.features)]
            features = [name for name in chosen if name not in twins.values()]
        elif has_next and (orphans := nexts - {*twins.values(), *features}):
            ignored = [columns.next_of(pattern) for pattern in columns.ignore]
            if orphans := {name for name in orphans if not matches(name, ignored)}:
                raise LogError(
                    f"{table.source}: {listing(in_order(orphans))} has no column for its present "
                    "value; add that column, or leave this one out with --ignore"
                )
        features = in_order(features)
    if not features:
        raise LogError(f"{table.source}: there are no feature columns")
    check_limit(table.source, "features", len(features))
    used = {table.find(name) for each in features for name in (each, columns.next_of(each))}
    unused = [] if columns.features else [name for name in free if name not in used]
    return Layout(list(features), has_next, unused)


def mask_columns(table: Table) -> dict[str, str]:
    """Each action that has an allowed_<action> column, and that column's name."""
    names = [name for name in table.names if folded(name).startswith(ALLOWED)]
    return {name[len(ALLOWED) :]: name for name in names}
