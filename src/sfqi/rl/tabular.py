"""Dynamic programming on a finite MDP whose model is known (thesis §2.2)."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class FiniteMDP:
    """P[s, a, s'] and R[s, a]. What a row of P lacks of 1 is the chance that the episode ends.

    A discount of 1 needs every policy to end its episodes.
    """

    transitions: np.ndarray
    rewards: np.ndarray
    discount: float

    def backup(self, values: np.ndarray) -> np.ndarray:
        """Q[s, a] when the next state is worth `values`."""
        return self.rewards + self.discount * (self.transitions @ values)

    def policy_values(self, policy: np.ndarray) -> np.ndarray:
        """The expected return from each state of taking action policy[s] in state s."""
        states = np.arange(len(policy))
        system = np.eye(len(policy)) - self.discount * self.transitions[states, policy]
        return np.linalg.solve(system, self.rewards[states, policy])


def q_iteration(mdp: FiniteMDP, tol: float = 1e-12, max_iterations: int = 100_000) -> np.ndarray:
    """Q*, by applying the optimal Bellman operator until no value moves by more than `tol`."""
    q = np.zeros(mdp.rewards.shape)
    for _ in range(max_iterations):
        q, previous = mdp.backup(q.max(axis=1)), q
        if np.abs(q - previous).max() <= tol:
            return q
    raise RuntimeError(f"Q-iteration did not settle in {max_iterations} iterations")


def policy_iteration(mdp: FiniteMDP, tol: float = 1e-12, max_iterations: int = 1000) -> np.ndarray:
    """Q*, by evaluating a policy exactly and improving it until no action gains more than `tol`."""
    policy = np.zeros(len(mdp.rewards), dtype=int)
    for _ in range(max_iterations):
        q = mdp.backup(mdp.policy_values(policy))
        # Switching between tied actions on rounding error could go on for ever.
        improves = q.max(axis=1) > q[np.arange(len(q)), policy] + tol
        if not improves.any():
            return q
        policy = np.where(improves, q.argmax(axis=1), policy)
    raise RuntimeError(f"policy iteration did not settle in {max_iterations} iterations")
