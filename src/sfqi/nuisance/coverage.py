"""Which states and actions the logs cover."""

import numpy as np
from scipy.spatial import KDTree

from sfqi.kernels.ridge import by_label
from sfqi.regression.arrays import Array
from sfqi.rl.batch import Batch


class Coverage:
    """The detector of unknown state-action pairs of Kidambi et al. (2020), by nearest neighbours.

    States are compared on `columns`, in `units` within which they are alike.
    """

    def __init__(self, data: Batch, columns: list[int], units: Array, neighbours: int) -> None:
        self.columns, self.units = columns, units[columns]
        # The last coordinate breaks ties, so that a state's copies come in a mixed order.
        order = np.arange(len(data)) * 0.618 % 1 * 1e-6
        places, count = self._places(data.states, order), min(neighbours, len(data) // 8 + 5)
        self.tree, firsts = KDTree(places), np.unique(places[:, :-1], axis=0, return_index=True)[1]
        self.firsts = KDTree(places[firsts])
        distances, nearest = self.tree.query(places[firsts], min(count, len(data)), eps=1)
        distances, nearest = distances.reshape(len(firsts), -1), nearest.reshape(len(firsts), -1)
        self.radius = max(np.quantile(distances[:, :5].max(axis=1), 0.95), 1)
        self.supported = np.zeros((len(firsts), data.n_actions), dtype=bool)
        self.supported[np.arange(len(firsts))[:, None], data.actions[nearest]] = True
        # A rare action is missing from many neighbourhoods by chance, so it has its own radius.
        for action, rows in by_label(data.actions):
            own = KDTree(places[rows])
            spacing = np.quantile(own.query(places[rows], [min(3, len(rows))], eps=1)[0], 0.9)
            self.supported[:, action] |= own.query(places[firsts], eps=1)[0] <= spacing
        allowed = data.column("allowed")
        self.allowed = np.ones_like(self.supported) if allowed is None else allowed[firsts]

    def locate(self, states: Array) -> tuple[Array, Array]:
        """Rows × actions, twice: which are allowed, and how unknown each is, from 0 to 1.

        A state has the allowed actions of the nearest logged one.
        """
        distances, nearest = self.firsts.query(self._places(states, np.zeros(len(states))), eps=0.5)
        outside = np.clip(distances / self.radius - 1, 0, 1)
        return self.allowed[nearest], np.where(self.supported[nearest], outside[:, None], 1)

    def _places(self, states: Array, last: Array) -> Array:
        return np.column_stack([states[:, self.columns] / self.units, last])
