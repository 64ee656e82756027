"""The theorems' rates, and their assumption about the designs.

A rate bounds ‖Ŵ − W‖² / T up to a constant, for n rows a task, d features, T tasks and sparsity s:
the mean size of a task's support (Lasso), the size of their union (group), or the rank (trace).
"""

from collections.abc import Callable
from math import log, sqrt
from typing import Any, NamedTuple

import numpy as np

# The arguments of a rate, in order, with their symbols.
SWEEPS = {"n_rows": "n", "n_features": "d", "n_tasks": "T", "sparsity": "s"}


class Rate(NamedTuple):
    name: str
    formula: Callable[[int, int, int, int], float]

    def of(self, row: Any) -> float:
        return self.formula(*(getattr(row, size) for size in SWEEPS))


RATES = {
    "lasso": [Rate("Lasso", lambda n, d, t, s: s * log(d) / n)],
    "gl": [
        Rate("Group Lasso, thesis", lambda n, d, t, s: s / n * (1 + log(d) / t)),
        # The talk has (log d)^(3/2 + δ) for any δ > 0, and we take 1/2.
        Rate("Group Lasso, talk", lambda n, d, t, s: s / n * (1 + log(d) ** 2 / sqrt(t))),
    ],
    "fl": [Rate("trace norm", lambda n, d, t, s: s / n * (1 + d / t))],
}
# Rates that promise too much, each with the size whose sweep should give it away.
WRONG_RATES = {
    "lasso": (Rate("wrong Lasso", lambda n, d, t, s: log(d) / n), "sparsity"),
    "gl": (Rate("wrong Group Lasso", lambda n, d, t, s: s * log(d) / (n * t)), "n_tasks"),
    "fl": (Rate("wrong trace norm", RATES["gl"][0].formula), "n_features"),
}


def cone_ratio(penalty: str, direction: np.ndarray, truth: np.ndarray) -> float:
    """A direction's norm off the truth's support, or its subspaces, over its norm on them."""
    if penalty == "trace":
        off = (np.eye(len(truth)) - truth @ np.linalg.pinv(truth, rtol=1e-10)) @ direction
        off -= off @ np.linalg.pinv(truth, rtol=1e-10) @ truth
        return float(np.linalg.norm(off, "nuc") / np.linalg.norm(direction - off, "nuc"))
    sizes, used = np.linalg.norm(direction, axis=1), truth.any(axis=1)
    return float(sizes[~used].sum() / sizes[used].sum())


def is_refuted(penalty: str, designs: np.ndarray, truth: np.ndarray) -> bool:
    """Whether the designs (T × n × d) are shown to lack a theorem's restricted eigenvalue.

    That asks that no direction with a `cone_ratio` of at most 3 be mapped to zero. Deciding it is
    NP-hard in general, so we try one direction: the part of the truth that the designs cannot see.
    """
    pairs = zip(designs, truth.T, strict=True)
    unseen = np.transpose([w - np.linalg.lstsq(x, x @ w, rcond=1e-10)[0] for x, w in pairs])
    return bool(np.abs(unseen).max() > 1e-6 and cone_ratio(penalty, unseen, truth) <= 3)


def weight_error(estimate: np.ndarray, truth: np.ndarray) -> float:
    """‖Ŵ − W‖² / T, the quantity that the rates bound."""
    return float(np.sum((estimate - truth) ** 2) / truth.shape[1])
