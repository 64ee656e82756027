"""How far a state and an action are from what the logs hold."""

import numpy as np
from scipy.spatial import KDTree

from sfqi.regression.arrays import Array
from sfqi.rl.value.experience import Experience

MOST_VARIABLES = 6
ENOUGH_ROWS = 4
# An action that the logging policy takes less often than this share of 1 / actions is untried.
RARE = 0.04


class Coverage:
    """`chances` has the logging policy's chance of each action in each logged state."""

    def __init__(self, experience: Experience, variables: list[int], chances: Array) -> None:
        points, self.variables = experience.points, variables[:MOST_VARIABLES]
        spreads = points.states[:, self.variables].std(axis=0)
        self.spreads = np.where(spreads > 0, spreads, 1)
        places = self._places(points.states)
        self.distinct, self.rows, inverse = np.unique(
            places, axis=0, return_index=True, return_inverse=True
        )
        self.tree = KDTree(self.distinct)
        self.radius = _usual_distance(experience, places)
        # With noisy rewards, one logged row says little of a state and an action.
        ranks = np.arange(1, 1 + (ENOUGH_ROWS if _is_noisy(experience, inverse) else 1))
        self.counts_rows = len(ranks) > 1
        reaches = self.radius * (points.n_actions * ranks) ** (1 / len(self.variables))
        thinness = np.ones(experience.allowed.shape)
        for action in np.unique(points.actions):
            tree = KDTree(places[points.actions == action], balanced_tree=False)
            thinness[:, action] = _excess(tree.query(self.distinct, ranks)[0], reaches).mean(1)[
                inverse
            ]
        is_rare = chances < RARE / experience.allowed.sum(axis=1, keepdims=True).clip(1)
        self.untried = np.maximum(thinness, is_rare)
        # 1 where half or more of the alternatives to a logged action are untried.
        n_alternatives = max(experience.allowed.sum() - len(points), 1)
        self.narrowness = min(2 * self.untried[experience.allowed].sum() / n_alternatives, 1.0)

    def locate(self, states: Array) -> tuple[Array, Array]:
        """The nearest logged row, and how strange each state is, from 0 to 1."""
        distances, nearest = self.tree.query(self._places(states), eps=0.3)
        return self.rows[nearest], _excess(distances, self.radius)

    def _places(self, states: Array) -> Array:
        return states[:, self.variables] / self.spreads


def _usual_distance(experience: Experience, places: Array) -> float:
    """New episodes of the logging policy nearly always stay this close to the logged ones."""
    halves, distances = experience.folds(2, np.random.default_rng(0)) == 0, np.zeros(len(places))
    for half in (halves, ~halves) if 0 < halves.sum() < len(halves) else ():
        distances[half] = KDTree(np.unique(places[~half], axis=0)).query(places[half])[0]
    return max(float(np.quantile(distances, 0.98)), 1e-9)


def _is_noisy(experience: Experience, states: Array) -> bool:
    """Whether most rows that repeat a state, action and task differ from its first in reward."""
    points = experience.points
    cells = (states * points.n_actions + points.actions) * points.n_tasks + points.tasks
    _, firsts, inverse = np.unique(cells, return_index=True, return_inverse=True)
    n_differing = np.count_nonzero(experience.rewards != experience.rewards[firsts][inverse])
    return bool(n_differing > (len(cells) - len(firsts)) / 2)


def _excess(distances: Array, radius: Array | float) -> Array:
    return np.clip(distances / radius - 1, 0, 1)
