import numpy as np
import pytest

from sfqi.replication.experiments import settling, thesis_solver
from sfqi.replication.experiments.chain_walk import Walk
from sfqi.rl.fqi import FQIResult


@pytest.mark.parametrize(
    ("status", "changes", "expected"),
    [
        ("converged", [1, 0], "settled"),
        ("max_iterations", [9] * 10 + [0.1, 0.001] * 45, "cycling"),
        ("max_iterations", list(0.97 ** np.arange(100)), "still_moving"),
        ("diverged", [1] * 100, "diverged"),
    ],
)
def test_outcomes(status, changes, expected):
    assert settling.outcome(FQIResult(None, status, len(changes), changes, True, 0, [])) == expected


def test_the_thesis_solver_gives_the_same_policy():
    row = thesis_solver.compare(
        Walk(max_iterations=4), 1e-4, n_tasks=2, log_noise=0, lam=0.3, seed=0
    )
    assert row["agreement"] > 0.99
    assert 0 < row["q_difference"] < 0.01
