"""The traces that resetting an environment leaves in a log: false rows and next states."""

import numpy as np
import pandas as pd

from sfqi.logs.errors import counted
from sfqi.logs.order import Order, hashes
from sfqi.logs.schema import FEATURES, Schema
from sfqi.logs.statistics import FEW, UNLIKELY, binomial_tail
from sfqi.logs.table import Table


def jumps(table: Table, schema: Schema, rows: np.ndarray, following: np.ndarray) -> np.ndarray:
    """How far the state moves from each of `rows`, in standard deviations."""
    total = np.zeros(len(rows))
    for name in schema.having("number")[:20]:
        values, twin = table.numbers(name), schema.twins.get(name)
        if twin or (not schema.has_next and len(pd.unique(values[:1000])) > 2):
            after = table.numbers(twin)[rows] if twin else values[following]
            total += np.nan_to_num((after - values[rows]) / (np.nan_to_num(values).std() or 1)) ** 2
    return np.sqrt(total)


def reset_rows(table: Table, schema: Schema, order: Order, flagged: np.ndarray) -> np.ndarray:
    """Gymnasium's vector environments spend the step after an end on a reset, which pays 0.

    That row starts from the final state. But so does a first row, if the final state was
    overwritten by the next episode's start; the two differ in where the jump lies.
    """
    rows, declared = order.rows, table.columns.autoreset
    paid, later = table.numbers("reward")[rows] != 0, np.roll(rows, -1)
    streams = pd.factorize(table.tasks)[0][rows] if table.find("episode") else order.groups
    suspects = np.append(False, flagged[:-1] & (np.diff(streams) == 0)) & ~flagged
    n_ends = suspects.sum()
    if schema.has_next:
        # Episodes may be numbered in turn, so the row above in the file is tried too.
        finals = np.where(flagged[rows.argsort()], order.next_states, 0)
        own = order.states[rows]
        suspects &= own == np.roll(finals[rows], 1)
        suspects |= (own == np.roll(finals, 1)[rows]) & order.starts & ~flagged
    if declared is not None:
        return suspects & ~paid & declared
    if paid[suspects].any() or suspects.sum() < max(3, 0.8 * n_ends):
        return suspects & False
    states = order.states if schema.has_next else hashes(table, schema.having(*FEATURES)[:600])
    reached = order.next_states[rows] if schema.has_next else states[later]
    if (states[rows[suspects]] == states[rows[0]]).mean() > 0.9:
        return suspects & False
    own, before = (jumps(table, schema, rows[at], later[at]).mean() for at in (suspects, flagged))
    is_odd = (1 - paid[~suspects].mean()) ** suspects.sum() < UNLIKELY
    restarts = reached == states[rows[0]]
    if len(pd.unique(states[rows[suspects]])) > 0.9 * suspects.sum() > FEW / 2:
        is_sure = own > 2 * before or (is_odd and paid[order.starts & ~suspects].mean() > 0.5)
    else:
        # Among a few states, a reset leads to the first, from states that nothing else leaves.
        is_final = ~np.isin(states[rows], states[rows[~suspects]])
        is_sure = restarts[suspects].all() and is_final[suspects].sum() >= FEW / 2
    if is_sure or (is_odd and schema.has_next and paid[order.starts & ~suspects].all()):
        return suspects
    if is_odd and schema.has_next and before <= 1.5 * own:
        readings = {"it is a reset": {"autoreset": True}, "it is a step": {"autoreset": False}}
        table.found.ask("after each end comes a row from the same state that pays 0", readings)
    return suspects & False


def crosses_a_reset(table: Table, order: Order, cut: np.ndarray) -> bool:
    """Whether the next states of cut-off rows are rather the starts of other episodes."""
    states, reached, inner = (
        order.states[order.rows],
        order.next_states[order.rows],
        order.continues,
    )
    if not (order.marked and cut.any() and inner.any()):
        return False
    starts = np.isin(reached, states[order.starts])
    tests = [(starts[cut], starts[inner].mean())]
    # Where every state can be a start, only that of the very next row tells.
    for below in (np.roll(states, -1), np.roll(order.states, -1)[order.rows]):
        chance = (reached == np.resize(below[cut], len(cut)))[inner].mean()
        tests.append(((reached == below)[cut], chance))
    if any(hits.mean() > (1 + 2 * p) / 3 and binomial_tail(hits, p) < 0.001 for hits, p in tests):
        problem = "whose next state is the start of another episode"
        table.found.notes.append(f"left out {counted(cut.sum(), 'cut-off row')} {problem}")
        return True
    return False
