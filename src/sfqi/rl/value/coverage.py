"""How far a state and an action are from what the logs hold."""

import numpy as np

from sfqi.regression.arrays import Array
from sfqi.rl.value.experience import Experience

MOST_VARIABLES = 6
# An action that the logging policy takes less often than this share of 1 / actions is untried.
RARE = 0.04


class Coverage:
    """`chances` has the logging policy's chance of each action in each logged state."""

    def __init__(self, experience: Experience, variables: list[int], chances: Array) -> None:
        from scipy.spatial import KDTree

        points, self.variables = experience.points, variables[:MOST_VARIABLES] or [0]
        spreads = points.states[:, self.variables].std(axis=0)
        self.spreads = np.where(spreads > 0, spreads, 1)
        places, self.allowed = self._places(points.states), experience.allowed
        self.distinct, self.rows, inverse = np.unique(
            places, axis=0, return_index=True, return_inverse=True
        )
        self.tree = KDTree(self.distinct)
        distances = np.full(experience.allowed.shape, np.inf)
        usual = np.zeros(len(places))
        halves = experience.folds(2, np.random.default_rng(0)) == 0
        for action in np.unique(points.actions):
            taken = points.actions == action
            distances[:, action] = KDTree(np.unique(places[taken], axis=0)).query(self.distinct)[0][
                inverse
            ]
        for half in (halves, ~halves) if 0 < halves.sum() < len(halves) else ():
            usual[half] = KDTree(np.unique(places[~half], axis=0)).query(places[half])[0]
        # New episodes of the logging policy nearly always stay this close to the logged ones.
        self.radius = max(float(np.quantile(usual, 0.98)), 1e-9)
        reach = self.radius * points.n_actions ** (1 / len(self.variables))
        is_rare = chances < RARE / experience.allowed.sum(axis=1, keepdims=True).clip(1)
        self.untried = np.maximum(_excess(distances, reach), is_rare)

    def locate(self, states: Array) -> tuple[Array, Array]:
        """The nearest logged row, and how strange each state is, from 0 to 1."""
        distances, nearest = self.tree.query(self._places(states), eps=0.3)
        return self.rows[nearest], _excess(distances, self.radius)

    def _places(self, states: Array) -> Array:
        return states[:, self.variables] / self.spreads


def _excess(distances: Array, radius: float) -> Array:
    return np.clip(distances / radius - 1, 0, 1)
