"""From logs to a model, and from a model to one with more tasks."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse

from sfqi.features.basis import Basis, Rbf
from sfqi.learners.linear import Linear
from sfqi.learners.registry import learners, resolve
from sfqi.logs.columns import Columns
from sfqi.logs.errors import LogError, listing, option, quoted, warn
from sfqi.logs.limits import check_limit
from sfqi.logs.log import Log, read_logs
from sfqi.policies.checks import action_problems, problems
from sfqi.policies.model import Model
from sfqi.policies.training import Training
from sfqi.rl.linear_q import LinearQ
from sfqi.rl.transitions import Transitions
from sfqi.tuning.learn import learn
from sfqi.tuning.new_task import fit_new_task
from sfqi.tuning.stability import keep_rates

# Resampling repeats the fit, so by default it is done up to this many rows × features.
RESAMPLE_UP_TO = 1_000_000


def fit(
    logs: Any,
    *,
    discount: float,
    method: Any = "auto",
    lam: float | None = None,
    basis: Rbf | str | None = None,
    standardize: bool = False,
    shared_mean: float | None = None,
    clip: bool | tuple[float, float] = True,
    columns: Columns | None = None,
    stability: bool | None = None,
    seed: int = 0,
    progress: Callable[[str, int, int], None] | None = None,
) -> Model:
    """Learn one policy for each task in `logs` (anything that `read_logs` takes).

    The method and λ are chosen from the logs unless given; a `lam` with no `method` means gl.
    `shared_mean` shrinks the tasks towards a common weight vector, whose own penalty has that
    weight. `clip` bounds Q: by what the rewards allow, not at all, or by (low, high).
    `stability` says whether to measure how often resamples keep each feature; by default that is
    done unless the logs are large. Doubts about the logs or the fit come as `LogWarning`s.
    """
    clip = clip if isinstance(clip, bool) else (float(clip[0]), float(clip[1]))
    _check_settings(discount, method, lam, shared_mean, clip, seed)
    log = read_logs(logs, columns, discount=discount)
    features = Basis.learn(log, basis, standardize)
    doubts = warn(problems(log, features))
    tasks = features.transitions(log)
    _check_endings(log, discount)
    shared: dict[str, Any] = {"discount": discount, "clip": clip, "seed": seed}
    learned = learn(
        tasks,
        method,
        lam,
        n_actions=len(log.actions),
        shared_mean=shared_mean,
        progress=progress,
        **shared,
    )
    result, q = learned.result, LinearQ.join([learned.q])  # laid out as it will be when loaded
    doubts += warn(_fit_problems(result.status, result.solver_converged, q))
    assert learned.learner
    if lam is None and learned.learner.takes_lam and not learned.curve:
        doubts += warn(["there are too few rows to hold any out, so lambda is only a guess"])
    if stability is None:
        small = log.counts().to_numpy().sum() * features.n_features <= RESAMPLE_UP_TO
        stability = bool(small) and result.status != "diverged"
    stability = stability and learned.learner.sparse
    if stability and progress:
        progress("refitting on resamples", 0, 1)
    training = {
        "method": learned.method,
        "lam": learned.lam,
        "settings": learned.settings | {"standardize": standardize, "seed": seed},
        "status": result.status,
        "changes": result.changes,
        "solver_converged": result.solver_converged,
        "counts": log.counts().to_numpy(),
        "fingerprints": [fingerprint(task) for task in log.transitions],
        "spreads": _spreads(tasks),
        "warnings": doubts,
        "curve": learned.curve,
        "candidates": learned.candidates,
        "transfer": learned.transfer,
        "keep_rates": keep_rates(tasks, learned, **shared) if stability else None,
    }
    names = log.columns.remembered()
    record = Training(**_plain(training))
    return Model(
        log.tasks, log.actions, float(discount), clip, names, features, q, record, log.encoder
    )


def extend(model: Model, logs: Any, *, columns: Columns | None = None) -> Model:
    """Add the tasks in `logs`, each fitted in the representation that `model` has learned.

    The model's own tasks keep their policies.
    """
    log = model.read(logs, columns, new_tasks=True)
    if known := [task for task in log.tasks if task in model.tasks]:
        raise LogError(f"the model already has the task {listing(known)}; give only new tasks")
    check_limit("the model", "tasks", len(model.tasks) + len(log.tasks))
    _check_endings(log, model.discount)
    doubts = warn([*log.notes, *action_problems(log)])
    old = model.training
    # Tasks added before were not learned from, so the order of additions does not matter.
    learned = model.q.take(slice(len(model.tasks) - len(old.added_tasks)))
    added = [
        fit_new_task(learned, task, discount=model.discount, clip=model.clip)
        for task in model.basis.transitions(log)
    ]
    training = replace(
        old,
        counts=old.counts + log.counts().to_numpy().tolist(),
        fingerprints=old.fingerprints + [fingerprint(task) for task in log.transitions],
        warnings=old.warnings + doubts,
        added_tasks=old.added_tasks + log.tasks,
    )
    q = LinearQ.join([model.q, *added])
    return replace(model, tasks=model.tasks + log.tasks, q=q, training=training)


def fingerprint(task: Transitions) -> str:
    """Enough to recognise a task's rows again, in any order and from any file format."""
    rows = np.column_stack([task.rewards, task.features[:, 0]]).astype(np.float32)
    return hashlib.sha256(np.sort(rows, axis=0).tobytes()).hexdigest()[:16]


