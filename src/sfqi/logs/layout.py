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
    # A next action or reward, as in SARSA logs, is not a feature's next value.
    reserved = (*ROLES, *mask_columns(table).values())
    taken = {table.find(name) for each in reserved for name in (each, columns.next_of(each))}
    twins = {name: table.find(columns.next_of(name)) for name in table.names if name not in taken}
    has_next = any(twins.values())
    if features is None:
        features = in_order(_features(table, twins, has_next))
    if not features:
        raise LogError(f"{table.source}: there are no feature columns")
    check_limit(table.source, "features", len(features))
    used = {table.find(name) for each in features for name in (each, columns.next_of(each))}
    unused = [] if columns.features else [name for name in twins if name not in used]
    return Layout(list(features), has_next, unused)


def _features(table: Table, twins: dict[str, str | None], has_next: bool) -> list[str]:
    """`twins` has each column without a role, and the column of its next value if there is one."""
    columns, nexts = table.columns, set(twins.values())
    if columns.next_name and not has_next:
        raise LogError(
            f"{table.source}: no two columns are named like 'x' and {quoted(columns.next_of('x'))}"
        )
    candidates = [name for name in twins if name not in nexts]
    if columns.features:
        for pattern in columns.features:
            if not any(matches(name, [pattern]) for name in candidates):
                raise LogError(f"{table.source}: no feature column matches {quoted(pattern)}")
        return [name for name in candidates if matches(name, columns.features)]
    # Read as a feature of a step table, a next value would show the policy the future.
    if orphans := [name for name in candidates if not twins[name] and columns.present_of(name)]:
        raise LogError(
            f"{table.source}: {listing(in_order(orphans))} has no column for its present value; "
            "pair the two with --rename, or choose columns with --ignore or --features"
        )
    return [name for name in twins if (twins[name] if has_next else not table.holds_words(name))]


def mask_columns(table: Table) -> dict[str, str]:
    """Each action that has a column allowed_<action> or its next value, and the former's name."""
    names = (table.columns.present_of(name) or name for name in table.names)
    return {name[len(ALLOWED) :]: name for name in names if folded(name).startswith(ALLOWED)}
