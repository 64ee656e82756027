"""One sweep of exact block descent for the Group Lasso, on Gram matrices or on the columns.

The tasks have disjoint rows, so a feature's block has a diagonal Hessian, and its minimiser takes
one scalar root, as in Algorithm 5.3.

With XᵀX = L + D + Lᵀ, a sweep fetches each row of L once. That row gives the feature's entry of Lw,
and then adds its new weight's share to Lᵀw. So every sweep ends with a fresh XᵀXw.
"""

from collections.abc import Iterable

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.regression.solvers.kernels.compiling import kernel, routine
from sfqi.regression.solvers.kernels.simd import WIDTH, load, padded, prefetch, repeat, store, total

AHEAD = 256  # numbers


def pack(grams: Iterable[Array], n_tasks: int, count: int) -> tuple[Array, Array]:
    """The rows of every task's L, padded, in the order that a sweep reads them; and every D."""
    # NumPy asks the system for huge pages, and Numba does not.
    packed = np.zeros(n_tasks * sum(map(padded, range(count))))
    diagonal = np.empty((n_tasks, count))
    for task, gram in enumerate(grams):
        diagonal[task] = gram.diagonal()
        _pack_task(gram, task, n_tasks, packed)
    return packed, diagonal


@kernel
def _pack_task(gram: Array, task: int, n_tasks: int, packed: Array) -> None:
    first = 0
    for j in range(len(gram)):
        for k in range(j):
            packed[np.uint64(first + task * padded(j) + k)] = gram[j, k]
        first += n_tasks * padded(j)


@routine
def _block_norm(pull: Array, diagonal: Array, mu: float) -> float:
    """The root ν of ‖pull / (diagonal ν + μ)‖ = 1, or zero if there is none."""
    squares = 0.0
    for t in range(len(pull)):
        squares += pull[t] ** 2
    if not squares > mu**2 * (1 + 1e-12):
        return 0.0
    # The reciprocal of the left side is concave, so Newton's method climbs to the root from zero.
    norm = 0.0
    for _ in range(50):
        value, slope = 0.0, 0.0
        for t in range(len(pull)):
            inverse = 1 / (diagonal[t] * norm + mu)
            value += (pull[t] * inverse) ** 2
            slope += (pull[t] * inverse) ** 2 * diagonal[t] * inverse
        step = (np.sqrt(value) - 1) * value / slope
        norm += step
        if step <= 1e-9 * norm:
            break
    return norm


@kernel
def sweep(
    packed: Array, diagonal: Array, aligned: Array, mu: float, state: Array, move: bool
) -> None:
    """Minimise over each feature in turn, or without `move` only renew Lw and Lᵀw.

    `state` stacks w, Lw and Lᵀw, each T × d and padded. `aligned` is Xᵀy.
    """
    weights, lower, upper = state[0], state[1], state[2]
    n_tasks, count = diagonal.shape
    pull, curvature, first = np.empty(n_tasks), np.empty(n_tasks), 0
    for j in range(count):
        length = padded(j)
        for t in range(n_tasks):
            sums, start = repeat(0.0), first + t * length
            for k in range(0, length, WIDTH):
                prefetch(packed, start + k + AHEAD)
                sums += load(packed, start + k) * load(weights, (t, k))
            lower[t, j], curvature[t] = total(sums), diagonal[t, j]
            pull[t] = (aligned[t, j] - lower[t, j] - upper[t, j]) * (curvature[t] > 0)
            upper[t, j] = 0.0
        if move:
            norm = _block_norm(pull, curvature, mu)
            for t in range(n_tasks):
                weights[t, j] = pull[t] * norm / (curvature[t] * norm + mu)
        for t in range(n_tasks):
            weight, start = weights[t, j], first + t * length
            for k in range(0, length if weight != 0 else 0, WIDTH):
                store(upper, (t, k), load(upper, (t, k)) + repeat(weight) * load(packed, start + k))
        first += n_tasks * length


@kernel
def sweep_columns(
    table: tuple[Array, Array, Array], mu: float, least: float, state: tuple[Array, Array, Array]
) -> None:
    """Minimise over each feature in turn, but for those at zero whose score was below `least`.

    `table` holds a row for each feature's columns, in which the tasks are padded; where the tasks
    start; and the squared norms (d × T). `state` holds w (d × T), the residual, and each ‖Xⁱᵀr‖ as
    the sweep found it. With μ = 0 nothing moves, and the scores are all of one residual.
    """
    (columns, starts, diagonal), (weights, residual, scores) = table, state
    count, n_tasks = weights.shape
    pull, curvature = np.empty(n_tasks), np.empty(n_tasks)
    for j in range(count):
        size, squares = 0.0, 0.0
        for t in range(n_tasks):
            size += abs(weights[j, t])
        if size == 0 and scores[j] < least:
            continue
        for t in range(n_tasks):
            sums = repeat(0.0)
            for i in range(starts[t], starts[t + 1], WIDTH):
                prefetch(columns, (j, i + AHEAD))
                sums += load(columns, (j, i)) * load(residual, i)
            slope, curvature[t] = total(sums), diagonal[j, t]
            pull[t], squares = slope + curvature[t] * weights[j, t], squares + slope**2
        scores[j] = np.sqrt(squares)
        norm = _block_norm(pull, curvature, mu) if mu else 0.0
        for t in range(n_tasks if mu and (norm or size) else 0):
            weight = pull[t] * norm / (curvature[t] * norm + mu)
            fall, weights[j, t] = repeat(weights[j, t] - weight), weight
            for i in range(starts[t], starts[t + 1], WIDTH):
                store(residual, i, load(residual, i) + fall * load(columns, (j, i)))
