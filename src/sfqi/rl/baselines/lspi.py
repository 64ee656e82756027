"""Least-squares policy iteration with LSTD-Q or LSPE-Q (thesis §2.4), with a ridge term.

With Φ the features of the logged state-action pairs and Φ′ those of (x′, π(x′)), both evaluations
seek the w with A w = γ B w + c, where A = ΦᵀΦ + λI, B = ΦᵀΦ′ and c = Φᵀr.
"""

from collections.abc import Callable

import numpy as np

from sfqi.rl.baselines.greedy import greedy_next
from sfqi.rl.batch import Batch
from sfqi.rl.linear_q import LinearQ
from sfqi.rl.transitions import Transitions

Evaluation = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def lstd_q(a: np.ndarray, discounted_b: np.ndarray, c: np.ndarray) -> np.ndarray:
    """Solve for the fixed point directly."""
    return np.linalg.solve(a - discounted_b, c)


def lspe_q(a: np.ndarray, discounted_b: np.ndarray, c: np.ndarray, steps: int = 30) -> np.ndarray:
    """Approach it from zero by repeated projection. Each step uses the whole batch."""
    projected = np.linalg.solve(a, np.column_stack([discounted_b, c]))
    weights = np.zeros(len(c))
    for _ in range(steps):
        weights = projected[:, :-1] @ weights + projected[:, -1]
    return weights


def lspi(batch: Batch, lam: float, evaluate: Evaluation, max_policies: int) -> LinearQ:
    """Run each task alone on its dense features and a constant, from the random policy."""
    weights = np.dstack(
        [
            _one_task(task, batch.n_actions, discount, lam, evaluate, max_policies)
            for task, discount in zip(batch.tasks, batch.discounts, strict=True)
        ]
    )
    return LinearQ.from_weights(weights[:, :-1], weights[:, -1], batch.known)


def _one_task(
    task: Transitions,
    n_actions: int,
    discount: float,
    lam: float,
    evaluate: Evaluation,
    max_policies: int,
) -> np.ndarray:
    now, after = (np.c_[x, np.ones(len(task))] for x in (task.features, task.next_features))
    # The solution lies in the span of the logged rows, which is small when d ≫ n.
    basis = np.linalg.qr(now.T).Q
    now, after = now @ basis, after @ basis
    phi = _by_action(now, np.eye(n_actions)[task.actions])
    a, c = phi.T @ phi + lam * np.eye(phi.shape[1]), phi.T @ task.rewards

    policy = greedy_next(task, np.zeros((len(task), n_actions)))
    for _ in range(max_policies):
        weights = evaluate(a, discount * phi.T @ _by_action(after, policy), c).reshape(
            n_actions, -1
        )
        policy, previous = greedy_next(task, after @ weights.T), policy
        if np.array_equal(policy, previous):
            break
    return weights @ basis.T


def _by_action(features: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """State-action features: one block per action, scaled by that action's probability."""
    return (chances[:, :, None] * features[:, None, :]).reshape(len(features), -1)
