"""All tasks' transitions, split by action, and their Bellman targets."""

from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np
from numpy.typing import ArrayLike

from sfqi.regression.arrays import Array, Matrix, as_count, as_number, is_sparse
from sfqi.rl.linear_q import LinearQ
from sfqi.rl.q_function import QFunction
from sfqi.rl.transitions import Transitions

Clip = bool | tuple[float, float]
# Both are indexed by action, and then by task.
Designs = list[list[Matrix]]
Targets = list[list[Array]]
# For each task, the chance of each action in each row's next state: n × actions.
Policy = Sequence[Array]


class Batch:
    """`rows[a][t]` and `designs[a][t]` are task t's rows and features for action a.

    `bounds` (T × 2) is the range that values can have: the one given as `clip`, or else
    [min(r, 0), max(r, 0)] / (1 − γ).
    """

    def __init__(
        self,
        tasks: Sequence[Transitions],
        discount: float | ArrayLike,
        n_actions: int | None = None,
        clip: Clip = True,
    ) -> None:
        self.tasks = list(tasks)
        self.n_actions = _check_tasks(self.tasks, n_actions)
        self.n_features = self.tasks[0].features.shape[1]
        given = np.asarray(discount)
        if given.shape not in ((), (len(self.tasks),)):
            raise ValueError(f"discount must be one number, or {len(self.tasks)}: one per task")
        per_task = np.broadcast_to(given, len(self.tasks)).tolist()
        self.discounts = np.array([as_number(value, "discount", 1) for value in per_task])
        self.rows = [
            [np.flatnonzero(task.actions == action) for task in self.tasks]
            for action in range(self.n_actions)
        ]
        self.known = np.array([[len(rows) > 0 for rows in action] for action in self.rows])
        self.clip, self.clips = clip, bool(clip)
        self.bounds = self._bounds(clip)

    def _bounds(self, clip: Clip) -> Array:
        if not isinstance(clip, bool):
            if np.shape(clip) != (2,) or not clip[0] <= clip[1]:
                raise ValueError(f"clip must be True, False or (low, high), not {clip!r}")
            return np.tile(np.array(clip, dtype=float), (len(self.tasks), 1))
        rewards = np.array(
            [[t.rewards.min(initial=0), t.rewards.max(initial=0)] for t in self.tasks]
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(rewards == 0, 0, rewards / (1 - self.discounts[:, None]))

    @cached_property
    def designs(self) -> Designs:
        return [
            [task.features[rows] for task, rows in zip(self.tasks, action, strict=True)]
            for action in self.rows
        ]

    def zero_q(self) -> LinearQ:
        shape = self.known.shape
        weights = np.zeros((shape[0], 0, shape[1]))
        return LinearQ(np.zeros(0, np.intp), weights, np.zeros(shape), self.known, self.n_features)

    def greedy_policy(self, q: QFunction) -> Policy:
        """What `q` does in the next states. It must keep to the actions that each task logged."""
        policy = []
        for index, task in enumerate(self.tasks):
            actions = q.act(index, task.next_features, task.next_allowed)
            if not np.isin(actions[~task.terminal], task.actions).all():
                raise ValueError(f"the policy takes an action that task {index} never logged")
            policy.append(actions[:, None] == np.arange(self.n_actions))
        return policy

    def next_values(
        self, q: QFunction, clip: bool = False, policy: Policy | None = None
    ) -> list[Array]:
        """max_a′ Q(x′, a′), or its mean under `policy`.

        It is 0 at the end, and where no allowed action is known.
        """
        values = []
        for index, task in enumerate(self.tasks):
            options = q.values(index, task.next_features, task.next_allowed)
            if policy is None:
                options = reduce(np.maximum, options.T)
            options = np.where(options == -np.inf, 0.0, options)
            if clip and self.clips:
                low, high = self.bounds[index]
                options = np.minimum(np.maximum(options, low), high)
            backed_up = options if policy is None else (policy[index] * options).sum(axis=1)
            values.append(np.where(task.terminal, 0.0, backed_up))
        return values

    def bellman_targets(
        self, q: QFunction, clip: bool = True, policy: Policy | None = None
    ) -> Targets:
        """r + γ × the next state's value."""
        parts = zip(self.tasks, self.discounts, self.next_values(q, clip, policy), strict=True)
        columns = [task.rewards + discount * values for task, discount, values in parts]
        return [[y[rows] for y, rows in zip(columns, action, strict=True)] for action in self.rows]

    def unflatten(self, targets: Array) -> Targets:
        lengths = [len(rows) for action in self.rows for rows in action]
        pieces = iter(np.split(targets, np.cumsum(lengths)))
        return [[next(pieces) for _ in action] for action in self.rows]


def flatten(targets: Targets) -> Array:
    return np.concatenate([y for action in targets for y in action])


def logged_actions(designs: Designs) -> Array:
    """Actions × T: whether the task has a row with the action."""
    return np.array([[design.shape[0] > 0 for design in action] for action in designs])


def stack_rows(designs: Sequence[Matrix]) -> Matrix:
    if any(map(is_sparse, designs)):
        from scipy.sparse import vstack

        return vstack(designs, format="csr")
    return np.vstack(designs)


def _check_tasks(tasks: list[Transitions], n_actions: int | None) -> int:
    """Check that the tasks agree, and return the number of actions."""
    if not tasks or not all(isinstance(task, Transitions) for task in tasks):
        raise ValueError("tasks must be a list with one Transitions per task")
    masks = [m for task in tasks for m in (task.allowed, task.next_allowed) if m is not None]
    if n_actions is None:
        logged = [int(task.actions.max(initial=0)) + 1 for task in tasks]
        n_actions = masks[0].shape[1] if masks else max(logged)
    n_actions = as_count(n_actions, "n_actions")
    if any(mask.shape[1] != n_actions for mask in masks):
        raise ValueError(f"allowed and next_allowed must have {n_actions} columns: one per action")
    for index, task in enumerate(tasks):
        if not len(task):
            raise ValueError(f"task {index} has no transitions")
        if task.actions.max() >= n_actions:
            raise ValueError(f"task {index} logs action {task.actions.max()} of only {n_actions}")
        if task.features.shape[1] != tasks[0].features.shape[1]:
            raise ValueError(
                f"task {index} has {task.features.shape[1]} features, "
                f"but task 0 has {tasks[0].features.shape[1]}"
            )
    return n_actions
