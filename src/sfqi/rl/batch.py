"""All tasks' transitions, split by action, and their Bellman targets."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from typing import NamedTuple, Self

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
SETTINGS = ("n_actions", "discounts", "known", "clip", "clips", "bounds", "schema")


class Schema(NamedTuple):
    """What a regressor may know about a data set besides its numbers.

    Attributes:
        variables: For each column, the variable that it encodes. The one-hot columns of a
            categorical variable share a number. By default each column is a variable.
        amounts: The actions as numbers, if they are ordered amounts such as doses.
    """

    variables: Array | None = None
    amounts: Array | None = None


class Batch:
    """The data set: the transitions of all tasks, with a view by action.

    `states`, `actions`, `rewards` and the other columns have the tasks' rows end to end, and
    `task_index` says whose each row is. `rows[a][t]` and `designs[a][t]` are task t's rows and
    features for action a.

    Attributes:
        known: Actions × T: which actions a task's policy may take. By default, those it logged.
        bounds: T × 2, the range that values can have: the one given as `clip`, or else the
            thesis's [min(r, 0), max(r, 0)] / (1 − γ).
        schema: What the columns and the actions are.
    """

    def __init__(
        self,
        tasks: Sequence[Transitions],
        discount: float | ArrayLike,
        n_actions: int | None = None,
        clip: Clip = True,
        schema: Schema | None = None,
    ) -> None:
        self.tasks = list(tasks)
        self.n_actions = _check_tasks(self.tasks, n_actions)
        given = np.asarray(discount)
        if given.shape not in ((), (len(self.tasks),)):
            raise ValueError(f"discount must be one number, or {len(self.tasks)}: one per task")
        per_task = np.broadcast_to(given, len(self.tasks)).tolist()
        self.discounts = np.array([as_number(value, "discount", 1) for value in per_task])
        self.known = self.counts() > 0
        self.clip, self.clips, self.schema = clip, bool(clip), schema or Schema()
        self.bounds = self._bounds(clip)

    def __len__(self) -> int:
        return len(self.rewards)

    @property
    def n_features(self) -> int:
        return self.tasks[0].features.shape[1]

    def counts(self) -> Array:
        """Actions × T: the number of rows."""
        return np.transpose([np.bincount(t.actions, minlength=self.n_actions) for t in self.tasks])

    def with_tasks(self, tasks: Sequence[Transitions]) -> Self:
        """Other rows, perhaps none for some task, under the same settings and `known` actions."""
        other = object.__new__(type(self))
        vars(other).update({name: getattr(self, name) for name in SETTINGS}, tasks=list(tasks))
        return other

    def take(self, rows: Array) -> Self:
        """The rows that a boolean mask marks."""
        pairs = zip(self.tasks, self.by_task(rows), strict=True)
        taken = self.with_tasks([task.take(mask) for task, mask in pairs])
        taken.continuation = self.continuation[rows]
        return taken

    def sample(self, most_rows: int, rng: np.random.Generator) -> Self:
        """About that many rows: the same share of each task, in whole episodes where possible."""
        if len(self) <= most_rows:
            return self
        ranks = self.by_task(rng.permutation(self.episodes.max() + 1)[self.episodes])
        places = [np.argsort(each, kind="stable").argsort() / len(each) for each in ranks]
        return self.take(np.concatenate(places) < most_rows / len(self))

    def transform(self, feature_map: Callable[[Matrix], Matrix]) -> Self:
        """The same rows, with features in place of their states."""
        tasks = []
        for task in self.tasks:
            now = feature_map(task.features)
            ahead = now if task.terminal.all() else feature_map(task.next_features)
            tasks.append(replace(task, features=now, next_features=ahead))
        transformed = self.with_tasks(tasks)
        transformed.continuation = self.continuation
        return transformed

    def by_task(self, column: Array) -> list[Array]:
        return np.split(column, np.cumsum([len(task) for task in self.tasks])[:-1])

    def split(self, n_folds: int, rng: np.random.Generator) -> Array:
        """Each row's fold. `units` stay whole, and each task's are dealt out evenly."""
        units = self.units(n_folds)
        firsts = np.unique(units, return_index=True)[1]
        order = np.lexsort((rng.random(len(firsts)), self.task_index[firsts]))
        return (np.argsort(order) % n_folds)[units]

    def units(self, at_least: int = 1) -> Array:
        """Each row's independent unit, from 0: its cluster, or else its episode.

        If there are too few of either, runs of neighbouring rows stand in for episodes.
        """
        for labels in (self.column("clusters"), self.episodes):
            if labels is not None and len(distinct := np.unique(labels)) >= at_least:
                return distinct.searchsorted(labels)
        return np.arange(len(self)) * min(2 * at_least * len(self.tasks), len(self)) // len(self)

    def column(self, name: str) -> Array | None:
        """A field of `Transitions` for all rows, or None if some task lacks it."""
        parts = [getattr(task, name) for task in self.tasks]
        return None if any(part is None for part in parts) else np.concatenate(parts)

    @cached_property
    def task_index(self) -> Array:
        return np.arange(len(self.tasks)).repeat([len(task) for task in self.tasks])

    @cached_property
    def states(self) -> Matrix:
        return stack_rows([task.features for task in self.tasks])

    @cached_property
    def next_states(self) -> Matrix:
        return stack_rows([task.next_features for task in self.tasks])

    @cached_property
    def actions(self) -> Array:
        return np.concatenate([task.actions for task in self.tasks])

    @cached_property
    def rewards(self) -> Array:
        return np.concatenate([task.rewards for task in self.tasks])

    @cached_property
    def continuation(self) -> Array:
        """The probability that something follows a row: 0 or 1, unless a model made the rows."""
        return 1.0 - np.concatenate([task.terminal for task in self.tasks])

    @cached_property
    def episodes(self) -> Array:
        """Numbered from 0 through all tasks. Where none are logged, each row is one."""
        numbers, first = [], 0
        for task in self.tasks:
            labels = np.arange(len(task)) if task.episodes is None else task.episodes
            numbers.append(first + np.unique(labels, return_inverse=True)[1])
            first = numbers[-1].max(initial=first - 1) + 1
        return np.concatenate(numbers)

    @cached_property
    def allowed(self) -> Array:
        """Rows × actions: those that the state allows and the task knows."""
        return self._usable("allowed")

    @cached_property
    def next_allowed(self) -> Array:
        return self._usable("next_allowed")

    def _usable(self, name: str) -> Array:
        usable = self.known.T[self.task_index]
        for task, part in zip(self.tasks, self.by_task(usable), strict=True):
            if (mask := getattr(task, name)) is not None:
                part &= mask
        return usable

    @cached_property
    def rows(self) -> list[list[Array]]:
        return [
            [np.flatnonzero(task.actions == action) for task in self.tasks]
            for action in range(self.n_actions)
        ]

    def value_bounds(self, horizon: float) -> tuple[float, float]:
        """The least and the greatest return: up to `horizon` rewards that go on, and one that ends.

        These are tighter than the thesis's `bounds`. A reward of 1 at the end gives at most 1.
        """
        going, ending = self.rewards[self.continuation > 0], self.rewards[self.continuation < 1]
        discount, returns = self.discounts.max(), [*np.unique(ending)[[0, -1] * bool(len(ending))]]
        if len(going):
            extremes = np.array([going.min(), going.max()])
            if discount < 1:
                returns += [*extremes / (1 - discount)]
            else:
                returns += [*np.add.outer(horizon * extremes, returns or [0]).ravel()]
        return float(min(returns)), float(max(returns))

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
        return self.by_task(self._backup(q, False, policy))

    def bellman_targets(
        self, q: QFunction, clip: bool = True, policy: Policy | None = None
    ) -> Targets:
        """r + γ × the next state's value."""
        rows = self._all_rows
        targets = self.rewards + rows.discounts * self._backup(q, clip and self.clips, policy)
        return self.as_targets(targets)

    def as_targets(self, column: Array) -> Targets:
        """From one value for each row."""
        return self.unflatten(column[self._all_rows.by_action])

    def as_column(self, targets: Targets) -> Array:
        """The inverse of `as_targets`."""
        return flatten(targets)[np.argsort(self._all_rows.by_action)]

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
        return np.where(self.continuation > 0, options, 0.0) * self.continuation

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
            self.discounts.repeat(lengths),
            self.bounds.T.repeat(lengths, axis=1),
            flatten([list(map(np.add, action, starts)) for action in self.rows]),
            [[slice((end := next(ends)) - len(rows), end) for rows in each] for each in self.rows],
        )


class _AllRows(NamedTuple):
    """The tasks' rows end to end. `by_action` reorders them, and `pieces` cut that into targets."""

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
