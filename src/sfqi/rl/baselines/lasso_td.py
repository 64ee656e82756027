"""Policy iteration with Lasso-TD as its evaluation (thesis §3.3)."""

import numpy as np

from sfqi.regression.problem import prepare
from sfqi.rl.baselines.greedy import greedy_next
from sfqi.rl.batch import Batch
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
    next_q = [np.zeros((len(task), batch.n_actions)) for task in tasks]
    policies = list(map(greedy_next, tasks, next_q))
    for _ in range(max_policies):
        previous = np.array(np.inf)
        for _ in range(max_iterations):
            targets = [
                task.rewards + discount * (policy * np.clip(values, *bounds)).sum(axis=1)
                for task, discount, policy, values, bounds in zip(
                    tasks, batch.discounts, policies, next_q, batch.bounds, strict=True
                )
            ]
            if np.abs(np.concatenate(targets) - previous).max() <= enough:
                break
            previous = np.concatenate(targets)
            solutions = [
                regression.solve(list(map(np.take, targets, rows)), lam, tol=solver_tol)
                for regression, rows in zip(regressions, batch.rows, strict=True)
            ]
            q = LinearQ.stack(solutions, np.zeros(batch.known.shape), batch.known)
            next_q = [
                np.nan_to_num(q.values(index, task.next_features), neginf=0)
                for index, task in enumerate(tasks)
            ]
        policies, earlier = list(map(greedy_next, tasks, next_q)), policies
        if all(map(np.array_equal, policies, earlier)):
            break
    return q
