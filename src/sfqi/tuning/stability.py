"""How often resamples of the logs keep each feature."""

from collections.abc import Sequence

import numpy as np

from sfqi.learners.select_then_learn import JointGroupFitter, SelectThenLearn, strong_features
from sfqi.regression.arrays import Array
from sfqi.rl.batch import Batch, Clip
from sfqi.rl.transitions import Transitions
from sfqi.tuning.folds import sampling_units
from sfqi.tuning.learn import Learned
from sfqi.tuning.validation import N_FOLDS, loose_fit, loosened

RESAMPLES = 20


def keep_rates(
    tasks: Sequence[Transitions],
    learned: Learned,
    *,
    discount: float | Array,
    clip: Clip = True,
    seed: int = 0,
) -> Array:
    """For each feature, the share of random halves of the logs on which the method keeps it.

    Each half repeats the last regression, on the fitted model's targets. λ shrinks by √2, as the
    noise's correlations do. A method that does not select keeps what it has in every resample.
    """
    batch = Batch(tasks, discount, len(learned.q.biases), clip)
    learner = learned.learner
    if not (learner and learner.sparse):
        return np.isin(np.arange(batch.n_features), learned.q.support).astype(float)
    targets = batch.bellman_targets(learned.q)
    units = [sampling_units(task, N_FOLDS) for task in batch.tasks]
    rng, counts = np.random.default_rng(seed), np.zeros(batch.n_features)
    for _ in range(RESAMPLES):
        halves = [(rng.permutation(unit.max() + 1) % 2 == 0)[unit] for unit in units]
        designs, values = (
            [
                [part[half[rows]] for part, half, rows in zip(parts, halves, action, strict=True)]
                for parts, action in zip(whole, batch.rows, strict=True)
            ]
            for whole in (batch.designs, targets)
        )
        if isinstance(learner, SelectThenLearn):
            fitter = loosened(JointGroupFitter(designs))
            q = loose_fit(fitter, values, learner.selection_lam / 2**0.5)
            counts[strong_features(q, learner.threshold)] += 1
        else:
            q = loose_fit(loosened(learner.prepare(designs)), values, learned.lam / 2**0.5)
            counts += q.weights.any(axis=(0, 2))
    return counts / RESAMPLES
