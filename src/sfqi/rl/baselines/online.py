"""Q-learning, SARSA(0) and SARSA(λ) (thesis Algorithms 2.3 to 2.5, and 2.9).

Many independent learners run side by side, one per lane of the environment, so that a whole grid of
tasks and settings costs one pass of NumPy calls. Q is linear in binary features; a table is the
case of one feature per state.
"""

from typing import Protocol

import numpy as np


class Lanes(Protocol):
    """Independent episodic environments with numbered states."""

    n_lanes: int
    n_actions: int

    def reset(self) -> np.ndarray:
        """Start an episode in every lane, and return the states."""

    def step(self, lanes: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, ...]:
        """Act in the given lanes: their next states, their rewards, and whether each has ended."""


class OnlineLearner:
    """Q-learning or, if `on_policy`, SARSA with accumulating traces that decay by `trace_decay`.

    `active[s]` lists the features that are 1 in state s. A weight's n-th update has the step
    n^-`step_power`, divided by the number of active features. Actions are ε-greedy, with
    ε = 1 / (1 + episodes so far / `exploration`). The last three settings may differ by lane.
    """

    def __init__(
        self,
        environment: Lanes,
        active: np.ndarray,
        rng: np.random.Generator,
        *,
        discount: float,
        on_policy: bool,
        step_power: float | np.ndarray,
        exploration: float | np.ndarray,
        trace_decay: float | np.ndarray = 0.0,
    ) -> None:
        if np.any(trace_decay) and not on_policy:
            raise ValueError("trace_decay needs on_policy: Q-learning here has no traces")
        self.environment, self.active, self.rng = environment, active, rng
        self.discount, self.on_policy = discount, on_policy
        self.step_power, self.exploration, self.trace_decay = (
            np.broadcast_to(setting, environment.n_lanes)
            for setting in (step_power, exploration, trace_decay)
        )
        self.weights = np.zeros((environment.n_lanes, active.max() + 1, environment.n_actions))
        self.visits = np.zeros_like(self.weights)
        self.episodes = 0

    def learn(self, episodes: int) -> np.ndarray:
        """Play this many more episodes in each lane, and return Q[lane, state, action]."""
        for _ in range(episodes):
            self._play_episode()
            self.episodes += 1
        return self.weights[:, self.active].sum(axis=2)

    def _q(self, lanes: np.ndarray, states: np.ndarray) -> np.ndarray:
        return self.weights[lanes[:, None], self.active[states]].sum(axis=1)

    def _choose(self, lanes: np.ndarray, q: np.ndarray) -> np.ndarray:
        explores = self.rng.random(len(lanes)) * (1 + self.episodes / self.exploration[lanes]) < 1
        candidates = explores[:, None] | (q == q.max(axis=1, keepdims=True))
        return (candidates * self.rng.random(q.shape)).argmax(axis=1)

    def _play_episode(self) -> None:
        weights, visits = self.weights.reshape(-1), self.visits.reshape(-1)
        lanes, states = np.arange(self.environment.n_lanes), self.environment.reset()
        actions = self._choose(lanes, self._q(lanes, states))
        # The weights that this episode has visited, each with its step times its eligibility.
        traces: list[tuple[np.ndarray, np.ndarray]] = []
        while len(lanes):
            taken = np.ravel_multi_index(
                (lanes[:, None], self.active[states], actions[:, None]), self.weights.shape
            )
            visits[taken] += 1
            traces.append((taken, visits[taken] ** -self.step_power[lanes, None] / taken.shape[1]))

            states, rewards, ended = self.environment.step(lanes, actions)
            q = self._q(lanes, states)
            actions = self._choose(lanes, q)
            future = q[np.arange(len(q)), actions] if self.on_policy else q.max(axis=1)
            errors = rewards + self.discount * future * ~ended - weights[taken].sum(axis=1)
            for visited, steps in traces:
                weights[visited] += steps * errors[:, None]

            lanes, states, actions = lanes[~ended], states[~ended], actions[~ended]
            decay = self.discount * self.trace_decay[lanes, None]
            traces = [(v[~ended], decay * steps[~ended]) for v, steps in traces if decay.any()]
