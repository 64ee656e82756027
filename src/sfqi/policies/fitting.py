"""From logs to a model, with a verdict on it by sequential evaluation."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from sfqi.features.basis import Basis, Rbf
from sfqi.features.learned import LearnedBasis
from sfqi.features.outliers import without_wild_values
from sfqi.features.stages import StagedBasis, within_horizon
from sfqi.learners.kernel import KernelLearner
from sfqi.logs.columns import Columns
from sfqi.logs.errors import FEWEST_ROWS, warn
from sfqi.logs.log import Log, read_logs
from sfqi.nuisance.simulator import Actor
from sfqi.ope.assessment import DEFAULT, assess_learner
from sfqi.policies.checks import check_endings, log_problems, scale_problems
from sfqi.policies.config import FitConfig
from sfqi.policies.data import dataset_of
from sfqi.policies.default_fit import LINEAR, choose, learn_policy
from sfqi.policies.evaluation import MOST_ROWS, actor_of, as_verdicts, check_estimator
from sfqi.policies.kernel_fit import fit_kernel
from sfqi.policies.linear_fit import DivergenceError, fit_linear
from sfqi.policies.model import Model
from sfqi.policies.policy_learners import POLICY_LEARNERS, fqi
from sfqi.policies.portraying import portray
from sfqi.policies.settings import FitSettings
from sfqi.policies.training import Training, Trial, Verdict, as_stored, shareable
from sfqi.rl.batch import Batch

# Smaller logs are not judged: a third of one is too little to learn from.
FEWEST_JUDGED = 100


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
    horizon: int | None = None,
    jobs: int = 1,
    verdict: bool = True,
    estimator: str = "auto",
    candidates: Sequence[Any] = (),
    config: FitConfig | None = None,
) -> Model:
    """Learn one policy for each task in `logs`. Doubts come as `LogWarning`s.

    With no `method`, `lam`, `basis` or `shared_mean`, it finds the variables that matter, builds
    several policies from them, and keeps the one that the logs rate highest.

    Args:
        logs: Anything that `read_logs` takes.
        discount: γ.
        method: A linear method, such as "gl". With a `lam`, "auto" means "gl".
        lam: λ; by default it is chosen from the logs.
        basis: "linear" for the raw variables, an `Rbf` grid, or "rbf" for bumps of our choosing.
        standardize: Scale a linear method's features to equal variance.
        shared_mean: ρ, to shrink a linear method's tasks towards common weights.
        clip: Bound Q by what the rewards allow, not at all, or by (low, high).
        columns: How to read the logs.
        stability: Measure how often resamples keep each feature; by default, unless logs are large.
        seed: For folds and resamples.
        progress: Called with a text, the steps done, and the most steps that there can be.
        horizon: Episodes last at most this many steps, and Q depends on the step.
        jobs: Threads for the default fit. The model is the same for any number.
        verdict: Judge trial fits on rows that they never saw, into the model's `training.overall`.
        estimator: For that verdict, as in `evaluate`.
        candidates: Linear methods, your own too, that compete with the default's candidates.
        config: The default fit's tunables.
    """
    clip = clip if isinstance(clip, bool) else (float(clip[0]), float(clip[1]))
    settings = FitSettings(
        float(discount),
        method,
        lam,
        basis,
        standardize,
        shared_mean,
        clip,
        stability,
        seed,
        horizon,
        jobs,
        progress or (lambda *_: None),
        candidates,
        config or FitConfig(),
    )
    log = without_wild_values(within_horizon(read_logs(logs, columns, discount=discount), horizon))
    plain = Basis.learn(log, None if settings.searches else basis, standardize)
    features = StagedBasis(plain, horizon) if horizon else plain
    doubts = warn(list(log_problems(log)))
    check_endings(log, discount)
    data = dataset_of(log, discount, clip, staged=bool(horizon))
    check_estimator(estimator, data)
    with threadpool_limits(1):
        model = _fit(log, data, settings, features)
    later = model.training.warnings
    if not isinstance(model.basis, LearnedBasis):
        later = [*scale_problems(log, plain), *later]

    record = replace(model.training, portrait=portray(model, log))
    if verdict and len(data) >= FEWEST_JUDGED:
        # The final fit may stand where a fit to fewer rows diverges. It then has no verdict.
        with suppress(DivergenceError), threadpool_limits(1):
            by_task, overall = as_stored(_judge(model, log, data, settings, features, estimator))
            if overall["rows"] >= FEWEST_ROWS:
                by_task = [row for row in by_task if row["rows"] >= FEWEST_ROWS]
                record = replace(record, verdicts=by_task, overall=overall)
    doubts += warn([*later, *_shortfalls(record)])
    return replace(model, training=replace(record, warnings=shareable(doubts)))


def _fit(log: Log, data: Batch, settings: FitSettings, basis: Basis | StagedBasis) -> Model:
    choice = choose(data, settings, basis)
    if choice.name == LINEAR:
        model = fit_linear(log, settings.naming(settings.method), basis)
    elif choice.name in POLICY_LEARNERS or isinstance(settings.learner, KernelLearner):
        model = fit_kernel(log, settings, choice)
    else:
        method = settings.extra_learners.get(choice.name, choice.name)
        try:
            model = fit_linear(log, settings.naming(method), basis)
        except DivergenceError:
            model = fit_kernel(log, settings, replace(choice, name="fqi", learner=fqi))
    trials = [Trial(name=name, value=value) for name, value in choice.values.items()]
    return replace(model, training=replace(model.training, trials=trials))


def _judge(
    model: Model,
    log: Log,
    data: Batch,
    settings: FitSettings,
    basis: Basis | StagedBasis,
    estimator: str,
) -> tuple[list[Verdict], Verdict]:
    """Repeat the whole fit on growing shares of the rows, and judge each on the rows after it."""
    rng, done = np.random.default_rng([settings.seed, 4]), count()

    def learn(rows: Batch) -> Actor:
        settings.progress("judging trial fits", next(done), len(DEFAULT.cuts))
        # λ is weighed against a sum over the rows.
        lam = settings.lam and settings.lam * len(rows) / len(data)
        return learn_policy(rows, replace(settings, lam=lam, progress=lambda *_: None), basis)

    found = assess_learner(data.sample(MOST_ROWS, rng), learn, rng, actor_of(model, log), estimator)
    return as_verdicts(found, log)


def _shortfalls(training: Training) -> Iterator[str]:
    if not (overall := training.overall) or overall["verdict"] == "better":
        return
    if overall["verdict"] == "worse":
        yield "on held-out rows this policy does worse than the logged behaviour; do not deploy it"
    elif (overall["gain"] or 0) <= 0 or training.method == "cloning":
        yield "no policy was found that the logs show to beat the logged behaviour"
