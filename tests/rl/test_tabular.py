import numpy as np
import pytest
from scipy.optimize import linprog

from sfqi.rl.tabular import FiniteMDP, policy_iteration, q_iteration


@pytest.mark.parametrize("solve", [policy_iteration, q_iteration])
def test_optimal_values_solve_the_linear_programme(solve):
    rng = np.random.default_rng(0)
    mdp = FiniteMDP(rng.dirichlet(np.full(12, 0.2), (12, 3)), rng.normal(size=(12, 3)), 0.9)
    # V* is the least V with V >= R + γPV for every action.
    constraints = (0.9 * mdp.transitions - np.eye(12)[:, None]).reshape(-1, 12)
    values = linprog(np.ones(12), constraints, -mdp.rewards.ravel(), bounds=(None, None)).x
    np.testing.assert_allclose(solve(mdp), mdp.rewards + 0.9 * mdp.transitions @ values, atol=1e-7)


@pytest.mark.parametrize("solve", [policy_iteration, q_iteration])
def test_undiscounted_episodes(solve):
    # Stop for 1.5, or take 1 and go on with probability 1/2, which is worth 2.
    mdp = FiniteMDP(np.array([[[0.0], [0.5]]]), np.array([[1.5, 1.0]]), 1.0)
    np.testing.assert_allclose(solve(mdp), [[1.5, 2.0]])


def test_unbounded_values_are_an_error():
    with pytest.raises(RuntimeError, match="did not settle"):
        q_iteration(FiniteMDP(np.ones((1, 1, 1)), np.ones((1, 1)), 1.0), max_iterations=50)
