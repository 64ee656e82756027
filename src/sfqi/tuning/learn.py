"""Fit one policy per task, with the method and its settings chosen from the logs alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sfqi.learners.learner import Learner
from sfqi.learners.linear import Linear
from sfqi.learners.registry import learners, resolve
from sfqi.learners.select_then_learn import SelectThenLearn
from sfqi.regression.arrays import Array, as_number
from sfqi.rl.batch import Batch, Clip
from sfqi.rl.fqi import FQIResult
from sfqi.rl.linear_q import LinearQ
from sfqi.rl.transitions import Transitions
from sfqi.tuning.search import Choice, Progress, Search
from sfqi.tuning.transfer import OWN, fall_back, judge_transfer

METHODS = ("auto", *learners())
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
        learner: The method with all its settings, which `FittedQ` takes too.
    """

    method: str
    lam: float
    settings: dict[str, Any]
    result: FQIResult
    curve: Rows = field(default_factory=list, repr=False)
    candidates: Rows = field(default_factory=list, repr=False)
    transfer: Rows | None = field(default=None, repr=False)
    learner: Learner | None = field(default=None, repr=False)

    @property
    def q(self) -> Any:
        return self.result.q


def learn(
    tasks: Sequence[Transitions],
    method: Any = "auto",
    lam: float | None = None,
    *,
    discount: float | Array,
    n_actions: int | None = None,
    bias: str = "intercept",
    clip: Clip = True,
    shared_mean: float | None = None,
    check_transfer: bool = True,
    seed: int = 0,
    progress: Progress | None = None,
    **options: Any,
) -> Learned:
    """Run fitted Q iteration, choosing by cross-validation whatever is not given.

    Args:
        tasks: One `Transitions` per task.
        method: "auto", or anything that `FittedQ` takes. With a `lam`, "auto" means "gl".
        lam: λ. Given, it makes this a single run, except that "gl_then_fl" still selects its
            features from the logs.
        discount: γ, for all tasks or for each.
        n_actions: As for `FittedQ`.
        bias: As for `FittedQ`.
        clip: As for `FittedQ`.
        shared_mean: ρ, to shrink the tasks towards a common weight vector.
        check_transfer: When λ is chosen, judge sharing for each task and undo it where it hurt.
        seed: For the folds.
        progress: Called with a text, the steps done, and the most steps that there can be.
        options: The method's own, such as `mix`.
    """
    auto = method == "auto" and lam is None
    if auto and options:
        raise ValueError(f"name the method that {', '.join(options)} is an option of")
    given = resolve("gl" if method == "auto" else method, bias, **options)
    if shared_mean is not None:
        shared_mean = as_number(shared_mean, "shared_mean", positive=True)
        if not (isinstance(given, Linear) and given.takes_shared_mean):
            raise ValueError(f"method {given.name!r} has no use for shared_mean")
        given = given.with_options(shared_mean=shared_mean)
    search = Search(Batch(tasks, discount, n_actions, clip), seed, progress)
    given = given.tune(search.batch, seed)
    if lam is not None or not given.takes_lam:
        lam = as_number(lam or 0, "lam") * given.takes_lam
        if isinstance(given, SelectThenLearn) and given.columns is None:
            given = search.choose([given])[0].learner
        choice = Choice(given, lam)
        return _learned(search, choice, search.run(choice))

    entrants = contenders(search.batch, shared_mean) if auto else [given]
    choice, ranking = search.choose([resolve(each, bias) for each in entrants])
    if auto:
        # Start afresh, so that naming the winner gives the very same model.
        choice, _ = search.choose([choice.learner])
    choice, result = search.run_stable(choice)
    if choice.curve is None:
        return _learned(search, choice, result)
    transfer = None
    if check_transfer and choice.learner.shares and len(search.batch.tasks) > 1:
        search.progress("comparing with each task's own fit", 0, 1)
        transfer = judge_transfer(search, choice)
        if isinstance(result.q, LinearQ):
            result, transfer = fall_back(search, result, transfer)
    curve = [
        {"lam": at, "error": float(squares.mean()), "standard_error": error}
        for at, squares in zip(choice.curve.lams.tolist(), choice.curve.squares, strict=True)
        for error, _ in [search.validation.standard_error(squares)]
    ]
    rows = [{"method": entry.learner.title, "error": entry.error} for entry in ranking if auto]
    return _learned(search, choice, result, curve=curve, candidates=rows, transfer=transfer)


def contenders(batch: Batch, shared_mean: float | None = None) -> list[Learner]:
    """What "auto" tries. A given ρ applies to all of them."""
    n_tasks = len(batch.tasks)
    if n_tasks == 1:
        return list(OWN)
    methods = ["ridge", "lasso", "gl", "gl_then_fl"]
    if batch.n_features * n_tasks <= MAX_DENSE_WEIGHTS:
        methods += ["fl", "gl_fl", "sgl"]
    if shared_mean is not None:
        return [resolve(method, shared_mean=shared_mean) for method in methods]
    with_mean = {"ridge": 0.1, "fl" if "fl" in methods else "gl_then_fl": 1.0}
    plain = [resolve(method) for method in (*methods, "pooled")]
    return plain + [resolve(method, shared_mean=rho) for method, rho in with_mean.items()]


def _learned(search: Search, choice: Choice, result: FQIResult, **evidence: Any) -> Learned:
    learner, clip = choice.learner, search.batch.clip
    settings: dict[str, Any] = {
        "shared_mean": learner.shared_mean,
        "clip": clip if isinstance(clip, bool) else list(map(float, clip)),
    }
    if isinstance(learner, SelectThenLearn):
        settings |= {"selection_lam": learner.selection_lam, "threshold": learner.threshold}
    return Learned(learner.name, float(choice.lam), settings, result, learner=learner, **evidence)
