"""A model from one of the policy learners on the kernel regressor, described in plain words."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sfqi.features.constraint import Constraint
from sfqi.features.learned import LearnedBasis
from sfqi.kernels.kernel import ALL, ANY, GROUP, TASK
from sfqi.logs.errors import counted, listing
from sfqi.logs.log import Log
from sfqi.policies.default_fit import Choice
from sfqi.policies.linear_fit import DivergenceError, check_status, flaw_of
from sfqi.policies.model import Model
from sfqi.policies.policy_learners import Policy, fitted_q
from sfqi.policies.settings import FitSettings
from sfqi.policies.training import record, spreads
from sfqi.rl.linear_q import LinearQ

POLICIES = {
    "single": "The policy always takes the one action that does best.",
    "cloning": "The policy takes the logging policy's usual action.",
    "search": "The policy is one linear rule for all tasks, tuned in a model of the logs.",
    "constrained": "The policy comes from fitted Q iteration, and keeps to actions that the logs "
    "often take in similar states.",
    "planning": "The policy was planned in a model of the logs.",
}
# The tasks count as alike, or as unrelated, beyond this share of the advantages' prior variance.
MOSTLY = 0.8


def fit_kernel(log: Log, settings: FitSettings, choice: Choice) -> Model:
    nuisances, name = choice.nuisances, choice.name
    data, policy = nuisances.data, choice.learner(nuisances)
    if not isinstance(policy, Policy) or (policy.threshold == 1 and name == "constrained"):
        policy, name = nuisances.greedy, "fqi"
    if not policy.q:
        policy = fitted_q(data, nuisances.ridge, nuisances.config.tol, policy)
    assert policy.q and policy.run
    # Where a rule decides alone, an unsettled Q changes no action.
    if (not policy.scores or policy.threshold < 1) and (flaw := flaw_of(policy.run, data.tasks)):
        raise DivergenceError(flaw)
    basis, constraint = LearnedBasis.of(log.features, policy.q.features), None
    if scores := policy.scores:
        constraint = Constraint(
            LearnedBasis.of(log.features, scores.features),
            scores.weights.swapaxes(1, 2).tolist(),
            [0.0] * data.n_actions,
            policy.threshold,
            imitates=name in ("cloning", "constrained"),
        )
    q = LinearQ.join([policy.run.q])
    clip = settings.clip if isinstance(settings.clip, bool) else list(settings.clip)
    training = record(
        log,
        method=name,
        lam=0.0,
        settings={"shared_mean": None, "clip": clip, "standardize": True, "seed": settings.seed},
        status=policy.run.status,
        changes=policy.run.changes,
        solver_converged=True,
        spreads=spreads([policy.q.features.transform(data.states[:: 1 + len(data) // 2000])]),
        warnings=list(check_status(policy.run.status, q)),
    )
    model = Model.of(log, settings.discount, settings.clip, settings.horizon, basis, q, training)
    model = replace(model, constraint=constraint)
    description = " ".join(_describe(model, policy))
    return replace(model, training=replace(training, description=description))


def _describe(model: Model, policy: Policy) -> Iterator[str]:
    """Which candidate won, which variables matter, and what the tasks share."""
    name, used = model.training.method, model.kept_features
    yield POLICIES.get(name, "The policy comes from fitted Q iteration.")
    if model.constraint and model.constraint.threshold == 1:
        if goes_by := model.sources(model.constraint.basis):
            yield f"It goes by {listing(goes_by)}."
        return
    unused = len({*model.variables, *used}) - len(used)
    others = f" ({counted(unused, 'other variable')} left out)" * bool(unused)
    yield f"It depends on {listing(used) or 'no variable'}{others}."
    if len(model.tasks) == 1 or not (kernel := policy.kernel):
        return
    if kernel.axes is not None and kernel.rank < len(kernel.columns):
        yield f"The tasks share {counted(kernel.rank, 'direction')} among those variables."
    if kernel.groups.any():
        groups = (np.compress(kernel.groups == g, model.tasks) for g in np.unique(kernel.groups))
        yield f"They fall into groups: {'; '.join(listing(each.tolist()) for each in groups)}."
        return
    variances = kernel.variances[:, ANY + 1 :].sum(axis=(1, 2))
    if variances[ALL] >= MOSTLY * variances.sum():
        yield "The actions have about the same effect in all tasks."
    elif variances[TASK] + variances[GROUP] >= MOSTLY * variances.sum():
        yield "The effect of the actions differs from task to task."
    else:
        yield "The effect of the actions is partly common to the tasks, and partly each task's own."
