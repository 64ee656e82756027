"""Nyström features of a Matérn kernel, beside the linear ones."""

from dataclasses import dataclass

import numpy as np

from sfqi.regression.arrays import Array

# How many standard deviations from its mean the features follow a variable.
REACH = 8.0


@dataclass(frozen=True, eq=False)
class Nystrom:
    """φ(s) = [1, x, k(x L, c₁), …, k(x L, c_m)], where x is the standardised `columns` of s.

    These span the Nyström approximation of the kernel (Williams and Seeger 2001).

    Attributes:
        columns: k indices into a state.
        means: k.
        spreads: k.
        metric: L, k × r. The kernel's metric is D = L Lᵀ.
        centres: m × r.
    """

    columns: Array
    means: Array
    spreads: Array
    metric: Array
    centres: Array

    @property
    def n_features(self) -> int:
        return 1 + len(self.columns) + len(self.centres)

    def standardise(self, states: Array) -> Array:
        return np.clip((states[:, self.columns] - self.means) / self.spreads, -REACH, REACH)

    def transform(self, states: Array) -> Array:
        """From n × d to n × `n_features`."""
        x = self.standardise(states)
        return np.hstack([np.ones((len(x), 1)), x, matern(x @ self.metric, self.centres)])

    def restricted(self, columns: Array) -> "Nystrom":
        """Without its other columns, and with its centres projected. The metric is diagonal."""
        kept = np.isin(self.columns, columns)
        directions = self.metric[kept].any(axis=0)
        centres = self.centres[: len(self.centres) * directions.any(), directions]
        own = self.columns[kept], self.means[kept], self.spreads[kept]
        return Nystrom(*own, self.metric[kept][:, directions], centres)

    def gradients(self, states: Array, weights: Array) -> Array:
        """n × k: for each row, the gradient in x of φᵀw, where w is that row of `weights`."""
        places, n_linear = self.standardise(states) @ self.metric, 1 + len(self.columns)
        pulls = 3 * np.exp(-distances(places, self.centres)) * weights[:, n_linear:]
        towards = pulls @ self.centres - pulls.sum(axis=1, keepdims=True) * places
        return weights[:, 1:n_linear] + towards @ self.metric.T


def distances(places: Array, centres: Array) -> Array:
    """√3 times each pair's distance."""
    squares = places @ (-6 * centres.T)
    squares += 3 * (places**2).sum(axis=1)[:, None]
    squares += 3 * (centres**2).sum(axis=1)
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


def matern(places: Array, centres: Array) -> Array:
    """The Matérn 3/2 kernel, (1 + r) exp(−r) at those `distances`."""
    scaled = distances(places, centres)
    decay = np.exp(-scaled)
    scaled += 1
    scaled *= decay
    return scaled


def cover(places: Array, count: int, fewest: int, rng: np.random.Generator) -> Array:
    """Up to `count` centres, each the mean of at least `fewest` rows.

    They are seeded by k-means++ (Arthur and Vassilvitskii 2007), which reaches rare states too.
    """
    if not count or len(places) < 4 * fewest:
        # Means of so few rows would all be alike, so the centres are drawn at random.
        noise = rng.standard_normal((min(count, 2 * len(places)), places.shape[1]))
        return places.mean(axis=0) + places.std(axis=0) * noise
    places = rng.permutation(places)[: 20 * count]
    columns, nearest = np.ascontiguousarray(places.T), np.full(len(places), np.inf)
    squares: list[Array] = []
    pick = 0
    while len(squares) < min(count, len(places) // 2) and nearest.max() > 0:
        squares.append(((columns - columns[:, [pick]]) ** 2).sum(axis=0))
        totals = np.minimum(nearest, squares[-1], out=nearest).cumsum()
        pick = int(totals.searchsorted(rng.random() * totals[-1]))
    table = np.array(squares)
    members = table <= np.maximum(nearest, np.partition(table, fewest - 1)[:, [fewest - 1]])
    return np.unique(members @ places / members.sum(axis=1, keepdims=True), axis=0)
