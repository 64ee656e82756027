"""What each column of a table is, as far as its name and its own cells tell."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from sfqi.logs.columns import ALLOWED, ROLES, folded, matches, rename_advice, words
from sfqi.logs.errors import LogError, listing, option, quoted
from sfqi.logs.frames import first_value
from sfqi.logs.labels import FLAGS, MISSING, NUMBER, in_order, label
from sfqi.logs.table import Table
from sfqi.logs.times import EPOCH, holds_times

# Names are matched as `words` gives them.
ID = r"_?(id|uuid|guid|key|no|num|number|nr|index|idx)"
PEOPLE = "patient|subject|participant|user|student|learner|person|customer|client|visitor|player"
PERSON = re.compile(
    rf"(\w+_)?({PEOPLE}|member|account){ID}|uid|pid|mrn|u?subjid|ssn|(full|last|sur)_?name"
)
BARE_PERSON = re.compile(rf"({PEOPLE})(_?name)?")
STREAM = re.compile(rf"(env|worker)({ID})?")
SESSION = re.compile(
    rf"(\w+_)?(episode|ep|session|trajectory|traj|rollout|run|game|(icu)?stay|hadm|admission){ID}"
    r"|trajectory|traj|rollout|episodes"
)
IDENTIFIER = re.compile(r"(\w+_)?(id|uuid|guid)|unnamed(_\d+)?|row_?(names?|num|number)")
ROW_NUMBER = re.compile(r"index|idx|level_0")
TIME = re.compile(r"(\w+_)?(time_?stamp|date_?time)(_(utc|ms|s))?|time_?step|step" + ID)
DATE = re.compile(r"(\w+_)?date")
CLOCK = re.compile(r"(\w+_)?(time|at|ts)(_\w+)?|t")
POLICY = r"(action|logging|logged|behaviou?r|policy|treatment|assignment|rand\w*)(_policy)?_"
PROPENSITY = re.compile(
    rf"(infos?_)?({POLICY})?(propensity|propensities|p_?score|log_?probs?)(_score)?"
    rf"|{POLICY}(probs?|probability|logp)|prob_action"
)
ENDING = re.compile(
    r"(next_|is_|episode_)?(?P<negated>not?n?_?)?"
    r"(dones?|absorbing|end|ended|last|final|finished|game_over|terminal|timeout)"
)
STARTING = re.compile(r"is_first|episode_starts?|new_episode")
WHOLE_EPISODE = re.compile(r"ep(isode)?_(len|length|returns?|rewards?)|(returns?|rewards?)_to_go")
EMAIL = re.compile(r"[^\s@]+@[\w.-]+\.[a-z]+")
MASK = re.compile(rf"({ALLOWED}|action_masks?_)(.+)")
# Text that is meant as a number, though it may need mending: 1,5 or $1,200.50 or 12%.
MEANT_AS_NUMBER = re.compile(
    r"[-+−(]?[$€£¥]? ?[-+−]?(\d{1,3}([.,'’\s]\d{3})+([.,]\d+)?|\d*[.,]?\d+)(e[-+]?\d+)? ?[)%$€£-]?"
)
WITH_UNIT = re.compile(r"[-+]?\d[\d.,]* ?([^\d\s.,+-]{1,6})")
# The days by which spreadsheets count dates passed this in 1927.
SERIAL_DATE = 1e4
SAMPLE, MANY_VALUES, ENOUGH_ROWS = 5000, 20, 30
FEATURES = ("number", "category")


@dataclass(frozen=True)
class Schema:
    """The role of each column but the next values. Features are "number" or "category".

    twins: for a column with a next value, the column of that. actions: the parts of the action.
    chosen: the features that the user or a model has named, which no rule may take away.
    owners: the columns that together name an episode, or the person whose episodes these are.
    """

    roles: dict[str, str]
    twins: dict[str, str]
    actions: list[str]
    chosen: set[str]
    owners: list[str] = field(default_factory=list)

    def having(self, *roles: str) -> list[str]:
        return [name for name, role in self.roles.items() if role in roles]

    @property
    def has_next(self) -> bool:
        return bool(self.twins)

    @property
    def open_features(self) -> list[str]:
        """The features that could turn out to be something else."""
        named = self.chosen | set(self.twins)
        return [name for name in self.having(*FEATURES) if name not in named]


def find_schema(table: Table, myopic: bool, variables: Sequence[str] | None = None) -> Schema:
    """Given a model's `variables`, they are the features whatever their names suggest."""
    columns, actions = table.columns, _action_columns(table)
    roles = {table.require("reward"): "reward"}
    roles |= {found: role for role in ROLES if (found := table.find(role))}
    roles |= dict.fromkeys(actions, "action")
    for mask in mask_columns(table).values():
        roles[table.find(mask) or table.find(columns.next_of(mask)) or mask] = "mask"
    for role in ("terminal", "truncated"):
        name = (getattr(columns, role) or "").rpartition("=")[0]
        # A next value that marks ends stays one, and a later log may have the role's own column.
        if name and not table.find(columns.present_of(name) or role):
            roles[table.require(name)] = role
    # A next action or reward, as in SARSA logs, is not a feature's next value.
    reserved = {table.find(columns.next_of(name)) for name in (*ROLES, *roles)} | set(roles)
    twins = {n: table.find(columns.next_of(n)) for n in table.cells if n not in reserved}
    names = in_order(twins.keys() - set(twins.values()))
    chosen = _chosen(table, names) if variables is None else set(map(table.find, variables))
    roles |= dict.fromkeys(_propensities(table, actions, set(names) - chosen), "propensity")
    if columns.cluster and table.require(columns.cluster) not in {*roles, *chosen}:
        roles[table.require(columns.cluster)] = "identifier"
    is_open = variables is None and not columns.features
    for name in [each for each in names if each not in roles]:
        if name in chosen:
            roles[name] = _kind(table, name)
        elif told := _role_by_name(table, name, bool(twins[name])):
            roles[name] = told
        else:
            roles[name] = (
                _role_by_cells(table, name, bool(twins[name])) if is_open else "not chosen"
            )
    if is_open and not set(roles.values()) & set(FEATURES):
        # With nothing else to go by, a state_id is the state.
        for name in set(names) - {table.find(columns.cluster or "")}:
            if words(name).endswith("_id") and not is_personal(words(name)):
                roles[name] = _kind(table, name) if _recurs(table, name) else roles[name]
    paired = {n: t for n in names if (t := twins[n]) and roles[n] in (*FEATURES, "not chosen")}
    schema = Schema(roles, paired, actions, {name for name in chosen if name})
    if variables is None:
        _check_twins(table, schema)
    schema.owners.extend([*_owners(table, schema, myopic), *schema.having("episode")])
    roles |= {name: "episode" for name in schema.owners if roles[name] == "identifier"}
    return schema


