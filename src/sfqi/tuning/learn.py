"""Fit one policy per task, with the method and its settings chosen from the logs alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sfqi.regression.arrays import Array, as_number
from sfqi.rl.batch import Batch, Clip
from sfqi.rl.fqi import FQIResult
from sfqi.rl.linear_q import LinearQ
from sfqi.rl.regressors import REGRESSORS
from sfqi.rl.transitions import Transitions
from sfqi.tuning.fits import Candidate
from sfqi.tuning.search import Choice, Progress, Search
from sfqi.tuning.transfer import OWN, fall_back, judge_transfer

METHODS = ("auto", *REGRESSORS, "gl_then_fl")
Rows = list[dict[str, Any]]
# The trace norm on all features is left out of "auto" above this many weights per action.
MAX_DENSE_WEIGHTS = 20_000


@dataclass(frozen=True)
class Learned:
    """A fit, and the evidence for its settings.

    Attributes:
        settings: `shared_mean`, `clip`, and for "gl_then_fl" `selection_lam` and `threshold`.
        curve: The held-out `error` and its `standard_error` at each `lam`; empty if λ was given.
        candidates: For "auto", each `method`'s held-out `error` in the first round, least first.
            A second round among the leaders decides the pick.
        transfer: For each task, the `verdict` on sharing ("helped", "hurt" or "unclear"), its
            `effect`, a 95% `interval`, and whether the task `fell_back` to its own fit.
            None if nothing was shared or nothing was held out.
    """

    method: str
    lam: float
    settings: dict[str, Any]
    result: FQIResult
    curve: Rows = field(default_factory=list, repr=False)
    candidates: Rows = field(default_factory=list, repr=False)
    transfer: Rows | None = field(default=None, repr=False)

    @property
    def q(self) -> LinearQ:
        return self.result.q


def learn(
    tasks: Sequence[Transitions],
    method: str = "auto",
    lam: float | None = None,
    *,
    discount: float | Array,
    n_actions: int | None = None,
    clip: Clip = True,
    shared_mean: float | None = None,
    check_transfer: bool = True,
    seed: int = 0,
    progress: Progress | None = None,
) -> Learned:
    """Run fitted Q iteration, choosing by cross-validation whatever is not given.

    Args:
        tasks: One `Transitions` per task.
        method: One of `METHODS`. With a `lam`, "auto" means "gl".
        lam: λ. Given, it makes this a single run, except that "gl_then_fl" still selects its
            features from the logs.
        discount: γ, for all tasks or for each.
        n_actions: As for `FittedQ`.
        clip: As for `FittedQ`.
        shared_mean: ρ, to shrink the tasks towards a common weight vector.
        check_transfer: When λ is chosen, judge sharing for each task and undo it where it hurt.
        seed: For the folds.
        progress: Called with a text, the steps done, and the most steps that there can be.
    """
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    if shared_mean is not None:
        shared_mean = as_number(shared_mean, "shared_mean", positive=True)
        if method in ("ols", "pooled"):
            raise ValueError(f"method {method!r} has no use for shared_mean")
    if lam is not None or method == "ols":
        lam = as_number(lam or 0, "lam")
        method = "gl" if method == "auto" else method
    search = Search(tasks, discount, n_actions, clip, seed, progress)
    given = Candidate(method, shared_mean)
    if lam is not None:
        choice = search.choose([given])[0] if given.selects else Choice(given, lam)
        choice = replace(choice, lam=0.0 if method == "ols" else lam)
        return _learned(search, choice, search.run(choice))

    auto = method == "auto"
    choice, ranking = search.choose(contenders(search.batch, shared_mean) if auto else [given])
    if auto:
        # Start afresh, so that naming the winner gives the very same model.
        choice, _ = search.choose([choice.candidate])
    choice, result = search.run_stable(choice)
    if choice.curve is None:
        return _learned(search, choice, result)
    transfer = None
    if check_transfer and choice.candidate.shares and len(search.batch.tasks) > 1:
        search.progress("comparing with each task's own fit", 0, 1)
        result, transfer = fall_back(search, result, judge_transfer(search, choice))
    curve = [
        {"lam": at, "error": float(squares.mean()), "standard_error": error}
        for at, squares in zip(choice.curve.lams.tolist(), choice.curve.squares, strict=True)
        for error, _ in [search.validation.standard_error(squares)]
    ]
    rows = [{"method": entry.candidate.name, "error": entry.error} for entry in ranking if auto]
    return _learned(search, choice, result, curve=curve, candidates=rows, transfer=transfer)


def contenders(batch: Batch, shared_mean: float | None = None) -> list[Candidate]:
    """What "auto" tries. A given ρ applies to all of them."""
    n_tasks = len(batch.tasks)
    if n_tasks == 1:
        return list(OWN)
    methods = ["ridge", "lasso", "gl", "gl_then_fl"]
    if batch.n_features * n_tasks <= MAX_DENSE_WEIGHTS:
        methods += ["fl", "gl_fl", "sgl"]
    if shared_mean is not None:
        return [Candidate(method, shared_mean) for method in methods]
    with_mean = [Candidate("ridge", 0.1), Candidate("fl" if "fl" in methods else "gl_then_fl", 1.0)]
    return [*map(Candidate, methods), Candidate("pooled"), *with_mean]


def _learned(search: Search, choice: Choice, result: FQIResult, **evidence: Any) -> Learned:
    clip = search.clip if isinstance(search.clip, bool) else list(map(float, search.clip))
    settings = {"shared_mean": choice.candidate.shared_mean, "clip": clip}
    if choice.candidate.selects:
        settings |= {"selection_lam": choice.selection_lam, "threshold": choice.threshold}
    return Learned(choice.candidate.method, float(choice.lam), settings, result, **evidence)
