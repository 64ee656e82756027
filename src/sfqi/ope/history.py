"""How rows follow one another: the units that recur, and what a state must remember."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sfqi.learners.kernel import is_sequential
from sfqi.ope.config import EvaluationConfig
from sfqi.ope.estimate import half_width
from sfqi.regression.arrays import Array
from sfqi.rl.batch import Batch, Schema


def successors(data: Batch) -> Array:
    """Each row's next in its episode, or −1. Without episodes, a row may start where one ended."""
    if not is_sequential(data):
        return np.full(len(data), -1)
    steps = data.column("steps")
    order = np.lexsort((np.zeros(len(data)) if steps is None else steps, data.episodes))
    now, then = order[:-1], order[1:]
    if data.column("episodes") is None:
        linked = (data.next_states[now] == data.states[then]).all(axis=1)
        linked &= data.task_index[now] == data.task_index[then]
    else:
        linked = data.episodes[now] == data.episodes[then]
    following = np.full(len(data), -1)
    following[now] = np.where(linked & (data.continuation[now] > 0), then, -1)
    return following


def first_rows(data: Batch) -> Array:
    """Flags of the rows that returns count from. For one decision, that is every row."""
    flags = np.ones(len(data), dtype=bool)
    if data.column("episodes") is not None:
        following = successors(data)
        flags[following[following >= 0]] = False
    return flags


def units_of(data: Batch, config: EvaluationConfig) -> Array:
    """Each row's cluster or episode. A task with few episodes has them cut into runs of rows."""
    if (clusters := data.column("clusters")) is not None:
        return clusters
    tasks, episodes = data.task_index, data.episodes
    counts = np.bincount(tasks[np.unique(episodes, return_index=True)[1]], minlength=tasks[-1] + 1)
    n_runs = 2 * config.fewest_episodes
    runs = (np.arange(len(data)) - tasks.searchsorted(tasks)) * n_runs // np.bincount(tasks)[tasks]
    runs *= counts[tasks] < config.fewest_episodes
    return np.unique(episodes * n_runs + runs, return_inverse=True)[1]


def deal(units: Array, tasks: Array, n_folds: int, rng: np.random.Generator) -> Array:
    """Each row's fold. Units stay whole, and a task's are spread evenly over the folds."""
    _, firsts, units = np.unique(units, return_index=True, return_inverse=True)
    order = np.lexsort((rng.random(len(firsts)), tasks[firsts]))
    return (np.argsort(order) % n_folds)[units]


def with_time(data: Batch) -> Batch:
    """The logged time, by its rank, as one more variable: it may drive actions and rewards."""
    if (times := data.column("times")) is None:
        return data
    ranks, following = np.sort(times).searchsorted(times) / len(times), successors(data)
    return _extended(
        data, ranks[:, None], np.where(following < 0, ranks, ranks[following])[:, None]
    )


def with_history(data: Batch, lags: int) -> Batch:
    """The last `lags` actions and rewards as more variables. They are 0 before an episode."""
    amounts, following = data.schema.amounts, successors(data)
    taken = np.eye(data.n_actions) if amounts is None else amounts[:, None]
    recent = [np.column_stack([taken[data.actions], data.rewards])]
    for _ in range(lags):
        recent.append(np.zeros_like(recent[0]))
        recent[-1][following[following >= 0]] = recent[-2][following >= 0]
    return _extended(data, np.hstack(recent[1:]), np.hstack(recent[:-1]))


def _extended(data: Batch, now: Array, ahead: Array) -> Batch:
    parts = (data.by_task(np.hstack(x)) for x in ([data.states, now], [data.next_states, ahead]))
    tasks = zip(data.tasks, *parts, strict=True)
    extended = data.with_tasks([replace(t, features=x, next_features=y) for t, x, y in tasks])
    if (variables := data.schema.variables) is not None:
        added = variables.max() + 1 + np.arange(now.shape[1])
        extended.schema = Schema(np.r_[variables, added], data.schema.amounts)
    return extended


class MarkovTest(NamedTuple):
    """
    Attributes:
        lags: The longest of the short lags at which an action has an effect of its own, or 0.
        effect: What one decision of the policy gains by routes that the state does not show.
        is_likely: Whether that differs from 0 at the config's `suspicion`,
        is_certain: and whether it does so, or that at a short lag, at its `markov_level`.
    """

    lags: int
    effect: float
    is_likely: bool
    is_certain: bool


def markov_test(
    data: Batch, surprises: Array, residuals: Array, units: Array, config: EvaluationConfig
) -> MarkovTest:
    """A test of the Markov property, after the doubly robust one of Shi et al. (2020).

    `surprises` are the importance ratios less 1, and `residuals` are those of a regression on the
    state and the action. If the state is Markov, the first cannot predict later values of the
    second. Their discounted covariance is tested at each short lag, and summed over all lags.
    """
    reach, units = successors(data), np.unique(units, return_inverse=True)[1]
    discounts, lagged = np.where(reach < 0, 0, data.discounts[data.task_index]), [residuals]
    for _ in range(config.lags):
        lagged.append(discounts * lagged[-1][reach])
    total = lagged[1]
    while (reach >= 0).any():  # Each round doubles the number of steps in the sum.
        total, discounts = total + discounts * total[reach], discounts * discounts[reach]
        reach = np.where(reach < 0, -1, reach[reach])

    def differs(later: Array, level: float) -> bool:
        products = surprises * later
        sums = np.bincount(units, products - products.mean())
        return bool(abs(products.sum()) > half_width(sums, 1 - level))

    level = config.markov_level / config.lags
    lags = max((k for k in range(1, len(lagged)) if differs(lagged[k], level)), default=0)
    is_certain = bool(lags) or differs(total, config.markov_level)
    effect = float(np.mean(surprises * total))
    return MarkovTest(lags, effect, is_certain or differs(total, config.suspicion), is_certain)