def mask_columns(table: Table) -> dict[str, str]:
    """Each action that has a column allowed_<action> or its next value, and the former's name."""
    names = (table.columns.present_of(name) or name for name in table.cells)
    found = ((name, MASK.fullmatch(folded(name))) for name in names)
    return {name[len(match[1]) :]: name for name, match in found if match}


def is_personal(key: str) -> bool:
    """Whether a name, in `words`, is that of a person's or a session's identifier."""
    return bool(PERSON.fullmatch(key) or SESSION.fullmatch(key))


def refined(groups: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """A number from 0 for each pair of a group and a code, which rises with both."""
    return pd.factorize(groups.astype(np.int64) * (codes.max() + 2) + codes, sort=True)[0]


def _action_columns(table: Table) -> list[str]:
    """An action in several parts is action_0, action_1 and so on, even if one was renamed."""
    named = table.find("action")
    is_part = re.compile(r"actions?_\d+").fullmatch
    if named and not is_part(folded(table.original(named))):
        return [named]
    parts = [name for name in table.cells if name == named or is_part(folded(name))]
    place = {name: table.original(name) if name == named else name for name in parts}
    parts.sort(key=lambda name: int(re.findall(r"\d+", place[name])[-1]))
    return parts or [table.require("action")]


def _chosen(table: Table, names: list[str]) -> set[str | None]:
    chosen: set[str | None] = set()
    for key in ("features", "categorical", "keep"):
        for pattern in getattr(table.columns, key):
            if not (found := {name for name in names if matches(name, [pattern])}):
                raise LogError(
                    f"{table.source}: in {option(f'Columns.{key}')}, "
                    f"no feature column matches {quoted(pattern)}"
                )
            chosen |= found
    return chosen


def _propensities(table: Table, actions: list[str], free: set) -> list[str]:
    """One column for the logged action, or one such as prob_<action> for each action."""
    if named := table.find(table.columns.propensity or ""):
        return [named]
    if named_so := [name for name in free if PROPENSITY.fullmatch(words(name))]:
        return sorted(named_so)
    prefix = re.compile(r"(action_)?(propensity|pscore|probs?|probability)_(.+)")
    per_action = {found[3]: name for name in free if (found := prefix.fullmatch(folded(name)))}
    if len(per_action) < 2 or len(actions) > 1:
        return []
    logged = set(map(folded, table.coded(actions[0])[1])) - {""}
    return sorted(per_action.values()) if logged <= set(per_action) else []


def _role_by_name(table: Table, name: str, has_twin: bool) -> str | None:
    key, column = words(name), table.column(name)
    if column.dtype.kind == "O" and isinstance(first_value(column), dict | set | list):
        return "free text"
    if holds_times(column) or (TIME.fullmatch(key) and not has_twin):
        return "time"
    if CLOCK.fullmatch(key) or TIME.fullmatch(key) or DATE.fullmatch(key):
        least = SERIAL_DATE if DATE.fullmatch(key) else EPOCH
        is_numeric = column.dtype.kind in "fiu" and column.notna().any()
        return "time" if is_numeric and column.min() >= least else None
    if ENDING.fullmatch(key) or STARTING.fullmatch(key):
        if column.nunique() < 9 and {each.casefold() for each in table.coded(name)[1]} <= {*FLAGS}:
            return "start flag" if STARTING.fullmatch(key) else "end flag"
        return None
    # With a next value, a customer_number counts customers, and a room_id is a state.
    if has_twin:
        return "identifier" if key == "id" or (is_personal(key) and key.endswith("id")) else None
    is_whole = column.dtype.kind in "iu" and not table.find("level_1")
    if is_personal(key) or IDENTIFIER.fullmatch(key):
        return "identifier"
    if is_whole and (ROW_NUMBER.fullmatch(key) or STREAM.fullmatch(key)):
        return "identifier"
    if BARE_PERSON.fullmatch(key):
        # A column `student` may say who, but also yes or no, or what kind.
        values = set(table.coded(name)[1]) - MISSING
        numbered = all(re.search(r"\d", value) for value in values)
        return "identifier" if len(values) > 12 or (numbered and len(values) > 2) else None
    return "outcome" if WHOLE_EPISODE.fullmatch(key) else None


def _role_by_cells(table: Table, name: str, has_twin: bool) -> str:
    column, kind = table.column(name), _kind(table, name)
    if kind == "number":
        counts_rows = column.dtype.kind in "iu" and len(column) >= ENOUGH_ROWS and not has_twin
        counts_rows = counts_rows and (np.diff(column.to_numpy(float, na_value=0)) == 1).all()
        return "identifier" if counts_rows else kind
    # Text is no category if most of it is never seen twice, or if it is sentences.
    codes, labels = table.coded(name)
    counts = np.bincount(codes, minlength=len(labels))[labels != ""]
    length = np.mean([len(text.split()) for text in labels[labels != ""][:SAMPLE]] or 0)
    if np.mean([bool(EMAIL.fullmatch(text)) for text in labels[codes[:SAMPLE]] if text] or 0) > 0.5:
        return "identifier"
    rare = (counts == 1).sum()
    never_repeats = rare == len(counts) >= (2 if length > 1.5 else 5) and not has_twin
    if never_repeats or rare > max(MANY_VALUES, counts.sum() / 2):
        return "free text" if length > 1.5 else "identifier"
    return "free text" if len(counts) > MANY_VALUES and length > 5 else kind


def _kind(table: Table, name: str) -> str:
    column = table.column(name)
    if matches(name, table.columns.categorical):
        return "category"
    if isinstance(column.dtype, pd.CategoricalDtype) and column.nunique() <= MANY_VALUES:
        return "category"
    if column.dtype.kind in "fiubm":
        is_code = IDENTIFIER.fullmatch(words(name)) and not matches(name, table.columns.features)
        return "category" if is_code and column.nunique() <= 100 else "number"
    filled = column.dropna()
    cells = filled.iloc[:: 1 + len(filled) // SAMPLE].astype(object).map(label).astype(str)
    counts = cells[~cells.str.lower().isin(MISSING)].str.lower().value_counts()
    numeric = [
        text in ("true", "false") or bool(NUMBER.fullmatch(text) or MEANT_AS_NUMBER.fullmatch(text))
        for text in counts.index
    ]
    units = {found and found[1] for found in map(WITH_UNIT.fullmatch, counts.index)}
    if len(counts) > MANY_VALUES and len(units) == 1 and None not in units:
        return "number"
    if numeric.count(False) > MANY_VALUES and sum(numeric) < 0.9 * len(numeric):
        return "category"  # such as typed answers, of which many are numbers
    if counts.empty:
        return "number" if cells.nunique() < 2 else "category"
    return "number" if counts[numeric].sum() >= counts.sum() / 2 else "category"


def _recurs(table: Table, name: str) -> bool:
    return table.column(name).nunique() < len(table)


def _owners(table: Table, schema: Schema, myopic: bool) -> list[str]:
    """The columns that say whose rows these are, so that different people's are never joined."""
    named = schema.having("episode")
    # Steps that never repeat, or times that seldom do, show that the rows are told apart already.
    clock = [*schema.having("step"), *schema.having("time")][:1]
    groups, owners = refined(table.files, pd.factorize(table.tasks)[0]), []

    def split(groups: np.ndarray, names: Sequence[str]) -> np.ndarray:
        for name in names:
            groups = refined(groups, pd.factorize(table.column(name))[0])
        return groups

    def are_unique(groups: np.ndarray) -> bool:
        return bool(clock) and split(groups, clock).max() + 1 == len(table)

    groups = split(groups, named)
    if named and table.find("step") and are_unique(groups):
        return []
    by_kind = defaultdict(list)
    for name in schema.having("identifier"):
        key = words(name)
        is_person = any(each.fullmatch(key) for each in (PERSON, BARE_PERSON, STREAM))
        is_person |= key == "id" and _recurs(table, name)
        is_session = SESSION.fullmatch(key) and table.column(name).notna().all()
        by_kind["person" if is_person else "session" if is_session else "other"].append(name)
    for name in by_kind["person"] + by_kind["session"]:
        # A day's episode that serves another customer in each row is not theirs.
        if not named or split(groups, [name]).max() < 0.75 * len(table):
            owners.append(name)
            groups = split(groups, [name])
    if myopic or table.columns.one_step or (are_unique(groups) and (owners or schema.has_next)):
        return owners
    texts = [name for name in schema.open_features if schema.roles[name] == "category"]
    for name in by_kind["other"] + texts:
        finer, values = split(groups, [name]), table.column(name).nunique()
        in_blocks = np.count_nonzero(np.diff(finer)) == finer.max()
        in_blocks &= name in by_kind["other"] or (values > MANY_VALUES and not schema.has_next)
        in_blocks &= not owners and all(values > table.column(each).nunique() for each in named)
        explains = not are_unique(groups) and are_unique(finer)
        if groups.max() < finer.max() < len(table) / 2 and (in_blocks or explains):
            return [*owners, name]
    return owners


def _check_twins(table: Table, schema: Schema) -> None:
    columns = table.columns
    if columns.next_name and not schema.has_next:
        raise LogError(
            f"{table.source}: no two columns are named like 'x' and {quoted(columns.next_of('x'))}"
        )
    # Read as a feature, a next value would show the policy the future.
    if orphans := [name for name in schema.open_features if columns.present_of(name)]:
        raise LogError(
            f"{table.source}: {listing(orphans)} has no column for its present value; "
            f"pair the two with {rename_advice()}, or choose columns with "
            f"{option('Columns.ignore')} or {option('Columns.features')}"
        )
    if columns.arrival and schema.has_next:
        arrival = option("Columns.arrival", True)
        raise LogError(f"{table.source}: {arrival} is for tables with no next-state columns")
