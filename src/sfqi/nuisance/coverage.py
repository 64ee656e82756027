"""Which states and actions the logs cover."""

import numpy as np
from scipy.spatial import KDTree

from sfqi.kernels.ridge import by_label
from sfqi.nuisance.config import ModelConfig
from sfqi.regression.arrays import Array
from sfqi.rl.batch import Batch

# The distance between two actions, so that a row with another action is never near.
APART = 1e6
COUNTED_ROWS = 2000
# Its multiples, less their whole parts, spread evenly over [0, 1] with no period.
GOLDEN = (5**0.5 - 1) / 2


class Coverage:
    """How unknown a step is, by its distance from the nearest rows with its action.

    A step is known if those rows are as near as they usually are to each other. Further away it
    is unknown in proportion to their mean distance (Shrestha et al. 2021). An action with too few
    rows for that mean is unknown everywhere.

    A step is also wholly unknown where the logs avoid its action: where too many rows with other
    actions lie nearer than any with that one. The limit is three times a long such run among the
    action's own rows, so that a rare action is not taken for an avoided one.

    States are compared on `columns`, in `units` within which they are alike.
    """

    def __init__(self, data: Batch, columns: list[int], units: Array, config: ModelConfig) -> None:
        self.columns, self.units, self.config = columns, units[columns], config
        places, states = (self._places(data.states, a) for a in (data.actions, 0 * data.actions))
        # More copies of a row would change no distance, and slow the search.
        distinct, counts = np.unique(places, axis=0, return_counts=True)
        self.tree = KDTree(distinct.repeat(counts.clip(max=config.neighbours + 1), axis=0))
        self.share = min(COUNTED_ROWS / len(data), 1)
        self.counted = KDTree(states[np.arange(len(data)) * GOLDEN % 1 < self.share])
        gaps = self.tree.query(places, config.neighbours + 1)[0][:, 1:].clip(max=APART)
        nearer = self._nearer(data.states, gaps[:, 0])
        self.radii, second, longest = np.ones((3, data.n_actions))
        for action, rows in by_label(data.actions):
            if len(rows) > config.neighbours:
                second[action], longest[action] = np.sort(nearer[rows])[-2:]
                self.radii[action] = max(np.quantile(gaps[rows].mean(axis=1), 0.95), 1)
        # One stray row may be a slip, and several may lie together by chance. So the longest run
        # counts only where most actions have one as long.
        runs = np.maximum(second, np.quantile(longest, 0.5, method="lower"))
        self.limits = np.maximum(3 * runs, min(config.avoided, len(data) // 8 + 5))
        self.masks = data.column("allowed")
        if self.masks is not None:
            states, firsts = np.unique(states, axis=0, return_index=True)
            self.masks, self.masked = self.masks[firsts], KDTree(states)

    def unknown(self, states: Array, actions: Array) -> Array:
        """From 0 to 1, for each row."""
        ranks = 1 + np.arange(self.config.neighbours)
        gaps = self.tree.query(self._places(states, actions), ranks, eps=0.5)[0]
        unknown = np.clip((gaps.mean(axis=1) / self.radii[actions] - 1) / self.config.margin, 0, 1)
        far = np.flatnonzero((gaps[:, 0] >= 1) & (unknown < 1))
        unknown[far[self._nearer(states[far], gaps[far, 0]) > self.limits[actions[far]]]] = 1
        return unknown

    def allowed(self, states: Array) -> Array:
        """Rows × actions: those of the nearest logged state."""
        if self.masks is None:
            return np.ones((len(states), len(self.radii)), dtype=bool)
        return self.masks[self.masked.query(self._places(states, np.zeros(len(states))))[1]]

    def _nearer(self, states: Array, gaps: Array) -> Array:
        """About how many rows, with any action, lie nearer to each state than its gap."""
        places = self._places(states, np.zeros(len(states)))
        counts = self.counted.query_ball_point(places, 0.999 * gaps, return_length=True)
        return counts / self.share * (gaps > 0)

    def _places(self, states: Array, actions: Array) -> Array:
        return np.column_stack([states[:, self.columns] / self.units, APART * actions])