def _check_settings(
    discount: float,
    method: Any,
    lam: float | None,
    shared_mean: float | None,
    clip: bool | tuple[float, float],
    seed: int,
) -> None:
    if not 0 <= discount <= 1:
        raise LogError(f"{option('discount')} must be from 0 to 1, not {discount}")
    learner = _linear_learner("gl" if method == "auto" else method)
    if lam is not None and not 0 <= lam < np.inf:
        raise LogError(f"{option('lam')} must be a finite number of 0 or more, not {lam}")
    if lam and not learner.takes_lam:
        raise LogError(f"the method {learner.name} has no penalty, so it takes no {option('lam')}")
    if shared_mean is not None and not 0 < shared_mean < np.inf:
        raise LogError(
            f"{option('shared_mean')} must be a finite number above 0, not {shared_mean}"
        )
    if shared_mean is not None and not learner.takes_shared_mean:
        raise LogError(f"the method {learner.name} takes no {option('shared_mean')}")
    if isinstance(clip, tuple) and not -np.inf < clip[0] < clip[1] < np.inf:
        raise LogError(f"{option('clip')} needs two finite numbers, the lower first, not {clip}")
    if seed < 0:
        raise LogError(f"{option('seed')} must be 0 or more, not {seed}")


def _linear_learner(method: Any) -> Linear:
    if isinstance(method, str) and ":" not in method and method not in learners():
        known = ", ".join(("auto", *learners()))
        raise LogError(f"the method must be one of {known}, not {quoted(method)}")
    try:
        learner = resolve(method)
    except ValueError as error:
        raise LogError(str(error)) from None
    if not isinstance(learner, Linear):
        raise LogError(
            f"a model file holds a linear Q, which {quoted(learner.name)} does not give; "
            "pass it to sfqi.learn, with the transitions from sfqi.read_logs"
        )
    return learner


def _check_endings(log: Log, discount: float) -> None:
    tasks = zip(log.tasks, log.transitions, strict=True)
    if discount == 1 and (endless := [name for name, task in tasks if not task.terminal.any()]):
        raise LogError(
            f"{option('discount', 1)} needs terminal rows, or values have no bound; task "
            f"{listing(endless)} has none; if episodes end at their last rows, "
            f"use {option('Columns.last_is_terminal', True)}"
        )


def _fit_problems(status: str, solver_converged: bool, q: LinearQ) -> Iterable[str]:
    lam, discount = option("lam"), option("discount")
    outcomes = {
        "diverged": "fitted Q iteration diverges on these logs, so its values cannot be trusted; "
        f"try a larger {lam}, a smaller {discount} or another {option('basis')}",
        "max_iterations": "fitted Q iteration had not settled when it stopped; "
        f"a larger {lam} or a smaller {discount} settles sooner",
    }
    if not (np.isfinite(q.coefficients).all() and np.isfinite(q.biases).all()):
        raise LogError(outcomes["diverged"])
    if status in outcomes:
        yield outcomes[status]
    if not solver_converged:
        scaling = option("standardize", True)
        yield f"a regression stopped short of its optimum; {scaling} or a larger {lam} may help"
    if not len(q.support):
        yield "no feature was kept, so each task always takes the same action"


def _spreads(tasks: list[Transitions]) -> np.ndarray:
    """Each feature's standard deviation within a task, which puts weights on a common scale."""
    variances = [
        x.multiply(x).mean(axis=0) - x.mean(axis=0) ** 2
        if scipy.sparse.issparse(x)
        else x.var(axis=0)
        for x in (task.features for task in tasks)
    ]
    return np.sqrt(np.maximum(np.mean(variances, axis=0), 0)).ravel()


def _plain(content: dict[str, Any]) -> dict[str, Any]:
    """As it will be read back from a model file: no NumPy types, and None for NaN and infinity."""
    text = json.dumps(content, default=lambda value: value.tolist())
    return json.loads(text, parse_constant=lambda _: None)
