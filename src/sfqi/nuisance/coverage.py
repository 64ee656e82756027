"""Which states and actions the logs cover."""

import numpy as np
from scipy.spatial import KDTree

from sfqi.kernels.ridge import by_label
from sfqi.nuisance.config import ModelConfig
from sfqi.regression.arrays import Array
from sfqi.rl.batch import Batch

# The distance between two actions, so that a row with another action is never near.
APART = 1e6


class Coverage:
    """How unknown a step is, by its mean distance to the nearest rows with its action.

    That is the cost of Shrestha et al. (2021). It starts at the distance that is usual among the
    action's own rows, so an action is no less known for being rare everywhere. States are compared
    on `columns`, in `units` within which they are alike.
    """

    def __init__(self, data: Batch, columns: list[int], units: Array, config: ModelConfig) -> None:
        self.columns, self.units, self.config = columns, units[columns], config
        places = self._places(data.states, data.actions)
        # More copies of a row would change no distance, and slow the search.
        distinct, counts = np.unique(places, axis=0, return_counts=True)
        self.tree = KDTree(distinct.repeat(counts.clip(max=config.neighbours + 1), axis=0))
        gaps, self.radii = self._gaps(places, skip=1), np.ones(data.n_actions)
        for action, rows in by_label(data.actions):
            self.radii[action] = max(np.quantile(gaps[rows], 0.95), 1)
        self.masks = data.column("allowed")
        if self.masks is not None:
            states, firsts = np.unique(places[:, :-1], axis=0, return_index=True)
            self.masks, self.states = self.masks[firsts], KDTree(np.pad(states, [(0, 0), (0, 1)]))

    def unknown(self, states: Array, actions: Array) -> Array:
        """From 0 to 1, for each row."""
        gaps = self._gaps(self._places(states, actions))
        return np.clip((gaps / self.radii[actions] - 1) / self.config.margin, 0, 1)

    def allowed(self, states: Array) -> Array:
        """Rows × actions: those of the nearest logged state."""
        if self.masks is None:
            return np.ones((len(states), len(self.radii)), dtype=bool)
        return self.masks[self.states.query(self._places(states, np.zeros(len(states))))[1]]

    def _gaps(self, places: Array, skip: int = 0) -> Array:
        """An action with too few rows has the distance of those that it has."""
        ranks = 1 + skip + np.arange(self.config.neighbours)
        distances = self.tree.query(places, ranks, eps=0.5)[0]
        is_own = distances < APART
        counts = is_own.sum(axis=1)
        means = np.where(is_own, distances, 0).sum(axis=1) / counts.clip(1)
        return np.where(counts > 0, means, 0 if skip else np.inf)

    def _places(self, states: Array, actions: Array) -> Array:
        return np.column_stack([states[:, self.columns] / self.units, APART * actions])
