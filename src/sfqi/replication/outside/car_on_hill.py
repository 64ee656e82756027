"""Car-on-Hill: choose settings on held-out episodes, then run `sfqi fit` and compare with Q*."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import sfqi
from sfqi import cli
from sfqi.features.basis import Basis, Rbf
from sfqi.logs.columns import Columns
from sfqi.logs.log import read_logs
from sfqi.policies.model import Model
from sfqi.replication.outside.files import STATE
from sfqi.tuning.folds import assign_folds

DISCOUNT = 0.95
# An episode's only reward is its last, so no value lies outside these bounds.
BOUNDS = (-1.0, 1.0)
RENAME = {"absorbing": "terminal", "last": "truncated"}


def bellman_errors(q: sfqi.LinearQ, tasks: Sequence[sfqi.Transitions]) -> np.ndarray:
    """Each row's squared Bellman error: unbiased here, because the car is deterministic."""
    errors = []
    for t, task in enumerate(tasks):
        taken = q.values(t, task.features)[np.arange(len(task.actions)), task.actions]
        future = q.values(t, task.next_features).max(axis=1).clip(*BOUNDS)
        errors.append(taken.clip(*BOUNDS) - task.rewards - DISCOUNT * ~task.terminal * future)
    return np.concatenate(errors) ** 2


def validate(
    frame: pd.DataFrame,
    basis: Rbf,
    shared_mean: float | None,
    lams: Sequence[float],
    folds: int,
) -> list[float]:
    """For each λ, the mean squared Bellman error on episodes that the fit did not see."""
    log = read_logs(frame, Columns(rename=RENAME))
    tasks = Basis.learn(log, basis).transitions(log)
    rng = np.random.default_rng(0)
    pairs = [(task, assign_folds(task, folds, rng)) for task in tasks]
    errors = []
    for fold in range(folds):
        training = [task.take(np.flatnonzero(where != fold)) for task, where in pairs]
        held_out = [task.take(np.flatnonzero(where == fold)) for task, where in pairs]
        fitted = sfqi.FittedQ(
            training, "ridge", discount=DISCOUNT, clip=BOUNDS, shared_mean=shared_mean
        )
        fits = (fitted.run(lam, tol=1e-3, stop_on="change").q for lam in lams)
        errors.append([bellman_errors(q, held_out) for q in fits])
    return np.hstack(errors).mean(axis=1).tolist()


def fit_flags(grid: str, width: float, shared_mean: float, lam: float) -> list[str]:
    """The flags of `sfqi fit` for one candidate. A `shared_mean` of NaN means none."""
    flags = (
        f"--gamma {DISCOUNT} --basis rbf --rbf-grid {grid} --rbf-width {width:g} --rbf-normalize"
    )
    flags += f" --clip {BOUNDS[0]:g} {BOUNDS[1]:g} --method ridge --lam {lam:g} --no-stability"
    flags += " --no-verdict"
    flags += "" if np.isnan(shared_mean) else f" --shared-mean {shared_mean:g}"
    return flags.split()


def score(frame: pd.DataFrame, optimum: pd.DataFrame, flags: list[str]) -> dict:
    """Mean |Q − Q*| of the model that the command line fits to the whole log."""
    with TemporaryDirectory() as folder:
        log, saved = Path(folder, "log.csv"), Path(folder, "model.json")
        frame.rename(columns=RENAME).to_csv(log, index=False)
        if cli.main(["fit", str(log), "--out", str(saved), *flags]):
            raise RuntimeError(f"sfqi fit failed with {shlex.join(flags)}")
        model = Model.load(saved)
    values = model.predict(optimum[["task", *STATE]])
    taken = values["q_1"].where(optimum["action"] == 1, values["q_0"])
    return {
        "q_error": (taken - optimum["q_star"]).abs().mean(),
        "status": model.training.status,
        "flags": shlex.join(flags),
    }
