"""All tasks' transitions, split by action, and their Bellman targets."""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import NamedTuple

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
SMALL_TASK = 20_000  # rows × features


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

    def next_values(self, q: QFunction, policy: Policy | None = None) -> list[Array]:
        """For each task, max_a′ Q(x′, a′) or its mean under `policy`, unclipped.

        It is 0 at the end, and where no allowed action is known.
        """
        ends = np.cumsum([len(task) for task in self.tasks])
        return np.split(self._backup(q, False, policy), ends[:-1])

    def bellman_targets(
        self, q: QFunction, clip: bool = True, policy: Policy | None = None
    ) -> Targets:
        """r + γ × the next state's value."""
        rows = self._all_rows
        targets = rows.rewards + rows.discounts * self._backup(q, clip and self.clips, policy)
        return self.unflatten(targets[rows.by_action])

    def unflatten(self, targets: Array) -> Targets:
        return [[targets[piece] for piece in action] for action in self._all_rows.pieces]

    def _backup(self, q: QFunction, clip: bool, policy: Policy | None) -> Array:
        options = self._next_q(q).T
        if policy is None:
            options = reduce(np.maximum, options)
        options = np.where(options == -np.inf, 0.0, options)
        if clip:
            low, high = self._all_rows.bounds
            options = np.minimum(np.maximum(options, low), high)
        if policy is not None:
            options = (np.concatenate(policy).T * options).sum(axis=0)
        return np.where(self._all_rows.terminal, 0.0, options)

    def _next_q(self, q: QFunction) -> Array:
        if type(q) is LinearQ and (stack := self._next_stack) is not None:
            return q.stacked_values(stack).reshape(-1, self.n_actions)
        tasks = enumerate(self.tasks)
        return np.concatenate(
            [q.values(t, each.next_features, each.next_allowed) for t, each in tasks]
        )

    @cached_property
    def _next_stack(self) -> Array | None:
        """T × n × d, where the tasks are so small that a call for each would cost the most."""
        n_rows = len(self.tasks[0])
        alike = all(
            len(task) == n_rows and task.next_allowed is None and not is_sparse(task.next_features)
            for task in self.tasks
        )
        if not alike or n_rows * self.n_features > SMALL_TASK:
            return None
        return np.stack([task.next_features for task in self.tasks])

    @cached_property
    def _all_rows(self) -> "_AllRows":
        lengths = [len(task) for task in self.tasks]
        starts = np.cumsum([0, *lengths[:-1]])
        ends = iter(np.cumsum([len(rows) for action in self.rows for rows in action]).tolist())
        return _AllRows(
            np.concatenate([task.rewards for task in self.tasks]),
            np.concatenate([task.terminal for task in self.tasks]),
            self.discounts.repeat(lengths),
            self.bounds.T.repeat(lengths, axis=1),
            flatten([list(map(np.add, action, starts)) for action in self.rows]),
            [[slice((end := next(ends)) - len(rows), end) for rows in each] for each in self.rows],
        )


class _AllRows(NamedTuple):
    """The tasks' rows end to end. `by_action` reorders them, and `pieces` cut that into targets."""

    rewards: Array
    terminal: Array
    discounts: Array
    bounds: Array
    by_action: Array
    pieces: list[list[slice]]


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
