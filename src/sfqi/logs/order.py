"""The order of a table's rows in time, where its episodes end, and which rows it has twice."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from sfqi.logs.errors import FEWEST_ROWS, LogError, Readings, counted, option, quoted
from sfqi.logs.schema import ENOUGH_ROWS, FEATURES, SAMPLE, Schema, refined
from sfqi.logs.statistics import FEW
from sfqi.logs.steps import StepScale, find_scale, step_counts
from sfqi.logs.table import Table
from sfqi.logs.times import read_times

MOST_COLUMNS, MOST_STREAMS = 600, 64
# Episodes of two steps with no flags have half of their rows follow on.
LEAST_SHARE = 0.4
AS_FILED: Readings = {"the file has them in order": {"sort": False}}
SORTING = AS_FILED | {"they need sorting": {"sort": True}}


@dataclass(frozen=True)
class Order:
    """`rows` sorts a table by task, episode and time. The next three arrays follow it.

    groups: the rows of one task, file and owner. continues: the next row is of the same episode.
    gaps: but steps are missing before it. scale: how the `step` column counts, if it does.
    marked: something tells episodes apart. is_known: or the rows follow on from each other.
    `times` follow the table. So do `states` and `next_states`, which are hashes.
    """

    rows: np.ndarray
    groups: np.ndarray
    continues: np.ndarray
    gaps: np.ndarray
    scale: StepScale | None
    marked: bool
    is_known: bool
    times: np.ndarray | None
    states: np.ndarray
    next_states: np.ndarray

    @cached_property
    def starts(self) -> np.ndarray:
        return np.append(True, ~self.continues[:-1])

    def without(self, void: np.ndarray) -> "Order":
        """No row leads to these, and the steps, which counted them, give way to ranks."""
        states = np.where(np.isin(np.arange(len(self.states)), self.rows[void]), 0, self.states)
        return replace(self, states=states, scale=self.scale and StepScale())


def without_copies(table: Table, schema: Schema) -> Table:
    """Rows may be identical by chance. They are copies if all others have an identity of their own
    (an episode and a time, or a person), or if the whole log is repeated.
    """
    clock = schema.having("step", "time")
    keys = [*schema.owners, *clock]
    identities = pd.util.hash_array(pd.factorize(table.tasks)[0]) + hashes(table, keys)
    if keys and pd.Index(identities).is_unique:
        return table
    names = schema.having("action", "reward", "terminal", "truncated", *FEATURES)
    if not (schema.owners and schema.having("step")):
        names += [name for name in schema.having("identifier") if not name.startswith("Unnamed")]
    if pd.Index(identities + hashes(table, names[:10])).is_unique:
        return table
    rows = identities + hashes(table, [*names, *schema.twins.values()])
    first = ~pd.Index(rows).duplicated()
    period = len(rows) // np.gcd.reduce(np.unique(rows, return_counts=True)[1])
    values = (len(pd.unique(table.numbers(name))) for name in schema.having("number"))
    is_continuous = first.sum() >= ENOUGH_ROWS and any(n > 0.9 * first.sum() for n in values)
    is_apart = clock or first.mean() > 0.9 or (rows[1:] != rows[:-1]).all()
    if keys and is_apart and pd.Index(identities[first]).is_unique:
        kept = np.flatnonzero(first)
    else:
        repeats = (keys or is_continuous) and np.array_equal(rows[period:], rows[:-period])
        kept = np.arange(period if repeats else len(table))
    if n_copies := len(table) - len(kept):
        table.found.notes.append(f"left out {counted(n_copies, 'row')} that the log has twice")
    return table.take(kept) if n_copies else table


def find_order(
    table: Table, schema: Schema, flagged: np.ndarray, acted: np.ndarray | None
) -> Order:
    """`flagged` rows end episodes. `acted` is given where rows are to be joined to the next."""
    joined, named, counts = acted is not None, bool(table.find("episode")), step_counts(table)
    groups = refined(pd.factorize(table.tasks)[0], table.files)
    hashed = _hashed_states(table, schema, list(schema.twins)) if schema.twins else np.zeros((2, 0))
    if schema.has_next and len(schema.owners) == named:
        lag = _streams(*hashed[:, :SAMPLE])
        if not named or np.array_equal(hashed[1, :-lag], hashed[0, lag:]):
            groups = refined(groups, np.arange(len(table)) % lag)
    for name in schema.owners:
        # Numbered by label, so that the file's order changes nothing.
        codes, labels = table.coded(name, needed=joined or name == table.find("episode"))
        by_label = np.lexsort((labels.astype(str), np.array([len(each) for each in labels])))
        groups = refined(groups, by_label.argsort()[codes])
    times = _times(table, schema, groups, counts is not None, joined and counts is None)
    clock, marked = times if counts is None else counts, bool(schema.owners) or counts is not None
    rows = np.argsort(groups, kind="stable")
    same = np.diff(groups[rows]) == 0
    restarts = same & False
    if clock is not None and table.columns.sort is not False:
        strides = np.diff(clock[rows])
        falls = same & (strides < 0 if counts is None else strides <= 0)
        stray = falls & ~flagged[rows][:-1] & (clock[rows][1:] > clock.min())
        if counts is not None and _n_repeats(groups, counts):
            if (stray.any() and (named or joined)) or (named and joined):
                raise _disorder(table, groups, counts, rows[1:][stray])
            restarts, marked = falls, stray.sum() < 0.1 * falls.sum()
        elif counts is None and not (named or stray.any()) and falls.sum() < same.sum():
            restarts, marked = falls, marked or falls.any()  # each episode has a clock of its own
        elif falls.any():
            if joined and table.columns.sort is None:
                _check_sorting(table, schema, clock[rows], falls, same, flagged[rows])
            # A file with the newest row first has the rows of one day in that order too.
            backwards = np.arange(len(rows)) * (-1 if (strides[same] <= 0).all() else 1)
            rows = np.lexsort((backwards, clock, groups))
    if named and counts is None:
        restarts |= _numbered_anew(rows, same)
    for name in schema.having("start flag"):
        restarts, marked = restarts | table.flags(name)[rows][1:], True
    same &= ~restarts
    ended, is_known = flagged[rows][:-1], marked or joined
    if acted is not None:
        # An episode's first or last row may lack an action; one with a reward has lost its own.
        bounds = ~acted[rows] & (not named)
        if schema.owners or table.columns.skip_blank:
            bounds &= np.nan_to_num(table.numbers("reward")[rows]) == 0
        opens = table.columns.arrival and not acted[rows[0]]
        ended = ended | bounds[1:] if opens else ended & acted[rows][1:] | bounds[:-1]
        marked |= bool(schema.having("terminal", "truncated") or ended.any())
    elif schema.has_next and (chain := _chain(table, schema, rows, same & ~ended, hashed)):
        hashed = hashed if chain == list(schema.twins) else _hashed_states(table, schema, chain)
        if not marked:
            # Flags mark episodes only if the rows are in order, which shuffled ones are not.
            ended = ended | (same & (hashed[1, rows[:-1]] != hashed[0, rows[1:]]))
            marked, is_known = bool(ended.any() or table.find("truncated")), True
    continues = np.append(same & ~ended, False)
    scale, gaps = find_scale(None if counts is None else counts[rows], continues & marked)
    facts = scale, bool(marked), bool(is_known), times, hashed[0], hashed[1]
    return Order(rows, groups[rows], continues, gaps, *facts)


def hashes(table: Table, names: list[str], numeric: list[bool] | None = None) -> np.ndarray:
    """One number for each row's cells. Given which are `numeric`, it holds across columns."""
    total = np.zeros(len(table), dtype=np.uint64)
    for j, name in enumerate(names):
        if numeric is None:
            cells = pd.factorize(table.column(name))[0]
        elif numeric[j]:
            # One of two columns may have been stored in single precision.
            cells = np.nan_to_num(table.numbers(name), nan=1e38).clip(-3e38, 3e38).astype("f4") + 0
        else:
            codes, labels = table.coded(name)
            cells = pd.util.hash_array(labels)[codes]
        total = pd.util.hash_array(total + np.uint64(1)) ^ pd.util.hash_array(cells) * np.uint64(3)
    return total


