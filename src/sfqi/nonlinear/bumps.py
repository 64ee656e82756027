"""Radial features about centres that cover the logged states, in a metric that can be learned."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sfqi.nonlinear.points import Points
from sfqi.regression.arrays import Array

# A whole-number variable with this many values or fewer may be a code, and gets indicators too.
MOST_CODES = 12
MOST_INDICATORS = 40
CODE_SCALE = 0.5
# In units of the spread of all states. Wide Matérn bumps act as a spline, with no scale to tune.
WIDTH = 1.5
# Centres are rounded to this share of their spacing, so that none is a logged state.
ROUNDING = 0.125
# The weight that a learned metric leaves to a direction that seems not to matter.
LEAST_RELEVANCE = 0.003
# How far past the logged range, in standard deviations, the linear features follow a variable.
REACH = 8.0


@dataclass(frozen=True, eq=False)
class Bumps:
    """A constant, the standardised `variables` and their `codes`, then Matérn 3/2 bumps.

    `codes` has rows (position among `variables`, value). A state's coordinates times `metric`
    give its place among the `centres`.
    """

    variables: list[int]
    means: Array
    spreads: Array
    codes: Array
    metric: Array
    centres: Array

    @classmethod
    def cover(cls, points: Points, variables: list[int], n_centres: int) -> Self:
        states, chosen = points.states, points.states[:, variables]
        codes = [
            (position, value)
            for position, variable in enumerate(variables)
            for value in code_values(states[:, variable], variable in points.codes)
        ]
        spreads = np.where(np.ptp(chosen, axis=0) > 0, chosen.std(axis=0), 1)
        # A rare flag is no further from the rest than a common one, and a code's size is nothing.
        spreads[np.isin(chosen, (0, 1)).all(axis=0)] = 0.5
        spreads[np.isin(variables, points.codes)] *= 1000
        identity = np.eye(len(variables) + len(codes))
        bare = cls(
            variables, chosen.mean(axis=0), spreads, np.reshape(codes, (-1, 2)), identity, identity
        )
        return bare._placed(states, identity, n_centres)

    @property
    def n_linear(self) -> int:
        return 1 + len(self.metric)

    @property
    def n_features(self) -> int:
        return self.n_linear + len(self.centres)

    def coordinates(self, states: Array) -> Array:
        chosen = states[:, self.variables]
        standard = np.clip((chosen - self.means) / self.spreads, -REACH, REACH)
        indicators = chosen[:, self.codes[:, 0].astype(int)] == self.codes[:, 1]
        return np.hstack([standard, CODE_SCALE * indicators])

    def features(self, states: Array) -> Array:
        return self._features_at(self.coordinates(states))

    def names(self, variables: list[str]) -> list[str]:
        own = [variables[j] for j in self.variables]
        codes = [f"{own[int(position)]}={value:g}" for position, value in self.codes]
        bumps = [f"bump{k + 1}({', '.join(own)})" for k in range(len(self.centres))]
        return ["constant", *own, *codes, *bumps]

    def refocused(self, states: Array, outputs: Callable[[Array], Array], n_centres: int) -> Self:
        """Bumps that are narrow along the directions in which `outputs` of the features change.

        The metric is the root of the mean outer product of gradients, as in the recursive
        feature machines of Radhakrishnan et al. (2024).
        """
        coordinates = self.coordinates(states)
        base = outputs(self._features_at(coordinates))
        slopes = np.array(
            [
                (outputs(self._features_at(coordinates + step)) - base).ravel()
                for step in 0.05 * np.eye(len(self.metric))
            ]
        )
        if not slopes.any():
            return self
        relevance, directions = np.linalg.eigh(slopes @ slopes.T)
        scales = np.sqrt(relevance / relevance[-1] + LEAST_RELEVANCE)
        return self._placed(states, directions * scales, n_centres)

    def _features_at(self, coordinates: Array) -> Array:
        features = np.empty((len(coordinates), self.n_features))
        features[:, 0], features[:, 1 : self.n_linear] = 1, coordinates
        features[:, self.n_linear :] = matern(coordinates @ self.metric, self.centres)
        return features

    def _placed(self, states: Array, metric: Array, n_centres: int) -> Self:
        places = self.coordinates(states) @ metric
        unit = WIDTH * np.sqrt(places.var(axis=0).sum()) or 1.0
        centres = _spread_out(places / unit, n_centres if self.variables else 0)
        return replace(self, metric=metric / unit, centres=centres)


def code_values(values: Array, is_code: bool) -> Array:
    """The values that deserve an indicator of their own."""
    distinct, counts = np.unique(values, return_counts=True)
    if is_code:
        return np.sort(distinct[np.argsort(-counts, kind="stable")[:MOST_INDICATORS]])
    return (
        distinct if 2 < len(distinct) <= MOST_CODES and not (distinct % 1).any() else distinct[:0]
    )


def matern(places: Array, centres: Array) -> Array:
    """(1 + r) exp(−r), with r = √3 times each pair's distance."""
    scaled = places @ (-6 * centres.T)
    scaled += 3 * (places**2).sum(axis=1)[:, None]
    scaled += 3 * (centres**2).sum(axis=1)
    np.sqrt(np.maximum(scaled, 0, out=scaled), out=scaled)
    decay = np.exp(-scaled)
    scaled += 1
    scaled *= decay
    return scaled


def _spread_out(places: Array, count: int) -> Array:
    """Centres by k-means++, which reaches rare states too, each moved to the mean of its states."""
    if not count:
        return places[:0]
    rng, columns = np.random.default_rng(0), np.ascontiguousarray(places.T)
    squares, owners = np.full(len(places), np.inf), np.zeros(len(places), dtype=int)
    pick = 0
    for centre in range(count):
        new = ((columns - columns[:, [pick]]) ** 2).sum(axis=0)
        owners[new < squares], squares = centre, np.minimum(new, squares)
        if squares.max() < 1e-12:
            break
        totals = squares.cumsum()
        pick = int(totals.searchsorted(rng.random() * totals[-1]))
    means = np.array([np.bincount(owners, column) for column in columns]) / np.bincount(owners)
    grain = ROUNDING * max(np.sqrt(squares.mean()), 0.01)
    return np.unique(np.round(means.T / grain), axis=0) * grain
