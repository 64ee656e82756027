"""The role of each column of a table, as far as its name and its cells tell."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sfqi.logs.columns import ALLOWED, ROLES, folded, matches, rename_advice, words
from sfqi.logs.errors import LogError, listing, option, quoted
from sfqi.logs.frames import first_value
from sfqi.logs.labels import FLAGS, MISSING, in_order
from sfqi.logs.table import Table
from sfqi.logs.times import EPOCH, SERIAL_DATE, holds_times

# Names are matched as `words` gives them.
ID = r"_?(id|uuid|guid|key|no|num|number|nr|index|idx)"
PEOPLE = "patient|subject|participant|user|student|learner|person|customer|client|visitor|player"
PERSON = re.compile(rf"(\w+_)?({PEOPLE}|member|account){ID}|uid|pid|mrn|u?subjid")
BARE_PERSON = re.compile(rf"({PEOPLE})(_?name)?")
SESSION = re.compile(
    rf"(\w+_)?(episode|ep|session|trajectory|traj|rollout|run|game|(icu)?stay|hadm|admission){ID}"
    r"|trajectory|traj|rollout|episodes"
)
IDENTIFIER = re.compile(r"(\w+_)?(id|uuid|guid)|unnamed(_\d+)?|row_?(names?|num|number)")
ROW_NUMBER = re.compile(r"index|idx|level_0")
CODE = re.compile(r"\w+_id")
TIME = re.compile(r"(\w+_)?(time_?stamp|date_?time)(_(utc|ms|s))?|time_?step|step" + ID)
DATE = re.compile(r"(\w+_)?date")
CLOCK = re.compile(r"(\w+_)?(time|at|ts)(_\w+)?|t")
POLICY = r"(action|logging|logged|behaviou?r|policy|treatment|assignment|rand\w*)(_policy)?_"
PROPENSITY = re.compile(
    rf"(infos?_)?({POLICY})?(propensity|propensities|p_?score|log_?probs?)(_score)?"
    rf"|{POLICY}(probs?|probability|logp)|prob_action"
)
ENDING = re.compile(
    r"(is_|episode_)?(dones?|absorbing|end|ended|last|final|finished|game_over|terminal|timeout)"
)
WHOLE_EPISODE = re.compile(r"ep(isode)?_(len|length|returns?|rewards?)|(returns?|rewards?)_to_go")
MASK = re.compile(rf"({ALLOWED}|action_masks?_)(.+)")


@dataclass(frozen=True)
class Layout:
    """What the columns of one table are for.

    twins: each column that may be a feature, and the column of its next value if it has one.
    actions: the action's column, or those of its parts. episodes: the columns that name episodes.
    roles: the role of each column that is no feature.
    """

    twins: dict[str, str | None]
    has_next: bool
    actions: list[str]
    episodes: list[str]
    time: str | None
    propensities: list[str]
    roles: dict[str, str]


def find_layout(table: Table, variables: Sequence[str] | None = None) -> Layout:
    """Given a model's `variables`, they are the features whatever their names suggest."""
    columns = table.columns
    actions = _action_columns(table)
    table.column("reward")
    roles = {found: role for role in ROLES if (found := table.find(role))}
    roles |= dict.fromkeys(actions, "action")
    for mask in mask_columns(table).values():
        roles[table.find(mask) or table.find(columns.next_of(mask)) or mask] = "mask"
    propensities = _propensity_columns(table, actions, variables or ())
    roles |= dict.fromkeys(propensities, "propensity")
    # A next action or reward, as in SARSA logs, is not a feature's next value.
    reserved = {table.find(columns.next_of(name)) for name in (*ROLES, *roles)} | set(roles)
    twins = {
        name: table.find(columns.next_of(name)) for name in table.names if name not in reserved
    }
    nexts = set(twins.values())
    twins = {name: twin for name, twin in twins.items() if name not in nexts}
    chosen = _chosen(table, twins) if variables is None else set(map(table.find, variables))
    for name, twin in twins.items():
        if not twin and name not in chosen and table.is_repeated(name) and any(twins.values()):
            roles[name] = "named twice"
        elif name not in chosen and (role := _bookkeeping_role(table, name, bool(twin))):
            roles[name] = role
    if variables is None and set(twins) <= set(roles):
        # With nothing else to go by, a state_id is the state.
        for name in twins:
            if CODE.fullmatch(words(name)) and not is_personal(words(name)):
                del roles[name]
    has_next = any(twin and name not in roles for name, twin in twins.items())
    twins = {name: twin for name, twin in twins.items() if name not in roles}
    if variables is None:
        _check_twins(table, twins, has_next)
    episodes = _episode_columns(table, roles)
    roles |= dict.fromkeys(episodes, "episode")
    times = [name for name, role in roles.items() if role == "time"]
    # Beside a date of birth or of enrolment, the time of the row is the one that varies most.
    time = max(times, key=lambda name: table.column(name).nunique(), default=None)
    return Layout(twins, has_next, actions, episodes, time, propensities, roles)


def mask_columns(table: Table) -> dict[str, str]:
    """Each action that has a column allowed_<action> or its next value, and the former's name."""
    names = (table.columns.present_of(name) or name for name in table.names)
    found = ((name, MASK.fullmatch(folded(name))) for name in names)
    return {name[len(match[1]) :]: name for name, match in found if match}


def is_personal(key: str) -> bool:
    """Whether a name, in `words`, is that of a person's or a session's identifier."""
    return bool(PERSON.fullmatch(key) or SESSION.fullmatch(key))


