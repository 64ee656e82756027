"""The theorems' λ rules, converted to the scale Σ‖y − Xw‖² + λΩ(W), and their error rates.

A rate bounds ‖Ŵ − W‖² / T up to a constant, for n rows a task, d features, T tasks and sparsity s.
The rules assume columns of mean square 1 and noise of standard deviation σ, which stands for the
talk's Q_max and L·Q_max. Each proof needs λ to exceed the penalty's dual norm of 2Xᵀε.
"""

from collections.abc import Callable
from math import log, sqrt
from typing import NamedTuple

import numpy as np

# The arguments of a rate, in order, with their symbols.
SWEEPS = {"n_rows": "n", "n_features": "d", "n_tasks": "T", "sparsity": "s"}


def lasso_lambda(n: int, d: int, n_tasks: int, sigma: float, delta: float = 8.01) -> float:
    """The talk's δσ √(log d / n) with δ > 8, for a loss divided by n."""
    return n * delta * sigma * sqrt(log(d) / n)


def group_lambda(n: int, d: int, n_tasks: int, sigma: float, delta: float = 2.51) -> float:
    """Theorem 4.3.2's 2√2 σ / √(nT) · √(1 + δ log d / T), δ > 5/2, for a loss divided by nT."""
    rule = 2 * sqrt(2) * sigma / sqrt(n * n_tasks) * sqrt(1 + delta * log(d) / n_tasks)
    return n * n_tasks * rule


def talk_group_lambda(n: int, d: int, n_tasks: int, sigma: float, delta: float = 0.5) -> float:
    """The talk's σ / √(nT) · √(1 + (log d)^(3/2 + δ) / √T), δ > 0, for a loss divided by 2nT."""
    rule = sigma / sqrt(n * n_tasks) * sqrt(1 + log(d) ** (1.5 + delta) / sqrt(n_tasks))
    return 2 * n * n_tasks * rule


def trace_lambda(n: int, d: int, n_tasks: int, sigma: float) -> float:
    """The talk's 2σ √((d + T) / n), for a loss divided by 2n."""
    return 2 * n * 2 * sigma * sqrt((d + n_tasks) / n)


def lasso_rate(n: int, d: int, n_tasks: int, s: int) -> float:
    """s̄ log d / n, where s̄ is the average size of a task's support."""
    return s * log(d) / n


def group_rate(n: int, d: int, n_tasks: int, s: int) -> float:
    """(4.3.3): s̃/n · (1 + log d / T), where s̃ is the size of the union of the supports."""
    return s / n * (1 + log(d) / n_tasks)


def talk_group_rate(n: int, d: int, n_tasks: int, s: int, delta: float = 0.5) -> float:
    """The talk's s̃/n · (1 + (log d)^(3/2 + δ) / √T), whose summary shortens the power to 1."""
    return s / n * (1 + log(d) ** (1.5 + delta) / sqrt(n_tasks))


def trace_rate(n: int, d: int, n_tasks: int, s: int) -> float:
    """s*/n · (1 + d/T), where s* is the rank of W."""
    return s / n * (1 + d / n_tasks)


class Theorem(NamedTuple):
    penalty: str
    lam: Callable[[int, int, int, float], float]
    rate: Callable[[int, int, int, int], float]


THEOREMS = {
    "lasso": Theorem("lasso", lasso_lambda, lasso_rate),
    "group": Theorem("group", group_lambda, group_rate),
    "talk_group": Theorem("group", talk_group_lambda, talk_group_rate),
    "trace": Theorem("trace", trace_lambda, trace_rate),
}


def least_eigenvalue(designs: np.ndarray) -> float:
    """The least eigenvalue of any task's XᵀX / n, which is at most every restricted one."""
    _, n, d = designs.shape
    return float(np.linalg.eigvalsh(designs.mT @ designs / n).min()) if d < n else 0.0


def cone_ratio(penalty: str, direction: np.ndarray, truth: np.ndarray) -> float:
    """A direction's norm off the truth's support, or its subspaces, over its norm on them."""
    if penalty == "trace":
        off = (np.eye(len(truth)) - truth @ np.linalg.pinv(truth, rtol=1e-10)) @ direction
        off -= off @ np.linalg.pinv(truth, rtol=1e-10) @ truth
        return float(np.linalg.norm(off, "nuc") / np.linalg.norm(direction - off, "nuc"))
    if penalty == "group":
        sizes, used = np.linalg.norm(direction, axis=1), truth.any(axis=1)
        return float(sizes[~used].sum() / sizes[used].sum())
    # The Lasso's assumption is about each task, so one that breaks it is enough.
    sizes = np.abs(direction)
    return float(np.min(sizes.sum(axis=0, where=truth == 0) / sizes.sum(axis=0, where=truth != 0)))


def assumption(penalty: str, designs: np.ndarray, truth: np.ndarray) -> str:
    """Whether the designs (T × n × d) have the restricted eigenvalue, or convexity, of a theorem.

    Each asks that no direction with a `cone_ratio` of at most 3 be mapped to zero. Deciding that
    is NP-hard in general. It "holds" if no direction at all is, and "fails" if the part of the
    truth that the designs cannot see is such a direction. Otherwise it is "undecided".
    """
    if least_eigenvalue(designs) > 1e-9:
        return "holds"
    pairs = zip(designs, truth.T, strict=True)
    unseen = np.transpose(
        [w - x.T @ np.linalg.lstsq(x @ x.T, x @ w, rcond=1e-10)[0] for x, w in pairs]
    )
    is_witness = np.abs(unseen).max() > 1e-6 and cone_ratio(penalty, unseen, truth) <= 3
    return "fails" if is_witness else "undecided"


def weight_error(estimate: np.ndarray, truth: np.ndarray) -> float:
    """‖Ŵ − W‖² / T, the quantity that the rates bound."""
    return float(np.sum((estimate - truth) ** 2) / truth.shape[1])
