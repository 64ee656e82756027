"""Similar rows, as the leaves of randomised trees over the state, the action and maybe the task."""

from typing import Self

import numpy as np

from sfqi.nonlinear.points import Points
from sfqi.regression.arrays import Array

LEAF_ROWS = (1024, 256, 64, 16, 4, 1)
N_TREES = 12
FEWEST_TO_TUNE = 30
N_FOLDS, TREES_A_FOLD = 3, 2
MOST_INDICATORS = 12


class Neighbours:
    """Trees whose leaves hold alike `outcomes` (rows × outputs)."""

    def __init__(
        self,
        points: Points,
        variables: list[int],
        outcomes: Array,
        leaf_rows: int,
        by_task: bool,
        n_trees: int = N_TREES,
    ) -> None:
        from sklearn.tree import ExtraTreeRegressor

        self.points, self.variables, self.by_task = points, variables, by_task
        # The trees work in single precision, where a large offset would hide the differences.
        self.origin = points.states[:, variables].min(axis=0)
        inputs = self._inputs(points.states, points.actions, points.tasks)
        growers = (
            ExtraTreeRegressor(min_samples_leaf=leaf_rows, random_state=seed)
            for seed in range(n_trees)
        )
        self.trees = [grower.fit(inputs, outcomes).tree_ for grower in growers]
        self.firsts = np.cumsum([0, *(tree.node_count for tree in self.trees)])
        leaves = self._leaves(inputs).ravel()
        self.members = np.argsort(leaves, kind="stable") // n_trees
        self.sizes = np.bincount(leaves, minlength=self.firsts[-1])
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.means = np.vstack([tree.value[:, :, 0] for tree in self.trees])

    @classmethod
    def tuned(cls, points: Points, variables: list[int], outcomes: Array) -> Self:
        """With the size of leaf, and the use of the task, that predict held-out rows best."""
        if len(points) < FEWEST_TO_TUNE:
            return cls(points, variables, outcomes, 1, True)
        errors: dict[tuple[int, bool], Array] = {}
        for by_task in [False, True][: points.n_tasks]:
            least = np.inf
            for leaf_rows in (size for size in LEAF_ROWS if 2 * size <= len(points)):
                squares = _cross_validate(points, variables, outcomes, leaf_rows, by_task)
                errors[leaf_rows, by_task] = squares.sum(axis=1)
                if squares.sum() > 1.02 * least and leaf_rows < LEAF_ROWS[1]:
                    break
                least = min(least, squares.sum())
        best = min(errors, key=lambda setting: errors[setting].sum())
        # A goal that was reached twice cannot be cross-validated, yet a table should keep it.
        if best[0] > 1 and points.repeats(variables):
            excess = (
                _cross_validate(points, variables, outcomes, 1, False).sum(axis=1) - errors[best]
            )
            if excess.mean() < 2 * excess.std() / np.sqrt(len(excess)):
                best = 1, False
        return cls(points, variables, outcomes, *best)

    def mean(self, states: Array, actions: Array, tasks: Array) -> Array:
        return self.means[self._leaves(self._inputs(states, actions, tasks))].mean(axis=1)

    def draw(self, states: Array, actions: Array, tasks: Array, luck: Array) -> Array:
        """For each query, a row from its leaf in one of the trees. `luck` is uniform on [0, 1)."""
        trees, fractions = np.divmod(luck * len(self.trees), 1)
        leaves = self._leaves(self._inputs(states, actions, tasks))
        leaf = leaves[np.arange(len(leaves)), trees.astype(int)]
        return self.members[self.starts[leaf] + (fractions * self.sizes[leaf]).astype(int)]

    def _leaves(self, inputs: Array) -> Array:
        return np.column_stack([tree.apply(inputs) for tree in self.trees]) + self.firsts[:-1]

    def _inputs(self, states: Array, actions: Array, tasks: Array) -> Array:
        columns = [states[:, self.variables] - self.origin, _coded(actions, self.points.n_actions)]
        if self.by_task:
            columns.append(_coded(tasks, self.points.n_tasks))
        return np.ascontiguousarray(np.hstack(columns), dtype=np.float32)


def held_out_squares(points: Points, variables: list[int], outcomes: Array) -> Array:
    """Each row's squared error in each output, by the better of fine and coarse trees."""
    trials = np.array(
        [
            _cross_validate(points, variables, outcomes, leaf_rows, by_task)
            for leaf_rows, by_task in ((1, False), (1, True), (16, True))
        ]
    )
    return trials[trials.sum(axis=1).argmin(axis=0), :, np.arange(outcomes.shape[1])].T


def _cross_validate(
    points: Points, variables: list[int], outcomes: Array, leaf_rows: int, by_task: bool
) -> Array:
    folds = np.random.default_rng(0).permutation(len(points)) % N_FOLDS
    fitted = np.zeros(outcomes.shape)
    for held in (folds == fold for fold in np.unique(folds) if len(points) > 1):
        training, test = points.take(~held), points.take(held)
        trees = Neighbours(training, variables, outcomes[~held], leaf_rows, by_task, TREES_A_FOLD)
        fitted[held] = trees.mean(test.states, test.actions, test.tasks)
    return (outcomes - fitted) ** 2


def _coded(labels: Array, count: int) -> Array:
    """The label as a number, and for a few labels an indicator of each too."""
    indicated = np.arange(count if 2 < count <= MOST_INDICATORS else 0)
    return np.column_stack([labels, labels[:, None] == indicated])