def _hashed_states(table: Table, schema: Schema, names: list[str]) -> np.ndarray:
    """2 × rows: of the states and of the next states."""
    names = names[:: 1 + len(names) // MOST_COLUMNS]
    numeric = [schema.roles[n] == "number" or table.column(n).dtype.kind in "fiub" for n in names]
    twins = [schema.twins[name] for name in names]
    return np.array([hashes(table, names, numeric), hashes(table, twins, numeric)])


def _streams(states: np.ndarray, next_states: np.ndarray) -> int:
    """The number of environments that took turns to write the rows."""
    moves = states != next_states
    lags = range(1, min(MOST_STREAMS, moves.sum() // FEW) + 1)
    shares = np.array([(next_states[:-k] == states[k:])[moves[:-k]].mean() for k in lags])
    return int(np.argmax(shares > 0.8)) + 1 if len(lags) > 2 and np.median(shares) < 0.5 else 1


def _chain(
    table: Table, schema: Schema, rows: np.ndarray, same: np.ndarray, hashed: np.ndarray
) -> list[str]:
    """The variables by which rows lead to the state of the row after, more than if shuffled."""
    pairs, names = np.flatnonzero(same)[:SAMPLE], list(schema.twins)
    rows, later = rows[pairs], rows[pairs + 1]
    if (moves := hashed[0, rows] != hashed[1, rows]).sum() < FEW:
        follows = (hashed[1, rows] == hashed[0, later]).all()
        return names if follows and (moves.any() or table.find("truncated")) else []
    both, n = table.take(np.append(rows, later)), len(rows)
    # Some next values may be noise that is drawn anew, so single variables are tried too.
    for some in (names, *([name] for name in names[:: 1 + len(names) // 100])):
        states, next_states = _hashed_states(both, schema, some)
        moves = states[:n] != next_states[:n]
        leaving, reached = next_states[:n][moves], states[n:][moves]
        if len(leaving) >= FEW:
            chance = (leaving == np.random.default_rng(0).permutation(reached)).mean()
            follows = (leaving == reached).mean() - chance > LEAST_SHARE * (1 - chance)
            if follows and (some is names or chance < 0.2):
                return some
    return []


def _times(
    table: Table, schema: Schema, groups: np.ndarray, has_counts: bool, needed: bool
) -> np.ndarray | None:
    """needed: they decide which rows are joined, so a doubt about them is a question."""
    is_step = bool(table.find("step")) and not has_counts
    if not (names := schema.having("step" if is_step else "time")):
        return None
    needed &= table.columns.sort is not False
    try:
        (times, *others), is_clock = read_times(table, names, groups)
    except LogError as error:
        if needed and any(table.column(n).groupby(groups).nunique().max() > 1 for n in names):
            advice = f"or keep the table's order with {option('Columns.sort', False)}"
            raise LogError(f"{error}, {advice}") from None
        return None
    rows, is_trusted = np.lexsort((times, groups)), table.columns.sort or not is_clock
    if any(not np.array_equal(rows, np.lexsort((other, groups))) for other in others):
        problem, readings = "leaves the day and the month in doubt (write 2024-01-31)", AS_FILED
    elif not (is_trusted or np.array_equal(rows, np.argsort(groups, kind="stable"))):
        problem, readings = "has no dates", SORTING
    else:
        return times
    if needed:
        table.found.ask(
            f"{quoted(names[0])} {problem}, and the rows are not in its order", readings
        )
    return None


def _n_repeats(groups: np.ndarray, times: np.ndarray) -> int:
    return int(len(groups) - refined(groups, pd.factorize(times)[0]).max() - 1)


def _disorder(table: Table, groups: np.ndarray, steps: np.ndarray, stray: np.ndarray) -> LogError:
    if not table.find("episode"):
        problem = "the steps are out of order; sort the rows by time, or add an episode column"
        return LogError(f"{table.place(stray[0], 'step')}: {problem}")
    row = int(pd.MultiIndex.from_arrays([groups, steps]).duplicated().argmax())
    return LogError(
        f"{table.place(row, 'step')}: its episode has this step twice; if episodes are numbered "
        f"within people, name their column, as in {option('Columns.rename', {'OLD': 'person_id'})}"
    )


def _check_sorting(
    table: Table,
    schema: Schema,
    times: np.ndarray,
    falls: np.ndarray,
    same: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Hours or months that start again contradict the file's order as a shuffle would not."""
    groups = np.append(0, np.cumsum(~same))
    sizes, n_falls = np.bincount(groups), np.bincount(groups[1:], falls)
    wraps = (n_falls == 1) & (times[np.append(~same, True)] < times[np.append(True, ~same)])
    if (wraps | (n_falls == 0)).all() and (sizes[wraps] - 2).sum() >= 2 * FEWEST_ROWS:
        problem = "seems to start again within episodes"
    elif _n_repeats(groups, times) > 0.05 * len(times) and (np.diff(times)[same] > 0).any():
        problem = "often has one value twice"
    elif (falls == same).all() and (ends[1:] & same).any() and not (ends[:-1] & same).any():
        problem = "counts down to the ends of episodes"
    else:
        return
    name = quoted(table.original(schema.having("step", "time")[0]))
    table.found.ask(f"{name} {problem}, and the rows are not in its order", SORTING)


def _numbered_anew(rows: np.ndarray, same: np.ndarray) -> np.ndarray:
    """Where an episode's label comes back in another block of the file, as after a second run."""
    apart = np.abs(np.diff(rows)) != 1
    sizes = np.diff(np.flatnonzero(np.concatenate([[True], apart | ~same, [True]])))
    return apart & ((sizes > 1).mean() > 0.9 and (same & apart).sum() > 0.5 * (~same).sum() > 0)
