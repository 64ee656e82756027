"""Cross-validate regressions on frozen Bellman targets.

Candidates cannot be compared by their own held-out TD errors, because each would set its own
targets, and a flat Q has the least noisy ones. With the same targets for all, the noise is common,
and what differs is the distance to the true Bellman backup.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.solution import ConvergenceWarning
from sfqi.rl.batch import Batch, Designs, Targets, flatten
from sfqi.rl.fitter import Fitter
from sfqi.tuning.folds import assign_folds, sampling_units

N_FOLDS = 5
# Large logs use only as many of the folds as it takes to hold out this many rows.
ENOUGH_ROWS = 4000
STEP = 2.0
MAX_STEPS = 40
# Noiseless logs gain from every smaller λ. An error of this share of their variance is enough.
EXACT = 1e-7
# The path ends after this many values of λ in a row that fail to cut the error by MIN_GAIN.
PATIENCE = 2
MIN_GAIN = 1e-4
# These fits are only compared with each other, which needs less accuracy than the final one.
TOLERANCE = 3e-3
MAX_ITERATIONS = 1000


def loosened(fitter: Fitter) -> Fitter:
    fitter.restart(TOLERANCE, MAX_ITERATIONS)
    return fitter


def loose_fit(fitter: Fitter, targets: Targets, lam: float) -> Any:
    """The Q of a `loosened` fitter."""
    with warnings.catch_warnings():
        # A loose fit can only lose the comparison. The final fit is the one that is certified.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return fitter.fit(targets, lam)


@dataclass(frozen=True)
class Curve:
    """Squared errors of the held-out rows (λ × rows), for falling values of λ."""

    lams: Array
    squares: Array

    @property
    def best(self) -> int:
        """The largest λ whose error is within one paired standard error of the least.

        Of two values that predict equally well, the larger makes the iteration more stable.
        """
        excess = self.squares - self.squares[self.squares.mean(axis=1).argmin()]
        margins = excess.std(axis=1) / np.sqrt(excess.shape[1])
        return int(np.argmax(excess.mean(axis=1) <= margins))

    @property
    def lam(self) -> float:
        return float(self.lams[self.best])

    @property
    def error(self) -> float:
        return float(self.squares.mean(axis=1).min())


class CrossValidation:
    """A batch's folds. `task`, `fold` and `unit` (episode or row) describe the held-out rows."""

    def __init__(self, batch: Batch, seed: int) -> None:
        rng = np.random.default_rng(seed)
        folds = [assign_folds(task, N_FOLDS, rng) for task in batch.tasks]
        units = [sampling_units(task, N_FOLDS) for task in batch.tasks]
        self._held: list[list[list[Array]]] = []
        labels = [np.zeros((3, 0), dtype=np.intp)]
        for fold in range(N_FOLDS):
            held = [[f[r] == fold for f, r in zip(folds, a, strict=True)] for a in batch.rows]
            if sum(part.shape[1] for part in labels) < ENOUGH_ROWS and flatten(held).any():
                labels += [
                    np.array(np.broadcast_arrays(task, fold, units[task][rows]))[:, mask]
                    for action, masks in zip(batch.rows, held, strict=True)
                    for task, (rows, mask) in enumerate(zip(action, masks, strict=True))
                ]
                self._held.append(held)
        self.task, self.fold, self.unit = np.hstack(labels)
        self.designs, self._test_designs = self.training(batch.designs), self._split(batch.designs)

    def fitters(self, prepare: Callable[[Designs], Fitter]) -> list[Fitter]:
        """One for each fold's training rows."""
        return [loosened(prepare(designs)) for designs in self.designs]

    def training(self, values: list[list[Any]]) -> list[list[list[Any]]]:
        """Each fold's training part of the designs or the targets."""
        return self._split(values, held_out=False)

    def _split(self, values: list[list[Any]], held_out: bool = True) -> list[list[list[Any]]]:
        return [
            [
                [value[mask == held_out] for value, mask in zip(*action, strict=True)]
                for action in zip(values, held, strict=True)
            ]
            for held in self._held
        ]

    def curve(
        self,
        fits: Sequence[Fitter],
        targets: Targets,
        near: float | None = None,
        wide: bool = False,
    ) -> Curve:
        """Halve λ until the held-out error stops falling. `fits` has one entry per fold.

        `near` is an earlier best λ: the search then starts there, and goes either way.
        `wide` goes on to some larger values, which are cheap, for a curve that is worth showing.
        """
        training = self.training(targets)
        truth = np.concatenate([flatten(fold) for fold in self._split(targets)])
        top = max(fit.largest_lam(y) for fit, y in zip(fits, training, strict=True)) / STEP or 1.0
        squares: dict[float, Array] = {}

        def walk(lam: float, step: float, patience: int) -> None:
            failures = 0
            while failures < patience and len(squares) < MAX_STEPS and lam <= top:
                best = min((values.mean() for values in squares.values()), default=np.inf)
                squares[lam] = (truth - self._predict(fits, training, lam)) ** 2
                if squares[lam].mean() <= EXACT * truth.var():
                    break
                gained = squares[lam].mean() < best * (1 - MIN_GAIN)
                waiting = not near and lam * fits[0].plateau > top
                failures = 0 if gained or waiting else failures + 1
                lam *= step

        start = min(near or top, top)
        walk(start, 1 / STEP, 1 if near else PATIENCE)
        if wide or _curve(squares).lam == start:
            walk(start * STEP, STEP, 3 if wide else 1)
        return _curve(squares)

    def _predict(self, fits: Sequence[Fitter], training: list[Targets], lam: float) -> Array:
        predictions = []
        for fit, targets, designs in zip(fits, training, self._test_designs, strict=True):
            q = loose_fit(fit, targets, lam)
            for action, tasks in enumerate(designs):
                predictions += [q.values(task, x)[:, action] for task, x in enumerate(tasks)]
        return np.concatenate(predictions)

    def standard_error(self, values: Array, rows: Array | slice = slice(None)) -> tuple[float, int]:
        """The standard error of the mean over some held-out rows, and their number of units."""
        _, units = np.unique(
            (self.task * (self.unit.max() + 1) + self.unit)[rows], return_inverse=True
        )
        totals = np.bincount(units, values[rows] - values[rows].mean())
        variance = totals @ totals * len(totals) / max(len(totals) - 1, 1)
        return float(np.sqrt(variance) / len(units)), len(totals)


def _curve(squares: dict[float, Array]) -> Curve:
    lams = sorted(squares, reverse=True)
    return Curve(np.array(lams), np.array([squares[lam] for lam in lams]))
