"""Slippery grids: one whose state is a bare code, one with forbidden moves, and one with goals."""

import numpy as np

from sfqi.domains.families.finite import FiniteFamily, Tables, grid_moves
from sfqi.regression.arrays import Array

MOVES = [(0, -1), (1, 0), (0, 1), (-1, 0)]


class FrozenLake(FiniteFamily):
    """FrozenLake-v1 with a success rate of 0.7 + 0.06 t. The state is one integer."""

    variables, actions, discount, time_limit = ("state",), (0, 1, 2, 3), 0.95, 100
    cells = np.array(list("SFFFFHFHFFFHHFFG"))
    starts, ends = 1.0 * (cells == "S"), np.isin(cells, ["H", "G"])

    def observe(self, states: Array) -> Array:
        return states[:, None]

    def tables(self, level: float) -> Tables:
        transitions = grid_moves((4, 4), MOVES, 0.7 + 0.06 * level)
        return Tables(transitions, np.broadcast_to(1.0 * (self.cells == "G"), transitions.shape))


class CliffWalk(FiniteFamily):
    """A 4 × 8 grid with a cliff between the lower corners, and a success rate of 0.76 + 0.05 t.

    A step costs 1, and a fall ends the episode at a cost of 40. Moves into a wall are not allowed.
    """

    variables, actions = ("row", "column"), ("left", "down", "right", "up")
    discount, time_limit = 0.97, 60
    cells = np.array(list("." * 24 + "SCCCCCCG"))
    starts, ends = 1.0 * (cells == "S"), np.isin(cells, ["C", "G"])

    def observe(self, states: Array) -> Array:
        return np.column_stack(np.divmod(states, 8))

    def allowed(self, states: Array) -> Array:
        after = self.observe(states)[:, None] + MOVES
        return np.logical_and.reduce((after >= 0) & (after < (4, 8)), axis=2)

    def tables(self, level: float) -> Tables:
        transitions = grid_moves((4, 8), MOVES, 0.76 + 0.05 * level)
        rewards = np.where(self.cells == "C", -40.0, -1.0)
        return Tables(transitions, np.broadcast_to(rewards, transitions.shape))


class Gridworld(FiniteFamily):
    """A square grid whose goal moves along the top row with the level. Arriving there pays 1.

    Nine moves in ten succeed, nothing ends an episode, and the state is one-hot.
    """

    actions, time_limit = ("left", "down", "right", "up"), 20

    def __init__(self, size: int, discount: float) -> None:
        self.size, self.discount = size, discount
        self.variables = [f"cell_{cell}" for cell in range(size**2)]
        self.starts, self.ends = np.full(size**2, size**-2.0), np.zeros(size**2, dtype=bool)

    def observe(self, states: Array) -> Array:
        return np.eye(self.size**2)[states]

    def tables(self, level: float) -> Tables:
        transitions = grid_moves((self.size, self.size), MOVES, 0.9)
        rewards = self.observe(np.array(round(level / 4 * (self.size - 1))))
        return Tables(transitions, np.broadcast_to(rewards, transitions.shape))
