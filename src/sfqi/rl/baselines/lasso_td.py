"""Policy iteration with Lasso-TD as its evaluation (thesis §3.3)."""

from itertools import islice

import numpy as np

from sfqi.regression.problem import prepare
from sfqi.rl.baselines.greedy import greedy_next
from sfqi.rl.batch import Batch, Targets
from sfqi.rl.iteration import iterate
from sfqi.rl.linear_q import LinearQ


def lasso_td(
    batch: Batch,
    lam: float,
    max_policies: int,
    max_iterations: int = 30,
    tol: float = 1e-3,
    solver_tol: float = 1e-4,
) -> LinearQ:
    """Evaluate π by the fixed point w = argmin_u ‖Φu − (r + γΦ′w)‖² + λ‖u‖₁, and improve it.

    The fixed point is found by iterating that map, with a fitted intercept, until no target moves
    by `tol` of the largest reward. Off policy the map need not contract, so next-state values are
    kept within the batch's bounds. The Lasso does not couple the tasks.
    """
    regressions = [prepare(designs, "lasso", intercept=True) for designs in batch.designs]
    tasks, q = batch.tasks, batch.zero_q()
    enough = tol * max(np.abs(task.rewards).max() for task in tasks)

    def fit(targets: Targets) -> LinearQ:
        pairs = zip(regressions, targets, strict=True)
        solutions = [regression.solve(y, lam, tol=solver_tol) for regression, y in pairs]
        return LinearQ.stack(solutions, np.zeros(batch.known.shape), batch.known)

    def improve(q: LinearQ) -> list[np.ndarray]:
        return [greedy_next(task, q.values(t, task.next_features)) for t, task in enumerate(tasks)]

    policy = improve(q)
    for _ in range(max_policies):
        for step in islice(iterate(batch, fit, q, policy=policy), max_iterations):
            if step.change <= enough:
                break
        q, earlier = step.q, policy
        policy = improve(q)
        if all(map(np.array_equal, policy, earlier)):
            break
    return q
