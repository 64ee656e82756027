"""Three classics of control, with the dynamics of Gymnasium's environments."""

import numpy as np
from numpy.random import Generator

from sfqi.domains.families.family import Family, Outcome, Situation
from sfqi.regression.arrays import Array


class CartPole(Family):
    """CartPole-v1 with a half-length of 0.35 + 0.1 t and a force of 12 − t at level t.

    `n_noise` more variables are standard normal, and drawn afresh at every step.
    """

    actions, discount, time_limit = (0, 1), 0.95, 200

    def __init__(self, n_noise: int = 0) -> None:
        self.n_noise = n_noise
        noise = [f"noise_{index}" for index in range(n_noise)]
        self.variables = ["position", "velocity", "angle", "angular_velocity", *noise]

    def start(self, count: int, rng: Generator) -> Array:
        return self._with_noise(rng.uniform(-0.05, 0.05, (count, 4)), rng)

    def move(self, now: Situation, actions: Array, rng: Generator) -> Outcome:
        _, velocity, angle, spin = now.states[:, :4].T
        length, force = 0.35 + 0.1 * now.levels, (12 - now.levels) * (2 * actions - 1)
        pole_share, sine, cosine = 0.1 / 1.1, np.sin(angle), np.cos(angle)
        push = force / 1.1 + pole_share * length * spin**2 * sine
        turning = (9.8 * sine - cosine * push) / (length * (4 / 3 - pole_share * cosine**2))
        rates = [velocity, push - pole_share * length * turning * cosine, spin, turning]
        after = now.states[:, :4] + 0.02 * np.column_stack(rates)
        fell = (np.abs(after[:, 0]) > 2.4) | (np.abs(after[:, 2]) > np.radians(12))
        return Outcome(self._with_noise(after, rng), np.ones(len(after)), fell)

    def controller(self, now: Situation) -> Array:
        return self.surely(now.states[:, 2] + 0.3 * now.states[:, 3] > 0)

    def poor_rule(self, now: Situation) -> Array:
        return self.surely(now.states[:, 2] > 0)

    def _with_noise(self, states: Array, rng: Generator) -> Array:
        return np.hstack([states, rng.standard_normal((len(states), self.n_noise))])


class MountainCar(Family):
    """MountainCar-v0 with a force of 0.001 + 0.000125 t."""

    variables, actions, discount, time_limit = ("position", "velocity"), (0, 1, 2), 0.98, 300

    def start(self, count: int, rng: Generator) -> Array:
        return np.column_stack([rng.uniform(-0.6, -0.4, count), np.zeros(count)])

    def move(self, now: Situation, actions: Array, rng: Generator) -> Outcome:
        position, velocity = now.states.T
        push = (actions - 1) * (0.001 + 0.000125 * now.levels) - 0.0025 * np.cos(3 * position)
        velocity = np.clip(velocity + push, -0.07, 0.07)
        position = np.clip(position + velocity, -1.2, 0.6)
        velocity[(position == -1.2) & (velocity < 0)] = 0
        arrived = (position >= 0.5) & (velocity >= 0)
        return Outcome(np.column_stack([position, velocity]), -np.ones(len(actions)), arrived)

    def controller(self, now: Situation) -> Array:
        return self.surely(2 * (now.states[:, 1] >= 0))


class Pendulum(Family):
    """Pendulum-v1 with three torques and a mass of 0.7 + 0.075 t. It is too weak to lift it."""

    variables, actions, discount, time_limit = ("angle", "spin"), (-2, 0, 2), 0.97, 100

    def start(self, count: int, rng: Generator) -> Array:
        return rng.uniform([-np.pi, -1], [np.pi, 1], (count, 2))

    def move(self, now: Situation, actions: Array, rng: Generator) -> Outcome:
        (angle, spin), torque = now.states.T, np.take(self.actions, actions)
        cost = angle**2 + 0.1 * spin**2 + 0.001 * torque**2
        turning = 15 * np.sin(angle) + 3 * torque / (0.7 + 0.075 * now.levels)
        spin = np.clip(spin + 0.05 * turning, -8, 8)
        angle = (angle + 0.05 * spin + np.pi) % (2 * np.pi) - np.pi
        return Outcome(np.column_stack([angle, spin]), -cost, np.zeros(len(cost), dtype=bool))

    def controller(self, now: Situation) -> Array:
        """Pump in the energy of standing upright, and balance near the top."""
        angle, spin = now.states.T
        lacking = 15 * (1 - np.cos(angle)) - spin**2 / 2
        push = np.where(np.abs(angle) < 0.5, -angle - 0.25 * spin, lacking * spin)
        return self.surely(2 * (push > 0))
