"""The chain walk's features: a few that describe the state, and many that are noise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sfqi.domains.chain_walk.walk import LENGTH, ChainSample
from sfqi.regression.arrays import Array
from sfqi.rl.transitions import Transitions

CENTRES = np.linspace(0, LENGTH, 17)


def radial_features(states: Array) -> Array:
    return np.exp(-((states[:, None] - CENTRES) ** 2) / 0.1)


@dataclass(frozen=True)
class ChainFeatures:
    """17 radial features, then round(eᵏ) noise features that are uniform on ±`noise_scale`.

    At each step a noise feature keeps its value with the chance `noise_persistence`, which is thus
    its autocorrelation, and is otherwise drawn afresh. It may instead have a `noise_correlation`
    with a random sinusoid of the state (Rahimi and Recht 2007), at the same mean square.
    If `normalised`, each feature is divided by its root mean square. If `rotated`, the vector is
    then multiplied by one random orthogonal matrix U (§6.4).
    """

    log_noise: float
    seed: int = 0
    rotated: bool = False
    noise_scale: float = 0.25
    noise_persistence: float = 0.0
    normalised: bool = False
    noise_correlation: float = 0.0

    @property
    def n_features(self) -> int:
        return len(CENTRES) + round(np.exp(self.log_noise))

    @cached_property
    def scales(self) -> Array:
        """The factor on each feature."""
        scales = np.ones(self.n_features)
        if self.normalised:
            radial = radial_features(np.linspace(0, LENGTH, 801))
            scales *= np.sqrt(3) / self.noise_scale
            scales[: len(CENTRES)] = np.mean(radial**2, axis=0) ** -0.5
        return scales

    @property
    def fresh_scale(self) -> float:
        """The range of that part of a noise feature which the state does not determine."""
        return self.noise_scale * np.sqrt(1 - self.noise_correlation**2)

    def waves(self, states: Array) -> Array:
        """The other part, for each state and noise feature."""
        rng, count = np.random.default_rng([self.seed, 5]), self.n_features - len(CENTRES)
        angles = np.outer(states, rng.standard_normal(count)) + rng.uniform(0, 2 * np.pi, count)
        return self.noise_correlation * self.noise_scale * np.sqrt(2 / 3) * np.cos(angles)

    def draw(self, states: Array, rng: np.random.Generator) -> Array:
        """The features of one visit to each state, before any rotation."""
        features = rng.uniform(-self.fresh_scale, self.fresh_scale, (len(states), self.n_features))
        features[:, : len(CENTRES)] = radial_features(states)
        if self.noise_correlation:
            features[:, len(CENTRES) :] += self.waves(states)
        return features * self.scales if self.normalised else features

    def persist(self, before: Array, after: Array, rng: np.random.Generator) -> None:
        """Carry noise over from each row of `before` into that of `after`, a step later."""
        if self.noise_persistence:
            kept = rng.random(before.shape) < self.noise_persistence
            kept[:, : len(CENTRES)] = False
            np.copyto(after, before, where=kept)

    def transitions(self, sample: ChainSample) -> list[Transitions]:
        n_tasks, n_rows = sample.states.shape
        features = []
        for task, states in enumerate(np.hstack([sample.states, sample.next_states])):
            rng = np.random.default_rng([self.seed, 1, task, self.n_features])
            features.append(visits := self.draw(states, rng))
            self.persist(visits[:n_rows], visits[n_rows:], rng)
        if self.rotated:
            features = np.split(self.rotate(np.vstack(features)), n_tasks)
        logs = zip(features, sample.actions, sample.rewards, sample.terminal, strict=True)
        return [Transitions(x[:n_rows], a, r, x[n_rows:], done) for x, a, r, done in logs]

    @cached_property
    def _reflectors(self) -> tuple[Array, Array, Array]:
        """A uniformly random U as Householder reflections (Stewart 1980), which needs no QR."""
        rng = np.random.default_rng([self.seed, 2, self.n_features])
        vectors = np.zeros((self.n_features, self.n_features), order="F")
        scales, signs = np.empty(self.n_features), np.empty(self.n_features)
        for j in range(self.n_features):
            vector = rng.standard_normal(self.n_features - j)
            signs[j] = -np.sign(vector[0])
            vector[0] -= signs[j] * np.linalg.norm(vector)
            vector /= vector[0]
            vectors[j:, j], scales[j] = vector, 2 / (vector @ vector)
        return vectors, scales, signs

    def rotate(self, rows: Array, inverse: bool = False) -> Array:
        """Multiply each row by U, or by Uᵀ."""
        if not self.rotated:
            return rows
        from scipy.linalg.lapack import dormqr

        vectors, scales, signs = self._reflectors
        work = 64 * len(rows) + 8192
        if inverse:
            return dormqr("L", "T", vectors, scales, rows.T, work)[0].T * signs
        return dormqr("L", "N", vectors, scales, (rows * signs).T, work)[0].T
