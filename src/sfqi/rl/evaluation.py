"""Fitted Q evaluation: the value of a policy, estimated from logged transitions.

With linear features the iteration w <- argmin ‖r + γ Φ'w − Φw‖², where Φ' holds the next state
and the policy's action there, has the fixed point (ΦᵀΦ − γ ΦᵀΦ') w = Φᵀr, solved here directly.
The estimate is linear in the rewards, Σ z_i r_i. The weights z give its standard error
(the delta method, summed within episodes) and tell how many rows it really rests on.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse
import scipy.stats

from sfqi.rl.transitions import Transitions

# On features of unit variance, in rows: enough to make the fit unique, too little to bias it.
RIDGE = 1e-4
MOST_WEIGHTS = 600
FEWEST_EFFECTIVE_ROWS = 10
MOST_UNCOVERED = 0.1
MOST_LEVERAGE = 0.95


@dataclass(frozen=True)
class Estimate:
    """A value, its 95% interval, and the reasons (if any) to doubt both.

    The interval covers sampling noise, and not the error of a Q that is not linear in the features.
    It is NaN where the rows are too few to measure that noise.
    """

    value: float
    low: float
    high: float
    effective_rows: float
    doubts: tuple[str, ...]


def evaluate_policy(
    task: Transitions, actions: np.ndarray, next_actions: np.ndarray, discount: float
) -> Estimate:
    """The value of the policy that takes `actions` in the states and `next_actions` in the next.

    A next action of -1 means that there is none to take. The value is the mean over the first
    states of episodes, or over all states if there are no episodes.
    """
    return _estimate(task, task.actions, actions, next_actions, discount)


def evaluate_logging_policy(task: Transitions, discount: float) -> Estimate:
    """The value of whatever chose the logged actions: the same fit with all actions as one."""
    same = np.zeros(len(task.rewards), dtype=int)
    return _estimate(task, same, same, same, discount)


def _estimate(
    task: Transitions,
    logged: np.ndarray,
    actions: np.ndarray,
    next_actions: np.ndarray,
    discount: float,
) -> Estimate:
    n_rows = len(task.rewards)
    episodes = np.arange(n_rows) if task.episodes is None else task.episodes
    _, starts, groups = np.unique(episodes, return_index=True, return_inverse=True)
    next_actions = np.where(task.terminal, -1, next_actions)
    known = np.unique(logged)
    if not np.isin(np.append(actions[starts], next_actions[next_actions >= 0]), known).all():
        return Estimate(np.nan, np.nan, np.nan, 0, ("it takes an action that these logs lack",))

    states, next_states = _components(task, max(1, MOST_WEIGHTS // len(known) - 1))
    size = states.shape[1]
    blocks = {action: slice(k * size, (k + 1) * size) for k, action in enumerate(known)}

    def values(weights: np.ndarray, points: np.ndarray, taken: np.ndarray) -> np.ndarray:
        every = points @ weights.reshape(len(known), size).T
        return (every * (taken[:, None] == known)).sum(axis=1)

    # step: one iteration is w <- step @ w + fitted.
    step, fitted = np.zeros(2 * [len(known) * size]), np.zeros(len(known) * size)
    inverses, leverage, uncovered = {}, np.zeros(n_rows), 0
    for action, block in blocks.items():
        rows = logged == action
        design = states[rows]
        inverses[action] = np.linalg.inv(design.T @ design + np.diag([0] + [RIDGE] * (size - 1)))
        projection = design @ inverses[action]
        leverage[rows] = (projection * design).sum(axis=1)
        fitted[block] = projection.T @ task.rewards[rows]
        for following, columns in blocks.items():
            chosen = next_actions[rows] == following
            step[block, columns] = discount * projection[chosen].T @ next_states[rows][chosen]
        # A leverage above 1 is further from this action's logged states than any of those is.
        asked = np.vstack(
            [next_states[next_actions == action], states[starts][actions[starts] == action]]
        )
        uncovered += int((((asked @ inverses[action]) * asked).sum(axis=1) > 1 + 1e-6).sum())

    radius = np.abs(np.linalg.eigvals(step)).max()
    if radius > 1 - 1e-9:
        doubt = "fitted Q evaluation diverges on these logs"
        return Estimate(np.nan, np.nan, np.nan, 0, (doubt,))
    system = np.eye(len(step)) - step
    weights = np.linalg.solve(system, fitted)
    start_values = values(weights, states[starts], actions[starts])
    value = start_values.mean()

    start = np.concatenate([(actions[starts] == a) @ states[starts] for a in known]) / len(starts)
    dual = np.linalg.solve(system.T, start)
    z = values(np.concatenate([inverses[a] @ dual[b] for a, b in blocks.items()]), states, logged)
    errors = task.rewards + discount * values(weights, next_states, next_actions)
    errors -= values(weights, states, logged)
    # Residuals are smaller than errors, by 1 − leverage.
    influence = z * errors / (1 - np.minimum(leverage, MOST_LEVERAGE))
    influence[starts] += (start_values - value) / len(starts)
    if len(starts) < FEWEST_EFFECTIVE_ROWS:
        groups = np.arange(n_rows)  # too few episodes to measure a spread between them
    effective = round(np.abs(z).sum() ** 2 / (z**2).sum(), 3)
    freedom = max(1, min(effective, groups.max()))
    margin = scipy.stats.t.ppf(0.975, freedom) * np.linalg.norm(np.bincount(groups, influence))

    if np.abs(z)[leverage > MOST_LEVERAGE].sum() > np.abs(z).sum() / 2:
        margin = np.nan  # rows that the fit passes through tell nothing of the noise

    share = uncovered / (len(starts) + np.count_nonzero(next_actions >= 0))
    doubts = _doubts(task, discount, value, effective, share)
    return Estimate(float(value), value - margin, value + margin, float(effective), doubts)


def _doubts(
    task: Transitions, discount: float, value: float, effective: float, uncovered: float
) -> tuple[str, ...]:
    doubts = []
    if effective < FEWEST_EFFECTIVE_ROWS:
        doubts.append(f"the estimate rests on about {int(effective)} of the rows")
    if uncovered > MOST_UNCOVERED:
        doubts.append(f"{uncovered:.0%} of its choices are far from any logged with that action")
    horizon = 1 / (1 - discount) if discount < 1 else 1e12
    slack = 1e-3 * np.abs(task.rewards).max()
    low, high = min(task.rewards.min(), 0) - slack, max(task.rewards.max(), 0) + slack
    if not low * horizon <= value <= high * horizon:
        doubts.append("the estimate is beyond what the logged rewards could add up to")
    return tuple(doubts)


def _components(task: Transitions, most: int) -> tuple[np.ndarray, np.ndarray]:
    """A constant and the leading principal components, of the states and of the next states."""
    states, next_states = (
        each.toarray() if scipy.sparse.issparse(each) else each
        for each in (task.features, task.next_features)
    )
    mean = states.mean(axis=0)
    centred = np.where(np.ptp(states, axis=0) > 0, states - mean, 0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(states))
    leading = np.flatnonzero(variances > 1e-9 * variances.max(initial=0))[-most:]
    axes = axes[:, leading] / np.sqrt(variances[leading].mean() if len(leading) else 1)
    ones = np.ones((len(states), 1))
    return np.hstack([ones, centred @ axes]), np.hstack([ones, (next_states - mean) @ axes])
