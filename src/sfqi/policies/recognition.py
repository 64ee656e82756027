"""Recognise the rows that a model was fitted on, from digests that single none of them out."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sfqi.logs.log import Log
from sfqi.regression.arrays import Array
from sfqi.rl.transitions import Transitions

# A run is so long that even someone who knows all but one bit of each row cannot guess it.
SHORTEST_RUN = 64
# A counter of the sketch adds up at least this many rows, so that one row is lost among them.
ROWS_PER_COUNTER, MOST_COUNTERS = 8, 2048
# The standard errors by which an overlap must exceed chance.
CERTAIN = 4.0
# 2⁶⁴ over the golden ratio, as in Fibonacci hashing.
MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Digests:
    """Of one log.

    Attributes:
        whole: Of all rows, in any order.
        length: The rows of a run: enough that no fresh log repeats one by chance.
        runs: Of runs of consecutive rows that cover each task. They show which rows recur.
        sketch: A count sketch (Charikar et al. 2002) of the distinct rows. It shows only how many
            recur, but in any order.
        chance: The share of a fresh log's rows that would equal some logged row (Good 1953).
    """

    whole: str
    length: int
    runs: list[str]
    sketch: list[int]
    chance: float

    @classmethod
    def of(cls, log: Log) -> "Digests":
        tasks, length = row_hashes(log), SHORTEST_RUN
        # Runs that repeat within these logs, even by half, would turn up in others.
        while _repeated([run for rows in tasks for run in _runs(rows, length // 2)]) > 0.01:
            length *= 2
        runs: list[str] = []
        for rows in tasks:
            every = _runs(rows, length)
            runs += [*every[::length], *every[-1:]]
        rows = np.concatenate(tasks)
        sketch = _sketch(rows, min(len(np.unique(rows)) // ROWS_PER_COUNTER, MOST_COUNTERS))
        whole = _digest(np.sort(rows))
        return cls(whole, length, sorted(set(runs)), sketch.tolist(), _repeated(rows.tolist()))

    def find(self, tasks: list[Array]) -> Array:
        """Flags of the rows that are among these, from each task's `row_hashes`."""
        if _digest(np.sort(np.concatenate(tasks))) == self.whole:
            return np.ones(sum(map(len, tasks)), dtype=bool)
        known, runs = set(self.runs), [_runs(rows, self.length) for rows in tasks]
        # A row that was added or removed breaks its run, whose other rows lie next to whole ones.
        margin = self.length * (not known <= set().union(*runs))
        flags = [np.zeros(len(rows), dtype=bool) for rows in tasks]
        for each, found in zip(runs, flags, strict=True):
            for first in (first for first, run in enumerate(each) if run in known):
                found[max(first - margin, 0) : first + self.length + margin] = True
        return np.concatenate(flags)

    def overlaps(self, rows: Array) -> bool:
        """Whether more of the rows with these hashes are among the log's than chance explains."""
        own, other = np.array(self.sketch, dtype=float), _sketch(rows, len(self.sketch))
        error = np.sqrt((own @ own) * (other @ other) / max(len(own), 1))
        return bool(own @ other > self.chance * len(rows) + CERTAIN * error)


def training_rows(
    log: Log, digests: list[Digests], fingerprints: Mapping[str, str]
) -> tuple[Array, bool]:
    """Flags of the log's rows that are known to be training rows, and whether others are too.

    Files of formats 1 and 2 have only `fingerprints`, each of which recognises one whole task.
    """
    hashes, pairs = row_hashes(log), zip(log.tasks, log.transitions, strict=True)
    seen = np.concatenate(
        [np.full(len(task), fingerprints.get(name) == _fingerprint(task)) for name, task in pairs]
    )
    for each in digests:
        seen |= each.find(hashes)
    return seen, any(each.overlaps(np.concatenate(hashes)[~seen]) for each in digests)


def row_hashes(log: Log) -> list[Array]:
    """For each task. Single precision makes them the same from any file format."""
    tables = [np.column_stack([t.features, t.actions, t.rewards]) for t in log.transitions]
    digests = [
        b"".join(hashlib.sha256(row).digest()[:8] for row in (table + 0.0).astype("<f4", order="C"))
        for table in tables
    ]
    return [np.frombuffer(each, "<u8") for each in digests]


def _fingerprint(task: Transitions) -> str:
    rows = np.column_stack([task.rewards, task.features[:, 0]]).astype(np.float32)
    return hashlib.sha256(np.sort(rows, axis=0).tobytes()).hexdigest()[:16]


def _digest(hashes: Array) -> str:
    return hashlib.sha256(hashes.tobytes()).hexdigest()[:12]


def _runs(rows: Array, length: int) -> list[str]:
    """The digest of the run that starts at each row. `length` is a power of 2."""
    for span in (2**k for k in range(length.bit_length() - 1)):
        rows = rows[:-span] * MIXER + rows[span:]
        rows ^= rows >> np.uint64(32)
    return [_digest(run) for run in rows]


def _repeated(items: list) -> float:
    """The share of the items that have a twin."""
    return sum(count for count in Counter(items).values() if count > 1) / max(len(items), 1)


def _sketch(rows: Array, size: int) -> Array:
    if not size:
        return np.zeros(0, dtype=int)
    distinct = np.unique(rows)
    signs = np.where(distinct % 2, 1, -1)
    return np.bincount((distinct // 2 % size).astype(int), signs, size).astype(int)
