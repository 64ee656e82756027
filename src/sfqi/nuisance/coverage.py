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


class Coverage:
    """How unknown a step is, by its distance from the nearest rows with its action.

    It grows with the mean distance (Shrestha et al. 2021), from that which is usual among the
    action's own rows. It is 1 at once where the logs avoid the action (Kidambi et al. 2020): where
    more rows lie nearer than chance would explain, even at the action's rarest.

    States are compared on `columns`, in `units` within which they are alike.
    """

    def __init__(self, data: Batch, columns: list[int], units: Array, config: ModelConfig) -> None:
        self.columns, self.units, self.config = columns, units[columns], config
        places, states = (self._places(data.states, a) for a in (data.actions, 0 * data.actions))
        # More copies of a row would change no distance, and slow the search.
        distinct, counts = np.unique(places, axis=0, return_counts=True)
        self.tree = KDTree(distinct.repeat(counts.clip(max=config.neighbours + 1), axis=0))
        self.stride = 1 + len(data) // COUNTED_ROWS
        self.counted = KDTree(states[:: self.stride])
        gaps = self.tree.query(places, config.neighbours + 1)[0][:, 1:].clip(max=APART)
        nearer = self._nearer(data.states, gaps[:, 0])
        self.radii, longest = np.ones((2, data.n_actions))
        for action, rows in by_label(data.actions):
            longest[action] = nearer[rows].max()
            if len(rows) > config.neighbours:
                self.radii[action] = max(np.quantile(gaps[rows].mean(axis=1), 0.95), 1)
        # An action's few stray rows may lie together by chance, so the other actions count too.
        fewest = max(min(config.avoided, len(data) // 8 + 5), 3 * np.median(longest))
        self.limits = np.maximum(3 * longest, fewest)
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
        return self.stride * counts * (gaps > 0)

    def _places(self, states: Array, actions: Array) -> Array:
        return np.column_stack([states[:, self.columns] / self.units, APART * actions])
