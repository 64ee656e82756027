"""Fit an unseen task from a few samples, in the representation that a model learned.

The old tasks define a Gaussian prior over a task's weights and biases, for all actions at once:
their mean, their covariance, and some freedom for each kept feature on its own. Fitted Q iteration
then regresses on the posterior mean, with the noise level and that freedom set by the evidence.
"""

import warnings
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from sfqi.regression.arrays import Array, is_sparse
from sfqi.regression.solution import ConvergenceWarning
from sfqi.rl.batch import Batch, Clip, Targets, flatten
from sfqi.rl.fqi import BLOW_UP
from sfqi.rl.iteration import iterate
from sfqi.rl.linear_q import LinearQ
from sfqi.rl.transitions import Transitions

# The variance of a weight on its own, as a share of its mean square over the old tasks.
FREEDOMS = (0.01, 0.1, 1.0, 10.0)
# The noise's variance, as a share of the prior variance of a prediction.
NOISE_LEVELS = np.geomspace(1e-3, 10, 17)
ROUNDS = 3
MAX_ITERATIONS = 1000
TOLERANCE = 1e-6


class _Posterior:
    """Ridge regression on coordinates that are standard normal under the prior."""

    def __init__(self, design: Array, directions: Array, spreads: Array) -> None:
        whitened = np.hstack([design @ directions, design * spreads])
        self.left, self.singular, right = np.linalg.svd(whitened, full_matrices=False)
        shared, own = np.hsplit(right, [directions.shape[1]])
        self.back = directions @ shared.T + (own * spreads).T
        self.noises = NOISE_LEVELS * (self.singular @ self.singular / len(design) or 1)

    def surprises(self, residuals: Array) -> Array:
        """−2 log evidence at each noise level, up to a constant, with the scale profiled out."""
        inside = (residuals @ self.left) ** 2
        outside = max(residuals @ residuals - inside.sum(), 0)
        ratios = 1 + self.singular**2 / self.noises[:, None]
        misfit = np.maximum((inside / ratios).sum(axis=1) + outside, np.finfo(float).tiny)
        return len(residuals) * np.log(misfit) + np.log(ratios).sum(axis=1)

    def mean(self, residuals: Array, noise: float) -> Array:
        return self.back @ (residuals @ self.left * self.singular / (self.singular**2 + noise))


def fit_new_task(q: LinearQ, task: Transitions, *, discount: float, clip: Clip = True) -> LinearQ:
    """The Q of one new task, by FQI under a Gaussian prior that the old tasks' weights give.

    Args:
        q: The old tasks' Q. The result has one task, and uses only the features that this does.
        task: The new task's batch, with the same d features. It must log every action to choose.
        discount: γ.
        clip: Bound next-state values by what the rewards allow, not at all, or by (low, high).
    """
    if task.features.shape[1] != q.n_features:
        raise ValueError(
            f"the task has {task.features.shape[1]} features, but the model has {q.n_features}"
        )
    task = task.select(q.support)
    now, then = (x.toarray() if is_sparse(x) else x for x in (task.features, task.next_features))
    # The prior on a bias depends on where zero is, so zero is moved to the task's mean state.
    origin = now.mean(axis=0)
    centred = replace(task, features=now - origin, next_features=then - origin)
    old = replace(q, biases=q.biases + origin @ q.coefficients)
    new = _fit_kept(old, Batch([centred], discount, len(q.biases), clip))
    biases = new.biases - origin @ new.coefficients
    return replace(new, support=q.support, biases=biases, n_features=q.n_features)


def _fit_kept(q: LinearQ, batch: Batch) -> LinearQ:
    """The same, for a batch that has only the features that `q` kept."""
    (task,), (n_actions, n_kept, n_tasks) = batch.tasks, q.coefficients.shape
    kept = np.column_stack([task.features, np.ones(len(task))])
    design = np.zeros((len(task), n_actions, n_kept + 1))
    design[np.arange(len(task)), task.actions] = kept
    design = design[flatten(batch.rows)].reshape(len(task), -1)

    known = q.known[:, None, :]
    old = np.concatenate([q.coefficients, q.biases[:, None]], axis=1)
    centre = (old * known).sum(axis=2, keepdims=True) / np.maximum(known.sum(2, keepdims=True), 1)
    directions = ((old - centre) * known).reshape(-1, n_tasks) / np.sqrt(n_tasks)
    sizes = np.sqrt((old**2).mean(axis=(0, 2)))
    sizes[-1] = max(sizes[-1], np.abs(task.rewards).max())
    spreads, prior = np.tile(sizes, n_actions), centre.ravel()
    posteriors = [_Posterior(design, directions, spreads * share**0.5) for share in FREEDOMS]

    def as_q(parameters: Array) -> LinearQ:
        shaped = parameters.reshape(n_actions, -1, 1)
        return LinearQ(np.arange(n_kept), shaped[:, :-1], shaped[:, -1], batch.known, n_kept)

    def fit(posterior: _Posterior, noise: float, targets: Targets) -> LinearQ:
        return as_q(prior + posterior.mean(flatten(targets) - expected, noise))

    expected, start = design @ prior, as_q(prior)
    ceiling = BLOW_UP * max(np.abs(flatten(batch.bellman_targets(start))).max(), sizes[-1])
    least, settled = 0, 0
    while settled < ROUNDS and least < len(NOISE_LEVELS):
        residuals = flatten(batch.bellman_targets(start)) - expected
        surprises = np.array([posterior.surprises(residuals) for posterior in posteriors])
        surprises[:, :least] = np.inf
        freedom, level = divmod(int(surprises.argmin()), len(NOISE_LEVELS))
        regress = partial(fit, posteriors[freedom], posteriors[freedom].noises[level])
        for step in islice(iterate(batch, regress, start), MAX_ITERATIONS):
            if (converged := step.change <= TOLERANCE * step.size) or step.size > ceiling:
                break
        if converged:
            settled, start = settled + 1, step.q
        else:
            # Start again, and stay closer to the prior.
            least, start = level + 2, as_q(prior)
    if settled < ROUNDS:
        message = "fitted Q iteration did not settle on the new task: log more samples of it"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return step.q