def as_flags(table: Table, name: str) -> np.ndarray | None:
    """A column's values, if each of them says yes or no."""
    column = table.column(name)
    if column.dtype.kind in "fiu" and not column.iloc[:100].dropna().isin([0, 1]).all():
        return None
    try:
        return table.flags(name)
    except LogError:
        return None


def _action_columns(table: Table) -> list[str]:
    """An action in several parts is action_0, action_1 and so on, even if one was renamed."""
    named = table.find("action")
    is_part = re.compile(r"actions?_\d+").fullmatch
    if named and not is_part(folded(table.original(named))):
        return [named]
    parts = [name for name in table.names if name == named or is_part(folded(name))]
    if not parts:
        table.column("action")
    place = {name: table.original(name) if name == named else name for name in parts}
    return sorted(parts, key=lambda name: int(re.findall(r"\d+", place[name])[-1]))


def _propensity_columns(table: Table, actions: list[str], variables: Sequence[str]) -> list[str]:
    """One column for the logged action, or one such as prob_<action> for each action."""
    columns = table.columns
    if columns.propensity and (named := table.find(columns.propensity)):
        return [named]
    if columns.propensity and not variables:
        raise LogError(
            f"{table.source}: {option('Columns.propensity')} names no column: "
            f"{quoted(columns.propensity)}"
        )
    free = [
        name
        for name in table.names
        if name not in variables
        and not matches(name, columns.features)
        and not columns.present_of(name)
    ]
    if named_so := [name for name in free if PROPENSITY.fullmatch(words(name))]:
        return named_so
    prefix = re.compile(r"(action_)?(propensity|pscore|probs?|probability)_(.+)")
    per_action = {found[3]: name for name in free if (found := prefix.fullmatch(folded(name)))}
    if len(per_action) > 1 and len(actions) == 1:
        logged = set(map(folded, pd.unique(table.labels(actions[0], needed=False)))) - {""}
        if logged <= set(per_action):
            return list(per_action.values())
    return []


def _chosen(table: Table, twins: dict[str, str | None]) -> set[str | None]:
    """The columns that the user has named as features."""
    chosen: set[str | None] = set()
    for key in ("features", "categorical"):
        for pattern in getattr(table.columns, key):
            found = {name for name in twins if matches(name, [pattern])}
            if not found:
                raise LogError(
                    f"{table.source}: in {option(f'Columns.{key}')}, "
                    f"no feature column matches {quoted(pattern)}"
                )
            chosen |= found
    return chosen


def _bookkeeping_role(table: Table, name: str, has_twin: bool) -> str | None:
    key, column = words(name), table.column(name)
    if column.dtype.kind == "O" and isinstance(first_value(column), dict | set | list):
        return "free text"
    if holds_times(column) or (TIME.fullmatch(key) and not has_twin):
        return "time"
    if CLOCK.fullmatch(key) or TIME.fullmatch(key) or DATE.fullmatch(key):
        least = SERIAL_DATE if DATE.fullmatch(key) else EPOCH
        return "time" if _is_numeric(column) and column.min() >= least else None
    # With a next value, a customer_number counts customers, and a room_id is a state.
    if has_twin:
        is_name = key == "id" or (is_personal(key) and key.endswith("id"))
        return "identifier" if is_name else None
    if is_personal(key) or IDENTIFIER.fullmatch(key):
        return "identifier"
    if ROW_NUMBER.fullmatch(key) and column.dtype.kind in "iu" and not table.find("level_1"):
        return "identifier"
    if BARE_PERSON.fullmatch(key) and _names_people(column):
        return "identifier"
    if WHOLE_EPISODE.fullmatch(key):
        return "outcome"
    if ENDING.fullmatch(key) and as_flags(table, name) is not None:
        return "end flag"
    return None


def _is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "fiu" and column.notna().any()


def _names_people(column: pd.Series) -> bool:
    """A column `student` may say who, but also yes or no, or what kind."""
    names = set(map(str, column.dropna().unique())) - MISSING
    numbered = all(re.search(r"\d", name) for name in names)
    return len(names) > 12 or (numbered and len(names) > 2 and not names <= set(FLAGS))


def _episode_columns(table: Table, roles: dict[str, str]) -> list[str]:
    """With no episode column, rows of different people or sessions are still never joined."""
    if named := table.find("episode"):
        return [named]
    found = {
        name: words(name)
        for name, role in roles.items()
        if role == "identifier" and table.column(name).notna().all()
    }
    people = [
        name
        for name, key in found.items()
        if PERSON.fullmatch(key) or BARE_PERSON.fullmatch(key) or key == "id"
    ]
    sessions = [name for name, key in found.items() if SESSION.fullmatch(key)]
    # A bare id that never repeats numbers the rows.
    people = [name for name in people if found[name] != "id" or not table.column(name).is_unique]
    return people + sessions


def _check_twins(table: Table, twins: dict[str, str | None], has_next: bool) -> None:
    columns = table.columns
    if columns.next_name and not has_next:
        raise LogError(
            f"{table.source}: no two columns are named like 'x' and {quoted(columns.next_of('x'))}"
        )
    if columns.features:
        return
    # Read as a feature, a next value would show the policy the future.
    if orphans := [name for name, twin in twins.items() if not twin and columns.present_of(name)]:
        raise LogError(
            f"{table.source}: {listing(in_order(orphans))} has no column for its present value; "
            f"pair the two with {rename_advice()}, or choose columns with "
            f"{option('Columns.ignore')} or {option('Columns.features')}"
        )
